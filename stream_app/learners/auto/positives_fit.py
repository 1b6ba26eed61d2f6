"""Logistic regression of the known positives against a sample of the other vertices (Elkan and Noto, 2008).

The others hold unknown positives too, so the fit ranks vertices but gives no probability of being positive.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.draws import scrambled
from stream_app.graph.elimination import solve

MOST_POSITIVES, MOST_OTHERS = 1024, 4096
_LEAST_OTHERS, _OTHERS_EACH = 512, 16
RIDGE = 10.0  # the pull of each standardised weight towards its first value
FEW = 3000.0  # a further pull, over the cube of the positives: what one or two happen to be like says little
LEAST_SPREAD = 0.1  # so that a kind which hardly varies in the sample cannot rule a vertex outside it
_STEPS = 25


class Fit(NamedTuple):
    """The logarithm of how many times likelier a vertex is to be a positive than the usual one is."""

    bias: float
    centre: Floats
    weights: Floats


def sample(positives: Ints, others: Ints) -> tuple[Ints, Ints]:
    """A bounded number of vertices of both sorts in a fixed random order, and a 1 for each positive."""
    positives = _luckiest(positives, MOST_POSITIVES)
    others = _luckiest(others, min(MOST_OTHERS, max(_LEAST_OTHERS, _OTHERS_EACH * len(positives))))
    both = np.concatenate([positives, others])
    order = np.argsort(_lots(both + 2**32), kind="stable")
    return both[order], (order < len(positives)).astype(np.int64)


def fit(table: Floats, positive: Ints, first: Floats) -> Fit:
    """Fit rows of evidence, given the first weights of their standardised columns. Both sorts of row must be there."""
    centre, spread = table.mean(axis=0), np.sqrt(table.var(axis=0) + LEAST_SPREAD**2)
    odds = float(np.log(positive.sum() / (len(positive) - positive.sum())))
    rows = np.column_stack([np.ones(len(table)), (table - centre) / spread])
    weights = _newton(rows, positive, np.concatenate([[odds], first]), RIDGE + FEW / positive.sum() ** 3)
    return Fit(weights.item(0) - odds, centre, weights[1:] / spread)


def _luckiest(vertices: Ints, count: int) -> Ints:
    """Those that draw the lowest lots. A vertex's lot never changes, so one sample is much like the last."""
    if len(vertices) <= count:
        return vertices
    lots = _lots(vertices)
    return vertices[lots <= np.partition(lots, count - 1)[count - 1]]


@kernel
def _lots(vertices: Ints) -> Ints:
    """A random number for each vertex."""
    lots = np.empty(len(vertices), np.int64)
    for k, vertex in enumerate(vertices):
        lots[k] = scrambled(vertex)
    return lots


@kernel
def _newton(rows: Floats, positive: Ints, first: Floats, ridge: float) -> Floats:
    """The weights of least log loss, each pulled towards its first value; the first column's hardly at all."""
    weights, kinds = first.copy(), len(first)
    for _ in range(_STEPS):
        gradient, curvature = np.zeros(kinds), np.zeros((kinds, kinds))
        for row in range(len(rows)):
            odds = 0.0
            for i in range(kinds):
                odds += weights[i] * rows[row, i]
            chance = 1 / (1 + np.exp(-odds))
            for i in range(kinds):
                gradient[i] += (positive[row] - chance) * rows[row, i]
                spread = chance * (1 - chance) * rows[row, i]
                for j in range(kinds):
                    curvature[i, j] += spread * rows[row, j]
        for i in range(kinds):
            pull = ridge if i else 0.01
            gradient[i] -= pull * (weights[i] - first[i])
            curvature[i, i] += pull
        step, longest = solve(curvature, gradient), 0.0
        for i in range(kinds):
            longest = max(longest, abs(step[i]))
        for i in range(kinds):
            weights[i] += step[i] / max(1.0, longest)
        if longest < 1e-4:
            break
    return weights
