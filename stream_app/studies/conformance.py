"""The rules that every learner must keep, checked on seeded streams."""

from collections.abc import Callable, Iterable, Iterator

from stream_app.engine import Engine, snapshot
from stream_app.events import DEFAULT_GRAPH, Configure, Event, Output, Prediction, Query
from stream_app.learners import Learner
from stream_app.learners.base import TOP
from stream_app.replay.random_events import random_events

_NAME = "checked"
_SEEDS = range(4)
_EVENTS = 150

Kind = type[Learner]


def check_learner(kind: Kind) -> None:
    """Raise `AssertionError`, naming each rule that a learner breaks and where."""
    if broken := [f"{rule}: {fault}" for rule, fault in verdicts(kind) if fault]:
        raise AssertionError("\n".join([f"{kind.__name__} breaks these rules:", *broken]))


def verdicts(kind: Kind) -> Iterator[tuple[str, str | None]]:
    """Each rule, with how the learner first breaks it, if it does."""
    for rule, check in _RULES.items():
        try:
            yield rule, next((fault for seed in _SEEDS if (fault := check(kind, seed))), None)
        except Exception as error:
            yield rule, f"it raised {type(error).__name__}: {error}"


def _engine(kind: Kind) -> Engine:
    engine = Engine({_NAME: kind})
    engine.apply(Configure([_NAME]))
    return engine


def _answers(engine: Engine, events: Iterable[Event]) -> list[Prediction]:
    return [output for event in events for output in engine.apply(event) if isinstance(output, Prediction)]


def _difference(expected: list[Prediction], found: list[Prediction]) -> str | None:
    for one, other in zip(expected, found, strict=True):
        if (one.label, one.source, one.top) != (other.label, other.source, other.top):
            return f"query {one.seq} gave {_shown(one)} and then {_shown(other)}"
    return None


def _shown(answer: Prediction) -> str:
    return f"{answer.label} (source {answer.source}, confidence {answer.confidence})"


def _unsound(engine: Engine, kind: Kind, outputs: list[Output]) -> str | None:
    graph = engine.graphs[DEFAULT_GRAPH].graph
    for answer in outputs:
        if not isinstance(answer, Prediction) or answer.label is None:
            continue
        chances = [chance for _, chance in answer.top or ()]
        if not graph.class_sizes[graph.class_index[answer.label]]:
            return f"query {answer.seq} gave {answer.label}, which no vertex has any more"
        if answer.source is not None and graph.label_of(answer.source) is None:
            return f"query {answer.seq} gave the source {answer.source}, which has no label"
        if bool(chances) != kind.has_confidence:
            return "a guess must have `top` if and only if the class sets `has_confidence`"
        ranked = all(a >= b - 1e-6 for a, b in zip([1.0, *chances], [*chances, 0.0], strict=True))
        if answer.top and not (answer.top[0][0] == answer.label and ranked and sum(chances) < 1.001):
            return f"query {answer.seq} gave {answer.label} with the probabilities {answer.top}"
        if len(chances) > TOP:
            return f"query {answer.seq} ranked more than {TOP} classes"
    return None


def _sound(kind: Kind, seed: int) -> str | None:
    engine = _engine(kind)
    faults = (_unsound(engine, kind, engine.apply(event)) for event in random_events(seed, 3 * _EVENTS))
    return next(filter(None, faults), None)


def _repeatable(kind: Kind, seed: int) -> str | None:
    return _difference(*(_answers(_engine(kind), random_events(seed, _EVENTS)) for _ in range(2)))


def _unmoved_by_queries(kind: Kind, seed: int) -> str | None:
    events = list(random_events(seed, _EVENTS, changing=False))
    pestered, found = _engine(kind), []
    for number, event in enumerate(events):
        found += _answers(pestered, [event])
        pestered.apply(Query(f"v{number % 24}"))
    return _difference(_answers(_engine(kind), events), found)


def _restorable(kind: Kind, seed: int) -> str | None:
    engine, found = _engine(kind), []
    for event in random_events(seed, _EVENTS):
        found += _answers(engine, [event])
        engine = snapshot.load(snapshot.dump(engine), {_NAME: kind})
    return _difference(_answers(_engine(kind), random_events(seed, _EVENTS)), found)


def _can_join_late(kind: Kind, seed: int) -> str | None:
    events, engine = list(random_events(seed, _EVENTS)), Engine({_NAME: kind})
    _answers(engine, [Configure(["spine"]), *events[: _EVENTS // 2], Configure([_NAME])])
    return next(filter(None, (_unsound(engine, kind, engine.apply(event)) for event in events[_EVENTS // 2 :])), None)


def _harmless(kind: Kind, seed: int) -> str | None:
    alone, beside = Engine(), Engine({_NAME: kind})
    expected = _answers(alone, [Configure(["neighbours"]), *random_events(seed, _EVENTS)])
    return _difference(expected, _answers(beside, [Configure(["neighbours", _NAME]), *random_events(seed, _EVENTS)]))


_RULES: dict[str, Callable[[Kind, int], str | None]] = {
    "guesses rest on labels that stand": _sound,
    "the same events give the same guesses": _repeatable,
    "a query changes no later guess": _unmoved_by_queries,
    "a snapshot restores it exactly": _restorable,
    "it can start on a graph that has labels": _can_join_late,
    "it leaves the graph as it is": _harmless,
}
