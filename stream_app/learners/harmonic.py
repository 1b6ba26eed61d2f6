"""Minimum semi-norm interpolation, also known as label propagation: the Laplacian baseline."""

from stream_app.graph.absorption import absorption
from stream_app.learners.base import Guess, Learner
from stream_app.learners.voting import vote


class Harmonic(Learner):
    """Give every unlabelled vertex the weighted mean of its neighbours, and predict the class of largest value.

    A class's value at a vertex is the probability that a random walk from it meets that class first.
    """

    has_confidence = True
    slow = True

    def predict(self, vertex: int) -> Guess:
        return vote(self.graph.labels, *absorption(self.graph, vertex))

    @staticmethod
    def memory(vertices: int, edges: int, classes: int) -> int:
        return 800 * vertices + 150 * edges
