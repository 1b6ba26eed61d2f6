"""The rows of a few vertices as they are today, which say what a column's usual values are.

A mean serves a linear model, but a tree may put the mean on the side of a rare class. So each tree
reads the usual values from another of the rows, and their sum is near its mean over all of them.
"""

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats, Ints, Singles, kernel
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.classifier import Classifier
from stream_app.learners.auto.models.forest import (
    DEPTH,
    EVERY_MEMBER,
    MEMBERS,
    NO_SPLIT,
    SPLITS,
    Forest,
    leaf_of,
)
from stream_app.learners.auto.ranker import Ranker

ROWS = 24


def of_ranker(ranker: Ranker, vertex: int) -> Singles:
    return ranker.evidence(_sample(ranker.graph, vertex))


def of_trees(classifier: Classifier, vertex: int, own_row: Singles) -> Singles:
    """A vertex for which the classifier abstains has no row."""
    others = _sample(classifier.graph, vertex).tolist()
    rows = [classifier.table_without(other, other).tree_row for other in others]
    return np.array([row for row in rows if len(row)] or [own_row])


def mean_row(background: Singles, centres: Floats) -> Floats:
    """A missing value counts as its column's centre, as it does in the linear models."""
    means: Floats = np.where(np.isnan(background), centres, background).mean(axis=0)
    return means


@kernel
def tree_shifts(
    forest: Forest, member: int, rows: Singles, is_usual: NDArray[np.bool_], background: Singles
) -> Floats:
    """How the trees' outputs at each row move if its usual values are read from the background."""
    shifts = np.zeros((len(rows), forest.leaves.shape[2]))
    stride = 1 if member == EVERY_MEMBER else MEMBERS
    for tree in range(max(member, 0), len(forest.leaves), stride):
        columns = forest.columns[tree]
        thresholds = forest.thresholds[tree]
        other = background[tree // stride % len(background)]
        for k in range(len(rows)):
            node = 0
            for _ in range(DEPTH):
                column = columns[node]
                value = other[column] if is_usual[k, column] else rows[k, column]
                node = 2 * node + 1 + (column != NO_SPLIT and value > thresholds[node])
            before = leaf_of(columns, thresholds, rows[k])
            for output in range(shifts.shape[1]):
                leaves = forest.leaves[tree, :, output]
                shifts[k, output] += (leaves[node - SPLITS] - leaves[before]) * stride / MEMBERS
    return shifts


def _sample(graph: LabelledGraph, vertex: int) -> Ints:
    """Evenly spaced vertices that have no kind, or failing those the vertex itself."""
    vertices = graph.of_kind(graph.present(), None)
    if len(vertices) == 0:
        return np.array([vertex])
    count = min(len(vertices), ROWS)
    return vertices[np.arange(count) * len(vertices) // count]
