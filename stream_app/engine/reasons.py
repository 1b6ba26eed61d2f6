"""Why a vertex got its score: the learner's account, with a short path to each labelled vertex in it."""

from typing import cast

from stream_app.events import Reasons, Source
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.paths import short_path
from stream_app.learners import Learner

SOURCES = 5


def reasons(graph: LabelledGraph, learner: Learner, vertex: int, label: int) -> Reasons:
    """The reasons for a class at a vertex that the learner can answer for."""
    account, names, edges = learner.explain(vertex, label), cast(list[str], graph.names), graph.adjacency
    sources = [
        Source(
            vertex=names[source],
            label=graph.classes[graph.labels.item(source)],
            weight=float(weight),
            path=[names[step] for step in short_path(edges.rows, edges.targets, vertex, source).tolist()],
        )
        for source, weight in account.sources[:SOURCES]
    ]
    return Reasons(graph.classes[label], {name: float(part) for name, part in account.parts.items()}, sources)
