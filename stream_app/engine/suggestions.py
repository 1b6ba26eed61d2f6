"""Which vertices to label next: those that are in doubt, and would be the nearest label of many
others.

Doubt alone picks outliers and size alone picks hubs. Either can do worse than chance.
"""

import numpy as np

from stream_app.engine.answers import ask_many, open_vertices, scores
from stream_app.graph.arrays import Floats, Ints
from stream_app.graph.label_proximity import FAR, cover, uncovered
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner

_SAMPLED = 100
_MOST_SAMPLED = 30_000  # for each vertex suggested; in all
_EDGES = 2000  # read around each
_LEAST_UNCERTAINTY = 0.05


def suggest(graph: LabelledGraph, learner: Learner, k: int, kind: str | None = None) -> list[int]:
    """Up to `k` open vertices of a kind.

    Each is the best of a sample of its own, given that those before it will be labelled.
    """
    vertices = open_vertices(graph, kind)
    edges = graph.adjacency
    generator = np.random.default_rng(graph.labelled_count)
    k = min(k, len(vertices))
    sample = generator.choice(
        vertices, min(len(vertices), _SAMPLED * k, _MOST_SAMPLED), replace=False
    )
    if not k:
        return []
    uncertainty = _uncertainty(graph, learner, sample)
    hops = np.full(len(graph.names), FAR, np.int32)
    cover(edges.rows, edges.targets, hops, np.flatnonzero(graph.labels >= 0))
    chosen = []
    for group in np.array_split(np.arange(len(sample)), k):
        worth = uncertainty[group] * uncovered(
            edges.rows, edges.targets, hops, sample[group], _EDGES
        )
        chosen.append((-worth.max(), sample.item(group[worth.argmax()])))
        cover(edges.rows, edges.targets, hops, np.array([chosen[-1][1]]))
    return [vertex for _, vertex in sorted(chosen)]


def _uncertainty(graph: LabelledGraph, learner: Learner, vertices: Ints) -> Floats:
    """The chance that the answer is wrong.

    With positives alone, a label is news if it is one, so it is the score.
    """
    if not graph.settings.rules.predicts_labels or learner.scores_every_vertex:
        uncertainty = scores(
            graph, learner, vertices, graph.class_index.get(graph.settings.positive or "", -1)
        )
    else:
        uncertainty = 1 - ask_many(graph, learner, vertices).confidences
    return np.nan_to_num(uncertainty, nan=1.0) + _LEAST_UNCERTAINTY
