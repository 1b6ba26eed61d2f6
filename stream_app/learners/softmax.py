"""Online softmax regression with one weight for each kind of evidence, shared by all classes, by Newton steps.

A row of evidence stands for one class, or for n alike if its "class" is -n.
"""

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel

FIRST_CURVATURE = 2.0  # the inverse variance of the first weights
_FORGETTING = 0.002  # of the curvature at each step, because the evidence gains in worth as labels fill the graph


@kernel
def probabilities(weights: Floats, classes: Ints, evidence: Floats) -> Floats:
    """The probability of each row."""
    scores = np.zeros(len(classes))
    for row in range(len(classes)):
        for kind in range(len(weights)):
            scores[row] += weights[kind] * evidence[row, kind]
    highest, total = scores.max(), 0.0
    for row in range(len(classes)):
        scores[row] = np.exp(scores[row] - highest) * max(1, -classes[row])
        total += scores[row]
    scores /= total
    return scores


@kernel
def update(weights: Floats, curvature: Floats, classes: Ints, evidence: Floats, chances: Floats, label: int) -> None:
    """Move the weights towards the true class, which has a row. The step is damped where it would be a long one."""
    kinds, true = len(weights), len(classes) - 1
    mean = np.zeros(kinds)
    for row in range(len(classes)):
        if classes[row] == label:
            true = row
        for i in range(kinds):
            mean[i] += chances[row] * evidence[row, i]
    curvature *= 1 - _FORGETTING
    for i in range(kinds):
        curvature[i, i] += _FORGETTING * FIRST_CURVATURE
    for row in range(len(classes)):
        for i in range(kinds):
            spread = chances[row] * (evidence[row, i] - mean[i])
            for j in range(kinds):
                curvature[i, j] += spread * (evidence[row, j] - mean[j])
    gradient = evidence[true] - mean
    step = _solve(curvature, gradient)
    weights += step / (1 + (gradient * step).sum())


@kernel
def _solve(matrix: Floats, vector: Floats) -> Floats:
    """Gauss-Jordan elimination on a small positive definite matrix. LAPACK's rounding could vary with its threads."""
    matrix, vector = matrix.copy(), vector.copy()
    for pivot in range(len(vector)):
        for row in range(len(vector)):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                vector[row] -= factor * vector[pivot]
                for column in range(pivot, len(vector)):
                    matrix[row, column] -= factor * matrix[pivot, column]
    for row in range(len(vector)):
        vector[row] /= matrix[row, row]
    return vector
