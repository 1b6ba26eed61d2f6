"""Where two random walks from a vertex go, worked out within a fixed budget however large the graph
is.

One walk stops at the first label it meets, as in harmonic prediction. The other passes through
labels and fades, as in personalised PageRank. Both are pushed out along the edges, most probable
vertex first (Andersen, Chung and Lang, 2006).
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints, inlined, kernel, tight
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.prefetching import prefetch

EDGES = 1000  # the most that are read from the graph
PERSISTENCE = 0.9  # of the fading walk, at each step
FIRST_STEP = 0.25  # how much its first step counts, since the other walk says much the same
MOST_SAMPLED = 128  # of a hub's edges
FEW_USERS = 64  # of a vertex with a kind
MANY_USERS = 512
_OVERSHOOT = 1.4  # successive over-relaxation
_NEGLIGIBLE = 2e-3
_FAINTEST = 1e-6
_ROOM = EDGES + MOST_SAMPLED + 1
_SLOTS = 4096

# Each vertex reached has a place, the start's being 0. These are the rows of two tables with a
# column for each place.
VERTEX, LABEL, LINKS = range(3)  # LINKS is the degree
# But _SHARE has a column for each edge read.
STOPPED, VISITED, AFTER_ONE, AFTER_TWO, _FADING, _PRICE, _SHARE = range(7)

_u = np.uint64  # an unsigned index spares numba a test for a negative one


class Reach(NamedTuple):
    """The budget of a walk.

    It reads at most EDGES edges: `first_sample` of the start's, and `sample` of any other vertex's,
    evenly spaced. It may end after a `glance` at fewer, once it has `met` so many visits at labels
    and one class has that `majority` of them. `settling` is how many further steps the walk that
    stops may take along the edges that were read.
    """

    first_sample: int
    sample: int
    glance: int
    met: float
    majority: float
    settling: int


class Walk(NamedTuple):
    """The vertices reached, in the first `found` columns of two tables.

    The first is the start, then its neighbours.

    `reached` holds each one's VERTEX, LABEL and LINKS. `mass` holds the first walk's chance of
    having STOPPED there, which means something only at a label; how much the second has VISITED it;
    and the chance that a plain walk is there AFTER_ONE and AFTER_TWO steps.
    """

    found: int
    reached: Ints
    mass: Floats


@kernel
def walk_from(graph: GraphArrays, start: int, hidden: int, reach: Reach) -> Walk:
    """Walk from a vertex, as if neither it nor `hidden` had a label.

    A vertex is opened, and its edges read, once its mass is worth the price of reading them. What
    counts as worth it falls in rounds, until the budget is spent or the labels met are one-sided.
    """
    reached = np.empty((3, _ROOM), np.int32)
    mass = np.empty((7, _ROOM))
    places = np.zeros(_SLOTS, np.uint16)  # a hash table of 1 + each vertex's place
    ends = np.empty(_ROOM, np.uint16)  # where each edge that was read leads
    # Each unlabelled vertex that was opened, and its stretch of those edges.
    spans = np.empty((_ROOM, 3), np.uint16)
    _begin(reached, mass, places, start, graph.rows[start, DEGREE])
    zero: int = np.int64(0)  # type: ignore[assignment]  # for a literal, numba would compile each callee again
    found = zero + 1
    read = zero
    unlabelled = zero
    opened = zero
    worth = 1.0
    budget = zero + EDGES
    glance = reach.glance
    tolerance = _NEGLIGIBLE
    while read < budget and opened < found and worth > _FAINTEST:
        place = _next_worth_opening(reached, mass, zero, found, worth)
        while place < found and read < budget:
            first = read
            most = reach.sample if place else reach.first_sample
            read += min(reached[LINKS, place], most)
            walk = Walk(found, reached, mass)
            found = _open(graph, hidden, reach.sample, walk, places, ends, place, first, read)
            opened += 1
            if reached[LABEL, place] < 0:
                spans[unlabelled, 0] = place
                spans[unlabelled, 1] = first
                spans[unlabelled, 2] = read
                unlabelled += 1
            if read >= glance:
                glance = 2 * read
                if _one_sided(reached, mass, found, reach):
                    budget = read
                    tolerance = 10 * tolerance
            place = _next_worth_opening(reached, mass, place + 1, found, worth)
        worth /= 4
    _settle(mass, spans, unlabelled, ends, tolerance, reach.settling)
    return Walk(found, reached, mass)


@tight
def openness(graph: GraphArrays, vertex: int) -> float:
    """The share of a walk that passes through a vertex.

    A vertex with a kind links its users the less, the more they are: a device that thousands share,
    such as `unknown`, says nothing of any of them. Any other vertex lets the whole walk through.
    """
    if len(graph.kinds) and graph.kinds[vertex]:
        users = graph.rows[vertex, DEGREE]
        return min(1.0, (FEW_USERS / users) ** 2) if users <= MANY_USERS else 0.0
    return 1.0


@inlined
def _begin(reached: Ints, mass: Floats, places: Ints, start: int, degree: int) -> None:
    """Put both walks at the start."""
    places[_home(start)] = 1
    reached[VERTEX, 0] = start
    reached[LABEL, 0] = -1
    reached[LINKS, 0] = degree
    mass[STOPPED, 0] = mass[_FADING, 0] = mass[_PRICE, 0] = 1
    mass[VISITED, 0] = mass[AFTER_ONE, 0] = mass[AFTER_TWO, 0] = 0


@inlined
def _home(vertex: int) -> int:
    """The first slot of the hash table at which to look for a vertex."""
    return _u((vertex * 0x9E3779B1 >> 16) & (_SLOTS - 1))  # type: ignore[return-value]


@inlined
def _next_worth_opening(reached: Ints, mass: Floats, first: int, found: int, worth: float) -> int:
    """The first place from `first` on whose moving mass, for each edge to be read, is at least
    `worth`; or `found`.
    """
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
def _total_weight(graph: GraphArrays, start: int, stride: int, count: int) -> tuple[float, float]:
    """The weight of some evenly spaced edges, and the scale at which that does not overflow.

    What the walk will read of their far ends is fetched meanwhile.
    """
    total = 0.0
    for k in range(count):
        edge = _u(start + (k * stride >> 16))
        total += graph.weights[edge]
        prefetch(graph.rows, graph.targets[edge])
        prefetch(graph.labels, graph.targets[edge])
    if total != np.inf:
        return total, 1.0
    scale = 1 / EDGES
    total = 0.0
    for k in range(count):
        total += graph.weights[_u(start + (k * stride >> 16))] * scale
    return total, scale


@inlined
def _slot_of(reached: Ints, places: Ints, vertex: int) -> int:
    """The slot of the hash table that has a vertex's place, or else the empty one for it."""
    slot = _home(vertex)
    while places[slot] and reached[VERTEX, _u(places[slot] - 1)] != vertex:
        slot = (slot + _u(1)) & _u(_SLOTS - 1)  # type: ignore[assignment]
    return slot


@inlined
def _add_vertex(
    graph: GraphArrays, hidden: int, sample: int, walk: Walk, new: int, vertex: int
) -> None:
    """Give a vertex a new place, with no mass yet."""
    _, reached, mass = walk
    place = _u(new)
    label = graph.labels[_u(vertex)]
    degree = graph.rows[_u(vertex), DEGREE]
    reached[VERTEX, place] = vertex
    reached[LABEL, place] = -1 if vertex == hidden else label
    reached[LINKS, place] = degree
    mass[_PRICE, place] = min(degree, sample)
    mass[STOPPED, place] = mass[_FADING, place] = mass[VISITED, place] = 0
    mass[AFTER_ONE, place] = mass[AFTER_TWO, place] = 0


@inlined
def _open(
    graph: GraphArrays,
    hidden: int,
    sample: int,
    walk: Walk,
    places: Ints,
    ends: Ints,
    place: int,
    first: int,
    read: int,
) -> int:
    """Read a vertex's edges, as those from `first` up to `read`, and move the walks along them.

    It is not opened again. Return how many vertices now have a place.
    """
    found, reached, mass = walk
    start = graph.rows[_u(reached[VERTEX, place]), START]
    stride = _stride(reached[LINKS, place], read - first)
    total, scale = _total_weight(graph, start, stride, read - first)
    through = openness(graph, reached[VERTEX, place]) if place else 1.0

    moving = mass[STOPPED, place] * (reached[LABEL, place] < 0)
    passing = mass[_FADING, place] * PERSISTENCE
    counted = passing if place else passing * FIRST_STEP
    plain, steps = (mass[AFTER_ONE, place], AFTER_TWO) if place else (1.0, AFTER_ONE)
    mass[STOPPED, place] -= moving
    mass[_PRICE, place] = np.inf

    for k in range(read - first):
        edge = _u(start + (k * stride >> 16))
        vertex = graph.targets[edge]
        share = graph.weights[edge] * scale / total * through
        slot = _slot_of(reached, places, vertex)
        if places[slot] == 0:
            _add_vertex(graph, hidden, sample, walk, found, vertex)
            found += 1
            places[slot] = found
        end = _u(places[slot] - 1)
        ends[_u(first + k)] = end
        mass[_SHARE, _u(first + k)] = share
        mass[STOPPED, end] += moving * share
        mass[_FADING, end] += passing * share
        mass[VISITED, end] += counted * share
        mass[_u(steps), end] += plain * share
    return found


@inlined
def _one_sided(reached: Ints, mass: Floats, found: int, reach: Reach) -> bool:
    """Whether the fading walk has met enough labels, and mostly those of the class of its most
    visited one.
    """
    leader = -1
    most = 0.0
    met = 0.0
    agreeing = 0.0
    for place in range(_u(found)):
        labelled_visits = mass[_FADING, place] * (reached[LABEL, place] >= 0)
        met += labelled_visits
        if labelled_visits > most:
            leader = reached[LABEL, place]
            most = labelled_visits
    if not met > reach.met:
        return False
    for place in range(_u(found)):
        agreeing += mass[_FADING, place] * (reached[LABEL, place] == leader)
    return agreeing >= reach.majority * met


@inlined
def _settle(mass: Floats, spans: Ints, count: int, ends: Ints, tolerance: float, most: int) -> None:
    """Keep pushing on the first walk's mass that has come back to vertices already opened."""
    steps = 0
    moved = 1.0
    while steps < most and moved >= tolerance:
        moved = 0.0
        for span in range(_u(count)):
            place = spans[span, 0]
            first = spans[span, 1]
            last = spans[span, 2]
            moving = mass[STOPPED, place] * _OVERSHOOT
            mass[STOPPED, place] -= moving
            moved += abs(moving)
            for edge in range(_u(first), _u(last)):
                mass[STOPPED, ends[edge]] += moving * mass[_SHARE, edge]
            steps += np.int64(last) - np.int64(first)  # type: ignore[assignment]
