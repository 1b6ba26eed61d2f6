"""A run of plain queries and first labels on one graph, taken through compiled code together.

The outputs and the state are those that `events.query` and `events.label` would give one at a time.
One learner runs the loop. Any other must be the spine, whose guesses every loop finds on its way.
"""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from stream_app.engine import answers
from stream_app.engine.answers import Subject
from stream_app.engine.events import room_for_waiting
from stream_app.engine.graph_state import GraphState
from stream_app.engine.predictions import as_event
from stream_app.events import Label, Prediction, Query
from stream_app.graph.arrays import Ints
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
    fields = vertices, own_labels, nearest >= 0, graph.have_features(vertices)
    subjects = map(Subject, *(column.tolist() for column in fields))
    is_scored = graph.settings.positive is not None
    rows = zip(
        queries.tolist(),
        subjects,
        found.at(queries),
        found.scores[queries].tolist(),
        zip(*(column[queries].tolist() for column in by.values()), strict=True),
        strict=True,
    )

    predictions = []
    for seq, (place, subject, guess, score, labels) in enumerate(rows, state.trials.queries + 1):
        has_score = is_scored and guess.label >= 0
        answer = answers.answer(graph, served, subject, guess, score if has_score else None)
        labels_by = dict(zip(by, labels, strict=True))
        applied = state.applied + place + 1
        predictions.append(as_event(graph, served, events[place], answer, labels_by, seq, applied))
    return predictions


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
