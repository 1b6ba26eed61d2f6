"""Where two random walks from a vertex go, worked out within a fixed budget however large the graph is.

One walk stops at the first label it meets, as in harmonic prediction. The other passes through labels and fades, as in
personalised PageRank. Both are pushed out along the edges, most probable vertex first (Andersen, Chung and Lang, 2006).
"""

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints, kernel

EDGES = 1000  # read from the graph
_SAMPLE = 128  # of a hub's edges, evenly spaced; the first vertex may take half the budget
_PERSISTENCE = 0.9  # of the fading walk, at each step
_FIRST_STEP = 0.25  # how much its first step counts, since the other walk says much the same
_SETTLING = 6000  # further steps along edges already read
_OVERSHOOT = 1.4  # successive over-relaxation
_NEGLIGIBLE = 2e-3
_FAINTEST = 1e-6
_GLANCE, _MET, _MAJORITY = 100, 0.5, 0.6  # the search may end after so many edges, given such visits and such a lead
_ROOM = EDGES + _SAMPLE + 1
_SLOTS = 4096

_u = np.uint64  # an unsigned index spares numba a test for a negative one


@kernel
def explore(rows: Ints, targets: Ints, weights: Floats, labels: Ints, start: int) -> tuple[Ints, Floats, Floats]:
    """The vertices reached from an unlabelled one, the first walk's chance of stopping at each, and the second walk's
    visits to each. The chance means something only at a labelled vertex.
    """
    slots = np.zeros(_SLOTS, np.uint16)  # a hash table of 1 + each vertex's place in `reached`
    reached, known = np.empty(_ROOM, np.int32), np.empty(_ROOM, np.int32)
    columns = np.empty((5, _ROOM))
    stopping, fading, visits, price = columns[0], columns[1], columns[2], columns[3]
    ends, shares = np.empty(_ROOM, np.uint16), columns[4]  # the edges read, by the vertex they leave
    spans = np.empty((_ROOM, 3), np.uint16)  # each unlabelled vertex that was left, and its stretch of those edges
    slots[_home(start)] = 1
    reached[0], known[0], price[0], stopping[0], fading[0], visits[0] = start, -1, 1, 1, 1, 0
    found, read, left, opened, threshold, tolerance = 1, 0, 0, 0, 1.0, _NEGLIGIBLE
    budget, glance = EDGES, _GLANCE
    while read < budget and opened < found and threshold > _FAINTEST:
        for place in range(_ROOM):
            if place == found or read >= budget:
                break
            moving = stopping[place] * (known[place] < 0)
            if moving + fading[place] / 2 < threshold * price[place]:
                continue
            first, degree = rows[_u(reached[place]), START], rows[_u(reached[place]), DEGREE]
            count = min(degree, _SAMPLE if place else EDGES // 2)
            stride, scale, total = (degree << 16) // count if count < degree else 1 << 16, 1.0, 0.0
            for k in range(count):
                total += weights[_u(first + (k * stride >> 16))]
            if total == np.inf:
                scale, total = 1 / EDGES, 0.0
                for k in range(count):
                    total += weights[_u(first + (k * stride >> 16))] * scale
            passing = fading[place] * _PERSISTENCE
            counted = passing if place else passing * _FIRST_STEP
            if known[place] < 0:
                spans[left, 0], spans[left, 1], spans[left, 2], stopping[place] = place, read, read + count, 0
                left += 1
            price[place] = np.inf
            opened += 1
            for k in range(count):
                edge = _u(first + (k * stride >> 16))
                vertex, share = targets[edge], weights[edge] * scale / total
                slot = _home(vertex)
                while slots[slot] and reached[_u(slots[slot] - 1)] != vertex:
                    slot = (slot + _u(1)) & _u(_SLOTS - 1)  # type: ignore[assignment]
                if slots[slot] == 0:
                    new = _u(found)
                    reached[new], known[new] = vertex, labels[_u(vertex)]
                    price[new] = min(rows[_u(vertex), DEGREE], _SAMPLE)
                    stopping[new] = fading[new] = visits[new] = 0
                    found += 1
                    slots[slot] = found
                end = _u(slots[slot] - 1)
                ends[_u(read)], shares[_u(read)] = end, share
                stopping[end] += moving * share
                fading[end] += passing * share
                visits[end] += counted * share
                read += 1
            if read >= glance:
                glance = 2 * read
                if _one_sided(known[:found], fading):
                    budget, tolerance = read, 10 * tolerance
        threshold /= 4
    _settle(stopping, spans[:left], ends, shares, tolerance)
    return reached[:found], stopping[:found], visits[:found]


@kernel
def _home(vertex: int) -> int:
    """The first slot of the hash table at which to look for a vertex."""
    return _u((vertex * 0x9E3779B1 >> 16) & (_SLOTS - 1))  # type: ignore[return-value]


@kernel
def _one_sided(labels: Ints, visits: Floats) -> bool:
    """Whether the fading walk has met enough labels, and mostly those of the class of its most visited one."""
    leader, most, met, agreeing = -1, 0.0, 0.0, 0.0
    for place in range(len(labels)):
        labelled_visits = visits[place] * (labels[place] >= 0)
        met += labelled_visits
        if labelled_visits > most:
            leader, most = labels[place], labelled_visits
    for place in range(len(labels)):
        agreeing += visits[place] * (labels[place] == leader)
    return met > _MET and agreeing >= _MAJORITY * met


@kernel
def _settle(mass: Floats, spans: Ints, ends: Ints, shares: Floats, tolerance: float) -> None:
    """Keep pushing on the mass that has come back to vertices already left."""
    steps, moved = 0, 1.0
    while steps < _SETTLING and moved >= tolerance:
        moved = 0.0
        for span in range(len(spans)):
            place, first, last = spans[span, 0], spans[span, 1], spans[span, 2]
            moving = mass[place] * _OVERSHOOT
            mass[place] -= moving
            moved += abs(moving)
            for k in range(_u(first), _u(last)):
                mass[ends[k]] += moving * shares[k]
            steps += np.int64(last) - np.int64(first)  # type: ignore[assignment]
