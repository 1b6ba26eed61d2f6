"""A view as the network's inputs: numbers of about unit size, each with a key that names its row of weights."""

from typing import NamedTuple

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Ints, kernel, tight
from stream_app.graph.features import HOLDERS
from stream_app.graph.quantiles import SKETCH
from stream_app.learners.auto.features.view import FAR, HELD, NEAR, OWN, RANK, TABLE, Singles, Sources, View, is_word

LABELS_SEEN = 32  # the classes whose share of each ring is an input
FIRST_LABEL_KEY = 4  # the keys before it are a constant, the degree, and the labelled share of each ring
FIRST_COLUMN_KEY = FIRST_LABEL_KEY + 2 * LABELS_SEEN
KEYS_OF_A_COLUMN = 6  # for each ring: HELD and RANK
_FEWEST_HOLDERS = 3  # of a column that is worth weights; so an id has none


class Inputs(NamedTuple):
    size: int
    keys: Ints
    values: Singles


@kernel
def inputs_of(sources: Sources, view: View, vertex: int, hidden: int, K) -> Inputs:
    """The inputs that are not zero. Quantities are scaled by their number, and each ring's words to a fixed length."""
    room = FIRST_COLUMN_KEY + KEYS_OF_A_COLUMN * view.size
    keys, values = np.empty(room, np.int32), np.zeros(room, np.float32)
    size = _surroundings(sources, view, vertex, hidden, keys, values, K)
    lengths, quantities = np.full(2, 1e-9), 0
    for place in range(view.size):
        column = view.columns[place]
        if is_word(sources.usage, sources.described, column):
            for ring in range(2):
                lengths[ring] += view.means[place, ring, HELD] ** 2
        else:
            quantities += sources.sketch_of[column, SKETCH] > 0
    breadth = K[2] / np.sqrt(max(1.0, quantities / 8))
    lengths[OWN], lengths[NEAR] = K[3] / np.sqrt(lengths[OWN]), K[4] / np.sqrt(lengths[NEAR])
    for place in range(view.size):
        column = view.columns[place]
        holders, word = sources.usage[column, HOLDERS], is_word(sources.usage, sources.described, column)
        if holders < min(_FEWEST_HOLDERS, 1 + sources.described // 16):
            continue
        for ring in range(2 if word else 3):
            held, rank = view.means[place, ring, HELD], view.means[place, ring, RANK]
            if word:
                held, rank = held * lengths[ring], rank * lengths[ring]
            else:
                held = (held - view.seen[ring] * (column < TABLE and 2 * holders > sources.described)) * (holders < sources.described)
                rank *= breadth * (1 if ring == OWN else K[5] if ring == NEAR else K[6])
            key = FIRST_COLUMN_KEY + KEYS_OF_A_COLUMN * column + 2 * ring
            keys[size], values[size] = key + HELD, held
            size += abs(held) > 1e-5
            keys[size], values[size] = key + RANK, rank
            size += rank != 0
    return Inputs(size, keys, values)


@tight
def _surroundings(sources: Sources, view: View, vertex: int, hidden: int, keys: Ints, values: Singles, K) -> int:
    """Write the inputs that come from edges and labels, and return their number."""
    values[0], values[1] = 1, K[7] * np.log((sources.edge_rows[vertex, DEGREE] + 1) / 8)
    for ring in range(NEAR, FAR + 1):
        for k in range(view.vertices.shape[1]):
            other = view.vertices[ring, k]
            if other >= 0 and other != hidden and 0 <= sources.labels[other] < LABELS_SEEN:
                values[1 + ring] += view.shares[ring, k]
                values[FIRST_LABEL_KEY + 2 * sources.labels[other] + ring - NEAR] += view.shares[ring, k] * K[8]
    size = 0
    for key in range(FIRST_COLUMN_KEY):
        keys[size], values[size] = key, values[key]
        size += values[size] != 0
    return size
