"""Nearest neighbour on the spine (Herbster, Lever and Pontil, 2008)."""

from stream_app.graph import treap
from stream_app.graph.arrays import Ints, tight
from stream_app.graph.ground import Ground, give_label
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.base import Guess, Guesses, Learner, Run


class NearestOnSpine(Learner):
    """Predict the label of the nearest labelled vertex along the spine; of two, the earlier.

    On a path this is the Halving algorithm under a prior that cuts each edge independently.
    """

    def predict(self, vertex: int) -> Guess:
        return nearest_on_spine(self.graph, vertex)

    def run(self, run: Run) -> Guesses:
        """Guess before each event of a run, and give the graph its labels."""
        guesses = Guesses.empty(len(run.vertices), 0)
        _run(self.graph.ground(), run.vertices, run.labels, guesses.on_spine)
        return guesses


def nearest_on_spine(graph: LabelledGraph, vertex: int) -> Guess:
    """The spine's guess, which other learners fall back on."""
    source = graph.spine.nearest_labelled(vertex)
    return Guess(graph.labels.item(source), source)


@tight
def _run(ground: Ground, vertices: Ints, labels: Ints, on_spine: Ints) -> None:
    """Find the nearest label to each vertex in turn, and then give it its own, if that is not -1."""
    for k in range(len(vertices)):
        vertex = vertices[k]
        on_spine[k] = vertex if ground.labels[vertex] >= 0 else treap.nearest_marked(ground.spine, vertex)
        if labels[k] >= 0:
            give_label(ground, vertex, labels[k])
