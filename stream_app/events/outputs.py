"""Output events. `applied` is the graph's count of events so far; it never restarts."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

Basis = Literal["known", "graph", "features", "none"]


class Source(Struct):
    """A labelled vertex that weighed on an answer, and a short path to it, which is empty if none is near."""

    vertex: str
    label: str
    weight: float
    path: list[str]


class Reasons(Struct):
    """Why a class got its probability or score. The `parts` add up to that, and the weightiest source comes first."""

    label: str
    parts: dict[str, float]
    sources: list[Source]


class Prediction(Struct, tag_field="type", tag="prediction", omit_defaults=True, gc=False):
    """The answer to a query. `by` holds every learner's label; the other fields are the served learner's.

    `score` is there only on a graph with a `positive` class, and `reasons` only if the query asked to explain.
    """

    graph: str
    seq: int
    id: str | None
    vertex: str
    label: str | None
    basis: Basis
    learner: str
    confidence: float | None
    top: list[tuple[str, float]] | None
    source: str | None
    by: dict[str, str | None]
    applied: int
    revision: int | UnsetType = UNSET
    score: float | UnsetType | None = UNSET
    reasons: Reasons | UnsetType | None = UNSET


class ClassScore(Struct):
    """How a learner does on one class. A ratio with nothing to divide by is null."""

    label: str
    trials: int
    predicted: int
    correct: int
    precision: float | None
    recall: float | None


class Confirmed(Struct):
    """Under positive-only: how high the latest `cases` had been ranked just before each was confirmed.

    A case's place is the share of the unlabelled vertices that scored above it, so 0 is the top and chance gives 0.5.
    """

    cases: int
    median_place: float | None
    in_top_tenth: float | None


class Mistakes(Struct, tag_field="type", tag="mistakes", kw_only=True, omit_defaults=True):
    """One learner's totals on one graph, and that graph's size. `id` is that of the report which asked for them.

    `since` is the `applied` at which a graph of this name last began. The counts of a `deleted` graph are zero.
    """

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
    revision: int | UnsetType = UNSET
    served: bool | UnsetType = UNSET
    since: int = 0
    deleted: bool = False
    confirmed: Confirmed | None = None
    warnings: list[str] = field(default_factory=list)


class Ranking(Struct, tag_field="type", tag="ranking", kw_only=True):
    """Unlabelled vertices with their scores for a class, best first."""

    graph: str
    id: str | None
    label: str
    vertices: list[tuple[str, float]]
    applied: int


class Suggestions(Struct, tag_field="type", tag="suggestions", kw_only=True):
    """Unlabelled vertices that are worth labelling, best first."""

    graph: str
    id: str | None
    vertices: list[str]
    applied: int


class Alert(Struct, tag_field="type", tag="alert", kw_only=True):
    """A vertex's score has risen past `alert_above`. `source` is the labelled vertex that weighed most."""

    graph: str
    vertex: str
    score: float
    source: str | None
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


Output = Prediction | Mistakes | SpineRecord | Rejected | Ranking | Suggestions | Alert
