"""Whether a label may be applied: what it expects, how its class is spelt, and whether a later one
stands.
"""

import numpy as np
from msgspec import UNSET

from stream_app.engine.clock import Clock
from stream_app.errors import ConflictError, EventError, brief
from stream_app.events import Label
from stream_app.graph.labelled import LabelledGraph

_MISDATED = 366 * 86_400  # seconds ahead of the clock, at which a label's time is taken for a slip


def check_expectation(graph: LabelledGraph, event: Label) -> None:
    """Raise `ConflictError` unless the vertex is as the label expects to find it."""
    if event.expect is UNSET:
        return
    if event.vertex not in graph.index:
        raise ConflictError(f"there is no vertex {brief(event.vertex)}; check the id")
    found = graph.label_of(event.vertex)
    if found != event.expect:
        raise ConflictError(
            f"vertex {brief(event.vertex)} has {_described(found)}, "
            f"and {_described(event.expect)} was expected; "
            "look at it again before you label it"
        )


def check_spelling(graph: LabelledGraph, event: Label) -> None:
    """Where one class is positive, refuse a new class that looks like a known one: it would clear
    its vertex.
    """
    positive = graph.settings.positive
    if positive is None or event.label in (None, positive) or event.new_class:
        return
    assert event.label is not None
    if _is_in_use(graph, event.label):
        return
    known = [positive, *_classes_in_use(graph, but_for=event.vertex)]
    _refuse_lookalike("label", event.label, known)


def check_positive(graph: LabelledGraph, positive: str | None) -> None:
    """Refuse a `positive` that only looks like a class of the graph: every case would count as a
    clear.
    """
    if (
        positive is not None
        and positive != graph.settings.positive
        and not _is_in_use(graph, positive)
    ):
        _refuse_lookalike("positive", positive, _classes_in_use(graph))


def is_superseded(graph: LabelledGraph, vertex: int, time: float, clock: Clock) -> bool:
    """Whether a vertex's label was given or withdrawn after a time.

    A misdated one holds back no other.
    """
    standing = graph.label_time(vertex)
    if clock.is_settled and clock.now is not None and standing > clock.now + _MISDATED:
        return False
    return time < standing


def _is_in_use(graph: LabelledGraph, label: str) -> bool:
    return label in graph.class_index and graph.class_sizes.item(graph.class_index[label]) > 0


def _classes_in_use(graph: LabelledGraph, but_for: str | None = None) -> list[str]:
    """The classes that some vertex holds, leaving one vertex out."""
    sizes = graph.class_sizes.copy()
    own = None if but_for is None else graph.label_of(but_for)
    if own is not None:
        sizes[graph.class_index[own]] -= 1
    return [graph.classes[label] for label in np.flatnonzero(sizes).tolist()]


def _refuse_lookalike(what: str, text: str, known: list[str]) -> None:
    folded = text.strip().casefold()
    for other in known:
        if other.strip().casefold() == folded:
            raise EventError(
                f"{what} '{brief(text)}' differs from the class '{brief(other)}' only by letter "
                "case or "
                f"surrounding space; write '{brief(other)}'"
            )


def _described(label: object) -> str:
    return "no label" if label is None else f"the label '{brief(str(label))}'"
