"""Whether labels can be taken for a fair sample of a graph's vertices, going by scores that ignore
a vertex's label.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from stream_app.graph.arrays import Ints, Singles

Mask = NDArray[np.bool_]

_CUTS = (0.1, 0.25, 0.5, 0.75, 0.9, 0.97)  # quantiles of the unlabelled vertices' scores
# Of the G statistic: five standard deviations, since a stream is tested many times.
_SIGNIFICANT = 25.0
_STANDARD_ERRORS = 1.0
_YOUNGEST = 0.05  # the share of the labelled vertices that may have had their labels early


def are_too_young(labelled: Singles, unlabelled: Singles, unlabelled_per_label: float) -> Mask:
    """Which unlabelled vertices only await their labels, given two samples of ages.

    That is those younger than the labelled ones, if most vertices that are old enough have a label.
    """
    known_ages = labelled[~np.isnan(labelled)]
    if not (len(known_ages) and len(unlabelled)):
        return np.zeros(len(unlabelled), np.bool_)
    is_younger = unlabelled < np.quantile(known_ages, _YOUNGEST)
    overdue_per_label = (1 - is_younger.mean()) * unlabelled_per_label
    return is_younger & (overdue_per_label < 1)


def can_be_told_apart(labelled: Singles, unlabelled: Singles, odds_ratio: float) -> bool:
    """Whether two samples of scores clearly differ in their odds of lying above some cut, and by
    over `odds_ratio`.
    """
    if not (len(labelled) and len(unlabelled)):
        return False
    for cut in np.quantile(unlabelled, _CUTS):
        counts = np.array(
            [[np.sum(scores > cut), np.sum(scores <= cut)] for scores in (labelled, unlabelled)]
        )
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        g_statistic = 2 * xlogy(counts, counts / np.maximum(expected, 1e-12)).sum()
        log_odds = np.log((counts[:, 0] + 0.5) / (counts[:, 1] + 0.5))
        least_log_ratio = abs(log_odds[0] - log_odds[1]) - 2 * np.sqrt(np.sum(1 / (counts + 0.5)))
        if g_statistic > _SIGNIFICANT and least_log_ratio > np.log(odds_ratio):
            return True
    return False


def least_positive_share(labelled: Singles, is_positive: Ints, unlabelled: Singles) -> float:
    """A lower confidence bound on the share of the unlabelled vertices that are positive.

    The unlabelled vertices are a mixture of the two sorts, so their mean rank lies between those of
    the labelled positives and negatives, in proportion. Scores that do not separate the two give 0.
    """
    positives = labelled[is_positive > 0]
    negatives = labelled[is_positive == 0]
    if not (len(positives) and len(negatives) and len(unlabelled)):
        return 0.0
    ordered = np.sort(unlabelled)
    negative_rank = _mean_rank(negatives, ordered)
    separation = _mean_rank(positives, ordered) - negative_rank
    standard_error = np.sqrt((1 / len(negatives) + 1 / len(unlabelled)) / 12)  # of uniform ranks
    excess = 0.5 - negative_rank - _STANDARD_ERRORS * standard_error
    if separation <= 0 or excess <= 0:
        return 0.0
    return float(min(excess / separation, len(positives) / len(labelled)))


def _mean_rank(scores: Singles, ordered: Singles) -> float:
    """The chance that one of `scores` is above one of `ordered`. A tie counts half."""
    below = np.searchsorted(ordered, scores, "left")
    up_to = np.searchsorted(ordered, scores, "right")
    return float((below + up_to).mean() / (2 * len(ordered)))
