"""Regression trees and gradient boosting, by trying every split of every node."""

import numpy as np
from scipy.special import expit, softmax

from stream_app.learners.auto.models.forest import CLIP, DEPTH, MEMBERS

LARGEST_STEP = 4


def tree(values, thresholds, rows, gradients, curvatures, growth, depth=DEPTH):
    """What a tree that is grown on some `rows` gives at every row of `values`.

    `thresholds` has the candidates of each column that may be split. A missing value goes left.
    """

    def curvature(some):
        return curvatures[some].mean(axis=1).sum()

    def merit(some):
        return (gradients[some].sum(axis=0) ** 2).sum() / (curvature(some) + growth.ridge)

    best_gain = growth.least_gain
    best_split = None
    for column, candidates in thresholds.items() if depth else ():
        for threshold in candidates:
            goes_right = values[:, column] > threshold
            sides = rows[~goes_right[rows]], rows[goes_right[rows]]
            gain = sum(map(merit, sides)) - merit(rows)
            if gain > best_gain and min(map(curvature, sides)) >= growth.least_curvature:
                best_gain = gain
                best_split = goes_right, sides
    if best_split is None:
        step = gradients[rows].sum(axis=0) / (curvatures[rows].sum(axis=0) + growth.ridge)
        return np.tile(growth.rate * np.clip(step, -LARGEST_STEP, LARGEST_STEP), (len(values), 1))

    goes_right, sides = best_split
    left, right = (
        tree(values, thresholds, side, gradients, curvatures, growth, depth - 1) for side in sides
    )
    return np.where(goes_right[:, None], right, left)


def derivatives(margins, classes):
    """Of the log likelihood. A single column of margins is class 1's log odds against class 0."""
    outputs = margins.shape[1]
    probabilities = expit(margins) if outputs == 1 else softmax(margins, axis=1)
    truth = classes[:, None] == ([1] if outputs == 1 else np.arange(outputs))
    return truth - probabilities, probabilities * (1 - probabilities)


def linear_step(values, weights, rows, gradients, curvatures, rate, ridge):
    """Part of a Newton step along each column in turn, on the quadratic model of the loss."""
    steps = np.zeros_like(weights)
    for column, value in enumerate(values[rows].T):
        residuals = gradients[rows] - curvatures[rows] * (values[rows] @ steps)
        slope = value @ residuals - ridge * weights[column]
        steps[column] = rate * slope / (value**2 @ curvatures[rows] + ridge)
    return steps


def boosted(sample, start, rounds, quantiles, growth, linear_rate, linear_ridge):
    """What each member adds to the log odds `start` at each row, after some rounds."""
    values = sample.rows.astype(float)
    scaled = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    scaled = np.clip(np.nan_to_num(scaled), -CLIP, CLIP)
    in_order = np.sort(np.nan_to_num(values, nan=-np.inf), axis=0)
    thresholds = dict(enumerate(in_order[(quantiles * len(values)).astype(int)].T))

    added = np.zeros((MEMBERS, *start.shape))
    for member, own in enumerate(added):
        rows = np.flatnonzero(sample.folds != member)
        weights = np.zeros((values.shape[1], start.shape[1]))
        for _ in range(rounds):
            slopes = derivatives(start + own, sample.classes)
            steps = linear_step(scaled, weights, rows, *slopes, linear_rate, linear_ridge)
            weights += steps
            own += scaled @ steps
            own += tree(values, thresholds, rows, *derivatives(start + own, sample.classes), growth)
    return added
