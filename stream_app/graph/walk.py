"""Where two random walks from a vertex go, worked out within a fixed budget however large the graph is.

One walk stops at the first label it meets, as in harmonic prediction. The other passes through labels and fades, as in
personalised PageRank. Both are pushed out along the edges, most probable vertex first (Andersen, Chung and Lang, 2006).
The released form of `auto` rests on every rounding here.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints, inlined, kernel

EDGES = 1000  # the most that are read from the graph
PERSISTENCE = 0.9  # of the fading walk, at each step
FIRST_STEP = 0.25  # how much its first step counts, since the other walk says much the same
_SAMPLE = 128  # of a hub's edges, evenly spaced; the first vertex may take half the budget
_OVERSHOOT = 1.4  # successive over-relaxation
_NEGLIGIBLE = 2e-3
_FAINTEST = 1e-6
_ROOM = EDGES + _SAMPLE + 1
_SLOTS = 4096

# Each vertex reached has a place, the start's being 0. These are the rows of two tables with a column for each place.
VERTEX, LABEL, LINKS = range(3)  # LINKS is the degree
STOPPED, VISITED, AFTER_ONE, AFTER_TWO, _FADING, _PRICE, _SHARE = range(7)  # but _SHARE has a column for each edge read

_u = np.uint64  # an unsigned index spares numba a test for a negative one


class Reach(NamedTuple):
    """How many `edges` a walk may read, and how many further steps it may take along those in `settling`.

    It may end after a `glance` at fewer, once it has `met` so many visits at labels and a class has that `majority`.
    """

    edges: int
    glance: int
    met: float
    majority: float
    settling: int


_EXPLORING = Reach(edges=EDGES, glance=100, met=0.5, majority=0.6, settling=6000)


class Walk(NamedTuple):
    """The vertices reached, in the first `found` columns of two tables. The first is the start, then its neighbours.

    `reached` holds each one's VERTEX, LABEL and LINKS. `mass` holds the first walk's chance of having STOPPED there,
    which means something only at a label; how much the second has VISITED it; and the chance that a plain walk is
    there AFTER_ONE and AFTER_TWO steps.
    """

    found: int
    reached: Ints
    mass: Floats


@kernel
def explore(rows: Ints, targets: Ints, weights: Floats, labels: Ints, start: int) -> tuple[Ints, Floats, Floats]:
    """The vertices reached from one, the first walk's chance of stopping at each, and the second walk's visits."""
    found, reached, mass = walk_from(rows, targets, weights, labels, start, start, _EXPLORING)
    return reached[VERTEX, :found], mass[STOPPED, :found], mass[VISITED, :found]


@kernel
def walk_from(rows: Ints, targets: Ints, weights: Floats, labels: Ints, start: int, hidden: int, reach: Reach) -> Walk:
    """Walk from a vertex, as if neither it nor `hidden` had a label.

    A vertex is opened, and its edges read, once its mass is worth the price of reading them. What counts as worth it
    falls in rounds, until the budget is spent or the labels met are one-sided.
    """
    reached, mass = np.empty((3, _ROOM), np.int32), np.empty((7, _ROOM))
    places = np.zeros(_SLOTS, np.uint16)  # a hash table of 1 + each vertex's place
    ends = np.empty(_ROOM, np.uint16)  # where each edge that was read leads
    spans = np.empty((_ROOM, 3), np.uint16)  # each unlabelled vertex that was opened, and its stretch of those edges
    _begin(reached, mass, places, start, rows[start, DEGREE])
    zero: int = np.int64(0)  # type: ignore[assignment]  # for a literal, numba would compile each callee again
    found, read, unlabelled, opened, worth = zero + 1, zero, zero, zero, 1.0
    budget, glance, tolerance = reach.edges, reach.glance, _NEGLIGIBLE
    while read < budget and opened < found and worth > _FAINTEST:
        place = _next_worth_opening(reached, mass, zero, found, worth)
        while place < found and read < budget:
            first = read
            read = _read_edges(rows, weights, mass, reached[VERTEX, place], place, read)
            found = _give_places(rows, targets, labels, hidden, reached, mass, places, ends, place, first, read, found)
            _push(reached, mass, ends, place, first, read)
            opened += 1
            if reached[LABEL, place] < 0:
                spans[unlabelled, 0], spans[unlabelled, 1], spans[unlabelled, 2] = place, first, read
                unlabelled += 1
            if read >= glance:
                glance = 2 * read
                if _one_sided(reached, mass, found, reach):
                    budget, tolerance = read, 10 * tolerance
            place = _next_worth_opening(reached, mass, place + 1, found, worth)
        worth /= 4
    _settle(mass, spans, unlabelled, ends, tolerance, reach.settling)
    return Walk(found, reached, mass)


@inlined
def _begin(reached: Ints, mass: Floats, places: Ints, start: int, degree: int) -> None:
    """Put both walks at the start."""
    places[_home(start)] = 1
    reached[VERTEX, 0], reached[LABEL, 0], reached[LINKS, 0] = start, -1, degree
    mass[STOPPED, 0] = mass[_FADING, 0] = mass[_PRICE, 0] = 1
    mass[VISITED, 0] = mass[AFTER_ONE, 0] = mass[AFTER_TWO, 0] = 0


@inlined
def _home(vertex: int) -> int:
    """The first slot of the hash table at which to look for a vertex."""
    return _u((vertex * 0x9E3779B1 >> 16) & (_SLOTS - 1))  # type: ignore[return-value]


@inlined
def _next_worth_opening(reached: Ints, mass: Floats, first: int, found: int, worth: float) -> int:
    """The first place from `first` on whose moving mass, for each edge to be read, is at least `worth`; or `found`."""
    for place in range(_u(first), _u(found)):
        moving = mass[STOPPED, place] * (reached[LABEL, place] < 0)
        if not moving + mass[_FADING, place] / 2 < worth * mass[_PRICE, place]:
            return np.int64(place)  # type: ignore[return-value]
    return found


@inlined
def _stride(degree: int, count: int) -> int:
    """The gap between evenly spaced edges, in 65,536ths."""
    return (degree << 16) // count if count < degree else 1 << 16


@inlined
def _read_edges(rows: Ints, weights: Floats, mass: Floats, vertex: int, place: int, read: int) -> int:
    """Note each edge's share of a vertex's weight, or of a sample's. Return how many edges have now been read."""
    first, degree = rows[_u(vertex), START], rows[_u(vertex), DEGREE]
    count = min(degree, _SAMPLE if place else EDGES // 2)
    stride, scale, total = _stride(degree, count), 1.0, 0.0
    for k in range(count):
        total += weights[_u(first + (k * stride >> 16))]
    if total == np.inf:
        scale, total = 1 / EDGES, 0.0
        for k in range(count):
            total += weights[_u(first + (k * stride >> 16))] * scale
    for k in range(count):
        mass[_SHARE, _u(read + k)] = weights[_u(first + (k * stride >> 16))] * scale / total
    return read + count


@inlined
def _give_places(
    rows: Ints,
    targets: Ints,
    labels: Ints,
    hidden: int,
    reached: Ints,
    mass: Floats,
    places: Ints,
    ends: Ints,
    place: int,
    first: int,
    read: int,
    found: int,
) -> int:
    """Note the place of the far end of each edge just read, giving one to each new vertex. Return how many have one."""
    start, stride = rows[_u(reached[VERTEX, place]), START], _stride(reached[LINKS, place], read - first)
    earlier = found
    for k in range(read - first):
        vertex = targets[_u(start + (k * stride >> 16))]
        slot = _home(vertex)
        while places[slot] and reached[VERTEX, _u(places[slot] - 1)] != vertex:
            slot = (slot + _u(1)) & _u(_SLOTS - 1)  # type: ignore[assignment]
        if places[slot] == 0:
            reached[VERTEX, _u(found)] = vertex
            found += 1
            places[slot] = found
        ends[_u(first + k)] = places[slot] - 1
    for new in range(_u(earlier), _u(found)):
        vertex = reached[VERTEX, new]
        label, degree = labels[_u(vertex)], rows[_u(vertex), DEGREE]
        reached[LABEL, new], reached[LINKS, new] = -1 if vertex == hidden else label, degree
        mass[_PRICE, new] = min(degree, _SAMPLE)
        mass[STOPPED, new] = mass[_FADING, new] = mass[VISITED, new] = mass[AFTER_ONE, new] = mass[AFTER_TWO, new] = 0
    return found


@inlined
def _push(reached: Ints, mass: Floats, ends: Ints, place: int, first: int, read: int) -> None:
    """Move the walks on from a vertex, along the edges just read. It is not opened again."""
    moving, passing = mass[STOPPED, place] * (reached[LABEL, place] < 0), mass[_FADING, place] * PERSISTENCE
    counted = passing if place else passing * FIRST_STEP
    plain, steps = (mass[AFTER_ONE, place], AFTER_TWO) if place else (1.0, AFTER_ONE)
    mass[STOPPED, place] -= moving
    mass[_PRICE, place] = np.inf
    for edge in range(_u(first), _u(read)):
        end, share = _u(ends[edge]), mass[_SHARE, edge]
        mass[STOPPED, end] += moving * share
        mass[_FADING, end] += passing * share
        mass[VISITED, end] += counted * share
        mass[_u(steps), end] += plain * share


@inlined
def _one_sided(reached: Ints, mass: Floats, found: int, reach: Reach) -> bool:
    """Whether the fading walk has met enough labels, and mostly those of the class of its most visited one."""
    leader, most, met, agreeing = -1, 0.0, 0.0, 0.0
    for place in range(_u(found)):
        labelled_visits = mass[_FADING, place] * (reached[LABEL, place] >= 0)
        met += labelled_visits
        if labelled_visits > most:
            leader, most = reached[LABEL, place], labelled_visits
    if not met > reach.met:
        return False
    for place in range(_u(found)):
        agreeing += mass[_FADING, place] * (reached[LABEL, place] == leader)
    return agreeing >= reach.majority * met


@inlined
def _settle(mass: Floats, spans: Ints, count: int, ends: Ints, tolerance: float, most: int) -> None:
    """Keep pushing on the first walk's mass that has come back to vertices already opened."""
    steps, moved = 0, 1.0
    while steps < most and moved >= tolerance:
        moved = 0.0
        for span in range(_u(count)):
            place, first, last = spans[span, 0], spans[span, 1], spans[span, 2]
            moving = mass[STOPPED, place] * _OVERSHOOT
            mass[STOPPED, place] -= moving
            moved += abs(moving)
            for edge in range(_u(first), _u(last)):
                mass[STOPPED, ends[edge]] += moving * mass[_SHARE, edge]
            steps += np.int64(last) - np.int64(first)  # type: ignore[assignment]
