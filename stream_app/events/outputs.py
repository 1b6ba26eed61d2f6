"""Output events.

`applied` is the graph's count of events so far; it never restarts. `time` is its clock's, in
seconds since 1970, and is there once an event has had a time.
"""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType, field

from stream_app.errors import ConflictError, EventError

Basis = Literal["known", "graph", "features", "none"]


class Source(Struct):
    """A labelled vertex that weighed on an answer, and a short path to it, which is empty if none
    is near.
    """

    vertex: str
    label: str
    weight: float
    path: list[str]


class Detail(Struct, frozen=True):
    """A named fact that weighed on an answer: its value, a sentence, and its share of a part.

    The detail named `other` is what is left of its part.
    """

    name: str
    part: str
    value: float | str | None
    text: str
    share: float


class Reasons(Struct):
    """Why a class got its probability or score.

    The `parts` add up to that, and any `details` of a part add up to the part. The weightiest
    source and the weightiest detail come first.
    """

    label: str
    parts: dict[str, float]
    sources: list[Source]
    details: list[Detail] = field(default_factory=list)


class LabelRecord(Struct, frozen=True, gc=False):
    """One entry in a vertex's history: a label, or null for a withdrawal.

    `score` is what the vertex had just before, for the graph's `positive` class.
    """

    label: str | None
    by: str | None
    note: str | None
    time: float | None
    score: float | None


class Reopened(Struct, frozen=True):
    """Why a cleared vertex is open again. It keeps its `label` until it is given another.

    The rest is what has changed since it was cleared. `new_cases` are its neighbours, or share with
    it a neighbour that has a kind.
    """

    label: str
    score_when_cleared: float | None
    new_cases: int
    new_neighbours: int
    new_interactions: int
    features_changed: bool


class Prediction(Struct, tag_field="type", tag="prediction", omit_defaults=True, gc=False):
    """The answer to a query.

    `by` holds every learner's label; the other fields are the served learner's.

    `score` and `score_is_probability` are there only on a graph with a `positive` class, and
    `reasons` only if the query asked to explain. `reopened` marks a cleared vertex that is open
    again.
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
    score_is_probability: bool | UnsetType = UNSET
    reasons: Reasons | UnsetType | None = UNSET
    time: float | UnsetType = UNSET
    reopened: Reopened | UnsetType = UNSET


class ClassScore(Struct):
    """How a learner does on one class. A ratio with nothing to divide by is null."""

    label: str
    trials: int
    predicted: int
    correct: int
    precision: float | None
    recall: float | None


class Confirmed(Struct):
    """Where labels are cases: how high the latest `cases` had been ranked just before each was
    confirmed.

    A case's place is the share of the unlabelled vertices that scored above it, so 0 is the top and
    chance gives 0.5.
    """

    cases: int
    median_place: float | None
    in_top_tenth: float | None


class Mistakes(Struct, tag_field="type", tag="mistakes", kw_only=True, omit_defaults=True):
    """One learner's totals on one graph, and that graph's size.

    `id` is that of the report which asked for them.

    `since` is the `applied` at which a graph of this name last began. The counts of a `deleted`
    graph are zero. `late_edges` had expired before they arrived, and `late_labels` were older than
    their vertex's label.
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
    late_edges: int = 0
    late_labels: int = 0
    warnings: list[str] = field(default_factory=list)
    time: float | UnsetType = UNSET


class Ranking(Struct, tag_field="type", tag="ranking", kw_only=True):
    """Open vertices with their scores for a class, best first.

    They are unlabelled, but for any that are in `reopened`.
    """

    graph: str
    id: str | None
    label: str
    vertices: list[tuple[str, float]]
    applied: int
    score_is_probability: bool = False
    revision: int | UnsetType = UNSET
    time: float | UnsetType = UNSET
    reopened: dict[str, Reopened] | UnsetType = UNSET


class Suggestions(Struct, tag_field="type", tag="suggestions", kw_only=True):
    """Unlabelled vertices that are worth labelling, best first."""

    graph: str
    id: str | None
    vertices: list[str]
    applied: int
    revision: int | UnsetType = UNSET
    time: float | UnsetType = UNSET


class Alert(Struct, tag_field="type", tag="alert", kw_only=True):
    """A vertex's score has risen past `alert_above`.

    `source` is the labelled vertex that weighed most. `reopened` marks a cleared vertex that is
    open again.
    """

    graph: str
    vertex: str
    score: float
    source: str | None
    applied: int
    score_is_probability: bool = False
    revision: int | UnsetType = UNSET
    time: float | UnsetType = UNSET
    reopened: Reopened | UnsetType = UNSET


class SpineRecord(Struct, tag_field="type", tag="spine", gc=False):
    """The graph after an update that changed it, and how its spine followed."""

    graph: str
    vertices: int
    edges: int
    components: int
    how: Literal["patched", "rebuilt"]
    applied: int
    time: float | UnsetType = UNSET


class Rejected(Struct, tag_field="type", tag="rejected", omit_defaults=True):
    """An input that changed nothing, why, and where it came from.

    `graph` is given where it is known.

    `conflict` marks a label whose `expect` did not hold.
    """

    reason: str
    where: str
    graph: str | None = None
    conflict: bool = False

    @classmethod
    def of(cls, error: EventError, where: str, graph: str | None) -> "Rejected":
        """The output for an event that the engine refused."""
        return cls(str(error), where, graph, isinstance(error, ConflictError))


Output = Prediction | Mistakes | SpineRecord | Rejected | Ranking | Suggestions | Alert
