"""What a predictor hands back, in the caller's own vertices and labels."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """A prediction. `source` is the labelled vertex that weighed most, and `by` holds every learner's label."""

    label: Hashable | None
    basis: Literal["known", "graph", "none"]
    confidence: float | None
    source: Hashable | None
    by: dict[str, Hashable | None]


@dataclass(frozen=True, kw_only=True)
class Counts:
    """One learner's totals. An abstention is also a mistake; the window holds the latest trials."""

    trials: int
    mistakes: int
    abstained: int
    corrections: int
    window_trials: int
    window_mistakes: int
