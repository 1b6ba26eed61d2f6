"""Logistic regression on standardised columns, fitted to a whole sample a step at a time."""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, Singles, kernel, tight
from stream_app.learners.auto.models.linear import newton_step

RIDGE = 10.0  # the pull of each standardised weight towards its first value
# A further pull, over the cube of the positives: what one or two happen to be like says little.
RIDGE_WHILE_FEW = 3000.0
_RIDGE_OF_THE_BIAS = 0.01
# So that a column which hardly varies in the sample cannot rule a vertex outside it.
LEAST_SPREAD = 0.1
_MOST_STEPS = 25
_SETTLED = 1e-3  # a step that moves no weight further ends a fit


class LogisticFit(NamedTuple):
    """The log odds of a row, beyond its offset, are `bias + (row - centre) @ weights`."""

    bias: float
    centre: Floats
    weights: Floats

    def terms(self, rows: Floats | Singles) -> Floats:
        """What each column adds to each row's log odds. A missing value adds nothing."""
        return np.nan_to_num(rows - self.centre) * self.weights

    def log_odds(self, rows: Floats | Singles) -> Floats:
        return self.bias + self.terms(rows).sum(axis=1)


def fit(
    rows: Floats | Singles,
    is_positive: Ints,
    offsets: Floats,
    first_weights: Floats,
    ridge: Floats | float = RIDGE,
) -> Generator[int, None, LogisticFit]:
    """Yield the work of each step, and return the fit. The sample must have both sorts of row.

    `offsets` are the rows' log odds before any column is read. The first weights are those of the
    standardised columns, and `ridge` may have a value for each.
    """
    counts = np.maximum(1, np.count_nonzero(~np.isnan(rows), axis=0))
    centre = np.nansum(rows, axis=0, dtype=np.float64) / counts
    centred = np.nan_to_num(rows - centre)
    spread = np.sqrt((centred**2).sum(axis=0) / counts + LEAST_SPREAD**2)
    standardised = np.ascontiguousarray(np.column_stack([np.ones(len(rows)), centred / spread]))

    first = np.concatenate([[0.0], first_weights])
    ridges = np.full(len(first), _RIDGE_OF_THE_BIAS)
    ridges[1:] = ridge + RIDGE_WHILE_FEW / int(is_positive.sum()) ** 3

    def loss_at(weights: Floats) -> float:
        log_odds = offsets + np.einsum("rc,c->r", standardised, weights)
        misfit = np.logaddexp(0, log_odds) - is_positive * log_odds
        return float(misfit.sum() + (ridges * (weights - first) ** 2).sum() / 2)

    weights = first.copy()
    for _ in range(_MOST_STEPS):
        before = weights.copy()
        moved = newton_step(weights, standardised, is_positive, offsets, first, 1 / ridges)
        # Where columns have heavy tails a whole step overshoots, and the fit would swing for ever.
        loss_before = loss_at(before)
        while moved >= _SETTLED and loss_at(weights) > loss_before:
            weights = (weights + before) / 2
            moved /= 2
        yield standardised.size * len(first) // 2
        if moved < _SETTLED:
            break
    return LogisticFit(weights.item(0), centre, weights[1:] / spread)


@tight
def log_odds_of(fit: LogisticFit, row: Singles) -> float:
    """What `LogisticFit.log_odds` gives one row, which may have further columns."""
    log_odds = fit.bias
    for column in range(len(fit.weights)):
        if not np.isnan(row[column]):
            log_odds += (row[column] - fit.centre[column]) * fit.weights[column]
    return log_odds


@kernel
def sigmoid(log_odds: Floats) -> Floats:
    """Probabilities. numpy's exponential may round a value differently alone and among many."""
    probabilities = np.empty(len(log_odds))
    for k in range(len(log_odds)):
        probabilities[k] = 1 / (1 + np.exp(-max(log_odds[k], -700)))
    return probabilities
