"""Output events. `applied` is the graph's count of events so far; it never restarts."""

from typing import Literal

from msgspec import Struct


class Prediction(Struct, tag_field="type", tag="prediction", gc=False):
    """The answer to a query. `by` holds every learner's label; the other fields are the served learner's."""

    graph: str
    seq: int
    id: str | None
    vertex: str
    label: str | None
    basis: Literal["known", "graph", "none"]
    learner: str
    confidence: float | None
    top: list[tuple[str, float]] | None
    source: str | None
    by: dict[str, str | None]
    applied: int


class ClassScore(Struct):
    """How a learner does on one class. A ratio with nothing to divide by is null."""

    label: str
    trials: int
    predicted: int
    correct: int
    precision: float | None
    recall: float | None


class Mistakes(Struct, tag_field="type", tag="mistakes", kw_only=True):
    """One learner's totals on one graph, and that graph's size. `id` is that of the report which asked for them."""

    graph: str
    learner: str
    id: str | None
    trials: int
    mistakes: int
    abstained: int
    corrections: int
    window_trials: int
    window_mistakes: int
    classes: list[ClassScore]
    vertices: int
    edges: int
    components: int
    applied: int


class SpineRecord(Struct, tag_field="type", tag="spine", gc=False):
    """The graph after an update that changed it, and how its spine followed."""

    graph: str
    vertices: int
    edges: int
    components: int
    how: Literal["patched", "rebuilt"]
    applied: int


class Rejected(Struct, tag_field="type", tag="rejected", omit_defaults=True):
    """An input that changed nothing, why, and where it came from. `graph` is given where it is known."""

    reason: str
    where: str
    graph: str | None = None


Output = Prediction | Mistakes | SpineRecord | Rejected
