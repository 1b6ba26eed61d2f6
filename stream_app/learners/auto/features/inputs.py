"""A neighbourhood as a network's inputs: numbers of about unit size, each with a key.

A key names the input's row of weights. The first keys are fixed, and each column of features has a
few more: for each ring, one for HELD and one for RANK.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Ints, Singles, inlined, kernel
from stream_app.graph.feature_rows import DESCRIBED, HOLDERS
from stream_app.graph.quantiles import SKETCH
from stream_app.learners.auto.features.neighbourhood import (
    ALWAYS_LISTED,
    FAR,
    HELD,
    NEAR,
    OWN,
    RANK,
    FeatureArrays,
    Neighbourhood,
    is_word,
)

CLASSES_READ = 32  # the classes whose share of each ring is an input
CONSTANT_KEY = 0
DEGREE_KEY = 1
LABELLED_SHARE_KEY = 2  # and the next, for the two outer rings
FIRST_CLASS_KEY = 4  # two for each class
FIRST_COLUMN_KEY = FIRST_CLASS_KEY + 2 * CLASSES_READ
KEYS_PER_COLUMN = 6

_FEWEST_HOLDERS = 3  # of a column that is worth weights; so an id has none
_RING_GAIN = 2  # a mean over a ring varies less than one vertex does

_u = np.uint64  # an unsigned index spares numba a test for a negative one


class Inputs(NamedTuple):
    """The inputs that are not zero: the first `size` keys, and their values."""

    size: int
    keys: Ints
    values: Singles


def key_count(columns: int) -> int:
    """The number of keys, given the number of columns of features."""
    return FIRST_COLUMN_KEY + KEYS_PER_COLUMN * columns


@kernel
def inputs_of(store: FeatureArrays, around: Neighbourhood, hidden: int) -> Inputs:
    """The inputs for the vertex at the centre, as if `hidden` had no label."""
    room = FIRST_COLUMN_KEY + KEYS_PER_COLUMN * around.size
    keys = np.empty(room, np.int32)
    values = np.zeros(room, np.float32)
    size = _write_graph_inputs(store, around, hidden, keys, values)
    size = _write_feature_inputs(store, around, keys, values, size)
    return Inputs(size, keys, values)


@inlined
def _write_graph_inputs(
    store: FeatureArrays, around: Neighbourhood, hidden: int, keys: Ints, values: Singles
) -> int:
    """Write the inputs that come from edges and labels, and return their number."""
    vertex = around.vertices[OWN, 0]
    values[CONSTANT_KEY] = 1
    values[DEGREE_KEY] = np.log((store.edge_rows[vertex, DEGREE] + 1) / 8) / 2
    for ring in range(NEAR, FAR + 1):
        for k in range(around.vertices.shape[1]):
            other = around.vertices[ring, k]
            if not 0 <= other < len(store.labels) or other == hidden:
                continue
            label = store.labels[other]
            if 0 <= label < CLASSES_READ:
                share = around.shares[ring, k]
                values[LABELLED_SHARE_KEY + ring - NEAR] += share
                values[FIRST_CLASS_KEY + 2 * label + ring - NEAR] += share * _RING_GAIN

    size = 0
    for key in range(FIRST_COLUMN_KEY):
        keys[size] = key
        values[size] = values[key]
        size += values[size] != 0
    return size


@inlined
def _write_feature_inputs(
    store: FeatureArrays, around: Neighbourhood, keys: Ints, values: Singles, size: int
) -> int:
    """Write the inputs that come from features after the first `size`, and return the new size."""
    means = around.means
    own_word_scale, near_word_scale, quantity_scale = _scales(store, around)
    described = store.counters[DESCRIBED]
    fewest_holders = min(_FEWEST_HOLDERS, 1 + described // 16)
    for place in range(_u(around.size)):
        column = around.columns[place]
        holders = store.usage[_u(column), HOLDERS]
        word = is_word(store, column)
        is_absent = means[place, OWN, HELD] + means[place, NEAR, HELD] == 0
        if holders < fewest_holders or (word and is_absent):
            continue
        for ring in range(FAR if word else FAR + 1):
            held = np.float64(means[place, ring, HELD])
            rank = np.float64(means[place, ring, RANK])
            if word:
                word_scale = own_word_scale if ring == OWN else near_word_scale
                held *= word_scale
                rank *= word_scale
            else:
                # Of a common column, it is the lack that tells. The shift is gradual, since a step
                # would flip the input of a column that half of the vertices hold.
                if column < ALWAYS_LISTED and around.has_features[ring]:
                    held -= min(1.0, max(0.0, 2 * holders / described - 0.5))
                held *= holders < described
                rank *= quantity_scale * (_RING_GAIN if ring == NEAR else 1)
            key = FIRST_COLUMN_KEY + KEYS_PER_COLUMN * column + 2 * ring
            keys[_u(size)] = key + HELD
            values[_u(size)] = held
            size += int(abs(held) > 1e-5)
            keys[_u(size)] = key + RANK
            values[_u(size)] = rank
            size += int(rank != 0)
    return size


@inlined
def _scales(store: FeatureArrays, around: Neighbourhood) -> tuple[float, float, float]:
    """The scales of the vertex's words and its neighbours', to length 1, and of the quantities."""
    own_words = 1e-9
    near_words = 1e-9
    quantities = 0
    for place in range(_u(around.size)):
        column = around.columns[place]
        if is_word(store, column):
            own_words += around.means[place, OWN, HELD] ** 2
            near_words += around.means[place, NEAR, HELD] ** 2
        else:
            quantities += store.sketch_of[_u(column), SKETCH] > 0
    return 1 / np.sqrt(own_words), 1 / np.sqrt(near_words), 1 / np.sqrt(max(1.0, quantities / 8))
