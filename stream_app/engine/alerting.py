"""Checking vertices against `alert_above`, at a bounded cost for each event.

The vertices that an event names are checked at once, and after a label so are those around it.
Every `BATCH_EVERY` events, a batch of others is checked. A sweep checks more when there is time.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import nan

import numpy as np

from stream_app.engine import answers
from stream_app.engine.alert_sources import source_of
from stream_app.engine.alerts import BATCH_EVERY, Alerts, Crossing
from stream_app.engine.graph_state import GraphState
from stream_app.engine.labelling import is_loaded
from stream_app.engine.update import Update
from stream_app.events import REVISION, Alert, Label, Output, Prediction, Query

# The vertices of a batch: from the round robin, beside the leads, and near the threshold.
_IN_TURN = 32
_BESIDE_LEADS = 8
_NEAR_THRESHOLD = 8

_SEARCH = 150  # vertices that are checked around a label, or around a crossing in an update
_SLOW_SEARCH = 48  # the same, with a slow learner
_WAVE = 32  # vertices that a search scores together
_MOST_WAVES = 32
_MOVED = 0.02  # a search does not follow a smaller change of score
_FEW = 2  # so many vertices are quicker to score one at a time


def most_events_until_told(vertices: int) -> int:
    """Within so many events, each vertex of a graph that never has more than these is checked."""
    return BATCH_EVERY * (vertices // _IN_TURN + 1)


def after_change(state: GraphState, names: Iterable[str], record_continues: bool) -> list[Output]:
    """The alerts that follow an interaction or some features, which name these vertices."""
    alerts = active(state)
    if alerts is None:
        return []
    alerts.add_named(names)
    found = [] if record_continues else _check_named(state, alerts)
    return _end_event(state, alerts, found)


def after_query(state: GraphState, query: Query, answer: Prediction) -> list[Output]:
    """The alerts that follow a query. Its own vertex has just been scored for the answer."""
    alerts = active(state)
    if alerts is None:
        return []
    vertex = state.graph.index.get(query.vertex)
    if query.record_continues or vertex is None or _is_settled(state, vertex):
        return after_change(state, [query.vertex], query.record_continues)
    score = answer.score if isinstance(answer.score, float) else nan
    found = alerts.crossings([vertex], [score])
    found += _check_named(state, alerts, already_checked=vertex)
    return _end_event(state, alerts, found)


def after_label(state: GraphState, label: Label, is_news: bool) -> list[Output]:
    """The alerts that follow a label. Unless it `is_news`, it has moved no score."""
    alerts = active(state)
    if alerts is None or not is_news:
        return after_change(state, [label.vertex], label.record_continues)
    vertex = state.graph.index[label.vertex]
    if _is_settled(state, vertex):
        alerts.rearm(vertex)  # so that it is told of if it is reopened
    alerts.add_named([label.vertex])
    found = _check_named(state, alerts)
    alerts.add_lead(vertex)
    found += _search(state, alerts)
    if not is_loaded(label):  # what is learned in one place moves scores everywhere
        found += _check_batch(state, alerts)
    return _end_event(state, alerts, found)


def after_update(state: GraphState, update: Update, record_continues: bool) -> list[Output]:
    """The alerts that follow a graph update or a load."""
    alerts = active(state)
    if alerts is None:
        return []
    alerts.add_named(chain(update.ids, *update.remove_edges))
    found = [] if record_continues else _check_named(state, alerts)
    if found:
        found += _search(state, alerts)
    return _end_event(state, alerts, found)


def sweep(state: GraphState, count: int) -> list[Output]:
    """Check so many of the vertices that have not had their turn since the graph last changed."""
    alerts = active(state)
    if alerts is None:
        return []
    found = _check_named(state, alerts)
    found += _check(state, alerts, _watched(state, alerts.take_in_turn(count)))
    return as_events(state, found)


def as_events(state: GraphState, crossings: list[Crossing]) -> list[Output]:
    """The alerts for some crossings, highest score first."""
    reopened = state.reopened([vertex for vertex, _ in crossings])
    found = []
    for vertex, score in crossings:
        source = source_of(state.graph, state.trials.served, vertex)
        alert = as_event(state, vertex, score, source)
        if vertex in reopened:
            alert.reopened = reopened[vertex].changes
        found.append(alert)
    return highest_first(found)


def as_event(state: GraphState, vertex: int, score: float, source: int | None) -> Alert:
    graph = state.graph
    return Alert(
        graph=state.name,
        vertex=graph.name(vertex),
        score=score,
        source=None if source is None else graph.name(source),
        applied=state.applied,
        score_is_probability=state.score_is_probability,
        revision=REVISION,
        time=state.time,
    )


def highest_first(alerts: list[Alert]) -> list[Output]:
    return [*sorted(alerts, key=lambda alert: (-alert.score, alert.vertex))]


def active(state: GraphState) -> Alerts | None:
    return state.alerts if state.alerts is not None and state.alerts.is_active else None


def _end_event(state: GraphState, alerts: Alerts, found: list[Crossing]) -> list[Output]:
    """Count an event, check a batch if one is due, and make the event's alerts."""
    alerts.events_to_batch -= 1
    if not alerts.events_to_batch:
        alerts.events_to_batch = BATCH_EVERY
        found += _check_batch(state, alerts)
    return as_events(state, found) if found else []


def _check_named(state: GraphState, alerts: Alerts, already_checked: int = -1) -> list[Crossing]:
    named = [vertex for vertex in alerts.take_named() if vertex != already_checked]
    return _check(state, alerts, _watched(state, named))


def _check_batch(state: GraphState, alerts: Alerts) -> list[Crossing]:
    if alerts.is_swept:
        return []
    vertices = alerts.take_in_turn(_IN_TURN)
    vertices += alerts.take_neighbours(_BESIDE_LEADS)
    vertices += alerts.near_threshold(_NEAR_THRESHOLD)
    return _check(state, alerts, _watched(state, sorted(set(vertices))))


def _search(state: GraphState, alerts: Alerts) -> list[Crossing]:
    """Check the neighbours of the leads, and go on from those whose scores turn out to have moved.

    The search goes through vertices of every kind. What it does not reach waits for a later one.
    """
    most = _SLOW_SEARCH if state.trials.served.slow else _SEARCH
    checked: set[int] = set()
    found = []
    for _ in range(_MOST_WAVES):
        neighbours = alerts.take_neighbours(min(_WAVE, most - len(checked)))
        if not neighbours:
            break
        wave = sorted(set(neighbours) - checked)
        checked.update(wave)
        alerts.make_room()
        before = alerts.scores[wave].clip(min=0)
        found += _check(state, alerts, wave)
        moves = np.abs(alerts.scores[wave].clip(min=0) - before)
        for place in np.argsort(moves, kind="stable").tolist():
            if moves[place] >= _MOVED:
                alerts.add_lead(wave[place])
    return found


def _check(state: GraphState, alerts: Alerts, vertices: Sequence[int]) -> list[Crossing]:
    """Score some distinct vertices, and return those that raise an alert."""
    open_vertices = [vertex for vertex in vertices if not _is_settled(state, vertex)]
    found = alerts.crossings(open_vertices, _open_scores(state, open_vertices))
    if len(open_vertices) < len(vertices):
        settled = [vertex for vertex in vertices if _is_settled(state, vertex)]
        found += alerts.crossings(settled, _settled_scores(state, alerts, settled))
    return found


def _open_scores(state: GraphState, vertices: list[int]) -> Iterable[float]:
    graph = state.graph
    learner = state.trials.served
    if len(vertices) > _FEW:
        return map(float, answers.scores(graph, learner, np.array(vertices), graph.positive_class))
    scores = [answers.score(graph, learner, vertex, graph.positive_class) for vertex in vertices]
    return [nan if score is None else score for score in scores]


def _settled_scores(state: GraphState, alerts: Alerts, vertices: list[int]) -> Iterable[float]:
    """A vertex with a lasting label has a score only if it is reopened.

    One that was told of and has closed again by itself is re-armed only once it would score low,
    or else it could be told of each time that it wavers.
    """
    scores = dict.fromkeys(vertices, nan)
    if state.clears is None:
        return scores.values()
    reopened = state.clears.reopened(vertices)
    graph = state.graph
    cleared = [vertex for vertex in vertices if graph.labels[vertex] != graph.positive_class]
    closed = [vertex for vertex in cleared if alerts.raised[vertex] and vertex not in reopened]
    if closed:
        own_scores = state.clears.learner.scores_if_unlabelled(np.array(closed))
        scores.update(zip(closed, own_scores.tolist(), strict=True))
    scores.update((vertex, reopening.score) for vertex, reopening in reopened.items())
    return scores.values()


def _watched(state: GraphState, vertices: list[int]) -> list[int]:
    """Those of some vertices that are of the kind that raises alerts."""
    graph = state.graph
    return [vertex for vertex in vertices if graph.kinds.of(vertex) == graph.settings.alert_kind]


def _is_settled(state: GraphState, vertex: int) -> bool:
    graph = state.graph
    return graph.labels.item(vertex) >= 0 and not graph.settings.rules.labels_change
