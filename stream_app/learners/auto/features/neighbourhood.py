"""The features around a vertex, averaged in three rings: itself, its neighbours, and theirs.

Neighbours are sampled within a budget, so this costs the same in any graph and beside a hub.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph import adjacency, feature_rows
from stream_app.graph.arrays import Floats, Ints, Singles, inlined, kernel
from stream_app.graph.draws import scrambled
from stream_app.graph.feature_rows import COUNT, DESCRIBED, HOLDERS, IS_CATEGORY, RANKED_AT
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.quantiles import EPOCH, SKETCH, SORTED, rank

OWN, NEAR, FAR = range(3)  # the rings
HELD, RANK = range(2)  # the two means of a column in a ring
# So many of the first columns are in every neighbourhood, held or not, since it says something to
# lack a column that most vertices hold.
ALWAYS_LISTED = 256
_ENTRIES_PER_NEIGHBOUR = 40  # the budget, on average

_NO_LABELS = np.zeros(0, np.int32)
_u = np.uint64  # an unsigned index spares numba a test for a negative one


class FeatureArrays(NamedTuple):
    """A graph's edges and labels, and the arrays of its `FeatureStore` and `Quantiles`.

    `labels` is empty for a model that must not read them.
    """

    edge_rows: Ints
    targets: Ints
    weights: Floats
    labels: Ints
    rows: Ints
    columns: Ints
    numbers: Floats
    ranks: Singles
    usage: Ints
    sketch_of: Ints
    sketches: Floats
    sketch_counters: Ints
    counters: Ints
    column_count: int


class Neighbourhood(NamedTuple):
    """The means of the first `size` of `columns`.

    `means[place, ring]` has the share of the ring that HELD a column, and the ring's mean RANK.
    `vertices[ring]` lists the vertices sampled, ended by -1, and `shares[ring]` their weights,
    which add up to 1. `has_features[ring]` is 1 if any of them has a feature.
    """

    size: int
    columns: Ints
    means: Singles
    vertices: Ints
    shares: Floats
    has_features: Floats


def feature_arrays(graph: LabelledGraph, with_labels: bool = True) -> FeatureArrays:
    store = graph.feature_store()
    return FeatureArrays(
        edge_rows=graph.adjacency.rows,
        targets=graph.adjacency.targets,
        weights=graph.adjacency.weights,
        labels=graph.labels if with_labels else _NO_LABELS,
        rows=store.rows,
        columns=store.columns,
        numbers=store.numbers,
        ranks=store.ranks,
        usage=store.usage,
        sketch_of=store.quantiles.columns,
        sketches=store.quantiles.sketches,
        sketch_counters=store.quantiles.counters,
        counters=store.counters,
        column_count=len(store.keys),
    )


@kernel
def neighbourhood_of(store: FeatureArrays, vertex: int, most: int, seed: int) -> Neighbourhood:
    """Read a vertex, at most so many neighbours, and half as many vertices two steps away."""
    vertices = np.full((3, most + 1), -1, np.int32)
    shares = np.zeros((3, most + 1))
    entries = _sample(store, vertex, most, seed, vertices, shares)

    always = min(store.column_count, ALWAYS_LISTED)
    room = min(store.column_count, always + entries)
    slots = 1
    while slots < 2 * (room - always):
        slots *= 2
    columns = np.empty(room, np.int32)
    means = np.zeros((room, 3, 2), np.float32)
    has_features = np.zeros(3)
    unfilled = Neighbourhood(always, columns, means, vertices, shares, has_features)
    size = _average(store, unfilled, np.zeros(slots, np.int32))
    return Neighbourhood(size, columns, means, vertices, shares, has_features)


@inlined
def is_word(store: FeatureArrays, column: int) -> bool:
    """Whether a column is a number that under a quarter of the vertices hold, like a word count."""
    is_rare = 4 * store.usage[_u(column), HOLDERS] < store.counters[DESCRIBED]
    return is_rare and not store.usage[_u(column), IS_CATEGORY]


@inlined
def refresh_ranks(store: FeatureArrays, vertex: int) -> None:
    """Work out the ranks of a vertex's quantities, unless they are as of the present epoch."""
    if store.rows[vertex, RANKED_AT] == store.sketch_counters[EPOCH]:
        return
    start = store.rows[vertex, feature_rows.START]
    for entry in range(start, start + store.rows[vertex, COUNT]):
        sketch = store.sketch_of[store.columns[entry], SKETCH] - 1
        store.ranks[entry] = 0
        if sketch >= 0:
            store.ranks[entry] = rank(store.sketches[sketch, SORTED], store.numbers[entry])
    store.rows[vertex, RANKED_AT] = store.sketch_counters[EPOCH]


@inlined
def _sample(
    store: FeatureArrays, vertex: int, most: int, seed: int, vertices: Ints, shares: Floats
) -> int:
    """Choose evenly spaced neighbours, and a random step on from some of them.

    Return how many entries all the chosen vertices hold.
    """
    start = store.edge_rows[vertex, adjacency.START]
    degree = store.edge_rows[vertex, adjacency.DEGREE]
    entries = store.rows[vertex, COUNT]
    vertices[OWN, 0] = vertex
    shares[OWN, 0] = 1
    near = min(degree, most)
    if near == 0:
        return entries

    offset = scrambled(seed) % degree
    budget = entries + most * _ENTRIES_PER_NEIGHBOUR
    for k in range(near):
        if k > 1 and entries > budget:
            near = k
            break
        edge = start + (offset + k * degree // near) % degree
        vertices[NEAR, k] = store.targets[edge]
        shares[NEAR, k] = store.weights[edge]
        entries += store.rows[store.targets[edge], COUNT]
    _normalise(shares[NEAR], near)

    budget = entries + most // 2 * _ENTRIES_PER_NEIGHBOUR
    far = 0
    for k in range(most // 2):
        via = vertices[NEAR, k % near]
        step = scrambled(seed + k + 1) % store.edge_rows[via, adjacency.DEGREE]
        other = store.targets[store.edge_rows[via, adjacency.START] + step]
        if other != vertex and entries <= budget:
            vertices[FAR, far] = other
            shares[FAR, far] = shares[NEAR, k % near]
            entries += store.rows[other, COUNT]
            far += 1
    _normalise(shares[FAR], far)
    return entries


@inlined
def _normalise(weights: Floats, count: int) -> None:
    """Make the first weights add up to 1. They are scaled first, so that no sum overflows."""
    heaviest = 5e-324
    for k in range(count):
        heaviest = max(heaviest, weights[k])
    total = 1e-300
    for k in range(count):
        weights[k] /= heaviest
        total += weights[k]
    for k in range(count):
        weights[k] /= total


@inlined
def _average(store: FeatureArrays, around: Neighbourhood, places: Ints) -> int:
    """Average each ring over its vertices that have features. Return the number of columns.

    `places` is a hash table of the places of the columns that are not always listed.
    """
    size = around.size
    for column in range(size):
        around.columns[column] = column
    for ring in range(3):
        total = 0.0
        for k in range(around.vertices.shape[1]):
            vertex = around.vertices[ring, k]
            if vertex >= 0 and store.rows[vertex, COUNT]:
                total += around.shares[ring, k]
        if total == 0:
            continue
        around.has_features[ring] = 1
        for k in range(around.vertices.shape[1]):
            vertex = around.vertices[ring, k]
            if vertex >= 0:
                share = around.shares[ring, k] / total
                size = _add_vertex(store, vertex, share, ring, around, places, size)
    return size


@inlined
def _add_vertex(
    store: FeatureArrays,
    vertex: int,
    share: float,
    ring: int,
    around: Neighbourhood,
    places: Ints,
    size: int,
) -> int:
    """Add one vertex's entries to a ring's means. Return the number of columns."""
    refresh_ranks(store, vertex)
    start = store.rows[vertex, feature_rows.START]
    weight = np.float32(share)
    mask = len(places) - 1
    for entry in range(_u(start), _u(start + store.rows[vertex, COUNT])):
        column = store.columns[entry]
        place = column
        if column >= ALWAYS_LISTED:
            slot = (column * 0x9E3779B1 >> 12) & mask
            while places[_u(slot)] and around.columns[_u(places[_u(slot)])] != column:
                slot = (slot + 1) & mask
            if places[_u(slot)] == 0:
                places[_u(slot)] = size
                around.columns[_u(size)] = column
                size += 1
            place = places[_u(slot)]
        around.means[_u(place), _u(ring), HELD] += weight
        around.means[_u(place), _u(ring), RANK] += weight * store.ranks[entry]
    return size
