"""Fitting a forest by gradient boosting (Friedman, 2001), a round at a time.

Boosting starts from the log odds of the linear model, so the trees learn only what that one misses.
In each round, every member takes a small step on its linear term and grows one tree. Each member
is judged on the fold that it does not learn from, and the forest keeps the rounds up to the best
held-out loss. That is the blend: trees that do not help get no say.

The fit depends on its arguments alone. It runs on one thread, in a fixed order.
"""

from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, Singles, kernel, tight
from stream_app.graph.draws import scrambled
from stream_app.learners.auto.models import tree_growing
from stream_app.learners.auto.models.forest import CLIP, MEMBERS, Forest
from stream_app.learners.auto.models.tree_growing import BINS, Bins, Growth, Tree

GROWTH = Growth(rate=0.1, ridge=0.6, least_curvature=0.2, least_gain=0.3)
LINEAR_RATE = 0.1
LINEAR_RIDGE = 4.0
COLUMN_SHARE = 0.25  # that one tree may split on
MOST_ROUNDS = 120
PATIENCE = 8  # rounds without a better held-out loss
LEAST_GAIN = 2.0  # of held-out log likelihood, for a forest to be kept

# The bins are finer in the tails, since the top of a score is all that a review queue sees.
_BIN_EDGES = (1 - np.cos(np.linspace(0, np.pi, BINS + 1)[1:-1])) / 2


class Sample(NamedTuple):
    """Training rows, in which NaN is a missing value, with their classes and folds.

    `log_odds` is what the linear model says: a column for each class, or for two classes a single
    column, for class 1 against class 0.
    """

    rows: Singles
    classes: Ints
    folds: Ints
    log_odds: Floats


def fit(sample: Sample, linear_share: float = 1.0) -> Generator[int, None, Forest | None]:
    """Yield the work done after each step. Return the forest, or None if it would not help.

    The forest's outputs are to be added to that share of the linear model's log odds.
    """
    count, width = sample.rows.shape
    outputs = sample.log_odds.shape[1]
    by_column = sample.rows.T.copy()
    thresholds, bins = _binned(by_column)
    yield 20 * by_column.size
    centres, scales, values = _standardised(by_column)
    varying = np.flatnonzero(scales > 0)
    yield 10 * by_column.size

    margins = [linear_share * sample.log_odds for _ in range(MEMBERS)]
    training = [np.flatnonzero(sample.folds != member) for member in range(MEMBERS)]
    held_out = [np.flatnonzero(sample.folds == member) for member in range(MEMBERS)]
    weights = np.zeros((MEMBERS, width, outputs))
    trees: list[Tree] = []
    first_loss = _loss(sample.log_odds, sample.classes, np.arange(count))
    best_loss = np.inf
    best_rounds = 0
    best_weights = weights.copy()
    for rounds in range(1, MOST_ROUNDS + 1):
        loss = 0.0
        for member in range(MEMBERS):
            own = margins[member], sample.classes, training[member]
            _step_linear(*own, values, varying, weights[member], LINEAR_RATE, LINEAR_RIDGE)
            columns = _some_of(varying, COLUMN_SHARE, len(trees))
            trees.append(_step_tree(*own, bins, columns, GROWTH))
            loss += _loss(margins[member], sample.classes, held_out[member])
            yield (count + 1000) * len(varying) * (outputs + 2)
        if loss < best_loss:
            best_loss = loss
            best_rounds = rounds
            best_weights = weights.copy()
        elif rounds - best_rounds >= PATIENCE:
            break

    if first_loss - best_loss < LEAST_GAIN:
        return None
    kept = trees[: MEMBERS * best_rounds]
    split_columns = np.array([tree.columns for tree in kept])
    split_values = thresholds[split_columns, np.array([tree.last_bins for tree in kept])]
    leaves = np.array([tree.leaves for tree in kept])
    return Forest(split_columns, split_values, leaves, best_weights, centres, scales)


def _binned(by_column: Singles) -> tuple[Singles, Bins]:
    """Each column's thresholds between bins, and each value's bin. A missing value is lowest."""
    lowest = np.finfo(np.float32).min
    filled = np.where(np.isnan(by_column), lowest, by_column)
    places = (_BIN_EDGES * filled.shape[1]).astype(np.int64)
    thresholds = np.sort(filled, axis=1)[:, places]
    bins = np.array(list(map(np.searchsorted, thresholds, filled)), np.uint8)
    return thresholds, bins


def _standardised(by_column: Singles) -> tuple[Floats, Floats, Singles]:
    """Each column's mean and inverse spread, or 0 if it is constant; and the values so scaled."""
    is_present = ~np.isnan(by_column)
    counts = np.maximum(1, is_present.sum(axis=1))
    centres = np.nansum(by_column, axis=1, dtype=np.float64) / counts
    centred = np.where(is_present, by_column - centres[:, None], 0)
    spreads = np.sqrt((centred**2).sum(axis=1) / counts)
    scales = np.where(spreads > 1e-9, 1 / np.maximum(spreads, 1e-9), 0)
    return centres, scales, np.clip(centred * scales[:, None], -CLIP, CLIP).astype(np.float32)


@kernel
def _some_of(columns: Ints, share: float, seed: int) -> Ints:
    chosen = np.empty(len(columns), np.int64)
    count = 0
    for column in columns:
        chosen[count] = column
        count += scrambled(seed * 65_536 + column) < share * 2**53
    return chosen[:count]


@tight
def _write_probabilities(margins: Floats, probabilities: Floats) -> None:
    """The probability of each output of one row."""
    highest = 0.0 if len(margins) == 1 else -np.inf
    for margin in margins:
        highest = max(highest, margin)
    total = np.exp(-highest) if len(margins) == 1 else 0.0
    for output in range(len(margins)):
        probabilities[output] = np.exp(margins[output] - highest)
        total += probabilities[output]
    for output in range(len(margins)):
        probabilities[output] /= total


@kernel
def _loss(margins: Floats, classes: Ints, rows: Ints) -> float:
    probabilities = np.empty(margins.shape[1])
    loss = 0.0
    for row in rows:
        _write_probabilities(margins[row], probabilities)
        if len(probabilities) == 1:
            likelihood = probabilities[0] if classes[row] else 1 - probabilities[0]
        else:
            likelihood = probabilities[classes[row]]
        loss -= np.log(likelihood + 1e-12)
    return loss


@kernel
def derivatives(margins: Floats, classes: Ints, rows: Ints) -> tuple[Floats, Floats]:
    """The log likelihood's gradient at some rows, and the diagonal of its curvature."""
    outputs = margins.shape[1]
    gradients = np.empty((len(rows), outputs))
    curvatures = np.empty((len(rows), outputs))
    probabilities = np.empty(outputs)
    for k in range(len(rows)):
        _write_probabilities(margins[rows[k]], probabilities)
        for output in range(outputs):
            is_true = classes[rows[k]] == (1 if outputs == 1 else output)
            gradients[k, output] = is_true - probabilities[output]
            curvatures[k, output] = probabilities[output] * (1 - probabilities[output])
    return gradients, curvatures


@kernel
def _step_linear(
    margins: Floats,
    classes: Ints,
    rows: Ints,
    values: Singles,
    columns: Ints,
    weights: Floats,
    rate: float,
    ridge: float,
) -> None:
    """Take part of a Newton step along each column in turn, and move every row's margins."""
    gradients, curvatures = derivatives(margins, classes, rows)
    for output in range(margins.shape[1]):
        # Rows that are held out keep zeros, so that each loop below runs straight through.
        gradient = np.zeros(len(margins), np.float32)
        curvature = np.zeros(len(margins), np.float32)
        moved = np.zeros(len(margins), np.float32)
        for k in range(len(rows)):
            gradient[rows[k]] = gradients[k, output]
            curvature[rows[k]] = curvatures[k, output]
        for column in columns:
            value = values[column]
            slope = -ridge * weights[column, output]
            bend = ridge
            for row in range(len(value)):
                slope += gradient[row] * value[row]
                bend += curvature[row] * value[row] * value[row]
            step = np.float32(rate * slope / bend)
            weights[column, output] += step
            for row in range(len(value)):
                gradient[row] -= step * value[row] * curvature[row]
                moved[row] += step * value[row]
        for row in range(len(margins)):
            margins[row, output] += moved[row]


@kernel
def _step_tree(
    margins: Floats, classes: Ints, rows: Ints, bins: Bins, columns: Ints, growth: Growth
) -> Tree:
    """Grow a tree on some rows, and move every row's margins by it."""
    gradients, curvatures = derivatives(margins, classes, rows)
    tree = tree_growing.grow(bins, rows, columns, gradients, curvatures, growth)
    for row in range(len(margins)):
        leaf = tree_growing.leaf_of(tree, bins, row)
        for output in range(margins.shape[1]):
            margins[row, output] += tree.leaves[leaf, output]
    return tree
