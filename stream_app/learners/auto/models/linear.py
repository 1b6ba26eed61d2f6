"""Softmax regression with one weight for each column of evidence, shared by all classes.

There is one optimiser: Newton steps, whose inverse curvature is the covariance of the weights and
is kept by rank-one updates. Run on one example at a time, with weights that are taken to drift,
that is an extended Kalman filter (`update`). Run over a whole sample until it settles, it gives the
most probable weights (`newton_step`).

The loops are spelt out because LAPACK's rounding could vary with its threads.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.learners.auto.table import ClassTable
from stream_app.stored import array, require

_UNLIKELY = 1e-4  # a row less likely than this adds no curvature

_u = np.uint64  # an unsigned index spares numba a test for a negative one


class Drift(NamedTuple):
    """Each weight's variance at first, and what it regains at each example, up to the first."""

    first_variance: float
    per_example: float


class LinearModel:
    """The weights of named columns and their covariance, for each situation of a vertex."""

    def __init__(self, columns: Sequence[str], first_weights: Floats, drift: Drift) -> None:
        self.columns = list(columns)
        self.drift = drift
        self.weights = first_weights.copy()
        first_covariance = np.eye(len(columns)) * drift.first_variance
        self.covariance = np.array([first_covariance] * len(first_weights))

    def state(self) -> dict[str, Any]:
        return {"columns": self.columns, "weights": self.weights, "covariance": self.covariance}

    def restore(self, state: dict[str, Any]) -> None:
        """Take what a state knows of the columns, by name. Any other keeps its first weight."""
        what = "auto's weights"
        stored = msgspec.convert(state["columns"], list[str])
        shape = len(self.weights), len(stored)
        weights = array(state["weights"], np.float64, shape, what, -1e6, 1e6)
        covariance = array(state["covariance"], np.float64, (*shape, len(stored)), what, -10, 10)
        require(np.array_equal(covariance, covariance.transpose(0, 2, 1)), what)
        require(np.all(np.linalg.eigvalsh(covariance) > -1e-9), what)

        shared = [name for name in self.columns if name in stored]
        here = np.array([self.columns.index(name) for name in shared], np.int64)
        there = np.array([stored.index(name) for name in shared], np.int64)
        self.weights[:, here] = weights[:, there]
        self.covariance[:, here[:, None], here] = covariance[:, there[:, None], there]


@tight
def softmax(weights: Floats, evidence: Floats, classes: Ints, probabilities: Floats) -> None:
    """Write each row's probability. A row whose class is -n counts n times."""
    highest = -np.inf
    for row in range(len(evidence)):
        probabilities[row] = _dot(weights, evidence[row])
        highest = max(highest, probabilities[row])
    total = 0.0
    for row in range(len(evidence)):
        probabilities[row] = np.exp(probabilities[row] - highest) * max(1, -classes[row])
        total += probabilities[row]
    for row in range(len(evidence)):
        probabilities[row] /= total


@kernel
def update(
    weights: Floats,
    covariance: Floats,
    drift: Drift,
    table: ClassTable,
    true_row: int,
    sample_weight: float,
) -> None:
    """One step of the filter, towards the true row of a table that these weights have weighed."""
    work = np.zeros((3, len(weights)))
    mean = work[0]
    centred = work[1]
    step = work[2]
    for row in range(len(table.evidence)):
        for i in range(len(weights)):
            mean[i] += table.linear_probabilities[row] * table.evidence[row, i]

    # The curvature of the log loss is the covariance of the rows under their probabilities.
    for row in range(len(table.evidence)):
        if table.linear_probabilities[row] > _UNLIKELY:
            for i in range(len(weights)):
                centred[i] = table.evidence[row, i] - mean[i]
            _add_curvature(covariance, centred, table.linear_probabilities[row], step)

    # The gradient is the true row less the mean. A long step is damped.
    for i in range(len(weights)):
        centred[i] = sample_weight * (table.evidence[true_row, i] - mean[i])
    _multiply(covariance, centred, step)
    damping = 1 + max(_dot(centred, step), 0.0)
    for i in range(len(weights)):
        weights[i] += step[i] / damping
        if covariance[i, i] < drift.first_variance:
            covariance[i, i] += drift.per_example


@kernel
def newton_step(
    weights: Floats,
    rows: Floats,
    is_positive: Ints,
    offsets: Floats,
    first: Floats,
    variances: Floats,
) -> float:
    """Move towards the most probable weights for two classes, and return the longest move.

    The prior is normal, about the first weights. `offsets` are added to the rows' log odds.
    """
    size = len(first)
    covariance = np.zeros((size, size))
    gradient = np.zeros(size)
    step = np.zeros(size)
    for i in range(size):
        covariance[i, i] = variances[i]
        gradient[i] = (first[i] - weights[i]) / variances[i]
    for row in range(len(rows)):
        probability = 1 / (1 + np.exp(-offsets[row] - _dot(weights, rows[row])))
        for i in range(size):
            gradient[i] += (is_positive[row] - probability) * rows[row, i]
        _add_curvature(covariance, rows[row], probability * (1 - probability), step)

    _multiply(covariance, gradient, step)
    longest = 0.0
    for i in range(size):
        longest = max(longest, abs(step[i]))
    for i in range(size):
        weights[i] += step[i] / max(1.0, longest)
    return longest


@tight
def _add_curvature(covariance: Floats, direction: Floats, amount: float, work: Floats) -> None:
    """Add amount·direction·directionᵀ to the covariance's inverse (Sherman and Morrison)."""
    _multiply(covariance, direction, work)
    scale = amount / (1 + amount * max(_dot(direction, work), 0.0))
    for i in range(_u(len(work))):
        along_i = work[i]
        for j in range(_u(len(work))):
            covariance[i, j] -= along_i * work[j] * scale


@tight
def _multiply(symmetric: Floats, vector: Floats, product: Floats) -> None:
    for j in range(_u(len(vector))):
        product[j] = 0
    for i in range(_u(len(vector))):
        value = vector[i]
        for j in range(_u(len(vector))):
            product[j] += symmetric[i, j] * value


@tight
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(_u(len(a))):
        total += a[i] * b[i]
    return total
