"""The learner `spine`: nearest neighbour along a depth-first order of the graph."""

import numpy as np

from stream_app.graph import treap
from stream_app.graph.arrays import Ints, tight
from stream_app.graph.graph_arrays import GraphArrays, give_label
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.base import Guess, Guesses, Learner, Run


class NearestOnSpine(Learner):
    """Predict the label of the nearest labelled vertex along the spine.

    The spine is a path through a component's vertices, in the order in which a depth-first search
    first visits them. A labelling cuts at most twice as many edges of the spine as of the graph.
    On a path, the nearest neighbour is the Halving algorithm under a prior that cuts each edge
    independently. So the mistakes grow with the cut and with the logarithm of the number of
    vertices, whatever the graph's diameter. A trial takes O(log n) time.

    Of two labelled vertices that are equally near, the earlier on the spine wins.

    Herbster, Lever and Pontil, "Online Prediction on Large Diameter Graphs", NIPS 2008.

    On this path, c is two steps from each end:

    >>> from spinestream import Predictor
    >>> model = Predictor(zip("abcd", "bcde"), learners=["spine"])
    >>> model.learn_many({"a": "red", "e": "blue"})
    >>> [model.predict_one(vertex) for vertex in "bcd"]
    ['red', 'red', 'blue']
    """

    def predict(self, vertex: int) -> Guess:
        return nearest_on_spine(self.graph, vertex)

    @property
    def can_run(self) -> bool:
        return True

    def run(self, run: Run) -> Guesses:
        nearest = np.full(len(run.vertices), -1)
        _predict_then_label(self.graph.arrays(), run.vertices, run.labels, nearest)
        return guesses_from_nearest(self.graph, nearest)


def guesses_from_nearest(graph: LabelledGraph, nearest: Ints) -> Guesses:
    """The spine's guesses, given each vertex's nearest label on the spine, or -1."""
    guesses = Guesses.empty(len(nearest), 1, graph.positive_class)
    labels = np.where(nearest >= 0, graph.labels[nearest], -1)
    guesses.classes[:, 0] = labels
    guesses.sources[:] = nearest
    guesses.on_spine[:] = nearest
    guesses.scores[:] = labels == graph.positive_class
    return guesses


def nearest_on_spine(graph: LabelledGraph, vertex: int) -> Guess:
    """The spine's guess, which other learners fall back on."""
    source = graph.spine.nearest_labelled(vertex)
    return Guess(graph.labels.item(source), source)


@tight
def _predict_then_label(graph: GraphArrays, vertices: Ints, labels: Ints, nearest: Ints) -> None:
    """For each vertex in turn, write its nearest labelled vertex to `nearest`, and then label it.

    A label of -1 marks a query, which leaves the vertex as it is.
    """
    for event in range(len(vertices)):
        vertex = vertices[event]
        if graph.labels[vertex] >= 0:
            nearest[event] = vertex
        else:
            nearest[event] = treap.nearest_marked(graph.spine, vertex)
        if labels[event] >= 0:
            give_label(graph, vertex, labels[event])
