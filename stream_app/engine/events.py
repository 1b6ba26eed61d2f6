"""What each event does to its graph.

Each reads from top to bottom in the same order: find when it happens, refuse it if it must be
refused, count it, let time pass, change the graph, and see whether that raises an alert. So a
refused event has changed nothing.
"""

from math import inf

import msgspec
import numpy as np

from stream_app.engine import (
    alerting,
    changes,
    expiry,
    label_checks,
    labelling,
    loads,
    prices,
    updating,
)
from stream_app.engine.capacity import (
    Size,
    check_capacity,
    check_growth,
    check_pending,
    check_update,
    size_of,
    variety_of,
)
from stream_app.engine.graph_state import GraphState, LearnerTypes, check_served, links_for
from stream_app.engine.predictions import predict
from stream_app.engine.update import Update
from stream_app.errors import EventError
from stream_app.events import (
    AbortUpdate,
    Configure,
    Defaults,
    Event,
    Features,
    GraphUpdate,
    Interaction,
    Label,
    Output,
    Query,
    Report,
    SpineRecord,
    Sweep,
)
from stream_app.graph.edges import EdgeList
from stream_app.graph.labelled import text_bytes

_WAITING_SHARE = 2**20 / 4  # of each megabyte of the limit, for the answers that await a label
# Beyond twice those that vertices hold, before a new class takes the place of an unused one.
_SPARE_CLASSES = 32


def takes_a_number(event: Event) -> bool:
    """Whether an event that is accepted moves its graph's `applied`."""
    is_held = isinstance(event, GraphUpdate) and event.more
    return not (is_held or isinstance(event, AbortUpdate | Defaults | Sweep))


def room_for_waiting(state: GraphState) -> tuple[int, float]:
    """How many answers may await their labels, and in how many bytes."""
    limits = state.limits
    return limits.unanswered, min(limits.memory_mb * _WAITING_SHARE, state.room / 4)


def query(state: GraphState, event: Query) -> list[Output]:
    graph = state.graph
    trials = state.trials
    moment = expiry.moment_of(state, event) if event.scored else None
    state.applied += 1
    trials.queries += 1
    if moment is not None:
        expiry.pass_to(state, moment)
    answer = predict(state, event)
    awaits_label = answer.basis != "known" and not answer.reopened
    if event.scored and awaits_label and graph.settings.rules.predicts_labels:
        time = -inf
        if moment is not None and moment.given is not None and graph.settings.rules.labels_change:
            time = moment.given
        trials.waiting.add(
            event.vertex, (graph.version, answer.by.copy(), time), *room_for_waiting(state)
        )
    return [answer, *alerting.after_query(state, event, answer)]


def label(state: GraphState, event: Label) -> list[Output]:
    graph = state.graph
    moment = expiry.moment_of(state, event)
    label_checks.check_expectation(graph, event)
    label_checks.check_spelling(graph, event)
    unused_class = _check_label(state, event, moment)
    state.applied += 1
    time = None if moment is None else moment.given
    if state.clears is not None and labelling.is_loaded(event):
        state.clears.loading(time)
    else:
        state.settle_clears()
    if moment is not None:
        expiry.pass_to(state, moment)
    moved = labelling.apply(state, event, time, unused_class)
    return alerting.after_label(state, event, is_news=bool(moved))


def features(state: GraphState, event: Features) -> list[Output]:
    graph = state.graph
    name = event.vertex
    moment = expiry.moment_of(state, event)
    vertex = graph.index.get(name, -1)
    store = graph.feature_store()
    extra = store.check(vertex, event.features, state.limits) + (
        text_bytes((name,)) if vertex < 0 else 0
    )
    edges = 0
    link = graph.settings.link
    if state.links is not None and link is not None:
        extra += state.links.check(vertex, event.features)
        edges = link.knn or 1
    growth = Size(int(vertex < 0), edges, 0, extra)
    variety = variety_of(state, new_features=store.count_new_keys(event.features))
    check_growth(state, growth, moment and moment.clock.now, variety)
    state.applied += 1
    state.settle_clears()
    if moment is not None:
        expiry.pass_to(state, moment)

    is_first = graph.features is None
    graph.features = store
    vertex = graph.index[name] if name in graph.index else changes.add_vertex(state, name)
    if state.ageing is not None and moment is not None:
        expiry.keep_described(graph, state.ageing, vertex, moment.accepted)
    if store.set(vertex, event.features) or is_first:
        graph.version += 1
        if state.clears is not None:
            state.clears.features_changed(vertex)
        for learner in state.trials.learners.values():
            learner.features_changed(vertex)
        if state.links is not None:
            changes.relink(state, *state.links.moved(vertex))
    return alerting.after_change(state, [name], event.record_continues)


def interaction(state: GraphState, event: Interaction) -> list[Output]:
    whole = Update.of_interaction(event)
    spine_change = _update(state, whole)
    alerts = alerting.after_change(state, whole.ids, event.record_continues)
    return [_spine(state, spine_change), *alerts] if spine_change == "rebuilt" else alerts


def update_piece(state: GraphState, event: GraphUpdate) -> list[Output]:
    """Hold a piece of an update, or apply the update if this is its last piece."""
    whole = state.pieces.take(event)
    if whole is not None:
        return _after_update(state, whole, _update(state, whole), event.record_continues)
    if state.pieces.pending is not None:
        try:
            check_pending(state, state.pieces.pending)
        except EventError:
            state.pieces.abort(more=True)
            raise
    return []


def _update(state: GraphState, whole: Update) -> changes.SpineChange | None:
    moment = expiry.moment_of(state, whole)
    check_update(state, whole, moment and moment.clock.now)
    state.applied += 1
    state.settle_clears()
    return updating.apply(state, whole, moment)


def load(state: GraphState, edges: EdgeList) -> list[Output]:
    """Add a whole graph as one event. Its interactions give what they would one at a time."""
    edges = loads.checked(edges)
    whole = Update(edges)
    if edges.interactions is None or edges.interactions.times is None:
        return _after_update(state, whole, _update(state, whole))
    check_update(state, whole, state.clock.now)
    state.applied += 1
    state.settle_clears()
    return _after_update(state, whole, loads.apply_timed(state, edges))


def rebuild(state: GraphState) -> list[Output]:
    state.applied += 1
    if state.alerts is not None:
        state.alerts.scores_moved()
    return [_spine(state, changes.follow(state, rebuild=True))]


def report(state: GraphState, event: Report) -> list[Output]:
    state.applied += 1
    state.report = state.applied, event.id
    return [*state.counts()]


def configure(state: GraphState, event: Configure, learner_types: LearnerTypes) -> list[Output]:
    graph = state.graph
    ageing = state.ageing
    links = state.links
    settings = event.over(graph.settings)
    limits = msgspec.structs.replace(state.limits, **event.limits or {})
    check_served(learner_types, settings)
    label_checks.check_positive(graph, settings.positive)
    vertices, edges, classes, extra = size_of(state)
    if ageing is None and settings.edge_lifetime is not None:
        extra += expiry.ageing_bytes(graph)
    if settings.link is not None and settings.link != graph.settings.link:
        extra += links_for(graph, settings.link).check_all()
    check_capacity(
        limits,
        learner_types,
        vertices,
        edges,
        classes,
        extra,
        state.room,
        settings.rules,
        variety_of(state),
    )
    state.applied += 1

    state.limits = limits
    graph.version += settings != graph.settings
    changes_lifetime = settings.edge_lifetime != graph.settings.edge_lifetime
    if changes_lifetime:  # so that a longer one brings back nothing that has expired
        graph.settle_activity(graph.present())
    state.set_up(learner_types, event.window or state.trials.window, settings)
    if changes_lifetime:
        graph.settle_activity(graph.present())
    if links is not None and links is not state.links:
        changes.relink(state, [], links.edges())
    if state.ageing is not None and state.ageing is not ageing:
        expiry.start_ageing(state, state.ageing)
    if state.links is not None and state.links is not links:
        changes.relink(state, state.links.start(), [])
    moment = expiry.moment_of(state, None)
    if moment:
        expiry.pass_to(state, moment)
    if state.alerts is not None:
        state.alerts.scores_moved()
    return []


def _check_label(state: GraphState, event: Label, moment: expiry.Moment | None) -> int:
    """Refuse a new vertex, a new class or a signed record past a limit.

    Return the unused class whose place a new one takes, or -1.
    """
    graph = state.graph
    name = event.vertex
    text = event.label
    if text is None or (name in graph.index and text in graph.class_index and not event.is_signed):
        return -1
    unused = -1
    new = [
        each
        for each, known in ((name, graph.index), (text, graph.class_index))
        if each not in known
    ]
    new_class = text not in graph.class_index
    if new_class:
        sizes = graph.class_sizes[: len(graph.classes)].copy()
        old = graph.label_of(name)
        if old is not None and not graph.settings.rules.labels_change:
            sizes[graph.class_index[old]] -= 1
        in_use = int(np.count_nonzero(sizes))
        most_classes = min(state.limits.classes, 2 * in_use + _SPARE_CLASSES)
        if in_use < len(sizes) and len(sizes) >= most_classes:
            unused = int(sizes.argmin())
            new_class = False
    extra = text_bytes(new)
    if event.is_signed:
        extra += prices.of_record(text, event.by, event.note)
    growth = Size(int(name not in graph.index), 0, int(new_class), extra)
    check_growth(state, growth, moment and moment.clock.now)
    return unused


def _after_update(
    state: GraphState,
    whole: Update,
    spine_change: changes.SpineChange | None,
    record_continues: bool = False,
) -> list[Output]:
    alerts = alerting.after_update(state, whole, record_continues)
    return alerts if spine_change is None else [_spine(state, spine_change), *alerts]


def _spine(state: GraphState, spine_change: changes.SpineChange) -> SpineRecord:
    graph = state.graph
    return SpineRecord(
        state.name,
        graph.vertices,
        graph.edges,
        graph.components,
        spine_change,
        state.applied,
        state.time,
    )
