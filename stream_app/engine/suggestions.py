"""Which vertices to label next."""

import numpy as np

from stream_app.engine.ranking import open_vertices
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner


def suggest(graph: LabelledGraph, learner: Learner, k: int) -> list[int]:
    """Up to `k` open vertices, those with most unlabelled neighbours first."""
    vertices = open_vertices(graph)
    sample = np.random.default_rng(graph.version).permutation(vertices)[: 100 * k].tolist()
    return sorted(sample, key=lambda vertex: -int((graph.labels[graph.neighbours(vertex)[0]] < 0).sum()))[:k]
