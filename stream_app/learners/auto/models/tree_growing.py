"""Growing one regression tree from histograms of gradients, a level at a time.

All outputs share the tree's splits, and each has its own value in a leaf.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats, Ints, Singles, kernel, tight
from stream_app.learners.auto.models.forest import DEPTH, LEAVES, NO_SPLIT, SPLITS

BINS = 32

Bins = NDArray[np.uint8]
_u = np.uint64  # an unsigned index spares numba a test for a negative one


class Growth(NamedTuple):
    """How freely a tree grows. `ridge` and `least_curvature` are in sums of second derivatives."""

    rate: float
    ridge: float
    least_curvature: float  # of a leaf
    least_gain: float  # of a split


class Tree(NamedTuple):
    """As one tree of a `Forest`, but a node's threshold is the last bin that goes left."""

    columns: Ints
    last_bins: Ints
    leaves: Singles


@kernel
def grow(
    bins: Bins, rows: Ints, columns: Ints, gradients: Floats, curvatures: Floats, growth: Growth
) -> Tree:
    """The tree that best follows the gradients of some rows, splitting on some of the columns.

    `bins[column, row]` is a value's bin. The gradients point downhill, and have an entry for each
    of `rows` and each output. Splits go by the mean of a row's curvatures.
    """
    outputs = gradients.shape[1]
    tree = Tree(
        np.full(SPLITS, NO_SPLIT, np.int32),
        np.zeros(SPLITS, np.int32),
        np.zeros((LEAVES, outputs), np.float32),
    )
    sums = np.zeros((len(rows), outputs + 1), np.float32)  # the gradients, and then the curvature
    for k in range(len(rows)):
        for output in range(outputs):
            sums[k, output] = gradients[k, output]
            sums[k, outputs] += curvatures[k, output] / outputs

    nodes = np.zeros(len(rows), np.int32)  # each row's node, counted within its level
    work = np.zeros((2, outputs + 1))
    for level in range(DEPTH):
        width = 2**level
        gains = np.full(width, growth.least_gain)
        histograms = np.empty((width * BINS, outputs + 1), np.float32)
        for column in columns:
            _fill_histograms(histograms, bins[column], rows, nodes, sums)
            for node in range(width):
                histogram = histograms[node * BINS : (node + 1) * BINS]
                gain, last_bin = _best_split(histogram, growth, work)
                if gain > gains[node]:
                    gains[node] = gain
                    tree.columns[width - 1 + node] = column
                    tree.last_bins[width - 1 + node] = last_bin
        for k in range(len(rows)):
            nodes[k] = 2 * nodes[k] + _goes_right(tree, width - 1 + nodes[k], bins, rows[k])

    leaf_gradients = np.zeros((LEAVES, outputs))
    leaf_curvatures = np.full((LEAVES, outputs), growth.ridge)
    for k in range(len(rows)):
        for output in range(outputs):
            leaf_gradients[nodes[k], output] += gradients[k, output]
            leaf_curvatures[nodes[k], output] += curvatures[k, output]
    for leaf in range(LEAVES):
        for output in range(outputs):
            newton_step = leaf_gradients[leaf, output] / leaf_curvatures[leaf, output]
            tree.leaves[leaf, output] = growth.rate * min(max(newton_step, -4.0), 4.0)
    return tree


@tight
def leaf_of(tree: Tree, bins: Bins, row: int) -> int:
    node = 0
    for _ in range(DEPTH):
        node = 2 * node + 1 + _goes_right(tree, node, bins, row)
    return node - SPLITS


@tight
def _goes_right(tree: Tree, node: int, bins: Bins, row: int) -> bool:
    column = tree.columns[node]
    return column != NO_SPLIT and bins[column, row] > tree.last_bins[node]


@tight
def _fill_histograms(
    histograms: Singles, column_bins: Bins, rows: Ints, nodes: Ints, sums: Singles
) -> None:
    """Add up the rows' sums by their node and their bin in one column."""
    for place in range(_u(len(histograms))):
        for entry in range(_u(histograms.shape[1])):
            histograms[place, entry] = 0
    if sums.shape[1] == 2:  # one output is the usual case, and a loop would halve its speed
        for k in range(_u(len(rows))):
            cell = _u(nodes[k] * BINS + column_bins[_u(rows[k])])
            histograms[cell, 0] += sums[k, 0]
            histograms[cell, 1] += sums[k, 1]
        return
    for k in range(_u(len(rows))):
        cell = _u(nodes[k] * BINS + column_bins[_u(rows[k])])
        for entry in range(_u(sums.shape[1])):
            histograms[cell, entry] += sums[k, entry]


@tight
def _best_split(histogram: Singles, growth: Growth, work: Floats) -> tuple[float, int]:
    """How far the best split of one node lowers the loss, doubled, and its last bin on the left."""
    outputs = histogram.shape[1] - 1
    whole = work[0]
    left = work[1]
    whole[outputs] = 0
    for bin_ in range(BINS):
        whole[outputs] += histogram[bin_, outputs]
    if whole[outputs] < 2 * growth.least_curvature:
        return 0.0, 0

    unsplit = 0.0
    left[outputs] = 0
    for output in range(outputs):
        left[output] = 0
        whole[output] = 0
        for bin_ in range(BINS):
            whole[output] += histogram[bin_, output]
        unsplit += whole[output] ** 2 / (whole[outputs] + growth.ridge)

    best_gain = 0.0
    best_bin = 0
    for bin_ in range(BINS - 1):
        if histogram[bin_, outputs] == 0:
            continue
        left[outputs] += histogram[bin_, outputs]
        right_curvature = whole[outputs] - left[outputs]
        if right_curvature < growth.least_curvature:
            break
        on_left = 0.0
        on_right = 0.0
        for output in range(outputs):
            left[output] += histogram[bin_, output]
            on_left += left[output] ** 2
            on_right += (whole[output] - left[output]) ** 2
        gain = on_left / (left[outputs] + growth.ridge) - unsplit
        gain += on_right / (right_curvature + growth.ridge)
        if gain > best_gain and left[outputs] >= growth.least_curvature:
            best_gain = gain
            best_bin = bin_
    return best_gain, best_bin
