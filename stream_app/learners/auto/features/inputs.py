"""A view as the network's inputs: numbers of about unit size, each with a key that names its row of weights."""

from typing import NamedTuple

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Ints, Singles, inlined, kernel
from stream_app.graph.features import HOLDERS
from stream_app.graph.quantiles import SKETCH
from stream_app.learners.auto.features.view import FAR, HELD, NEAR, OWN, RANK, TABLE, Sources, View, is_word

LABELS_SEEN = 32  # the classes whose share of each ring is an input
FIRST_LABEL_KEY = 4  # the keys before it are a constant, the degree, and the labelled share of each ring
FIRST_COLUMN_KEY = FIRST_LABEL_KEY + 2 * LABELS_SEEN
KEYS_OF_A_COLUMN = 6  # for each ring: HELD and RANK
_FEWEST_HOLDERS = 3  # of a column that is worth weights; so an id has none
_LOUDER = 2  # a mean over a ring varies less than one vertex does
_u = np.uint64


class Inputs(NamedTuple):
    size: int
    keys: Ints
    values: Singles


@kernel
def inputs_of(sources: Sources, view: View, vertex: int, hidden: int) -> Inputs:
    """The inputs that are not zero. Quantities are scaled by their number, and each ring's words to a fixed length."""
    room = FIRST_COLUMN_KEY + KEYS_OF_A_COLUMN * view.size
    keys, values = np.empty(room, np.int32), np.zeros(room, np.float32)
    size = _surroundings(sources, view, vertex, hidden, keys, values)
    return Inputs(_columns(sources, view, keys, values, size), keys, values)


@inlined
def _columns(sources: Sources, view: View, keys: Ints, values: Singles, size: int) -> int:
    """Write the inputs that come from features after the first `size`, and return how many there then are."""
    usage, described, means = sources.usage, sources.described, view.means
    own, near, quantities = 1e-9, 1e-9, 0
    for place in range(_u(view.size)):
        column = view.columns[place]
        if is_word(usage, described, column):
            own, near = own + means[place, OWN, HELD] ** 2, near + means[place, NEAR, HELD] ** 2
        else:
            quantities += sources.sketch_of[_u(column), SKETCH] > 0
    breadth, fewest = 1 / np.sqrt(max(1.0, quantities / 8)), min(_FEWEST_HOLDERS, 1 + described // 16)
    own, near = 1 / np.sqrt(own), 1 / np.sqrt(near)
    for place in range(_u(view.size)):
        column = view.columns[place]
        holders, word = usage[_u(column), HOLDERS], is_word(usage, described, column)
        if holders < fewest or (word and means[place, OWN, HELD] + means[place, NEAR, HELD] == 0):
            continue
        for ring in range(2 if word else 3):
            held, rank = np.float64(means[place, ring, HELD]), np.float64(means[place, ring, RANK])
            if word:
                held, rank = held * (near if ring else own), rank * (near if ring else own)
            else:
                # Of a common column, it is the lack that tells. A step here would flip the input of an even split.
                usual = view.seen[ring] * (column < TABLE) * min(1.0, max(0.0, 2 * holders / described - 0.5))
                held = (held - usual) * (holders < described)
                rank *= breadth * (_LOUDER if ring == NEAR else 1)
            key = FIRST_COLUMN_KEY + KEYS_OF_A_COLUMN * column + 2 * ring
            keys[_u(size)], values[_u(size)] = key + HELD, held
            size += abs(held) > 1e-5
            keys[_u(size)], values[_u(size)] = key + RANK, rank
            size += rank != 0
    return size


@inlined
def _surroundings(sources: Sources, view: View, vertex: int, hidden: int, keys: Ints, values: Singles) -> int:
    """Write the inputs that come from edges and labels, and return their number."""
    values[0], values[1] = 1, np.log((sources.edge_rows[vertex, DEGREE] + 1) / 8) / 2
    for ring in range(NEAR, FAR + 1):
        for k in range(view.vertices.shape[1]):
            other = view.vertices[ring, k]
            if other >= 0 and other != hidden and 0 <= sources.labels[other] < LABELS_SEEN:
                values[1 + ring] += view.shares[ring, k]
                values[FIRST_LABEL_KEY + 2 * sources.labels[other] + ring - NEAR] += view.shares[ring, k] * _LOUDER
    size = 0
    for key in range(FIRST_COLUMN_KEY):
        keys[size], values[size] = key, values[key]
        size += values[size] != 0
    return size
