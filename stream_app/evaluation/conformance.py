"""The rules that every learner must keep, checked on seeded streams.

Each check takes a learner's class and a seed. It returns how the learner broke its rule, or None.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from stream_app.engine import Engine, snapshot
from stream_app.evaluation.random_events import USUAL_VERTICES, random_events
from stream_app.events import DEFAULT_GRAPH, Configure, Event, Prediction, Query
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.learners.base import TOP

_NAME = "checked"  # the learner's name in the engine
_SEEDS = range(4)
_EVENTS = 150

_Check = Callable[[type[Learner], int], str | None]


def check_learner(kind: type[Learner]) -> None:
    """Raise `AssertionError`, naming each rule that a learner's class breaks and where."""
    broken = [f"{rule}: {fault}" for rule, fault in check_rules(kind) if fault]
    if broken:
        raise AssertionError("\n".join([f"{kind.__name__} breaks these rules:", *broken]))


def check_rules(kind: type[Learner]) -> Iterator[tuple[str, str | None]]:
    """Each rule, with how the learner first breaks it, if it does."""
    for rule, check in _RULES.items():
        yield rule, _first_fault(check, kind)


def _first_fault(check: _Check, kind: type[Learner]) -> str | None:
    for seed in _SEEDS:
        try:
            fault = check(kind, seed)
        except Exception as error:  # a user's learner may raise anything
            return f"it raised {type(error).__name__}: {error}"
        if fault:
            return fault
    return None


def _check_sound(kind: type[Learner], seed: int) -> str | None:
    return _first_unsound_answer(_engine(kind), kind, random_events(seed, 3 * _EVENTS))


def _check_repeatable(kind: type[Learner], seed: int) -> str | None:
    first = _answers(_engine(kind), random_events(seed, _EVENTS))
    second = _answers(_engine(kind), random_events(seed, _EVENTS))
    return _difference(first, second)


def _check_unmoved_by_queries(kind: type[Learner], seed: int) -> str | None:
    events = list(random_events(seed, _EVENTS, changing=False))
    engine = _engine(kind)
    with_extra_queries = []
    for number, event in enumerate(events):
        with_extra_queries += _answers(engine, [event])
        engine.apply(Query(f"v{number % USUAL_VERTICES}"))
    return _difference(_answers(_engine(kind), events), with_extra_queries)


def _check_restorable(kind: type[Learner], seed: int) -> str | None:
    engine = _engine(kind)
    with_restores = []
    for event in random_events(seed, _EVENTS):
        with_restores += _answers(engine, [event])
        engine = snapshot.load(snapshot.dump(engine), {_NAME: kind})
    return _difference(_answers(_engine(kind), random_events(seed, _EVENTS)), with_restores)


def _check_can_join_late(kind: type[Learner], seed: int) -> str | None:
    events = list(random_events(seed, _EVENTS))
    half = _EVENTS // 2
    engine = Engine({_NAME: kind})
    _answers(engine, [Configure(["spine"]), *events[:half], Configure([_NAME])])
    return _first_unsound_answer(engine, kind, events[half:])


def _check_leaves_graph_alone(kind: type[Learner], seed: int) -> str | None:
    """A built-in learner must give the same answers with this one beside it as without."""
    alone = _answers(Engine(), [Configure(["neighbours"]), *random_events(seed, _EVENTS)])
    engine = Engine({_NAME: kind})
    beside = _answers(engine, [Configure(["neighbours", _NAME]), *random_events(seed, _EVENTS)])
    return _difference(alone, beside)


_RULES: dict[str, _Check] = {
    "guesses rest on labels that stand": _check_sound,
    "the same events give the same guesses": _check_repeatable,
    "a query changes no later guess": _check_unmoved_by_queries,
    "a snapshot restores it exactly": _check_restorable,
    "it can start on a graph that has labels": _check_can_join_late,
    "it leaves the graph as it is": _check_leaves_graph_alone,
}


def _engine(kind: type[Learner]) -> Engine:
    engine = Engine({_NAME: kind})
    engine.apply(Configure([_NAME]))
    return engine


def _answers(engine: Engine, events: Iterable[Event]) -> list[Prediction]:
    """Apply the events, and return the predictions among their outputs."""
    outputs = (output for event in events for output in engine.apply(event))
    return [output for output in outputs if isinstance(output, Prediction)]


def _difference(expected: list[Prediction], actual: list[Prediction]) -> str | None:
    for one, other in zip(expected, actual, strict=True):
        if (one.label, one.source, one.top) != (other.label, other.source, other.top):
            return f"query {one.seq} gave {_describe(one)} and then {_describe(other)}"
    return None


def _describe(answer: Prediction) -> str:
    return f"{answer.label} (source {answer.source}, confidence {answer.confidence})"


def _first_unsound_answer(
    engine: Engine, kind: type[Learner], events: Iterable[Event]
) -> str | None:
    for event in events:
        for answer in _answers(engine, [event]):
            fault = _fault_in(answer, engine.graphs[DEFAULT_GRAPH].graph, kind)
            if fault:
                return fault
    return None


def _fault_in(answer: Prediction, graph: LabelledGraph, kind: type[Learner]) -> str | None:
    if answer.label is None:
        return None
    if not graph.class_sizes[graph.class_index[answer.label]]:
        return f"query {answer.seq} gave {answer.label}, which no vertex has any more"
    if answer.source is not None and graph.label_of(answer.source) is None:
        return f"query {answer.seq} gave the source {answer.source}, which has no label"
    if bool(answer.top) != kind.has_confidence and not graph.knows_one_class:
        return "a guess must have `top` if and only if the class sets `has_confidence`"
    if not answer.top:
        return None
    probabilities = [probability for _, probability in answer.top]
    descend_from_one_to_zero = all(
        earlier >= later - 1e-6 for earlier, later in pairwise([1.0, *probabilities, 0.0])
    )
    label_is_first = answer.top[0][0] == answer.label
    if not (label_is_first and descend_from_one_to_zero and sum(probabilities) < 1.001):
        return f"query {answer.seq} gave {answer.label} with the probabilities {answer.top}"
    if len(probabilities) > TOP:
        return f"query {answer.seq} ranked more than {TOP} classes"
    return None
