"""The learner `harmonic`: label propagation, or minimum semi-norm interpolation."""

import numpy as np

from stream_app.graph.absorption import absorption
from stream_app.learners.base import Guess, Learner
from stream_app.learners.voting import vote


class Harmonic(Learner):
    """Predict the class that a random walk from the vertex is most likely to meet first.

    Those probabilities are the harmonic function of the labels: at every unlabelled vertex, they
    are the weighted mean of their values at its neighbours. Each prediction takes one sparse solve.
    There is no mistake bound, and on a graph of large diameter it can err far more than the spine.

    Zhu, Ghahramani and Lafferty, "Semi-Supervised Learning Using Gaussian Fields and Harmonic
    Functions", ICML 2003.

    On a path, the probability falls evenly from one label to the other:

    >>> from spinestream import Predictor
    >>> model = Predictor(zip("abcd", "bcde"), learners=["harmonic"])
    >>> model.learn_many({"a": "red", "e": "blue"})
    >>> [round(model.predict_proba_one(vertex)["red"], 2) for vertex in "bcd"]
    [0.75, 0.5, 0.25]
    """

    has_confidence = True
    slow = True

    def predict(self, vertex: int) -> Guess:
        labelled, probabilities = absorption(self.graph, vertex)
        return vote(self.graph.labels, labelled, probabilities)

    def probabilities(self, vertex: int) -> dict[int, float]:
        labelled, probabilities = absorption(self.graph, vertex)
        shares = np.bincount(self.graph.labels[labelled], probabilities) / probabilities.sum()
        return {label: share for label, share in enumerate(shares.tolist()) if share > 0}
