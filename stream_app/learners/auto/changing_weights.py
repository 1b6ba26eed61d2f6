"""Softmax weights that drift, tracked by an extended Kalman filter.

Forgetting old labels at a fixed rate, as `softmax.step` does, suits a few weights. Of thirty, most are seldom tested,
and would wander. Here each weight is taken to drift a little at each label, and what is known of it lasts accordingly.
"""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, kernel
from stream_app.learners.auto.softmax import CHANCE, CLASS
from stream_app.stored import array, require

FIRST_VARIANCE = 1.0
DRIFT = 5e-5  # the variance that a weight gains at each label, until it is back at the first


class DriftingWeights:
    """The weights of some kinds of evidence, and their covariance."""

    def __init__(self, weights: Floats) -> None:
        self.weights, self._covariance = weights.copy(), np.eye(len(weights)) * FIRST_VARIANCE

    def extend(self, weights: Floats) -> None:
        """Add further kinds of evidence."""
        kinds, known = len(self.weights), self._covariance
        self.weights = np.concatenate([self.weights, weights])
        self._covariance = np.eye(len(self.weights)) * FIRST_VARIANCE
        self._covariance[:kinds, :kinds] = known

    def learn(self, evidence: Floats, label: int) -> None:
        """Move towards the true class of a weighed table."""
        _update(self.weights, self._covariance, evidence, label)

    def state(self) -> dict[str, Any]:
        return {"weights": self.weights, "covariance": self._covariance}

    def restore(self, state: dict[str, Any]) -> None:
        kinds, what = len(self.weights), "auto's weights"
        self.weights = array(state["weights"], np.float64, (kinds,), what, -1e6, 1e6).copy()
        covariance = array(state["covariance"], np.float64, (kinds, kinds), what, -10, 10)
        require((covariance == covariance.T).all() and np.linalg.eigvalsh(covariance)[0] > -1e-9, what)
        self._covariance = covariance.copy()


@kernel
def _update(weights: Floats, covariance: Floats, evidence: Floats, label: int) -> None:
    """Take each row's curvature into the covariance (Sherman and Morrison), and make a damped Newton step."""
    kinds = len(weights)
    true, mean, away, step = len(evidence) - 1, np.zeros(kinds), np.empty(kinds), np.empty(kinds)
    for row in range(len(evidence)):
        if evidence[row, CLASS] == label:
            true = row
        for i in range(kinds):
            mean[i] += evidence[row, CHANCE] * evidence[row, i]
    for row in range(len(evidence)):
        length = _times(covariance, evidence[row], mean, away, step)
        scale = evidence[row, CHANCE] / (1 + evidence[row, CHANCE] * length)
        for i in range(kinds):
            for j in range(kinds):
                covariance[i, j] -= step[i] * step[j] * scale
    length = _times(covariance, evidence[true], mean, away, step)
    for i in range(kinds):
        weights[i] += step[i] / (1 + length)
        if covariance[i, i] < FIRST_VARIANCE:
            covariance[i, i] += DRIFT


@kernel
def _times(covariance: Floats, row: Floats, mean: Floats, away: Floats, product: Floats) -> float:
    """Write a row's distance from the mean, and the covariance times that. Return their dot product."""
    product[:] = 0
    for i in range(len(mean)):
        away[i] = row[i] - mean[i]
        for j in range(len(mean)):
            product[j] += covariance[i, j] * away[i]
    length = 0.0
    for i in range(len(mean)):
        length += away[i] * product[i]
    return max(length, 0.0)
