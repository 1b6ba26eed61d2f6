"""Orders in which to reveal a dataset's labels.

No order depends on a learner's answers, so all learners can be given the same one.
"""

import heapq
from collections import defaultdict, deque
from dataclasses import replace

import numpy as np

from stream_app.graph.arrays import Ints, kernel
from stream_app.graph.edges import Dataset
from stream_app.graph.labelled import LabelledGraph

LabelRows = list[tuple[str, str]]
ORDERS = "random", "file", "breadth-first", "adversarial"


def shuffled(rows: LabelRows, seed: int) -> LabelRows:
    """The rows in a random order that does not depend on the order they came in."""
    sorted_rows = sorted(rows)
    permutation = np.random.default_rng(seed).permutation(len(rows))
    return [sorted_rows[row] for row in permutation.tolist()]


def shuffled_trials(dataset: Dataset, seed: int) -> Dataset:
    """The label rows in a random order.

    If they have times, each vertex's own rows still come in time order.
    """
    if dataset.label_times is None:
        return replace(dataset, labels=shuffled(dataset.labels, seed))
    own_rows: defaultdict[str, deque[int]] = defaultdict(deque)
    for row, (vertex, _) in enumerate(dataset.labels):
        own_rows[vertex].append(row)
    order = [own_rows[vertex].popleft() for vertex, _ in shuffled(dataset.labels, seed)]
    return _reordered(dataset, order)


def shuffled_history(dataset: Dataset, seed: int) -> Dataset:
    """Labels for history, in an order that does not depend on how a file lists its vertices.

    Without times, each vertex keeps its last label. With them, all rows stay, and those of one time
    are shuffled.
    """
    latest = shuffled(list(dict(dataset.labels).items()), seed)
    if dataset.label_times is None:
        return replace(dataset, labels=latest)
    rank_of_vertex = {vertex: rank for rank, (vertex, _) in enumerate(latest)}
    clock = np.maximum.accumulate(np.nan_to_num(dataset.label_times, nan=-np.inf))
    ranks = np.array([rank_of_vertex[vertex] for vertex, _ in dataset.labels])
    by_time_then_rank = np.lexsort((ranks, clock))
    return _reordered(dataset, by_time_then_rank.tolist())


def _reordered(dataset: Dataset, rows: list[int]) -> Dataset:
    assert dataset.label_times is not None
    labels = [dataset.labels[row] for row in rows]
    return replace(dataset, labels=labels, label_times=dataset.label_times[rows])


def ordered(order: str, graph: LabelledGraph, rows: LabelRows, seed: int) -> LabelRows:
    """Put `rows`, one for each vertex, in one of the ORDERS. `graph` must have their labels."""
    if order == "file":
        return rows
    rows = shuffled(rows, seed)
    if order == "random":
        return rows
    vertices = np.array([graph.index[vertex] for vertex, _ in rows], np.int64)
    offsets, targets, _ = graph.adjacency.compressed(np.arange(len(graph.names)))
    if order == "breadth-first":
        times = _breadth_first(offsets, targets, vertices)
    else:
        class_sizes = graph.class_sizes[graph.labels[vertices]]
        rarest_first = vertices[np.argsort(class_sizes, kind="stable")]
        times = _adversarial(offsets, targets, graph.labels, rarest_first)
    return [rows[row] for row in np.argsort(times[vertices]).tolist()]


@kernel
def _breadth_first(offsets: Ints, targets: Ints, starts: Ints) -> Ints:
    """When each vertex is reached by searches from each of `starts` in turn."""
    times = np.full(len(offsets) - 1, -1)
    queue = np.empty(len(offsets) - 1, np.int64)
    done = 0
    found = 0
    for start in starts:
        if times[start] < 0:
            times[start] = found
            queue[found] = start
            found += 1
        while done < found:
            vertex = queue[done]
            for neighbour in targets[offsets[vertex] : offsets[vertex + 1]]:
                if times[neighbour] < 0:
                    times[neighbour] = found
                    queue[found] = neighbour
                    found += 1
            done += 1
    return times


@kernel
def _adversarial(offsets: Ints, targets: Ints, labels: Ints, candidates: Ints) -> Ints:
    """When each candidate is revealed by an adversary who knows the labels.

    It prefers a vertex whose nearest revealed vertex has another label. Among those it takes the
    farthest from all revealed vertices, and then the earliest candidate. On an octopus, that is the
    head and then every tip.
    """
    size = len(offsets) - 1
    times = np.full(size, -1)
    hops = np.full(size, size)  # to the nearest revealed vertex
    rank = np.full(size, -1)
    rank[candidates] = np.arange(len(candidates))
    # Each entry is (1 if it has the label of its nearest revealed vertex, -hops, rank).
    heap = [(0, -size, k) for k in range(len(candidates))]
    revealed = 0
    while heap:
        _, negative_hops, candidate = heapq.heappop(heap)
        start = candidates[candidate]
        if hops[start] != -negative_hops:  # the entry is out of date
            continue
        times[start] = revealed
        hops[start] = 0
        revealed += 1
        # Search outward, as far as this vertex is now the nearest revealed one.
        queue = [start]
        done = 0
        while done < len(queue):
            vertex = queue[done]
            done += 1
            for neighbour in targets[offsets[vertex] : offsets[vertex + 1]]:
                if hops[vertex] + 1 < hops[neighbour]:
                    hops[neighbour] = hops[vertex] + 1
                    queue.append(np.int64(neighbour))
                    if rank[neighbour] >= 0:
                        agrees = int(labels[neighbour] == labels[start])
                        heapq.heappush(heap, (agrees, -hops[neighbour], rank[neighbour]))
    return times
