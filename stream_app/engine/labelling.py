"""What an accepted label does: to the counts, the vertex's records, the learners and the clears."""

from math import inf

from stream_app.engine import answers, changes, label_checks
from stream_app.engine.graph_state import GraphState
from stream_app.events import Label, LabelRecord


def apply(state: GraphState, event: Label, time: float | None, unused_class: int) -> list[int]:
    """Apply a label at its time, and return its vertex if that may have moved any score.

    A new class takes the place of `unused_class`, unless that is -1.
    """
    graph = state.graph
    trials = state.trials
    text = event.label
    vertex = graph.index.get(event.vertex, -1)
    changing = graph.settings.rules.labels_change
    own_time = inf if time is None or event.time is None else time
    is_latest = not label_checks.is_superseded(graph, vertex, own_time, state.clock)
    old = graph.label_of(event.vertex)
    is_observation = changing and old is not None and text is not None
    if not is_latest and event.is_signed and not _is_on_record(state, event, vertex, time):
        state.records.add(vertex, _record(event, time, None), is_latest=False)
    if not (is_latest or is_observation):
        state.late_labels += 1
        return []

    is_recorded = is_latest and _is_news(state, event, vertex, time)
    score = _score_before(state, event, vertex) if is_recorded else None
    trial = trials.judge(event, vertex, own_time if changing else inf)
    if vertex < 0 and text is not None:
        vertex = changes.add_vertex(state, event.vertex)
    if trial is not None and not changing:
        trials.recent.add(vertex, trial)
    if is_recorded:
        state.records.add(vertex, _record(event, time, score))
    if is_latest and time is not None and vertex >= 0:
        graph.set_label_time(vertex, time)

    if text == old and not is_observation:
        if not is_recorded:
            return []
    elif text is None:
        trials.undo(vertex, event.keep_trial)
        if state.ageing is not None:
            state.ageing.keep(vertex, graph.now)
    else:
        if old is not None and not is_observation:
            trials.withdraw(vertex, corrected=True)
        if unused_class >= 0:
            trials.replace_class(unused_class, text)
        if is_observation:
            trials.observe(vertex, graph.class_of(text), trial is not None, is_latest)
        else:
            trials.teach(vertex, graph.class_of(text), trial is not None)
    _follow_in_clears(state, event, vertex, score if old is None else None)
    return [vertex]


def is_loaded(event: Label) -> bool:
    """Whether a label is one of many that are known already, and nobody's verdict of the moment."""
    return not (event.scored or event.is_signed)


def _record(event: Label, time: float | None, score: float | None) -> LabelRecord:
    return LabelRecord(event.label, event.by, event.note, time, score)


def _is_news(state: GraphState, event: Label, vertex: int, time: float | None) -> bool:
    """Whether a label goes into its vertex's records. A mere repeat does not."""
    settings = state.graph.settings
    old = state.graph.label_of(event.vertex)
    if old is None or event.label is None:
        return old != event.label
    if settings.rules.labels_change:
        return event.is_signed or settings.positive is not None or state.records.is_written(vertex)
    if old != event.label:
        return True
    clears_again = settings.rules.labels_are_cases and old != settings.positive
    return (event.is_signed or clears_again) and not _is_on_record(state, event, vertex, time)


def _is_on_record(state: GraphState, event: Label, vertex: int, time: float | None) -> bool:
    """Whether a label with a time of its own has been sent before."""
    sent = event.label, event.by, event.note, time
    return event.time is not None and any(
        (record.label, record.by, record.note, record.time) == sent
        for record in state.records.of(vertex)
    )


def _score_before(state: GraphState, event: Label, vertex: int) -> float | None:
    """The score that a query would give. It is not worked out for a first label that is loaded."""
    graph = state.graph
    if graph.settings.positive is None:
        return None
    if is_loaded(event) and graph.label_of(event.vertex) is None:
        return None
    reopened = state.reopened([vertex])
    if reopened:
        return reopened[vertex].score
    return answers.score(graph, state.trials.served, vertex, graph.positive_class)


def _follow_in_clears(state: GraphState, event: Label, vertex: int, score: float | None) -> None:
    clears = state.clears
    if clears is None:
        return
    if event.label in (None, state.graph.settings.positive):
        clears.forget(vertex)
    else:
        clears.cleared(vertex, score)
    if not is_loaded(event):
        clears.settle()
