"""Measures of a finished run: of its labels, its confidences and its ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from stream_app.events import ClassScore
from stream_app.graph.arrays import Floats

BINS = 15


@dataclass(frozen=True)
class MeanScore:
    """A `ClassScore` whose counts are means over several runs."""

    label: str
    trials: float
    predicted: float
    correct: float
    precision: float | None
    recall: float | None


def per_run(total: ClassScore, runs: int) -> MeanScore:
    counts = (n / runs if n % runs else n // runs for n in (total.trials, total.predicted, total.correct))
    return MeanScore(total.label, *counts, total.precision, total.recall)  # type: ignore[call-arg]


def macro_f1(classes: Sequence[ClassScore]) -> float:
    """The mean F1 of the classes that were seen or predicted."""
    return fmean(2 * score.correct / (score.trials + score.predicted) for score in classes)


def calibration_error(answers: Sequence[tuple[float, bool]]) -> float | None:
    """From confidences and whether each was right: the mean gap between the two, in equal bins of confidence."""
    if not answers:
        return None
    confidence, right = np.array(answers).T
    gaps = np.bincount(np.minimum(BINS - 1, (confidence * BINS).astype(int)), confidence - right)
    return float(np.abs(gaps).sum() / len(answers))


def average_precision(scores: Floats, positive: NDArray[np.bool_]) -> float:
    """The mean, over the positives, of the precision among all that score at least as high. One must be there."""
    _, levels = np.unique(-scores, return_inverse=True)
    hits = np.bincount(levels, positive)
    return float((hits * hits.cumsum() / np.bincount(levels).cumsum()).sum() / hits.sum())
