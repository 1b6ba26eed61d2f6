"""Rankings, suggestions and predictions from a graph as it stands."""

from msgspec import UNSET

from stream_app.engine.graph_state import GraphState
from stream_app.engine.predictions import predict
from stream_app.engine.ranking import rank
from stream_app.engine.suggestions import suggest
from stream_app.errors import EventError
from stream_app.events import (
    REVISION,
    Output,
    Prediction,
    Query,
    Rank,
    Ranking,
    Suggest,
    Suggestions,
)


def request(state: GraphState, event: Rank | Suggest) -> list[Output]:
    answer = look_up(state, event)
    state.applied = answer.applied = state.applied + 1
    return [answer]


def look_up(state: GraphState, event: Query | Rank | Suggest) -> Prediction | Ranking | Suggestions:
    """Answer from the graph as it stands, and change nothing."""
    graph = state.graph
    trials = state.trials
    if isinstance(event, Query):
        return predict(state, event)
    if isinstance(event, Suggest):
        suggested = suggest(graph, trials.served, event.k, event.kind)
        names = [graph.name(vertex) for vertex in suggested]
        return Suggestions(
            graph=state.name,
            id=event.id,
            vertices=names,
            applied=state.applied,
            revision=REVISION,
            time=state.time,
        )
    positive = graph.settings.positive
    text = positive if event.label is None else event.label
    if text is None:
        raise EventError("a ranking needs a class: give its label, or set positive for the graph")
    if not graph.settings.rules.predicts_labels and text != positive:
        raise EventError("under positive-only, only the class that positive names can be ranked")
    number = graph.class_index.get(text, -1)
    depth = event.offset + event.k
    ranked = rank(graph, trials.served, number, depth, event.kind) if number >= 0 else []
    reopened = {}
    if state.clears is not None and text == positive:
        reopened = state.clears.reopened_of_kind(event.kind)
        ranked += [(vertex, score) for vertex, (score, _) in reopened.items()]
        ranked.sort(key=lambda pair: (-pair[1], graph.name(pair[0])))
    page = ranked[event.offset : depth]
    best = [(graph.name(vertex), score) for vertex, score in page]
    on_page = [vertex for vertex, _ in page if vertex in reopened]
    marks = {graph.name(vertex): reopened[vertex].changes for vertex in on_page}
    return Ranking(
        graph=state.name,
        id=event.id,
        label=text,
        vertices=best,
        applied=state.applied,
        score_is_probability=state.score_is_probability,
        revision=REVISION,
        time=state.time,
        reopened=marks or UNSET,
    )
