"""Measures of a finished run: F1 for labels, calibration, and average precision for a ranking."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from stream_app.events import ClassScore
from stream_app.graph.arrays import Floats

_CALIBRATION_BINS = 15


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
    """Turn a class's counts over several runs into means. A whole mean stays an int."""

    def mean(count: int) -> float:
        return count / runs if count % runs else count // runs

    return MeanScore(
        label=total.label,
        trials=mean(total.trials),
        predicted=mean(total.predicted),
        correct=mean(total.correct),
        precision=total.precision,
        recall=total.recall,
    )


def macro_f1(classes: Sequence[ClassScore]) -> float:
    """The mean F1 of the classes that were seen or predicted."""
    return fmean(2 * score.correct / (score.trials + score.predicted) for score in classes)


def calibration_error(answers: Sequence[tuple[float, bool]]) -> float | None:
    """The expected calibration error of answers, each a confidence and whether it was right.

    This is the mean gap between confidence and accuracy, over bins of confidence of equal width.

    >>> calibration_error([(0.75, True), (0.75, False)])
    0.25
    """
    if not answers:
        return None
    confidence, right = np.array(answers).T
    bins = np.minimum(_CALIBRATION_BINS - 1, (confidence * _CALIBRATION_BINS).astype(int))
    gaps = np.bincount(bins, confidence - right)
    return float(np.abs(gaps).sum() / len(answers))


def average_precision(scores: Floats, positive: NDArray[np.bool_]) -> float:
    """The mean, over the positives, of the precision among all that score at least as high.

    There must be at least one positive.

    >>> average_precision(np.array([0.9, 0.7, 0.5, 0.3]), np.array([True, False, False, True]))
    0.75
    """
    _, ranks = np.unique(-scores, return_inverse=True)  # equal scores share a rank
    positives_at_rank = np.bincount(ranks, positive)
    positives_so_far = positives_at_rank.cumsum()
    ranked_so_far = np.bincount(ranks).cumsum()
    precision_sum = (positives_at_rank * positives_so_far / ranked_so_far).sum()
    return float(precision_sum / positives_at_rank.sum())
