"""The Newton step of revision 1 of `auto`. It must never change."""

import numpy as np

from stream_app.graph.arrays import Floats, kernel
from stream_app.graph.elimination import solve
from stream_app.learners.auto.softmax import CHANCE, CLASS

FIRST_CURVATURE = 2.0
_FORGETTING = 0.002


@kernel
def update(weights: Floats, curvature: Floats, evidence: Floats, label: int) -> None:
    """Move the weights towards the true class of a weighed table. The step is damped where it would be a long one."""
    kinds = len(weights)
    true, mean, gradient = len(evidence) - 1, np.zeros(kinds), np.zeros(kinds)
    for row in range(len(evidence)):
        if evidence[row, CLASS] == label:
            true = row
        for i in range(kinds):
            mean[i] += evidence[row, CHANCE] * evidence[row, i]
    for i in range(kinds):
        for j in range(kinds):
            curvature[i, j] *= 1 - _FORGETTING
        curvature[i, i] += _FORGETTING * FIRST_CURVATURE
        gradient[i] = evidence[true, i] - mean[i]
    for row in range(len(evidence)):
        for i in range(kinds):
            spread = evidence[row, CHANCE] * (evidence[row, i] - mean[i])
            for j in range(kinds):
                curvature[i, j] += spread * (evidence[row, j] - mean[j])
    step, length = solve(curvature, gradient), 0.0
    for i in range(kinds):
        length += gradient[i] * step[i]
    for i in range(kinds):
        weights[i] += step[i] / (1 + length)
