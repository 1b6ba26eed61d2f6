"""Weighted adjacency lists in flat arrays, changed in place.

Each vertex owns a stretch of `targets` and `weights`, sorted by target, so the order of its
neighbours depends on the graph alone and not on its history. A full stretch moves to the end of the
arrays, half as large again.
"""

import sys
from typing import Any, NamedTuple

import numpy as np

from stream_app.events.settings import RepeatedEdges
from stream_app.graph.arrays import Floats, Ints, grown, tight
from stream_app.graph.validation import is_undirected
from stream_app.stored import array, require

MOST_EDGES = 400_000_000  # so that a place in the arrays fits 32 bits
_MANY_EDGES = 1000  # so many are worth sorting into an empty graph, not setting one by one
START = 0
DEGREE = 1
ROOM = 2
_NO_ROOM = -1
UNCHANGED = 0
REWEIGHTED = 1
ADDED = 2
_LARGEST = sys.float_info.max
# The weight of an edge whose interactions have added none. It links its ends, and any other weight
# takes its place.
NO_WEIGHT = 2.0**-30
STRUCK = 0.0  # the weight of an edge that is being removed
REPLACE, SUM, MAX = range(3)
REPEATS = {"replace": REPLACE, "sum": SUM, "max": MAX}


class Arcs(NamedTuple):
    targets: Ints
    weights: Floats
    channels: Ints

    @classmethod
    def empty(cls, size: int, with_channels: bool) -> "Arcs":
        channels = np.empty(size if with_channels else 0, np.uint64)
        return cls(np.empty(size, np.int32), np.empty(size), channels)


class Adjacency:
    """The edges between numbered vertices.

    `rows[v]` holds START, DEGREE and ROOM of v's stretch. Once an edge has had an interaction,
    `channels` lies beside `targets`, with a bit for each channel in which the vertex has interacted
    with that neighbour (see `activity_rows`). Until then it is empty. `used` holds where the last
    stretch ends, and `epoch` moves whenever the arrays of the arcs are replaced.
    """

    def __init__(self) -> None:
        self.edges = 0
        self.epoch = 0
        self.rows: Ints = np.zeros((0, 3), np.int32)
        self.targets: Ints = np.zeros(0, np.int32)
        self.weights: Floats = np.zeros(0)
        self.channels: Ints = np.zeros(0, np.uint64)
        self._has_channels = False
        self.used: Ints = np.zeros(1, np.int64)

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

    def set_edge(self, a: int, b: int, weight: float, repeats: RepeatedEdges = "replace") -> int:
        """Add an edge, or change its weight as `repeats` says.

        Return ADDED, REWEIGHTED or UNCHANGED.
        """
        edge = a, b, weight, REPEATS[repeats]
        while True:
            result = set_edge(self.rows, self.arcs(), self.used, *edge)
            if result != _NO_ROOM:
                break
            self._repack(np.bincount([a, b], minlength=len(self.rows)))
        self.edges += result == ADDED
        return result

    def set_edges(
        self, a: Ints, b: Ints, weights: Floats, repeats: RepeatedEdges = "replace"
    ) -> bool:
        """Set many edges, in time linear in the whole graph. Return whether any changed."""
        slots = len(self.rows)
        self._repack(np.bincount(a, minlength=slots) + np.bincount(b, minlength=slots))
        if not self.edges and len(a) >= _MANY_EDGES and weights.min() == weights.max():
            arcs = _sorted_arcs(a, b)
            if (arcs[1:] != arcs[:-1]).all():  # no edge is a loop or a repeat
                self._fill(arcs, weights[0])
                return True
            del arcs
        # In this order a new graph's stretches only ever grow at their ends, and the last of a
        # repeated edge wins.
        order = np.argsort(
            np.minimum(a, b).astype(np.int64) * slots + np.maximum(a, b), kind="stable"
        )
        added, changed = _set_edges(
            self.rows, self.arcs(), self.used, a, b, weights, order, REPEATS[repeats]
        )
        self.edges += added
        return changed

    def leave_room(self) -> None:
        """Make space at the end of the arrays, for the stretches that will grow."""
        self._repack(np.zeros(len(self.rows), np.int64))

    def mark_channels(self, sources: Ints, targets: Ints, relations: Ints) -> None:
        """Note interactions on the edges that they lie along."""
        if not self._has_channels:
            self._has_channels = True
            self.channels = np.zeros(len(self.targets), np.uint64)
            self.epoch += 1
        ends = sources.astype(np.int64), targets.astype(np.int64)
        _mark_channels(self.rows, self.arcs(), *ends, relations)

    def compressed(self, vertices: Ints) -> tuple[Ints, Ints, Floats]:
        """The rows of some vertices, packed tight: offsets, targets and weights."""
        offsets, arcs = self._packed(vertices, with_channels=False)
        return offsets, arcs.targets, arcs.weights

    def state(self, slots: int) -> dict[str, Any]:
        offsets, (targets, weights, channels) = self._packed(np.arange(slots), self._has_channels)
        unweighted = bool(np.all(weights == 1))
        return {
            "degrees": np.diff(offsets).astype(np.int32),
            "targets": targets,
            "weights": None if unweighted else weights,
            **({"channels": channels} if self._has_channels else {}),
        }

    def restore(self, state: dict[str, Any], slots: int) -> None:
        degrees = array(state["degrees"], np.int32, (slots,), "the degrees", 0)
        starts = np.concatenate([[0], np.cumsum(degrees, dtype=np.int64)])
        self.targets = array(
            state["targets"], np.int32, (starts.item(-1),), "the edges", 0, slots - 1
        )
        weights = np.ones(len(self.targets)) if state["weights"] is None else state["weights"]
        self.weights = array(weights, float, self.targets.shape, "the weights", 5e-324)
        require(is_undirected(starts, self.targets, self.weights), "the edges")
        self._has_channels = "channels" in state
        if self._has_channels:
            self.channels = array(state["channels"], np.uint64, self.targets.shape, "the edges")
        self.rows = np.column_stack([starts[:-1], degrees, degrees]).astype(np.int32, order="C")
        self.used[0] = len(self.targets)
        self.edges = len(self.targets) // 2

    def _fill(self, arcs: Ints, weight: float) -> None:
        """Give an empty graph its edges at once, from `_sorted_arcs` that just fill its room."""
        self.targets[: len(arcs)] = arcs  # which keeps the low 32 bits
        self.weights[: len(arcs)] = weight
        self.channels[: len(arcs)] = 0
        self.rows[:, DEGREE] = self.rows[:, ROOM]
        self.edges = len(arcs) // 2

    def arcs(self) -> Arcs:
        return Arcs(self.targets, self.weights, self.channels)

    def _packed(self, vertices: Ints, with_channels: bool) -> tuple[Ints, Arcs]:
        offsets = np.concatenate([[0], np.cumsum(self.rows[vertices, DEGREE])])
        arcs = Arcs.empty(offsets[-1], with_channels)
        _copy_rows(self.rows[vertices], self.arcs(), offsets, arcs)
        return offsets, arcs

    def _repack(self, extra: Ints) -> None:
        """Close the gaps, give each vertex room for `extra` more neighbours, and leave space at the
        end.
        """
        room = self.rows[:, DEGREE] + extra
        offsets = np.concatenate([[0], np.cumsum(room)])
        # Pages that are never written take no memory. Each stretch can grow twice.
        size = min(5 * offsets[-1] + 2 * len(room), np.iinfo(np.int32).max)
        arcs = Arcs.empty(size, self._has_channels)
        _copy_rows(self.rows, self.arcs(), offsets, arcs)
        self.rows[:, START] = offsets[:-1]
        self.rows[:, ROOM] = room
        self.targets, self.weights, self.channels = arcs
        self.used[0] = offsets[-1]
        self.epoch += 1


def _sorted_arcs(a: Ints, b: Ints) -> Ints:
    """Each edge from both of its ends, as the vertex above its neighbour's 32 bits."""
    arcs = np.concatenate((a, b), dtype=np.int64)
    arcs <<= 32
    arcs[: len(a)] |= b
    arcs[len(a) :] |= a
    arcs.sort()
    return arcs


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
def _move(arcs: Arcs, source: int, to_arcs: Arcs, to: int) -> None:
    to_arcs.targets[to] = arcs.targets[source]
    to_arcs.weights[to] = arcs.weights[source]
    if len(to_arcs.channels):
        to_arcs.channels[to] = arcs.channels[source]


@tight
def room_to_grow(rows: Ints, vertex: int) -> int:
    """The new stretch that a vertex needs to take one more neighbour, or 0."""
    degree = rows[vertex, DEGREE]
    return 0 if degree < rows[vertex, ROOM] else degree + max(2, degree // 2)


@tight
def _make_room(rows: Ints, arcs: Arcs, used: Ints, vertex: int) -> bool:
    """See that a vertex can take one more neighbour. Return false if the arrays are full."""
    start = rows[vertex, START]
    degree = rows[vertex, DEGREE]
    room = room_to_grow(rows, vertex)
    if room == 0:
        return True
    if used[0] + room > len(arcs.targets):
        return False
    for k in range(degree):
        _move(arcs, start + k, arcs, used[0] + k)
    rows[vertex, START] = used[0]
    rows[vertex, ROOM] = room
    used[0] += room
    return True


@tight
def _combined(earlier: float, weight: float, repeats: int) -> float:
    """The weight of an edge that is given again."""
    if repeats == REPLACE or earlier == NO_WEIGHT:
        return weight
    if weight == NO_WEIGHT:
        return earlier
    return min(earlier + weight, _LARGEST) if repeats == SUM else max(earlier, weight)


@tight
def set_edge(
    rows: Ints, arcs: Arcs, used: Ints, a: int, b: int, weight: float, repeats: int
) -> int:
    """Put an edge in both of its ends' stretches."""
    place, present = find(rows, arcs.targets, a, b)
    if present:
        weight = _combined(arcs.weights[place], weight, repeats)
        if arcs.weights[place] == weight:
            return UNCHANGED
        arcs.weights[place] = weight
        arcs.weights[find(rows, arcs.targets, b, a)[0]] = weight
        return REWEIGHTED
    if not (_make_room(rows, arcs, used, a) and _make_room(rows, arcs, used, b)):
        return _NO_ROOM
    for here, there in ((a, b), (b, a)):
        place = find(rows, arcs.targets, here, there)[0]
        for k in range(rows[here, START] + rows[here, DEGREE], place, -1):
            _move(arcs, k - 1, arcs, k)
        arcs.targets[place] = there
        arcs.weights[place] = weight
        if len(arcs.channels):
            arcs.channels[place] = 0
        rows[here, DEGREE] += 1
    return ADDED


@tight
def _set_edges(
    rows: Ints,
    arcs: Arcs,
    used: Ints,
    a: Ints,
    b: Ints,
    weights: Floats,
    order: Ints,
    repeats: int,
) -> tuple[int, bool]:
    """Set edges for which there is room. Return how many are new, and whether any changed."""
    added = 0
    changed = False
    for k in order:
        if a[k] != b[k]:
            result = set_edge(rows, arcs, used, a[k], b[k], weights[k], repeats)
            added += result == ADDED
            changed |= result != UNCHANGED
    return added, changed


@tight
def _mark_channels(rows: Ints, arcs: Arcs, sources: Ints, targets: Ints, relations: Ints) -> None:
    for k in range(len(sources)):
        mark_channel(rows, arcs, sources[k], targets[k], relations[k])


@tight
def mark_channel(rows: Ints, arcs: Arcs, source: int, target: int, relation: int) -> None:
    place, present = find(rows, arcs.targets, source, target)
    if present:
        sent = np.uint64(1) << np.uint64(2 * relation)
        arcs.channels[place] |= sent
        arcs.channels[find(rows, arcs.targets, target, source)[0]] |= sent + sent


@tight
def reweigh(rows: Ints, arcs: Arcs, a: int, b: int, weight: float) -> bool:
    """Give an edge a weight, if it is there. Return whether it had another."""
    place, present = find(rows, arcs.targets, a, b)
    if not present or arcs.weights[place] == weight:
        return False
    arcs.weights[place] = weight
    arcs.weights[find(rows, arcs.targets, b, a)[0]] = weight
    return True


@tight
def close_gaps(rows: Ints, arcs: Arcs, vertex: int) -> None:
    """Take the edges that are STRUCK out of a vertex's stretch."""
    start = rows[vertex, START]
    end = start
    for place in range(start, start + rows[vertex, DEGREE]):
        if arcs.weights[place] != STRUCK:
            if end < place:
                _move(arcs, place, arcs, end)
            end += 1
    rows[vertex, DEGREE] = end - start


@tight
def _copy_rows(rows: Ints, arcs: Arcs, offsets: Ints, to_arcs: Arcs) -> None:
    """Copy each stretch to its new offset."""
    for vertex in range(len(rows)):
        for k in range(rows[vertex, DEGREE]):
            _move(arcs, rows[vertex, START] + k, to_arcs, offsets[vertex] + k)
