"""A run of interactions, features and queries on one graph, taken through compiled code together.

The outputs and the state are those that `events` would give one at a time. That is possible because
`auto` rests between its fits, and meanwhile need not hear of each change. A run has queries only
where the ranker of cases answers alone.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import repeat
from math import inf, isnan, nan
from typing import Any

import msgspec
import numpy as np

from stream_app.engine import alerting, answers, changes, interaction_loop, prices
from stream_app.engine.ageing import Ageing
from stream_app.engine.alerts import NO_ALERTS, Alerts
from stream_app.engine.answers import NO_GUESS, Subject
from stream_app.engine.capacity import Size, has_room
from stream_app.engine.events import room_for_waiting
from stream_app.engine.graph_state import GraphState
from stream_app.engine.interaction_loop import (
    ABSENT,
    ADDED,
    CHANGES_PER_EXPIRY,
    CHANGES_PER_STEP,
    INTERACTION,
    MOST_DUE,
    QUERY,
    REMOVED,
    Parts,
    Run,
)
from stream_app.engine.interaction_steps import Steps
from stream_app.engine.predictions import as_event
from stream_app.events import Alert, Output, Prediction, Query
from stream_app.graph.features import FeatureStore
from stream_app.graph.labelled import LabelledGraph, text_bytes
from stream_app.learners import Guess, Learner
from stream_app.learners.auto.learner import Auto
from stream_app.learners.spine import NearestOnSpine

LONGEST = 1024  # events
_NO_FEATURES = FeatureStore().arrays()
_NO_AGEING = Ageing(LabelledGraph()).rows()
_MOST_NAMED = 64  # vertices that await a check for alerts when a run begins


def apply(state: GraphState, events: Sequence[Any], start: int) -> tuple[int, list[Output]]:
    """Apply the run that begins at an event. Return its length, which may be 0, and its outputs."""
    if not _may_run(state):
        return 0, []
    most_changes = _changes_unheard(state)
    most_patches = changes.patches_before_rebuild(state)
    if min(most_changes, most_patches) < CHANGES_PER_STEP:
        return 0, []
    auto = _ranking_auto(state)
    alerts = alerting.active(state)
    length = min(state.run_length, most_changes // 2, most_patches)  # a guess at how many fit
    if alerts is not None:
        length = min(length, alerts.events_to_batch - 1)
        if auto is None or not _can_check(state, alerts):
            return 0, []

    steps = Steps(state, can_answer=auto is not None or not state.graph.labelled_count)
    steps.take(events[start : start + length])
    if not steps.rows or not has_room(state, _most_growth(state, steps)):
        return 0, []
    run = _run(state, steps, alerts, most_changes, most_patches)
    parts = _parts(state, run)
    ranker = None if auto is None else auto.ranker_arrays()
    alert_arrays = NO_ALERTS if alerts is None else alerts.arrays()
    interaction_loop.apply_steps(parts, run, ranker, alert_arrays)

    count = run.counts.item(interaction_loop.STEPS)
    # Steps that are made and not applied are wasted, so the next run is as long as is likely.
    state.run_length = min(LONGEST, 8 + 2 * (count if count < len(run.steps) else state.run_length))
    if not count:
        return 0, []
    outputs = _follow_log(state, run, list(steps.places), alerts)
    _answer(state, run, events[start : start + count], outputs)
    _count(state, run, steps, alerts)
    return count, [output for step in sorted(outputs) for output in outputs[step]]


# Whether there is a run


def _may_run(state: GraphState) -> bool:
    """Whether the settings and the clock ask for nothing that the loop does not do."""
    graph = state.graph
    activity = graph.activity
    settings = graph.settings
    if activity is None or settings.rules.labels_change or state.links is not None:
        return False
    if settings.repeated_edges == "sum" or state.clock.unconfirmed or activity.unconfirmed:
        return False
    if activity.is_timed != (graph.now is not None):
        return False
    if state.ageing is not None and (graph.now is None or not state.ageing.is_plain):
        return False
    if graph.features is not None and graph.features.name_count > state.limits.features:
        return False
    return state.clears is None or state.clears.is_settled


def _changes_unheard(state: GraphState) -> int:
    """How many changes the graph can take before some learner must hear of one."""
    most = LONGEST * (CHANGES_PER_STEP + CHANGES_PER_EXPIRY * MOST_DUE)
    for learner in state.trials.learners.values():
        if type(learner) is Auto:
            most = min(most, learner.changes_at_rest)
        elif type(learner) is not NearestOnSpine:
            return 0
    return most


def _ranking_auto(state: GraphState) -> Auto | None:
    served = state.trials.served
    return served if type(served) is Auto and served.ranks_alone else None


def _can_check(state: GraphState, alerts: Alerts) -> bool:
    """Whether the vertices that await a check for alerts are few, and none may be reopened."""
    graph = state.graph
    are_plain = all(graph.labels.item(each) in (-1, graph.positive_class) for each in alerts.named)
    return are_plain and len(alerts.named) <= _MOST_NAMED


def _most_growth(state: GraphState, steps: Steps) -> Size:
    """More than the graph can have grown by any step, with what that step is checked for."""
    graph = state.graph
    assert graph.activity is not None
    count = len(steps.rows)
    extra = 2 * text_bytes(steps.places)
    extra += prices.of_activity(count, 2 * count, len(graph.activity.feature_names))
    extra += prices.ADDITION_BYTES * count
    extra += count * state.trials.waiting.LARGEST_ANSWER
    if graph.features is not None:
        entries = len(steps.columns)
        extra += graph.features.price_of(entries, count, entries)
    return Size(2 * count, count, 0, extra)


# Before the loop


def _run(
    state: GraphState, steps: Steps, alerts: Alerts | None, most_changes: int, most_patches: int
) -> Run:
    graph = state.graph
    count = len(steps.rows)
    named = [] if alerts is None else alerts.named
    run = Run(
        steps=np.frombuffer(b"".join(steps.rows), interaction_loop.STEP),
        vertices=np.fromiter(map(graph.index.get, steps.places, repeat(ABSENT)), np.int64),
        spare=graph.next_numbers(2 * count),
        columns=np.array(steps.columns, np.int64),
        numbers=np.array(steps.numbers, float),
        now=nan if graph.now is None else float(graph.now),
        most_changes=most_changes,
        most_patches=most_patches,
        counts=np.zeros(interaction_loop.COUNTS, np.int64),
        answers=np.zeros(count, interaction_loop.ANSWER),
        log=np.empty(4 * count + 4 * _MOST_NAMED, interaction_loop.LOG_ENTRY),
        named=np.empty(2 * count + len(named), np.int64),
    )
    run.named[: len(named)] = named
    run.counts[interaction_loop.NAMED] = len(named)
    _make_room_for_features(graph, run)
    return run


def _make_room_for_features(graph: LabelledGraph, run: Run) -> None:
    """Each step may move its vertex's entries, which are at most those it had and the run's."""
    store = graph.features
    if store is not None:
        held = store.counts_of(run.vertices[run.vertices != ABSENT]).max(initial=0)
        most_entries = min(store.name_count, held + len(run.columns))
        store.make_room(len(run.steps) * most_entries, min(len(store.keys), len(run.columns)))


def _parts(state: GraphState, run: Run) -> Parts:
    graph = state.graph
    assert graph.activity is not None
    graph.activity.set_aside(2 * len(run.steps))
    return Parts(
        graph.arrays(),
        graph.adjacency.arcs(),
        graph.adjacency.used,
        graph.activity.rows(graph.settings.edge_lifetime),
        _NO_FEATURES if graph.features is None else graph.features.arrays(),
        _NO_AGEING if state.ageing is None else state.ageing.rows(len(run.steps)),
    )


# After the loop


def _follow_log(
    state: GraphState, run: Run, names: list[str], alerts: Alerts | None
) -> defaultdict[int, list[Output]]:
    """Name the vertices that came, and forget those that went. Return each step's alerts."""
    graph = state.graph
    raised = defaultdict[int, list[Alert]](list)
    log = run.log[: run.counts[interaction_loop.LOGGED]]
    for step, what, vertex, detail, score in log.tolist():
        if what == ADDED:
            graph.name_next(names[detail])
        elif what == REMOVED:
            changes.forget(state, vertex)
            graph.drop_name(vertex)
        elif alerts is not None:
            alerts.add_lead(vertex)
            if not isnan(score):
                alert = alerting.as_event(state, vertex, score, None if detail < 0 else detail)
                raised[step].append(_at_step(alert, state, run, step))
    in_order = {step: alerting.highest_first(found) for step, found in raised.items()}
    return defaultdict(list, in_order)


def _at_step(alert: Alert, state: GraphState, run: Run, step: int) -> Alert:
    alert.applied = state.applied + step + 1
    if state.graph.now is not None:
        alert.time = run.steps["now"].item(step)
    return alert


def _answer(
    state: GraphState, run: Run, events: Sequence[Any], outputs: defaultdict[int, list[Output]]
) -> None:
    """Put each query's prediction before its alerts, and hold those that await a label."""
    graph = state.graph
    trials = state.trials
    queries = np.flatnonzero(run.steps["action"][: len(events)] == QUERY)
    found = run.answers[queries]
    nearest_labels = np.where(found["nearest"] >= 0, graph.labels[found["nearest"]], -1)
    times = run.steps["now"][queries].tolist() if graph.now is not None else repeat(msgspec.UNSET)
    holds_answers = graph.settings.rules.predicts_labels
    room = room_for_waiting(state)

    # Few answers differ in more than their scores, so each sort is worked out once.
    sorts: dict[tuple[int, bool, bool, bool], Prediction] = {}
    rows = zip(queries.tolist(), found.tolist(), nearest_labels.tolist(), times, strict=False)
    for step, (vertex, nearest, has_features, score, version), nearest_label, time in rows:
        query = events[step]
        is_known = nearest == vertex != ABSENT
        sort = nearest_label, is_known, has_features, vertex == ABSENT
        if sort not in sorts:
            own_label = nearest_label if is_known else -1
            subject = Subject(vertex, own_label, nearest >= 0, has_features)
            sorts[sort] = _sort_of_prediction(state, query, subject, nearest_label)
        model = sorts[sort]
        trials.queries += 1
        prediction = msgspec.structs.replace(
            model,
            seq=trials.queries,
            id=query.id,
            vertex=query.vertex,
            source=query.vertex if is_known else None,
            by=model.by.copy(),
            applied=state.applied + step + 1,
            time=time,
            score=model.score if is_known or model.basis == "none" else score,
        )
        outputs[step].insert(0, prediction)
        if holds_answers and query.scored and not is_known:
            held = graph.version + version, model.by.copy(), -inf
            trials.waiting.add(query.vertex, held, *room)


def _sort_of_prediction(
    state: GraphState, query: Query, subject: Subject, nearest_label: int
) -> Prediction:
    """The prediction for a subject, but for its numbers. Only the spine gives a label."""
    graph = state.graph

    def answer_of(learner: Learner) -> answers.Answer:
        if not answers.is_asked(graph, learner, subject):
            return answers.answer(graph, learner, subject, NO_GUESS, None)
        if isinstance(learner, NearestOnSpine):
            return answers.answer(graph, learner, subject, Guess(nearest_label), None)
        return answers.answer(graph, learner, subject, NO_GUESS, 0.0)

    given = {name: answer_of(learner) for name, learner in state.trials.learners.items()}
    by = {name: answers.label_text(graph, answer) for name, answer in given.items()}
    return as_event(graph, state.trials.served, query, next(iter(given.values())), by, 0, 0)


def _count(state: GraphState, run: Run, steps: Steps, alerts: Alerts | None) -> None:
    """Bring the graph's counts and its clock up to the end of the run."""
    graph = state.graph
    assert graph.activity is not None
    count, version, patches, edges, components, _, _, named = run.counts.tolist()
    applied = run.steps[:count]
    interactions = applied[applied["action"] == INTERACTION]
    state.applied += count
    state.clock = steps.clocks[count - 1]
    graph.now = graph.observed_at = state.clock.now
    if version:
        graph.reshaped(version)
    graph.adjacency.edges += edges
    graph.spine.components += components
    graph.activity.interactions += len(interactions)
    state.patches = (state.patches or 0) + patches
    if patches or len(interactions):
        state.note_update()
    if state.clears is not None and state.clears.any:
        ends = np.concatenate([interactions["vertex"], interactions["target"]])
        state.clears.interacted(run.vertices[ends])
    if alerts is not None:
        alerts.take_named()
        alerts.add_named(filter(None, map(graph.names.__getitem__, run.named[:named].tolist())))
        alerts.events_to_batch -= count
