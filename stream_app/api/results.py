"""What a predictor hands back, in the caller's own vertices and labels."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from msgspec.structs import asdict

from stream_app.api.value_texts import ValueTexts
from stream_app.events import Alert, Basis, Confirmed, Detail, LabelRecord, Prediction, Reopened


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A labelled vertex that weighed on an answer. `path` leads to it, or is empty if it is far."""

    vertex: Hashable
    label: Hashable
    weight: float
    path: list[Hashable]


@dataclass(frozen=True, kw_only=True)
class PastLabel:
    """A label that a vertex was given, or None for a withdrawal, and its score just before."""

    label: Hashable | None
    by: str | None
    note: str | None
    time: float | None
    score: float | None


@dataclass(frozen=True, kw_only=True)
class Reopening:
    """The label with which a vertex was cleared, and what has changed since."""

    label: Hashable
    score_when_cleared: float | None
    new_cases: int
    new_neighbours: int
    new_interactions: int
    features_changed: bool


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """A prediction, with its reasons.

    `source` is the labelled vertex that weighed most, and `by` holds every learner's label. The
    `parts` add up to the `score` if there is a positive class, and otherwise to the `confidence`.
    `details` name the features, relations and activity that weighed most.
    """

    label: Hashable | None
    basis: Basis
    confidence: float | None
    source: Hashable | None
    by: dict[str, Hashable | None]
    score: float | None = None
    score_is_probability: bool = False
    parts: dict[str, float] = field(default_factory=dict)
    reasons: list[Reason] = field(default_factory=list)
    details: list[Detail] = field(default_factory=list)
    reopened: Reopening | None = None


@dataclass(frozen=True, kw_only=True)
class Crossing:
    """An alert: a vertex's score has risen past `alert_above`.

    `source` is the labelled vertex that weighed most. Unless `score_is_probability`, the score only
    ranks the vertex.
    """

    vertex: Hashable
    score: float
    source: Hashable | None
    score_is_probability: bool = False
    reopened: Reopening | None = None


@dataclass(frozen=True, kw_only=True)
class Counts:
    """One learner's totals. An abstention is also a mistake; the window holds the latest trials.

    Under positive-only there are no trials, and `confirmed` says how high the new cases had been
    ranked.
    """

    trials: int
    mistakes: int
    abstained: int
    corrections: int
    window_trials: int
    window_mistakes: int
    confirmed: Confirmed | None = None
    late_edges: int = 0
    late_labels: int = 0


def score_of(answer: Prediction) -> float | None:
    """An answer's score. None also stands for a field that the answer leaves out."""
    return answer.score if isinstance(answer.score, float) else None


def past_label(record: LabelRecord, labels: ValueTexts) -> PastLabel:
    """A class that the graph no longer knows is given as its text."""
    label = None if record.label is None else labels.values.get(record.label, record.label)
    return replace(PastLabel(**asdict(record)), label=label)


def reopening(changes: Reopened, labels: ValueTexts) -> Reopening:
    return replace(Reopening(**asdict(changes)), label=labels.value(changes.label))


def crossing(alert: Alert, vertices: ValueTexts, labels: ValueTexts) -> Crossing:
    return Crossing(
        vertex=vertices.values[alert.vertex],
        score=alert.score,
        source=vertices.value(alert.source),
        score_is_probability=alert.score_is_probability,
        reopened=reopening(alert.reopened, labels) if alert.reopened else None,
    )


def explanation(answer: Prediction, vertices: ValueTexts, labels: ValueTexts) -> Explanation:
    parts = {}
    reasons = []
    if answer.reasons:
        parts = answer.reasons.parts
        reasons = [
            Reason(
                vertex=vertices.values[source.vertex],
                label=labels.value(source.label),
                weight=source.weight,
                path=[vertices.values[text] for text in source.path],
            )
            for source in answer.reasons.sources
        ]
    return Explanation(
        label=labels.value(answer.label),
        basis=answer.basis,
        confidence=answer.confidence,
        source=vertices.value(answer.source),
        by={learner: labels.value(text) for learner, text in answer.by.items()},
        score=score_of(answer),
        score_is_probability=answer.score_is_probability is True,
        parts=parts,
        reasons=reasons,
        details=answer.reasons.details if answer.reasons else [],
        reopened=reopening(answer.reopened, labels) if answer.reopened else None,
    )
