"""A run of plain queries and first labels on one graph, taken through compiled code together.

The outputs and the state are those that `events.query` and `events.label` would give one at a time.
"""

from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_app.engine.events import room_for_waiting
from stream_app.engine.graph_state import GraphState
from stream_app.events import Label, Prediction, Query
from stream_app.graph.arrays import Ints
from stream_app.learners.auto import Auto
from stream_app.learners.base import Guesses, Run
from stream_app.learners.spine import NearestOnSpine

SHORTEST = 24  # fewer events are quicker one at a time
_LONGEST = 2048
_BASES = np.array(["none", "features", "graph", "known"], object)

Columns = dict[str, NDArray[Any]]  # each learner's answer at each event


def apply(state: GraphState, events: Sequence[Any], start: int, answered: bool) -> tuple[int, list[Prediction]]:
    """Apply the run that begins at an event. Return its length, which may be 0, and if `answered` its predictions."""
    if (runner := _runner(state)) is None or (run := _run(state, events, start)) is None:
        return 0, []
    graph, events, guesses = state.graph, events[start : start + len(run.vertices)], runner.run(run)
    texts, is_known = np.array([*graph.classes, None], object), guesses.on_spine == run.vertices
    on_spine = np.where(guesses.on_spine < 0, -1, graph.labels[guesses.on_spine])
    if type(runner) is Auto:
        guesses.classes[is_known, 0], guesses.chances[is_known, 0] = on_spine[is_known], 1
    by = {
        name: texts[guesses.classes[:, 0] if learner is runner and type(runner) is Auto else on_spine]
        for name, learner in state.trials.learners.items()
    }
    asked = np.flatnonzero(run.labels < 0)
    predictions = _predictions(state, events, run, guesses, by, asked) if answered else []
    _score(state, events, run, by, (run.labels < 0) & (run.trials > 0) & ~is_known, texts)
    graph.took_labels(run.vertices[run.labels >= 0])
    state.applied += len(events)
    state.trials.queries += len(asked)
    return len(events), predictions


def _runner(state: GraphState) -> Auto | NearestOnSpine | None:
    """The learner whose loop answers for all of a graph's learners, if no setting asks for more than answers."""
    if state.clock is not None or state.alerts is not None or state.revision == 1:
        return None
    others = [learner for learner in state.trials.learners.values() if type(learner) is not NearestOnSpine]
    runner = others[0] if others else state.trials.served
    return runner if len(others) < 2 and type(runner) in (Auto, NearestOnSpine) else None  # type: ignore[return-value]


def _run(state: GraphState, events: Sequence[Any], start: int) -> Run | None:
    """The events up to the first that needs more than the loop does; None if they are too few."""
    name, graph, labelled = state.name, state.graph, set[int]()
    number, class_number, label_of = graph.index.get, graph.class_index.get, graph.labels.item
    cells: list[int] = []
    for event in map(events.__getitem__, range(start, min(len(events), start + _LONGEST))):
        if type(event) is Query:
            vertex, label = number(event.vertex), -1
            if vertex is None or event.explain or event.graph != name:
                break
        elif type(event) is Label:
            vertex, label = number(event.vertex), class_number(event.label, -1)  # type: ignore[arg-type]
            if vertex is None or label < 0 or event.graph != name or vertex in labelled or label_of(vertex) >= 0:
                break
            labelled.add(vertex)
        else:
            break
        cells += vertex, label, event.scored
    if len(cells) < 3 * SHORTEST:
        return None
    vertices, labels, trials = np.array(cells, np.int64).reshape(-1, 3).T.copy()
    return Run(vertices, labels, trials, class_number(graph.settings.positive, -1))  # type: ignore[arg-type]


def _predictions(
    state: GraphState, events: Sequence[Any], run: Run, guesses: Guesses, by: Columns, asked: Ints
) -> list[Prediction]:
    """The answers to the queries, which are at the places `asked`. They are made a field at a time."""
    graph, (served, learner), count = state.graph, next(iter(state.trials.learners.items())), len(asked)
    queries, labels, nearest = [events[k] for k in asked.tolist()], by[served][asked], guesses.on_spine[asked]
    known, answered = nearest == run.vertices[asked], labels != None  # noqa: E711 - it compares each
    sources, tops, scores = nearest, [None] * count, (labels == graph.settings.positive).astype(float)
    if learner.has_confidence:
        sources, scores = (
            np.where(known, nearest, guesses.sources[asked]),
            np.where(known, scores, guesses.scores[asked]),
        )
        ranked = guesses.classes[asked] >= 0
        texts = map(graph.classes.__getitem__, guesses.classes[asked][ranked].tolist())
        pairs, ends = list(zip(texts, guesses.chances[asked][ranked].tolist(), strict=True)), ranked.sum(1).cumsum()
        tops = [pairs[first:last] or None for first, last in pairwise([0, *ends.tolist()])]  # type: ignore[misc]
    each = [{served: label} for label in labels.tolist()]
    for name in list(by)[1:]:
        for answers, label in zip(each, by[name][asked].tolist(), strict=True):
            answers[name] = label
    names, seq = graph.names, state.trials.queries + 1
    fields: list[Iterable[Any]] = [
        repeat(state.name),
        range(seq, seq + count),
        [query.id for query in queries],
        [query.vertex for query in queries],
        labels.tolist(),
        _BASES[answered * (1 + (nearest >= 0) + known)].tolist(),
        repeat(served),
        [top and top[0][1] for top in tops],
        tops,
        [names[source] if source >= 0 else None for source in sources.tolist()],
        each,
        (state.applied + 1 + asked).tolist(),
        repeat(learner.revision),
    ]
    if graph.settings.positive is not None:
        fields.append(np.where(answered, scores, np.array(None)).tolist())
    return list(map(Prediction, *fields))


def _score(state: GraphState, events: Sequence[Any], run: Run, by: Columns, kept: Ints, texts: NDArray[Any]) -> None:
    """Keep the answers that await a label, and score each trial against its own, or else the guess just before it."""
    trials, waiting, limits = state.trials, state.trials.waiting, room_for_waiting(state)
    is_label = run.labels >= 0
    versions, steps = state.graph.version + is_label.cumsum() - is_label, kept | is_label
    # An answer whose label comes next need not wait, unless its waiting would touch another's.
    prompt = np.flatnonzero(kept[:-1] & is_label[1:] & (run.vertices[:-1] == run.vertices[1:]))
    others = steps.copy()
    others[prompt] = others[prompt + 1] = False
    alone = not np.isin(run.vertices[others], run.vertices[prompt]).any()
    if alone and waiting.is_unmoved_by([events[k].vertex for k in prompt.tolist()], 1 + others.sum(), *limits):
        steps = others
    columns = [(name, column.tolist()) for name, column in by.items()] if steps.any() else []
    for k, version in zip(np.flatnonzero(steps).tolist(), versions[steps].tolist(), strict=True):
        if type(event := events[k]) is Query:
            waiting.add(event.vertex, (version, {name: column[k] for name, column in columns}, -inf), *limits)
        elif (earlier := waiting.take(event.vertex)) and event.scored:
            trials.prompt &= earlier[0] == version
            for name in earlier[1].keys() & by.keys():
                by[name][k] = earlier[1][name]
    scored = is_label & (run.trials > 0)
    truth = texts[run.labels[scored]].tolist()
    for name, tally in trials.tallies.items():
        tally.count_all(by[name][scored].tolist(), truth)
