"""The learner `neighbours`: the simplest baseline that reads the graph."""

from stream_app.learners.base import Guess, Learner
from stream_app.learners.spine import nearest_on_spine
from stream_app.learners.voting import vote


class Neighbours(Learner):
    """Predict by a vote of the labelled neighbours, each with the weight of its edge.

    A vertex with no labelled neighbour gets the spine's guess. This is the weighted-vote relational
    neighbour classifier, in a single pass.

    Macskassy and Provost, "A Simple Relational Classifier", KDD workshop on multi-relational data
    mining, 2003.

    One edge of weight 3 outvotes two of weight 1:

    >>> from spinestream import Predictor
    >>> edges = [("hub", "a", 1), ("hub", "b", 1), ("hub", "c", 3)]
    >>> model = Predictor(edges, learners=["neighbours"])
    >>> model.learn_many({"a": "red", "b": "red", "c": "blue"})
    >>> model.predict_one("hub")
    'blue'
    """

    def predict(self, vertex: int) -> Guess:
        neighbours, weights = self.graph.neighbours(vertex)
        labelled = self.graph.labels[neighbours] >= 0
        if not labelled.any():
            return nearest_on_spine(self.graph, vertex)
        guess = vote(self.graph.labels, neighbours[labelled], weights[labelled])
        # The shares of a few votes are poor probabilities, so they are left out.
        return Guess(guess.label, guess.source)
