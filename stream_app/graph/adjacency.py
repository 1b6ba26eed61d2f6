"""Weighted adjacency lists in flat arrays, changed in place.

Each vertex owns a stretch of `targets` and `weights`, sorted by target, so the order of its neighbours depends on the
graph alone and not on its history. A full stretch moves to the end of the arrays at twice the size.
"""

import sys
from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, tight
from stream_app.graph.soundness import is_undirected
from stream_app.stored import array, require

MOST_EDGES = 400_000_000  # so that a place in the arrays fits 32 bits
START, DEGREE, ROOM = 0, 1, 2
_NO_ROOM, UNCHANGED, REWEIGHTED, ADDED = -1, 0, 1, 2
_LARGEST = sys.float_info.max


class Adjacency:
    """The edges between numbered vertices. `rows[v]` holds START, DEGREE and ROOM of v's stretch."""

    def __init__(self) -> None:
        self.edges = 0
        self.rows: Ints = np.zeros((0, 3), np.int32)
        self.targets: Ints = np.zeros(0, np.int32)
        self.weights: Floats = np.zeros(0)
        self._used: Ints = np.zeros(1, np.int64)

    def grow(self, slots: int) -> None:
        """Make room for that many vertices."""
        self.rows = grown(self.rows, slots)

    def degree(self, vertex: int) -> int:
        return self.rows.item(vertex, DEGREE)

    def neighbours(self, vertex: int) -> tuple[Ints, Floats]:
        """Views of a vertex's neighbours, in ascending order, and of their weights."""
        start, degree, _ = self.rows[vertex].tolist()
        return self.targets[start : start + degree], self.weights[start : start + degree]

    def has_edge(self, a: int, b: int) -> bool:
        return find(self.rows, self.targets, a, b)[1]

    def set_edge(self, a: int, b: int, weight: float, summed: bool = False) -> int:
        """Add an edge, or set its weight, or add to that if `summed`. Return ADDED, REWEIGHTED or UNCHANGED."""
        edge = a, b, weight, summed
        while (result := _set_edge(self.rows, self.targets, self.weights, self._used, *edge)) == _NO_ROOM:
            self._repack(np.bincount([a, b], minlength=len(self.rows)))
        self.edges += result == ADDED
        return result

    def set_edges(self, a: Ints, b: Ints, weights: Floats, summed: bool = False) -> bool:
        """Set many edges, in time linear in the whole graph. Return whether any changed."""
        slots = len(self.rows)
        self._repack(np.bincount(a, minlength=slots) + np.bincount(b, minlength=slots))
        # In this order a new graph's stretches only ever grow at their ends, and the last of a repeated edge wins.
        order = np.argsort(np.minimum(a, b).astype(np.int64) * slots + np.maximum(a, b), kind="stable")
        added, changed = _set_edges(self.rows, self.targets, self.weights, self._used, a, b, weights, order, summed)
        self.edges += added
        return changed

    def remove_edge(self, a: int, b: int) -> bool:
        """Remove an edge. Return whether it was there."""
        removed = _remove_edge(self.rows, self.targets, self.weights, a, b)
        self.edges -= removed
        return removed

    def compressed(self, vertices: Ints) -> tuple[Ints, Ints, Floats]:
        """The rows of some vertices, packed tight: offsets, targets and weights."""
        offsets = np.concatenate([[0], np.cumsum(self.rows[vertices, DEGREE])])
        targets, weights = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        _copy_rows(self.rows[vertices], self.targets, self.weights, offsets, targets, weights)
        return offsets, targets, weights

    def state(self, slots: int) -> dict[str, Any]:
        offsets, targets, weights = self.compressed(np.arange(slots))
        unweighted = bool(np.all(weights == 1))
        return {
            "degrees": np.diff(offsets).astype(np.int32),
            "targets": targets,
            "weights": None if unweighted else weights,
        }

    def restore(self, state: dict[str, Any], slots: int) -> None:
        degrees = array(state["degrees"], np.int32, (slots,), "the degrees", 0)
        starts = np.concatenate([[0], np.cumsum(degrees, dtype=np.int64)])
        self.targets = array(state["targets"], np.int32, (starts.item(-1),), "the edges", 0, slots - 1)
        weights = np.ones(len(self.targets)) if state["weights"] is None else state["weights"]
        self.weights = array(weights, float, self.targets.shape, "the weights", 5e-324)
        require(is_undirected(starts, self.targets, self.weights), "the edges")
        self.rows = np.column_stack([starts[:-1], degrees, degrees]).astype(np.int32, order="C")
        self._used[0] = len(self.targets)
        self.edges = len(self.targets) // 2

    def _repack(self, extra: Ints) -> None:
        """Close the gaps, give each vertex room for `extra` more neighbours, and leave space at the end."""
        room = self.rows[:, DEGREE] + extra
        offsets = np.concatenate([[0], np.cumsum(room)])
        size = 2 * offsets[-1] + len(room)  # pages that are never written take no memory
        targets, weights = np.empty(size, np.int32), np.empty(size)
        _copy_rows(self.rows, self.targets, self.weights, offsets, targets, weights)
        self.rows[:, START], self.rows[:, ROOM] = offsets[:-1], room
        self.targets, self.weights, self._used[0] = targets, weights, offsets[-1]


@tight
def find(rows: Ints, targets: Ints, a: int, b: int) -> tuple[int, bool]:
    """Where b is, or belongs, in a's stretch, and whether it is there."""
    low = rows[a, START]
    end = high = low + rows[a, DEGREE]
    if low == end or targets[end - 1] < b:
        return end, False
    while low < high:
        middle = (low + high) // 2
        if targets[middle] < b:
            low = middle + 1
        else:
            high = middle
    return low, targets[low] == b


@tight
def _make_room(rows: Ints, targets: Ints, weights: Floats, used: Ints, vertex: int) -> bool:
    """See that a vertex can take one more neighbour. Return false if the arrays are full."""
    start, degree = rows[vertex, START], rows[vertex, DEGREE]
    if degree < rows[vertex, ROOM]:
        return True
    room = max(2, 2 * degree)
    if used[0] + room > len(targets):
        return False
    for k in range(degree):
        targets[used[0] + k], weights[used[0] + k] = targets[start + k], weights[start + k]
    rows[vertex, START], rows[vertex, ROOM] = used[0], room
    used[0] += room
    return True


@tight
def _set_edge(
    rows: Ints, targets: Ints, weights: Floats, used: Ints, a: int, b: int, weight: float, summed: bool
) -> int:
    """Put an edge in both of its ends' stretches."""
    place, present = find(rows, targets, a, b)
    if present:
        if summed:
            weight = min(weight + weights[place], _LARGEST)
        if weights[place] == weight:
            return UNCHANGED
        weights[place] = weights[find(rows, targets, b, a)[0]] = weight
        return REWEIGHTED
    if not (_make_room(rows, targets, weights, used, a) and _make_room(rows, targets, weights, used, b)):
        return _NO_ROOM
    for here, there in ((a, b), (b, a)):
        place = find(rows, targets, here, there)[0]
        for k in range(rows[here, START] + rows[here, DEGREE], place, -1):
            targets[k], weights[k] = targets[k - 1], weights[k - 1]
        targets[place], weights[place] = there, weight
        rows[here, DEGREE] += 1
    return ADDED


@tight
def _set_edges(
    rows: Ints, targets: Ints, weights: Floats, used: Ints, a: Ints, b: Ints, values: Floats, order: Ints, summed: bool
) -> tuple[int, bool]:
    """Set edges for which there is room. Return how many are new, and whether any changed."""
    added, changed = 0, False
    for k in order:
        if a[k] != b[k]:
            here, there = np.int64(a[k]), np.int64(b[k])
            result = _set_edge(rows, targets, weights, used, here, there, values[k], summed)  # type: ignore[arg-type]
            added += result == ADDED
            changed |= result != UNCHANGED
    return added, changed


@tight
def _remove_edge(rows: Ints, targets: Ints, weights: Floats, a: int, b: int) -> bool:
    """Take an edge out of both of its ends' stretches."""
    for here, there in ((a, b), (b, a)):
        place, present = find(rows, targets, here, there)
        if not present:
            return False
        rows[here, DEGREE] -= 1
        for k in range(place, rows[here, START] + rows[here, DEGREE]):
            targets[k], weights[k] = targets[k + 1], weights[k + 1]
    return True


@tight
def _copy_rows(rows: Ints, targets: Ints, weights: Floats, offsets: Ints, to_targets: Ints, to_weights: Floats) -> None:
    """Copy each stretch to its new offset."""
    for v in range(len(rows)):
        for k in range(rows[v, DEGREE]):
            to_targets[offsets[v] + k] = targets[rows[v, START] + k]
            to_weights[offsets[v] + k] = weights[rows[v, START] + k]
