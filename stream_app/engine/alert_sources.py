"""The `source` of an alert: the labelled vertex that weighed most in its score."""

import numpy as np

from stream_app.graph import walk
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner
from stream_app.learners.auto.evidence.site import NOBODY
from stream_app.learners.auto.learner import Auto
from stream_app.learners.auto.ranker import REACH


def source_of(graph: LabelledGraph, learner: Learner, vertex: int) -> int | None:
    """The first source of the vertex's reasons, if those are cheap.

    With features or interactions, `auto`'s reasons cost as much as hundreds of scores.
    """
    if graph.labels.item(vertex) >= 0 and not learner.follows_change:
        return vertex
    if isinstance(learner, Auto) and (graph.features is not None or graph.activity is not None):
        return _most_met_positive(graph, vertex)
    sources = learner.explain(vertex, graph.positive_class).sources
    return sources[0][0] if sources else None


def _most_met_positive(graph: LabelledGraph, vertex: int) -> int | None:
    """The vertex of the positive class at which most of the walks from a vertex stop."""
    count, reached, mass = walk.walk_from(graph.arrays(), vertex, NOBODY, REACH)
    positives = np.flatnonzero(reached[walk.LABEL, :count] == graph.positive_class)
    if not len(positives):
        return None
    order = np.lexsort((mass[walk.VISITED, positives], mass[walk.STOPPED, positives]))
    return int(reached[walk.VERTEX, positives[order[-1]]])
