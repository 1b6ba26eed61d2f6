"""What a predictor hands back, in the caller's own vertices and labels."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from stream_app.api.names import Names
from stream_app.events import Basis, Confirmed, Prediction


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A labelled vertex that weighed on an answer, and a short path to it, which is empty if none is near."""

    vertex: Hashable
    label: Hashable
    weight: float
    path: list[Hashable]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """A prediction. `source` is the labelled vertex that weighed most, and `by` holds every learner's label.

    The `parts` add up to the `score` if there is a positive class, and otherwise to the `confidence`.
    """

    label: Hashable | None
    basis: Basis
    confidence: float | None
    source: Hashable | None
    by: dict[str, Hashable | None]
    score: float | None = None
    parts: dict[str, float] = field(default_factory=dict)
    reasons: list[Reason] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Crossing:
    """An alert: a vertex's score has risen past `alert_above`."""

    vertex: Hashable
    score: float
    source: Hashable | None


@dataclass(frozen=True, kw_only=True)
class Counts:
    """One learner's totals. An abstention is also a mistake; the window holds the latest trials.

    Under positive-only there are no trials, and `confirmed` says how high the new cases had been ranked.
    """

    trials: int
    mistakes: int
    abstained: int
    corrections: int
    window_trials: int
    window_mistakes: int
    confirmed: Confirmed | None = None


def score_of(answer: Prediction) -> float | None:
    return answer.score if isinstance(answer.score, float) else None


def explanation(answer: Prediction, vertices: Names, labels: Names) -> Explanation:
    vertex, reasons = vertices.values.__getitem__, answer.reasons or None

    def label(text: str | None) -> Hashable | None:
        return None if text is None else labels.values[text]

    return Explanation(
        label=label(answer.label),
        basis=answer.basis,
        confidence=answer.confidence,
        source=None if answer.source is None else vertex(answer.source),
        by={learner: label(text) for learner, text in answer.by.items()},
        score=score_of(answer),
        parts=reasons.parts if reasons else {},
        reasons=[
            Reason(vertex=vertex(s.vertex), label=label(s.label), weight=s.weight, path=list(map(vertex, s.path)))
            for s in (reasons.sources if reasons else ())
        ],
    )
