"""What each event does to its graph.

Each reads from top to bottom in the same order: find when it happens, refuse it if it must be refused, count it, let
time pass, change the graph, and see whether that raises an alert. So a refused event has changed nothing.
"""

from math import inf

import msgspec
import numpy as np

from stream_app.engine import changes, passing
from stream_app.engine.capacity import Size, check_capacity, check_growth, check_held, check_update, size_of
from stream_app.engine.graph_state import GraphState, Kinds, links_for
from stream_app.engine.predictions import predict
from stream_app.engine.ranking import rank
from stream_app.engine.suggestions import suggest
from stream_app.engine.update import Update
from stream_app.errors import EventError
from stream_app.events import (
    AbortUpdate,
    Alert,
    Configure,
    Defaults,
    Event,
    Features,
    GraphUpdate,
    Label,
    Output,
    Prediction,
    Query,
    Rank,
    Ranking,
    Report,
    SpineRecord,
    Suggest,
    Suggestions,
)
from stream_app.graph.labelled import text_bytes

_WAITING_SHARE = 2**20 / 4  # of each megabyte of the limit, for the answers that await a label
_SPARE_CLASSES = 32  # beyond twice those that vertices hold, before a new class takes the place of an unheld one


def takes_a_number(event: Event) -> bool:
    """Whether an event that is accepted moves its graph's `applied`."""
    return not (isinstance(event, AbortUpdate | Defaults) or (isinstance(event, GraphUpdate) and event.more))


def room_for_waiting(state: GraphState) -> tuple[int, float]:
    """How many answers may await their labels, and in how many bytes."""
    limits = state.limits
    return limits.unanswered, min(limits.memory_mb * _WAITING_SHARE, state.room / 4) if state.revision > 1 else inf


def query(state: GraphState, event: Query) -> list[Output]:
    graph, trials = state.graph, state.trials
    moment = None if state.clock is None or not event.scored else passing.moment_of(state, event.time)
    state.applied += 1
    trials.queries += 1
    if moment is not None:
        passing.pass_to(state, moment)
    answer = predict(graph, trials.learners, event, trials.queries, state.applied)
    if event.scored and answer.basis != "known" and trials.places is None:
        time = -inf
        if moment is not None and moment.given is not None and graph.settings.labelling == "changing":
            time = moment.given
        trials.waiting.add(event.vertex, (graph.version, answer.by.copy(), time), *room_for_waiting(state))
    return [answer, *_alerts(state)] if state.touched else [answer]


def label(state: GraphState, event: Label) -> list[Output]:
    graph, trials, name, text = state.graph, state.trials, event.vertex, event.label
    moment = None if state.clock is None else passing.moment_of(state, event.time)
    unheld = -1
    if text is not None and (name not in graph.index or text not in graph.class_index):
        unheld = _check_label(state, name, text, moment)
    state.applied += 1
    time, changing = inf, graph.settings.labelling == "changing"
    if moment is not None:
        passing.pass_to(state, moment)
        if changing and event.time is not None and moment.given is not None:
            time = moment.given

    vertex = graph.index.get(name, -1)
    trial = trials.judge(event, vertex, time)
    old = graph.labels.item(vertex) if vertex >= 0 else -1
    if old >= 0 and (text is None or not changing):
        if graph.classes[old] == text:
            return _alerts(state)
        trials.withdraw(vertex, corrected=text is not None)
    if text is None:
        if old >= 0 and state.ageing is not None:
            passing.keep(state.ageing, name, graph.now)
        return _alerts(state, vertex) if old >= 0 else _alerts(state)
    if vertex < 0:
        vertex = changes.add_vertex(state, name)
    if unheld >= 0:
        trials.replace_class(unheld, text)
    (trials.observe if changing and old >= 0 else trials.teach)(vertex, graph.class_of(text), trial)
    return _alerts(state, vertex)


def features(state: GraphState, event: Features) -> list[Output]:
    graph, name = state.graph, event.vertex
    moment = passing.moment_of(state, event.time)
    vertex, store = graph.index.get(name, -1), graph.feature_store()
    extra = store.check(vertex, event.features, state.limits) + (text_bytes((name,)) if vertex < 0 else 0)
    edges = 0
    if state.links is not None and (link := graph.settings.link) is not None:
        extra += state.links.check(vertex, event.features)
        edges = link.knn or 1
    check_growth(state, Size(int(vertex < 0), edges, 0, extra), moment and moment.clock.now)
    state.applied += 1
    if moment is not None:
        passing.pass_to(state, moment)

    graph.features = store
    vertex = graph.index[name] if name in graph.index else changes.add_vertex(state, name)
    if state.ageing is not None and moment is not None:
        passing.keep_described(state, state.ageing, graph.name(vertex), moment.accepted)
    if not store.set(vertex, event.features):
        return _alerts(state)
    graph.version += 1
    for learner in state.trials.learners.values():
        learner.features_changed(vertex)
    if state.links is not None:
        changes.relink(state, *state.links.moved(vertex))
    return _alerts(state, vertex)


def piece(state: GraphState, event: GraphUpdate) -> list[Output]:
    """Hold a piece of an update, or apply the update if this is its last piece."""
    if (whole := state.pieces.take(event)) is not None:
        return update(state, whole)
    if state.pieces.held is not None:
        try:
            check_held(state, state.pieces.held)
        except EventError:
            state.pieces.abort(more=True)
            raise
    return []


def update(state: GraphState, whole: Update) -> list[Output]:
    graph = state.graph
    moment = passing.moment_of(state, whole.time)
    check_update(state, whole, moment and moment.clock.now)
    state.applied += 1
    how = None if moment is None else passing.pass_to(state, moment)

    summed = graph.settings.repeated_edges == "sum"
    if state.ageing is not None and moment is not None:
        whole, summed = passing.aged(state, state.ageing, whole, moment.accepted), False
    how = passing.either(how, changes.change(state, whole, summed))
    if state.links is not None:
        changes.claim(graph, state.links, whole)
    return [] if how is None else [_spine(state, how), *_alerts(state)]


def rebuild(state: GraphState) -> list[Output]:
    state.applied += 1
    return [_spine(state, changes.follow(state, rebuild=True))]


def report(state: GraphState, event: Report) -> list[Output]:
    state.applied += 1
    state.report = state.applied, event.id
    return [*state.counts()]


def request(state: GraphState, event: Rank | Suggest) -> list[Output]:
    answer = look_up(state, event)
    state.applied = answer.applied = state.applied + 1
    return [answer]


def look_up(state: GraphState, event: Query | Rank | Suggest) -> Prediction | Ranking | Suggestions:
    """Answer from the graph as it stands, and change nothing."""
    graph, trials = state.graph, state.trials
    if isinstance(event, Query):
        return predict(graph, trials.learners, event, trials.queries, state.applied)
    if isinstance(event, Suggest):
        names = [graph.name(vertex) for vertex in suggest(graph, trials.served, event.k)]
        return Suggestions(graph=state.name, id=event.id, vertices=names, applied=state.applied)
    positive = graph.settings.positive
    if (text := positive if event.label is None else event.label) is None:
        raise EventError("a ranking needs a class: give its label, or set positive for the graph")
    if trials.places is not None and text != positive:
        raise EventError("under positive-only, only the class that positive names can be ranked")
    number = graph.class_index.get(text, -1)
    best = [(graph.name(v), score) for v, score in rank(graph, trials.served, number, event.k)] if number >= 0 else []
    return Ranking(graph=state.name, id=event.id, label=text, vertices=best, applied=state.applied)


def configure(state: GraphState, event: Configure, kinds: Kinds) -> list[Output]:
    graph, ageing, links = state.graph, state.ageing, state.links
    settings, limits = event.over(graph.settings), msgspec.structs.replace(state.limits, **event.limits or {})
    forms = state.forms(kinds, settings)
    vertices, edges, classes, extra = size_of(state)
    if ageing is None and settings.edge_lifetime is not None:
        extra += passing.ageing_bytes(graph)
    if settings.link is not None and settings.link != graph.settings.link:
        extra += links_for(graph, settings.link).check_all()
    check_capacity(limits, forms, vertices, edges, classes, extra, state.room)
    state.applied += 1

    state.limits = limits
    graph.version += settings != graph.settings
    state.set_up(forms, event.window or state.trials.window, settings)
    if links is not None and links is not state.links:
        changes.relink(state, [], links.edges())
    if state.ageing is not None and state.ageing is not ageing:
        passing.start_ageing(state, state.ageing)
    if state.links is not None and state.links is not links:
        changes.relink(state, state.links.start(), [])
    if moment := passing.moment_of(state, None):
        passing.pass_to(state, moment)
    return _alerts(state)


def _check_label(state: GraphState, name: str, text: str, moment: passing.Moment | None) -> int:
    """Refuse a new vertex or class past a limit. Return the unheld class whose place a new one takes, or -1."""
    graph, unheld = state.graph, -1
    new = [each for each, known in ((name, graph.index), (text, graph.class_index)) if each not in known]
    if (new_class := text not in graph.class_index) and state.revision > 1:
        sizes = graph.class_sizes[: len(graph.classes)].copy()
        if (old := graph.label_of(name)) is not None and graph.settings.labelling != "changing":
            sizes[graph.class_index[old]] -= 1
        held = int(np.count_nonzero(sizes))
        if held < len(sizes) >= min(state.limits.classes, 2 * held + _SPARE_CLASSES):
            unheld, new_class = int(sizes.argmin()), False
    growth = Size(int(name not in graph.index), 0, int(new_class), text_bytes(new))
    check_growth(state, growth, moment and moment.clock.now)
    return unheld


def _spine(state: GraphState, how: changes.How) -> SpineRecord:
    graph = state.graph
    return SpineRecord(state.name, graph.vertices, graph.edges, graph.components, how, state.applied)


def _alerts(state: GraphState, *vertices: int) -> list[Output]:
    """Look for crossings around these vertices, and around those whose edges the event has changed."""
    if state.alerts is None:
        return []
    graph, names, state.touched = state.graph, state.touched, []
    touched = list(dict.fromkeys([*vertices, *(graph.index[name] for name in names if name in graph.index)]))
    return [
        Alert(
            graph=state.name,
            vertex=graph.name(vertex),
            score=score,
            source=None if source is None else graph.names[source],
            applied=state.applied,
        )
        for vertex, score, source in (state.alerts.after(state.trials.served, touched) if touched else ())
    ]
