"""Nearest neighbour on the spine (Herbster, Lever and Pontil, 2008)."""

from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.base import Guess, Learner


class NearestOnSpine(Learner):
    """Predict the label of the nearest labelled vertex along the spine; of two, the earlier.

    On a path this is the Halving algorithm under a prior that cuts each edge independently.
    """

    def predict(self, vertex: int) -> Guess:
        return nearest_on_spine(self.graph, vertex)


def nearest_on_spine(graph: LabelledGraph, vertex: int) -> Guess:
    """The spine's guess, which other learners fall back on."""
    source = graph.spine.nearest_labelled(vertex)
    return Guess(graph.labels.item(source), source)
