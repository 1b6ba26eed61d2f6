"""Gradient-boosted trees as they are served: corrections to the log odds of a linear model.

There are a few members, each of which was fitted without one fold of the vertices. A member is a
sum of trees, and of a linear term in the standardised columns. `boosting` fits them.
"""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from stream_app.graph.arrays import Floats, Ints, Singles, kernel, tight
from stream_app.graph.draws import scrambled
from stream_app.stored import array, require

MEMBERS = 4
EVERY_MEMBER = -1
DEPTH = 5
SPLITS = 2**DEPTH - 1
LEAVES = 2**DEPTH
NO_SPLIT = -1
CLIP = 4.0  # standard deviations, beyond which a value counts no further in the linear term


class Forest(NamedTuple):
    """Complete binary trees in arrays. Tree t belongs to member t % MEMBERS.

    Node n goes on to 2n + 2 if the row's value in its column is above its threshold, and otherwise
    to 2n + 1. `leaves` has each leaf's value for each output. `weights[member, column, output]`
    is the linear term, of the value less its `centre`, times its `scale`.
    """

    columns: Ints
    thresholds: Singles
    leaves: Singles
    weights: Floats
    centres: Floats
    scales: Floats


EMPTY = Forest(
    columns=np.zeros((0, SPLITS), np.int32),
    thresholds=np.zeros((0, SPLITS), np.float32),
    leaves=np.zeros((0, LEAVES, 1), np.float32),
    weights=np.zeros((MEMBERS, 0, 1)),
    centres=np.zeros(0),
    scales=np.zeros(0),
)


@tight
def fold_of(vertex: int) -> int:
    """The member that does not learn from a vertex."""
    return scrambled(~vertex) % MEMBERS


@kernel
def folds_of(vertices: Ints) -> Ints:
    folds = np.empty(len(vertices), np.int64)
    for k in range(len(vertices)):
        folds[k] = fold_of(vertices[k])
    return folds


@kernel
def corrections(forest: Forest, row: Singles, member: int) -> Floats:
    """What one member adds to each output's log odds at a row; or the mean of EVERY_MEMBER."""
    outputs = np.zeros(forest.leaves.shape[2])
    first = max(member, 0)
    stride = 1 if member == EVERY_MEMBER else MEMBERS
    share = stride / MEMBERS
    for tree in range(first, len(forest.leaves), stride):
        leaf = leaf_of(forest.columns[tree], forest.thresholds[tree], row)
        for output in range(len(outputs)):
            outputs[output] += share * forest.leaves[tree, leaf, output]
    for column in range(len(row)):
        value = standardised(row[column], forest.centres[column], forest.scales[column])
        for each in range(first, MEMBERS, stride):
            for output in range(len(outputs)):
                outputs[output] += share * value * forest.weights[each, column, output]
    return outputs


@tight
def leaf_of(columns: Ints, thresholds: Singles, row: Singles) -> int:
    """The leaf of one tree that a row reaches. A missing value, which is NaN, goes left."""
    node = 0
    for _ in range(DEPTH):
        goes_right = columns[node] != NO_SPLIT and row[columns[node]] > thresholds[node]
        node = 2 * node + 1 + goes_right
    return node - SPLITS


@tight
def standardised(value: float, centre: float, scale: float) -> float:
    return 0.0 if np.isnan(value) else min(max((value - centre) * scale, -CLIP), CLIP)


def scaled(forest: Forest, factor: float) -> Forest:
    """The forest whose corrections are so many times this one's."""
    return forest._replace(leaves=forest.leaves * factor, weights=forest.weights * factor)


def with_columns(forest: Forest, old: list[str], new: list[str]) -> Forest | None:
    """The same forest for rows whose columns have other places; None if one of them has gone."""
    place_of = {name: place for place, name in enumerate(new)}
    if not place_of.keys() >= set(old):
        return None
    places = np.array([place_of[name] for name in old], np.int32)
    columns = np.where(forest.columns == NO_SPLIT, NO_SPLIT, places[forest.columns])
    weights = np.zeros((MEMBERS, len(new), forest.weights.shape[2]))
    weights[:, places] = forest.weights
    centres = np.zeros(len(new))
    centres[places] = forest.centres
    scales = np.zeros(len(new))
    scales[places] = forest.scales
    return Forest(columns, forest.thresholds, forest.leaves, weights, centres, scales)


def state(forest: Forest | None, column_names: list[str]) -> dict[str, Any] | None:
    return None if forest is None else forest._asdict() | {"column_names": column_names}


def restored(state: dict[str, Any] | None, column_names: list[str]) -> Forest | None:
    """The forest that gave a state, for rows with these columns."""
    if state is None:
        return None
    what = "auto's trees"
    stored_names = msgspec.convert(state["column_names"], list[str])
    width = len(stored_names)
    columns = array(state["columns"], np.int32, (None, SPLITS), what, NO_SPLIT, width - 1)
    leaves = array(state["leaves"], np.float32, (len(columns), LEAVES, None), what, -1e3, 1e3)
    outputs = leaves.shape[2]
    require(outputs > 0, what)
    forest = Forest(
        columns.copy(),
        array(state["thresholds"], np.float32, columns.shape, what).copy(),
        leaves.copy(),
        array(state["weights"], np.float64, (MEMBERS, width, outputs), what, -1e3, 1e3).copy(),
        array(state["centres"], np.float64, (width,), what).copy(),
        array(state["scales"], np.float64, (width,), what, 0).copy(),
    )
    return with_columns(forest, stored_names, column_names)
