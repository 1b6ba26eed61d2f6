"""Which vertices to label next: those that are in doubt, and would be the nearest label of many others.

Doubt alone picks outliers and size alone picks hubs. Either can do worse than chance.
"""

import numpy as np

from stream_app.engine.answers import guesses, open_vertices, scores
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.spread import FAR, cover, uncovered
from stream_app.learners import Learner

_SAMPLED, _MOST_SAMPLED = 100, 30_000  # for each vertex suggested; in all
_EDGES = 2000  # read around each
_LEAST_DOUBT = 0.05


def suggest(graph: LabelledGraph, learner: Learner, k: int) -> list[int]:
    """Up to `k` open vertices. Each is the best of a sample of its own, given that those before it will be labelled."""
    vertices, edges = open_vertices(graph), graph.adjacency
    draw, k = np.random.default_rng(graph.labelled_count), min(k, len(vertices))
    sample = draw.choice(vertices, min(len(vertices), _SAMPLED * k, _MOST_SAMPLED), replace=False)
    if not k:
        return []
    doubt, hops = _doubt(graph, learner, sample), np.full(len(graph.names), FAR, np.int32)
    cover(edges.rows, edges.targets, hops, np.flatnonzero(graph.labels >= 0))
    chosen = []
    for places in np.array_split(np.arange(len(sample)), k):
        worth = doubt[places] * uncovered(edges.rows, edges.targets, hops, sample[places], _EDGES)
        chosen.append((-worth.max(), sample.item(places[worth.argmax()])))
        cover(edges.rows, edges.targets, hops, np.array([chosen[-1][1]]))
    return [vertex for _, vertex in sorted(chosen)]


def _doubt(graph: LabelledGraph, learner: Learner, vertices: Ints) -> Floats:
    """The chance that the answer is wrong. With positives alone, a label is news if it is one, so it is the score."""
    if graph.settings.labelling == "positive-only":
        doubt = scores(graph, learner, vertices, graph.class_index.get(graph.settings.positive or "", -1))
    else:
        doubt = 1 - guesses(graph, learner, vertices)[1]
    return np.nan_to_num(doubt, nan=1.0) + _LEAST_DOUBT
