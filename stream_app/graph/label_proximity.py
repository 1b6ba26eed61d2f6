"""How near every vertex is to labels, from a few passes over all the edges."""

from collections.abc import Sequence

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, Ints, Singles, kernel, tight
from stream_app.graph.labelled import LabelledGraph

FAR = 2**30  # the hops to a label where there is none in reach
_STEPS = 4
_OF_A_STEP = 4
_OF_A_VERTEX = 4  # columns


def nearness(graph: LabelledGraph, label: int, vertices: Ints, more: Sequence[Floats]) -> Singles:
    """A row for each of some vertices: what walks of each length meet of a class, the degree, and
    then `more`.
    """
    edges = graph.adjacency
    table = np.empty((len(vertices), _STEPS * _OF_A_STEP + _OF_A_VERTEX + len(more)), np.float32)
    labels = graph.labels[: len(graph.names)]
    _fill(edges.rows, edges.targets, edges.weights, labels, label, vertices, table)
    for column, values in enumerate(more, -len(more)):
        table[:, column] = values[vertices]
    return table


@kernel
def _fill(
    rows: Ints,
    targets: Ints,
    weights: Floats,
    labels: Ints,
    label: int,
    vertices: Ints,
    table: Singles,
) -> None:
    """A vertex's mass is its walk's chance of having stopped at the class and at others, and its
    visits to both.
    """
    mass = np.zeros((len(labels), 4), np.float32)
    later = np.zeros((len(labels), 4), np.float32)
    for step in range(_STEPS):
        for vertex in range(len(labels)):
            if labels[vertex] >= 0:
                other = int(labels[vertex] != label)
                mass[vertex, other] = 1
                mass[vertex, 1 - other] = 0
                mass[vertex, 2 + other] += (
                    rows[vertex, DEGREE] ** -0.75 if rows[vertex, DEGREE] else 0
                )
        _step(rows, targets, weights, mass, later)
        mass, later = later, mass
        at = (_STEPS - 1 - step) * _OF_A_STEP
        for k, vertex in enumerate(vertices):
            ours = mass[vertex, 0]
            theirs = mass[vertex, 1]
            visited = mass[vertex, 2]
            elsewhere = mass[vertex, 3]
            share = ours / (ours + theirs + np.float32(1e-9))
            visits = visited / (visited + elsewhere + np.float32(1e-9))
            table[k, at] = share + np.sqrt(ours)
            table[k, at + 1] = np.sqrt(np.float32(1) - share)
            table[k, at + 2] = visits
            table[k, at + 3] = np.sqrt(ours)
    at = _STEPS * _OF_A_STEP
    for k, vertex in enumerate(vertices):
        size = table[k, at] = np.log(np.float32(rows[vertex, DEGREE] + 1))
        table[k, at + 1] = size * size
        table[k, at + 2] = size * table[k, 2]
        table[k, at + 3] = size * table[k, at - 1]


@tight
def _step(rows: Ints, targets: Ints, weights: Floats, mass: Singles, later: Singles) -> None:
    """Give each vertex the weighted mean of its neighbours."""
    for vertex in range(len(mass)):
        a = b = c = d = total = 0.0
        for edge in range(rows[vertex, START], rows[vertex, START] + rows[vertex, DEGREE]):
            other = np.uint64(targets[edge])
            weight = min(weights[edge], 1e290)
            a = a + weight * mass[other, 0]
            b = b + weight * mass[other, 1]
            total = total + weight
            c = c + weight * mass[other, 2]
            d = d + weight * mass[other, 3]
        total = total or 1.0
        later[vertex, 0] = a / total
        later[vertex, 1] = b / total
        later[vertex, 2] = c / total
        later[vertex, 3] = d / total


@kernel
def cover(rows: Ints, targets: Ints, hops: Ints, starts: Ints) -> None:
    """Lower each vertex's `hops` to its distance from the nearest of `starts`."""
    queue = [np.int64(start) for start in starts]
    done = 0
    for start in starts:
        hops[start] = 0
    while done < len(queue):
        vertex = queue[done]
        done = done + 1
        for edge in range(rows[vertex, START], rows[vertex, START] + rows[vertex, DEGREE]):
            if hops[vertex] + 1 < hops[targets[edge]]:
                hops[targets[edge]] = hops[vertex] + 1
                queue.append(np.int64(targets[edge]))


@kernel
def uncovered(rows: Ints, targets: Ints, hops: Ints, starts: Ints, budget: int) -> Floats:
    """For each start, how many vertices are nearer to it than their `hops`, among those that so
    many edges reach.
    """
    sizes = np.zeros(len(starts))
    queue = np.empty(budget + 1, np.int64)
    before = np.empty(budget + 1, np.int64)
    for k, start in enumerate(starts):
        queue[0] = start
        before[0] = hops[start]
        hops[start] = 0
        found = 1
        done = 0
        read = 0
        while done < found and read < budget:
            vertex = queue[done]
            done = done + 1
            for edge in range(
                rows[vertex, START], rows[vertex, START] + min(rows[vertex, DEGREE], budget - read)
            ):
                other = targets[edge]
                read = read + 1
                if hops[vertex] + 1 < hops[other]:
                    queue[found] = other
                    before[found] = hops[other]
                    hops[other] = hops[vertex] + 1
                    found += 1
        for place in range(found):
            hops[queue[place]] = before[place]
        sizes[k] = found
    return sizes
