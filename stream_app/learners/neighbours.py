"""The simplest baseline that reads the graph."""

from stream_app.learners.base import Guess, Learner
from stream_app.learners.spine import nearest_on_spine
from stream_app.learners.voting import vote


class Neighbours(Learner):
    """Predict by a weighted vote of the labelled neighbours; with none, as the spine does."""

    def predict(self, vertex: int) -> Guess:
        neighbours, weights = self.graph.neighbours(vertex)
        labelled = self.graph.labels[neighbours] >= 0
        if not labelled.any():
            return nearest_on_spine(self.graph, vertex)
        guess = vote(self.graph.labels, neighbours[labelled], weights[labelled])
        return Guess(guess.label, guess.source)
