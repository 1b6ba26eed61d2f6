"""A run of plain queries and first labels on one graph, taken through compiled code together.

The outputs and the state are those that `events.query` and `events.label` would give one at a time.
One learner runs the loop. Any other must be the spine, whose guesses every loop finds on its way.
"""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace
from numpy.typing import NDArray

from stream_app.engine import answers
from stream_app.engine.answers import Subject
from stream_app.engine.events import room_for_waiting
from stream_app.engine.graph_state import GraphState
from stream_app.engine.predictions import as_event
from stream_app.events import Label, Prediction, Query
from stream_app.graph.arrays import Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.learners.base import Guesses, Run
from stream_app.learners.spine import NearestOnSpine, guesses_from_nearest

SHORTEST = 24  # fewer events are quicker one at a time
_LONGEST = 2048

LabelColumns = dict[str, NDArray[Any]]  # each learner's label at each event, as text or None


def apply(
    state: GraphState, events: Sequence[Any], start: int, answered: bool
) -> tuple[int, list[Prediction]]:
    """Apply the run that begins at an event.

    Return its length, which may be 0, and if `answered` its predictions.
    """
    runner = _runner(state)
    run = None if runner is None else _longest_run(state, events, start)
    if runner is None or run is None:
        return 0, []
    graph = state.graph
    events = events[start : start + len(run.vertices)]

    found = runner.run(run)
    of_spine = guesses_from_nearest(graph, found.on_spine)
    guesses = {
        name: found if learner is runner else of_spine
        for name, learner in state.trials.learners.items()
    }
    texts = np.array([*graph.classes, None], object)
    is_known = found.on_spine == run.vertices
    by = {
        name: texts[np.where(is_known, of_spine.classes[:, 0], each.classes[:, 0])]
        for name, each in guesses.items()
    }

    queries = np.flatnonzero(run.labels < 0)
    predictions = _predictions(state, events, run, guesses, by, queries) if answered else []
    _hold_and_take_answers(state, events, run, by, awaits_label=(run.labels < 0) & ~is_known)
    trials = (run.labels >= 0) & (run.is_scored > 0)
    truth = texts[run.labels[trials]].tolist()
    answered_by = [column[trials].tolist() for column in by.values()]
    for tally, column in zip(state.trials.mistake_counts.values(), answered_by, strict=True):
        tally.count_all(column, truth)
    state.trials.recent.add_all(run.vertices[trials].tolist(), truth, answered_by)
    if graph.settings.positive is not None:
        served = next(iter(guesses.values()))
        scores = np.where(served.classes[:, 0] >= 0, served.scores, np.nan)
        state.records.set_scores(run.vertices[trials], scores[trials])

    labelled = run.vertices[run.labels >= 0]
    graph.took_labels(labelled)
    if graph.now is not None:
        graph.set_label_time(labelled, graph.now)
    state.applied += len(events)
    state.trials.queries += len(queries)
    return len(events), predictions


def _runner(state: GraphState) -> Learner | None:
    """The learner that can run the loop for all, if no setting asks for more than answers."""
    graph = state.graph
    if graph.settings.reads_time or state.alerts is not None or graph.knows_one_class:
        return None
    learners = state.trials.learners.values()
    others = [learner for learner in learners if type(learner) is not NearestOnSpine]
    runner = others[0] if others else state.trials.served
    return runner if len(others) < 2 and runner.can_run else None


def _longest_run(state: GraphState, events: Sequence[Any], start: int) -> Run | None:
    """The events up to the first that needs more than the loop does; None if they are too few."""
    graph = state.graph
    has_positive = graph.settings.positive is not None
    labelled = set[int]()
    cells: list[int] = []
    for index in range(start, min(len(events), start + _LONGEST)):
        event = events[index]
        if type(event) is not Query and type(event) is not Label:
            break
        if event.once is not None:
            break
        vertex = graph.index.get(event.vertex)
        if vertex is None or event.graph != state.name or event.time is not None:
            break
        label = -1
        if isinstance(event, Label):
            label = -1 if event.label is None else graph.class_index.get(event.label, -1)
            if label < 0 or vertex in labelled or graph.labels.item(vertex) >= 0:
                break
            # These need the checks of `label_checks`.
            if event.expect is not UNSET or (has_positive and not graph.class_sizes.item(label)):
                break
            if event.is_signed or state.records.is_written(vertex):
                break
            labelled.add(vertex)
        elif event.explain:
            break
        cells += vertex, label, event.scored
    if len(cells) < len(Run._fields) * SHORTEST:
        return None
    return Run(*np.array(cells, np.int64).reshape(-1, len(Run._fields)).T.copy())


def _predictions(
    state: GraphState,
    events: Sequence[Any],
    run: Run,
    guesses: Mapping[str, Guesses],
    by: LabelColumns,
    queries: Ints,
) -> list[Prediction]:
    """The answers to the queries, which are at those places in the run."""
    graph = state.graph
    served = state.trials.served
    found = next(iter(guesses.values()))
    vertices = run.vertices[queries]
    nearest = found.on_spine[queries]
    own_labels = np.where(nearest == vertices, graph.labels[vertices], -1)
    is_usual = (nearest >= 0) & (own_labels < 0) & (found.classes[queries, 0] >= 0)
    is_scored = graph.settings.positive is not None
    has_features = graph.have_features(vertices)
    answered_by = zip(*(column[queries].tolist() for column in by.values()), strict=True)
    rows = zip(
        queries.tolist(),
        is_usual.tolist(),
        _tops(graph, found, queries),
        found.sources[queries].tolist(),
        found.scores[queries].tolist(),
        answered_by,
        strict=True,
    )

    # The usual answers are alike but for the guess, so only the first is made by all the rules.
    usual = None
    predictions = []
    for row, (place, is_alike, top, source, score, labels) in enumerate(rows):
        query = events[place]
        labels_by = dict(zip(by, labels, strict=True))
        seq = state.trials.queries + row + 1
        applied = state.applied + place + 1
        if is_alike and usual is not None:
            prediction = replace(
                usual,
                seq=seq,
                id=query.id,
                vertex=query.vertex,
                label=labels[0],
                confidence=top[0][1] if top else None,
                top=top,
                source=graph.names[source] if source >= 0 else None,
                by=labels_by,
                applied=applied,
                score=score if is_scored else usual.score,
            )
        else:
            reaches_label = nearest.item(row) >= 0
            subject = Subject(
                vertices.item(row), own_labels.item(row), reaches_label, has_features.item(row)
            )
            [guess] = found.at(queries[row : row + 1])
            has_score = is_scored and guess.label >= 0
            answer = answers.answer(graph, served, subject, guess, score if has_score else None)
            prediction = as_event(graph, served, query, answer, labels_by, seq, applied)
            usual = prediction if is_alike else usual
        predictions.append(prediction)
    return predictions


def _tops(graph: LabelledGraph, found: Guesses, rows: Ints) -> list[list[tuple[str, float]] | None]:
    """Each guess's likeliest classes with their probabilities, or None if it has none."""
    classes = found.classes[rows]
    probabilities = found.probabilities[rows]
    counts = np.count_nonzero((classes >= 0) & ~np.isnan(probabilities), axis=1)
    width = counts.max(initial=0)
    texts = np.array([*graph.classes, None], object)[classes[:, :width]]
    pairs = list(
        zip(texts.ravel().tolist(), probabilities[:, :width].ravel().tolist(), strict=True)
    )
    starts = width * np.arange(len(rows))
    return [
        pairs[start:end] or None
        for start, end in zip(starts.tolist(), (starts + counts).tolist(), strict=True)
    ]


def _hold_and_take_answers(
    state: GraphState, events: Sequence[Any], run: Run, by: LabelColumns, awaits_label: Ints
) -> None:
    """Hold the answers that await a label. Where a label has one, put that in its place in `by`."""
    trials = state.trials
    waiting = trials.waiting
    limits = room_for_waiting(state)
    is_label = run.labels >= 0
    is_held = awaits_label & (run.is_scored > 0)
    versions = state.graph.version + is_label.cumsum() - is_label

    # An answer whose label comes next need not be held, unless holding it would touch another.
    prompt = np.flatnonzero(is_held[:-1] & is_label[1:] & (run.vertices[:-1] == run.vertices[1:]))
    late = is_held | is_label
    late[prompt] = False
    late[prompt + 1] = False
    are_apart = not np.isin(run.vertices[late], run.vertices[prompt]).any()
    prompt_names = [events[place].vertex for place in prompt.tolist()]
    may_skip = are_apart and waiting.is_unmoved_by(prompt_names, 1 + late.sum(), *limits)
    places = np.flatnonzero(late if may_skip else is_held | is_label)

    for place, version in zip(places.tolist(), versions[places].tolist(), strict=True):
        event = events[place]
        if type(event) is Query:
            labels = {name: column[place] for name, column in by.items()}
            waiting.add(event.vertex, (version, labels, -inf), *limits)
            continue
        earlier = waiting.take(event.vertex)
        if earlier and event.scored:
            earlier_version, earlier_labels, _ = earlier
            trials.prompt &= earlier_version == version
            for name in earlier_labels.keys() & by.keys():
                by[name][place] = earlier_labels[name]
