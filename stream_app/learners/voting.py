"""A weighted vote among labelled vertices."""

import numpy as np

from stream_app.graph.arrays import Floats, Ints
from stream_app.learners.base import TOP, Guess


def vote(labels: Ints, voters: Ints, weights: Floats) -> Guess:
    """Rank classes by their voters' share of the weight. Shares equal to 8 places tie, and the earlier class wins."""
    weights = weights / weights.max()
    votes = labels[voters]
    shares = np.bincount(votes, weights) / weights.sum()
    best, *others = np.argsort(-shares.round(8), kind="stable")[:TOP].tolist()
    top = [(label, shares.item(label)) for label in (best, *others) if shares[label] > 0]
    return Guess(best, voters.item(np.where(votes == best, weights, -1).argmax()), top)
