"""The features around a vertex, summed by column: its own, its neighbours', and those two steps away.

Neighbours are sampled within a budget, so a view costs the same in any graph and beside a hub.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph import adjacency, features
from stream_app.graph.arrays import Floats, Ints, Singles, inlined, kernel
from stream_app.graph.draws import scrambled
from stream_app.graph.features import COUNT, HOLDERS, IS_CATEGORY, RANKED_AT
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.quantiles import SKETCH, SORTED, rank

OWN, NEAR, FAR = range(3)  # the vertex, its neighbours, and theirs
HELD, RANK = range(2)
TABLE = 256  # the first columns, which are in every view: it says something to lack one that most vertices hold
_ENTRIES = 40  # read for each neighbour allowed, on average

_u = np.uint64  # an unsigned index spares numba a test for a negative one


class Sources(NamedTuple):
    """The arrays of a graph's edges and features, the labels taught, and the store's counts."""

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
    epoch: int
    width: int
    described: int


class View(NamedTuple):
    """For each of the first `size` columns, and each ring, `means` holds the share that HELD it and their mean RANK.

    `vertices[ring]` lists the vertices sampled, ended by -1, and `shares[ring]` gives their weights, which add up to 1.
    `seen[ring]` is 1 if any of them has features.
    """

    size: int
    columns: Ints
    means: Singles
    vertices: Ints
    shares: Floats
    seen: Floats


def sources_of(graph: LabelledGraph, labels: Ints) -> Sources:
    edges, store = graph.adjacency, graph.feature_store()
    ranked = store.quantiles
    held = store.rows, store.columns, store.numbers, store.ranks, store.usage
    counts = ranked.epoch, len(store.keys), store.described
    return Sources(edges.rows, edges.targets, edges.weights, labels, *held, ranked.columns, ranked.sketches, *counts)


@kernel
def view_of(sources: Sources, vertex: int, most: int, seed: int) -> View:
    """Read a vertex, at most so many of its neighbours, and half as many vertices two steps away."""
    vertices, shares = np.full((3, most + 1), -1, np.int32), np.zeros((3, most + 1))
    entries = _sample(sources, vertex, most, seed, vertices, shares)
    direct = min(sources.width, TABLE)
    room, slots = min(sources.width, direct + entries), 1
    while slots < 2 * (room - direct):
        slots *= 2
    columns, means, seen = np.empty(room, np.int32), np.zeros((room, 3, 2), np.float32), np.zeros(3)
    view = View(direct, columns, means, vertices, shares, seen)
    return View(_read(sources, view, np.zeros(slots, np.int32)), columns, means, vertices, shares, seen)


@inlined
def _read(sources: Sources, view: View, places: Ints) -> int:
    """Sum the sample's entries, and return how many columns the view then has. `places` hashes the later columns."""
    size, vertices, shares = view.size, view.vertices, view.shares
    for column in range(size):
        view.columns[column] = column
    for ring in range(3):
        total = 0.0
        for k in range(vertices.shape[1]):
            if vertices[ring, k] >= 0 and sources.rows[vertices[ring, k], COUNT]:
                total += shares[ring, k]
        view.seen[ring] = total > 0
        for k in range(vertices.shape[1] if total > 0 else 0):
            if vertices[ring, k] >= 0:
                size = _add(
                    sources, vertices[ring, k], shares[ring, k] / total, ring, view.columns, view.means, places, size
                )
    return size


@inlined
def _sample(sources: Sources, vertex: int, most: int, seed: int, vertices: Ints, shares: Floats) -> int:
    """Choose evenly spaced neighbours, and a random step on from some. Return how many entries they all hold."""
    start, degree = sources.edge_rows[vertex, adjacency.START], sources.edge_rows[vertex, adjacency.DEGREE]
    count, entries, heaviest, total = min(degree, most), sources.rows[vertex, COUNT], 0.0, 0.0
    vertices[OWN, 0], shares[OWN, 0] = vertex, 1
    if count == 0:
        return entries
    offset, budget = scrambled(seed) % degree, entries + most * _ENTRIES
    for k in range(count):
        edge = start + (offset + k * degree // count) % degree
        if k > 1 and entries > budget:
            count = k
            break
        vertices[NEAR, k], shares[NEAR, k] = sources.targets[edge], sources.weights[edge]
        heaviest = max(heaviest, sources.weights[edge])
        entries += sources.rows[sources.targets[edge], COUNT]
    for k in range(count):
        shares[NEAR, k] /= heaviest
        total += shares[NEAR, k]
    for k in range(count):
        shares[NEAR, k] /= total
    budget, found, total = entries + most // 2 * _ENTRIES, 0, 1e-300
    for k in range(most // 2):
        via = vertices[NEAR, k % count]
        step = scrambled(seed + k + 1) % sources.edge_rows[via, adjacency.DEGREE]
        other = sources.targets[sources.edge_rows[via, adjacency.START] + step]
        if other != vertex and entries <= budget:
            vertices[FAR, found], shares[FAR, found] = other, shares[NEAR, k % count]
            entries, total, found = entries + sources.rows[other, COUNT], total + shares[FAR, found], found + 1
    for k in range(found):
        shares[FAR, k] /= total
    return entries


@inlined
def _add(
    sources: Sources, vertex: int, share: float, ring: int, columns: Ints, means: Singles, places: Ints, size: int
) -> int:
    """Add one vertex's entries to a ring. Return how many columns the view then has."""
    start, weight, mask = sources.rows[vertex, features.START], np.float32(share), len(places) - 1
    refresh(sources, vertex)
    for entry in range(_u(start), _u(start + sources.rows[vertex, COUNT])):
        place = column = sources.columns[entry]
        if column >= TABLE:
            slot = (column * 0x9E3779B1 >> 12) & mask
            while places[_u(slot)] and columns[_u(places[_u(slot)])] != column:
                slot = (slot + 1) & mask
            if places[_u(slot)] == 0:
                places[_u(slot)], columns[_u(size)], size = size, column, size + 1
            place = places[_u(slot)]
        means[_u(place), _u(ring), HELD] += weight
        means[_u(place), _u(ring), RANK] += weight * sources.ranks[entry]
    return size


@inlined
def refresh(sources: Sources, vertex: int) -> None:
    """Work out the ranks of a vertex's quantities, unless they are as of the present epoch."""
    if sources.rows[vertex, RANKED_AT] != sources.epoch:
        start = sources.rows[vertex, features.START]
        for entry in range(start, start + sources.rows[vertex, COUNT]):
            sketch = sources.sketch_of[sources.columns[entry], SKETCH] - 1
            sources.ranks[entry] = rank(sources.sketches[sketch, SORTED], sources.numbers[entry]) if sketch >= 0 else 0
        sources.rows[vertex, RANKED_AT] = sources.epoch


@inlined
def is_word(usage: Ints, described: int, column: int) -> bool:
    """Whether a column is a number that under a quarter of the vertices hold, as a word's count is."""
    return not usage[_u(column), IS_CATEGORY] and 4 * usage[_u(column), HOLDERS] < described
