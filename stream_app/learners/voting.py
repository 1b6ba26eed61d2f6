"""A weighted vote among labelled vertices."""

import numpy as np

from stream_app.graph.arrays import Floats, Ints
from stream_app.learners.base import TOP, Guess


def vote(labels: Ints, voters: Ints, weights: Floats) -> Guess:
    """Rank the classes by their voters' share of the total weight.

    `labels` holds the class of every vertex, and `weights` the weight of each of `voters`. Shares
    that are equal to 8 decimal places tie, and the class that appeared first wins. The guess's
    source is the heaviest voter for the winning class.

    >>> vote(np.array([0, 1, 1]), voters=np.array([0, 1, 2]), weights=np.array([1.0, 1.0, 2.0]))
    Guess(label=1, source=2, top=[(1, 0.75), (0, 0.25)])
    """
    weights = weights / weights.max()  # so that their sum cannot overflow
    votes = labels[voters]
    shares = np.bincount(votes, weights) / weights.sum()
    ranking = np.argsort(-shares.round(8), kind="stable")[:TOP].tolist()
    top = [(label, shares.item(label)) for label in ranking if shares[label] > 0]
    winner = ranking[0]
    heaviest = np.where(votes == winner, weights, -1).argmax()
    return Guess(winner, voters.item(heaviest), top)
