"""How a graph treats its labels and edges, and how far it may grow."""

from math import inf
from typing import Literal

from msgspec import Struct

from stream_app.errors import EventError
from stream_app.events.labellings import RULES, LabellingRules
from stream_app.events.values import Count, as_kind, as_text

REVISION = 3
"""Goes up with each release that changes a built-in learner's answers.

Outputs carry it, and it is stamped on the learners' stored fits. Fits with another stamp are fitted
again.
"""

Labelling = Literal["fixed", "changing", "positive-only"]
RepeatedEdges = Literal["replace", "sum", "max"]

MAX_KNN = 100


class Link(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """How a vertex that gets features links itself: to its `knn` nearest, or to those within
    `radius`.
    """

    knn: int | None = None
    radius: float | None = None
    metric: Literal["euclidean", "cosine"] = "euclidean"

    def __post_init__(self) -> None:
        if (self.knn is None) == (self.radius is None):
            raise EventError("link needs one of knn (10 is a fair start) and radius")
        if self.knn is not None and not 1 <= self.knn <= MAX_KNN:
            raise EventError(f"link's knn is not between 1 and {MAX_KNN}")
        if self.radius is not None and not 0 < self.radius < inf:
            raise EventError(f"link's radius {self.radius:g} is not a finite number above zero")


class Settings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A graph's settings. Each is also a field of `Configure`. `edge_lifetime` is in seconds."""

    labelling: Labelling | None = None
    positive: str | None = None
    repeated_edges: RepeatedEdges = "replace"
    edge_lifetime: float | None = None
    link: Link | None = None
    alert_above: float | None = None
    alert_kind: str | None = None

    def __post_init__(self) -> None:
        if self.alert_kind is not None:
            as_kind(self.alert_kind, "alert_kind")
        if self.positive is not None:
            as_text(self.positive, "positive")
        elif not self.rules.predicts_labels or self.alert_above is not None:
            needs = "alert_above" if self.alert_above is not None else "labelling positive-only"
            raise EventError(f"{needs} needs the setting positive, which names the class to score")
        if self.alert_above is not None and not 0 <= self.alert_above < 1:
            raise EventError(
                f"alert_above {self.alert_above:g} is not a score, which is at least 0 and below 1"
            )
        if self.edge_lifetime is not None and not 0 < self.edge_lifetime < inf:
            raise EventError(
                f"edge_lifetime {self.edge_lifetime:g} is not a finite number of seconds above zero"
            )

    @property
    def mode(self) -> Labelling | Literal["cases"]:
        """How the labels are treated.

        With `positive` and no `labelling`, they need not be a fair sample.
        """
        return self.labelling or ("fixed" if self.positive is None else "cases")

    @property
    def rules(self) -> LabellingRules:
        return RULES[self.mode]

    @property
    def reads_time(self) -> bool:
        return self.rules.labels_change or self.edge_lifetime is not None


class Limits(Struct, frozen=True, kw_only=True):
    """How far one graph may grow.

    `graphs` and `total_memory_mb` are for all the graphs of one scope together.
    """

    graphs: Count = 10_000
    vertices: Count = 20_000_000
    edges: Count = 200_000_000
    classes: Count = 10_000
    unanswered: Count = 1_000_000
    memory_mb: Count = 8192
    features: Count = 10_000  # of one vertex
    feature_names: Count = 200_000
    total_memory_mb: Count = 2**40


SHARED_LIMITS = ("graphs", "total_memory_mb")
