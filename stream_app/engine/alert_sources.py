"""The `source` of an alert: the labelled vertex that weighed most in its score."""

from stream_app.graph import walk
from stream_app.graph.arrays import kernel
from stream_app.graph.graph_arrays import GraphArrays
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
        source = most_met_positive(graph.arrays(), vertex, graph.positive_class)
        return None if source < 0 else source
    sources = learner.explain(vertex, graph.positive_class).sources
    return sources[0][0] if sources else None


@kernel
def most_met_positive(graph: GraphArrays, vertex: int, positive: int) -> int:
    """The vertex of the positive class at which most of the walks from a vertex stop, or -1."""
    count, reached, mass = walk.walk_from(graph, vertex, NOBODY, REACH)
    source = -1
    most = -1.0, -1.0
    for place in range(count):
        met = mass[walk.STOPPED, place], mass[walk.VISITED, place]
        if reached[walk.LABEL, place] == positive and (source < 0 or met >= most):
            source = reached[walk.VERTEX, place]
            most = met
    return source
