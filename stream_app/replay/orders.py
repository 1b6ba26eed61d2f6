"""Orders in which to reveal a dataset's labels. None depends on a learner, so all learners can be given the same."""

import heapq

import numpy as np

from stream_app.graph.arrays import Ints, kernel
from stream_app.graph.labelled import LabelledGraph

Rows = list[tuple[str, str]]
ORDERS = "random", "file", "breadth-first", "adversarial"


def shuffled(rows: Rows, seed: int) -> Rows:
    """The rows in a random order that does not depend on the order they came in."""
    ranked = sorted(rows)
    return [ranked[k] for k in np.random.default_rng(seed).permutation(len(rows)).tolist()]


def ordered(order: str, graph: LabelledGraph, rows: Rows, seed: int) -> Rows:
    """One row for each vertex, in one of the ORDERS. `graph` has the labels."""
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
        rarest_first = vertices[np.argsort(graph.class_sizes[graph.labels[vertices]], kind="stable")]
        times = _adversarial(offsets, targets, graph.labels, rarest_first)
    return [rows[k] for k in np.argsort(times[vertices]).tolist()]


@kernel
def _breadth_first(offsets: Ints, targets: Ints, starts: Ints) -> Ints:
    """When each vertex is reached by searches from each of `starts` in turn."""
    times, queue = np.full(len(offsets) - 1, -1), np.empty(len(offsets) - 1, np.int64)
    done = found = 0
    for start in starts:
        if times[start] < 0:
            times[start], queue[found] = found, start
            found += 1
        while done < found:
            for u in targets[offsets[queue[done]] : offsets[queue[done] + 1]]:
                if times[u] < 0:
                    times[u], queue[found] = found, u
                    found += 1
            done += 1
    return times


@kernel
def _adversarial(offsets: Ints, targets: Ints, labels: Ints, candidates: Ints) -> Ints:
    """When each candidate is revealed by an adversary who knows the labels.

    It takes the vertex farthest from all revealed ones, among those whose nearest revealed vertex has another label
    if there are any; of two, the earlier candidate. On an octopus that is the head and then every tip.
    """
    size = len(offsets) - 1
    times, hops, rank = np.full(size, -1), np.full(size, size), np.full(size, -1)
    rank[candidates] = np.arange(len(candidates))
    heap = [(0, -size, k) for k in range(len(candidates))]  # (agrees with its nearest, minus hops to it, rank)
    revealed = 0
    while heap:
        _, nearness, k = heapq.heappop(heap)
        start = candidates[k]
        if hops[start] != -nearness:
            continue
        times[start], hops[start] = revealed, 0
        revealed += 1
        queue, done = [start], 0
        while done < len(queue):
            v = queue[done]
            done += 1
            for u in targets[offsets[v] : offsets[v + 1]]:
                if hops[v] + 1 < hops[u]:
                    hops[u] = hops[v] + 1
                    queue.append(np.int64(u))
                    if rank[u] >= 0:
                        heapq.heappush(heap, (int(labels[u] == labels[start]), -hops[u], rank[u]))
    return times
