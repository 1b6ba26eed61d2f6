"""Labelled graphs made to order.

Each dataset's labels come in the order that shows what the graph is for.
"""

from itertools import pairwise

import numpy as np

from stream_app.graph.edges import Dataset, EdgeList


def octopus(size: int) -> Dataset:
    """`size` arms of `size` edges and a head, all joined at a centre.

    Only the head is +1, so the cut is 1.

    The head comes first, then the tips, all of which harmonic prediction gets wrong, then the rest.
    """
    return colony(1, size)


def colony(octopi: int, size: int) -> Dataset:
    """Several octopi that share one head. The cut is their number."""
    edges = []
    tips = []
    for animal in range(octopi):
        centre = f"centre{animal}"
        edges.append(("head", centre, 1.0))
        for arm in range(size):
            joints = [centre, *(f"arm{animal}.{arm}.{joint}" for joint in range(1, size + 1))]
            edges += [(a, b, 1.0) for a, b in pairwise(joints)]
            tips.append(joints[-1])
    graph = EdgeList.of(edges)
    order = dict.fromkeys(["head", *tips, *graph.ids])
    return Dataset(graph, [(vertex, "+1" if vertex == "head" else "-1") for vertex in order])


def path(length: int, runs: int = 2, seed: int = 0) -> Dataset:
    """A path of `length` vertices in equal runs of alternating labels, in random order."""
    vertices = np.arange(length)
    return _shuffled(vertices[:-1], vertices[1:], vertices * runs // length % 2, seed)


def grid(rows: int, columns: int, regions: int = 2, seed: int = 0) -> Dataset:
    """A grid, labelled in random order. Each vertex has the label of its nearest random point."""
    cells = np.arange(rows * columns).reshape(rows, columns)
    sources = np.concatenate([cells[:, :-1].ravel(), cells[:-1].ravel()])
    targets = np.concatenate([cells[:, 1:].ravel(), cells[1:].ravel()])
    row, column = np.divmod(cells.ravel(), columns)
    centres = np.random.default_rng(seed).random((regions, 2)) * (rows, columns)
    labels = np.argmin([np.hypot(row - y, column - x) for y, x in centres], axis=0)
    return _shuffled(sources, targets, labels, seed)


def clusters(
    count: int, size: int, degree: float = 8, mixing: float = 0.05, seed: int = 0
) -> Dataset:
    """`count` random clusters of `size` vertices, one label each, in random order.

    Vertices have about `degree` edges, of which the share `mixing` go to any vertex of the graph.
    """
    random = np.random.default_rng(seed)
    sources = random.integers(count * size, size=round(count * size * degree / 2))
    inside = sources // size * size + random.integers(size, size=len(sources))
    anywhere = random.integers(count * size, size=len(sources))
    targets = np.where(random.random(len(sources)) < mixing, anywhere, inside)
    return _shuffled(sources, targets, np.arange(count * size) // size, seed)


def _shuffled(sources: np.ndarray, targets: np.ndarray, labels: np.ndarray, seed: int) -> Dataset:
    random = np.random.default_rng(seed)
    # So that an id says nothing of its label.
    ids = list(map(str, random.permutation(len(labels)).tolist()))
    rows = [
        (ids[vertex], str(labels[vertex])) for vertex in random.permutation(len(labels)).tolist()
    ]
    return Dataset(EdgeList(ids, sources, targets, np.ones(len(sources))), rows)
