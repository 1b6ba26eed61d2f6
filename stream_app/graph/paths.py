"""A short path between two vertices, at a bounded cost."""

import numpy as np

from stream_app.graph.adjacency import DEGREE, START, find
from stream_app.graph.arrays import Ints, inlined, kernel

_EDGES = 4000  # read in search of one path
_SAMPLE = 500  # of a hub's edges, evenly spaced
_SLOTS = 8192  # a power of two, well above the sum of those
_VERTEX, _PARENT, _SIDE = range(3)


@kernel
def short_path(rows: Ints, targets: Ints, start: int, end: int) -> Ints:
    """The vertices of a path, both ends included; empty if none is found within a fixed number of
    edges.

    Two breadth-first searches grow towards each other, a level at a time, the cheaper level first.
    The path is a shortest one unless it had to pass a hub.
    """
    met = np.empty((_EDGES + _SAMPLE + 2, 3), np.int32)
    slots = np.full(_SLOTS, -1, np.int16)
    # For each side, the stretch of `met` that is its last level.
    levels = np.empty((2, 2), np.int64)
    for side, vertex in enumerate((start, end)):
        met[side, _VERTEX] = vertex
        met[side, _PARENT] = -1
        met[side, _SIDE] = side
        slots[_slot(slots, met, vertex)] = side
        levels[side, 0] = side
        levels[side, 1] = side + 1
    if start == end:
        return _joined(met, 0, -1, 0)
    count = 2
    read = 0
    while levels[0, 0] < levels[0, 1] and levels[1, 0] < levels[1, 1]:
        side = int(
            _cost(rows, met, levels[1, 0], levels[1, 1])
            < _cost(rows, met, levels[0, 0], levels[0, 1])
        )
        first = levels[side, 0]
        last = levels[side, 1]
        usual = _cost(rows, met, first, last) / (last - first)
        levels[side, 0] = count
        # Vertices of few edges first, since the search may end within the level.
        for busy in (False, True):
            for here in range(first, last):
                vertex = met[here, _VERTEX]
                begin = rows[vertex, START]
                degree = rows[vertex, DEGREE]
                if (degree > usual) != busy:
                    continue
                if degree > _SAMPLE:
                    for there in range(levels[1 - side, 0], levels[1 - side, 1]):
                        if find(rows, targets, vertex, met[there, _VERTEX])[1]:
                            return _joined(met, here, there, side)
                for k in range(begin, begin + degree, (degree - 1) // _SAMPLE + 1 if degree else 1):
                    slot = _slot(slots, met, targets[k])
                    if slots[slot] < 0:
                        met[count, _VERTEX] = targets[k]
                        met[count, _PARENT] = here
                        met[count, _SIDE] = side
                        slots[slot] = count
                        count += 1
                    elif met[slots[slot], _SIDE] != side:
                        return _joined(met, here, slots[slot], side)
                    read += 1
                if read >= _EDGES:
                    return _joined(met, -1, -1, 0)
        levels[side, 1] = count
    return _joined(met, -1, -1, 0)


@inlined
def _slot(slots: Ints, met: Ints, vertex: int) -> int:
    """Where a vertex is, or belongs, in the hash table of those met."""
    slot = (vertex * 2654435761 >> 16) % _SLOTS
    while slots[slot] >= 0 and met[slots[slot], _VERTEX] != vertex:
        slot = (slot + 1) % _SLOTS
    return slot


@inlined
def _cost(rows: Ints, met: Ints, first: int, last: int) -> int:
    edges = 0
    for here in range(first, last):
        edges += rows[met[here, _VERTEX], DEGREE]
    return edges


@kernel
def _joined(met: Ints, here: int, there: int, side: int) -> Ints:
    """The path through two entries of `met`, the first of which is on `side`.

    An entry of -1 is none.
    """
    near, far = (there, here) if side else (here, there)
    path = np.empty(len(met), np.int32)
    length = 0
    while near >= 0:
        path[length] = met[near, _VERTEX]
        near = met[near, _PARENT]
        length += 1
    for k in range(length // 2):
        path[k], path[length - 1 - k] = path[length - 1 - k], path[k]
    while far >= 0:
        path[length] = met[far, _VERTEX]
        far = met[far, _PARENT]
        length += 1
    return path[:length]
