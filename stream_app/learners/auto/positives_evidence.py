"""What speaks for a vertex when only positives are known: how near they are, and the shape of its neighbourhood.

Nearness is a personalised PageRank pushed out from the vertex within a fixed budget (Andersen, Chung and Lang, 2006).
A vertex's own label is never read, so a known positive is described just as it would be were it not known.
"""

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.draws import scrambled

UNKNOWN, POSITIVE, NEGATIVE = 0, 1, 2  # a vertex's mark

# The kinds. A share is of the walk's visits, and is given as a multiple of the positives' share of all vertices.
SHARE, ROOT_SHARE, SHARE_BY_DEGREE, FAR_SHARE, TWO_STEPS, PAGERANK, NEIGHBOURS, SHARE_AT_HUB, CLEARED = range(9)
SIZE, SIZE_SQUARED, NEIGHBOURS_SIZE, TRIANGLES, WEIGHT = range(9, 14)
KINDS = 14

EDGES = 1000  # read from the graph
PERSISTENCE = 0.9  # of the walk, at each step
_SAMPLE = 48  # of a hub's edges, evenly spaced; the first vertex may take a quarter of the budget
_FAINTEST = 1e-6
_ROOM, _SLOTS = EDGES + _SAMPLE + 1, 4096
_VISITS, _FIRST, _SECOND = range(3)


@kernel
def walk(rows: Ints, targets: Ints, weights: Floats, start: int) -> tuple[Ints, Floats]:
    """The other vertices that a fading walk reaches: its visits to each, and the chances of being there after one step
    and after two.
    """
    slots = np.zeros(_SLOTS, np.int16)  # a hash table of 1 + each vertex's place in `reached`
    reached, mass, found = np.empty(_ROOM, np.int32), np.zeros(_ROOM), np.zeros((_ROOM, 3))
    price, opened = np.zeros(_ROOM), np.zeros(_ROOM, np.bool_)
    reached[0], mass[0], slots[_home(start)] = start, 1, 1
    count, read, threshold, offset = 1, 0, 1.0, scrambled(start) >> 24
    while read < EDGES and threshold > _FAINTEST and rows[start, DEGREE]:
        place = 0
        while place < count and read < EDGES:
            if mass[place] >= threshold * price[place]:
                first, degree = rows[reached[place], START], rows[reached[place], DEGREE]
                taken = min(degree, _SAMPLE if read else EDGES // 4)
                stride, shift, heaviest, total = (degree << 16) // taken, 0, 0.0, 0.0
                if taken < degree:
                    shift = offset % stride
                for k in range(taken):
                    heaviest = max(heaviest, weights[first + (k * stride + shift >> 16)])
                for k in range(taken):
                    total += weights[first + (k * stride + shift >> 16)] / heaviest
                moving, mass[place] = mass[place] * PERSISTENCE, 0
                for k in range(taken):
                    edge = first + (k * stride + shift >> 16)
                    vertex, share = targets[edge], weights[edge] / heaviest / total
                    slot = _home(vertex)
                    while slots[slot] and reached[slots[slot] - 1] != vertex:
                        slot = (slot + 1) & (_SLOTS - 1)
                    if slots[slot] == 0:
                        reached[count], price[count] = vertex, min(rows[vertex, DEGREE], _SAMPLE)
                        count += 1
                        slots[slot] = count
                    end = slots[slot] - 1
                    mass[end] += moving * share
                    found[end, _VISITS] += moving * share
                    if not opened[place]:
                        found[end, _SECOND if place else _FIRST] += share * (found[place, _FIRST] if place else 1)
                opened[place], price[place], read = True, min(degree, _SAMPLE), read + taken
            place += 1
        threshold /= 3
    return reached[1:count], found[1:count]


@tight
def _home(vertex: int) -> int:
    """The first slot of the hash table at which to look for a vertex."""
    return (vertex * 0x9E3779B1 >> 16) & (_SLOTS - 1)


@kernel
def describe(rows: Ints, targets: Ints, weights: Floats, marks: Ints, rate: float, vertex: int) -> Floats:
    """Each kind of evidence at a vertex. `rate` is the positives' share of all vertices."""
    reached, found = walk(rows, targets, weights, vertex)
    kinds, degree = np.zeros(KINDS), rows[vertex, DEGREE]
    visits = by_degree = far = second = neighbours = 1e-12
    for place, other in enumerate(reached):
        here, step, steps = found[place, _VISITS], found[place, _FIRST], found[place, _SECOND]
        each, later = here / rows[other, DEGREE], max(here - step * PERSISTENCE, 0.0)
        visits, by_degree, far, second = visits + here, by_degree + each, far + later, second + steps
        if marks[other] == POSITIVE:
            kinds[SHARE] += here
            kinds[PAGERANK] += each
            kinds[FAR_SHARE] += later
            kinds[TWO_STEPS] += steps
            kinds[NEIGHBOURS] += step > 0
        elif marks[other] == NEGATIVE:
            kinds[CLEARED] += here
        if step > 0:
            neighbours += 1
            kinds[NEIGHBOURS_SIZE] += step * np.log(rows[other, DEGREE])
            kinds[TRIANGLES] += steps
    share, size, spaced = kinds[SHARE] / visits / rate, np.log(degree + 1), min(degree, _SAMPLE)
    kinds[SHARE], kinds[ROOT_SHARE], kinds[SHARE_AT_HUB] = (
        np.log(share + 0.03),
        np.sqrt(share),
        size * np.log(share + 0.1),
    )
    kinds[SHARE_BY_DEGREE] = np.log(kinds[PAGERANK] / by_degree / rate + 0.03)
    kinds[FAR_SHARE] = np.log(kinds[FAR_SHARE] / far / rate + 0.03)
    kinds[TWO_STEPS] = np.sqrt(kinds[TWO_STEPS] / second / rate)
    kinds[PAGERANK] = np.log(kinds[PAGERANK] / rate + 1e-3)
    kinds[NEIGHBOURS] = np.log(kinds[NEIGHBOURS] * degree / neighbours + 1)
    kinds[CLEARED] = np.sqrt(kinds[CLEARED] / visits)
    kinds[SIZE], kinds[SIZE_SQUARED], kinds[TRIANGLES] = size, size * size, np.sqrt(kinds[TRIANGLES])
    for k in range(spaced):
        kinds[WEIGHT] += np.log(weights[rows[vertex, START] + k * degree // spaced]) / spaced
    return kinds


@kernel
def describe_all(rows: Ints, targets: Ints, weights: Floats, marks: Ints, rate: float, vertices: Ints) -> Floats:
    """A row of evidence for each of some vertices."""
    table = np.empty((len(vertices), KINDS))
    for row, vertex in enumerate(vertices):
        table[row] = describe(rows, targets, weights, marks, rate, vertex)
    return table


def positives_met(rows: Ints, targets: Ints, weights: Floats, marks: Ints, vertex: int) -> list[int]:
    """The positives that the walk from a vertex meets, the most visited first."""
    reached, found = walk(rows, targets, weights, vertex)
    met = (marks[reached] == POSITIVE) & (found[:, _VISITS] > 0)
    return reached[met][np.argsort(-found[met, _VISITS], kind="stable")].tolist()
