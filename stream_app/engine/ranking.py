"""The vertices that score highest for a class.

A small graph is scanned in full. On a large one, a few passes over the edges give every vertex some
cheap quantities. A regression of the scores found so far on those quantities picks the next
vertices to score, in a few rounds. Every score that is given is exact; what can go wrong is that a
vertex is overlooked.
"""

import heapq

import numpy as np

from stream_app.engine.answers import open_vertices, scores
from stream_app.graph.arrays import Floats, Ints, Singles
from stream_app.graph.elimination import solve
from stream_app.graph.label_proximity import nearness
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners import Learner

FULL_SCAN = 30_000  # open vertices
_SHARE = 1 / 25  # of a large graph's, that are scored
_ROUNDS = (0.05, 0.1, 0.15, 0.3, 0.4)  # the share of the scores that each round takes
_FITTED = 4000  # of the best scores so far, and as many of the others


def rank(
    graph: LabelledGraph, learner: Learner, label: int, k: int, kind: str | None = None
) -> list[tuple[int, float]]:
    """The `k` open vertices of a kind that score highest, with their scores.

    Of two equal scores, the earlier id comes first.
    """
    vertices = open_vertices(graph, kind)
    budget = max(FULL_SCAN, 10 * k, int(_SHARE * len(vertices)))
    if len(vertices) <= budget:
        return best(graph, vertices, scores(graph, learner, vertices, label), k)
    return best(graph, vertices, _searched(graph, learner, label, vertices, budget), k)


def best(graph: LabelledGraph, vertices: Ints, found: Floats, k: int) -> list[tuple[int, float]]:
    """The top of some scores, in which NaN is no score."""
    kept = np.flatnonzero(~np.isnan(found))
    if len(kept) > k:
        kept = kept[found[kept] >= np.partition(found[kept], -k)[-k]]
    pairs = zip(vertices[kept].tolist(), found[kept].tolist(), strict=True)
    return heapq.nsmallest(k, pairs, key=lambda pair: (-pair[1], graph.names[pair[0]]))


def _searched(
    graph: LabelledGraph, learner: Learner, label: int, vertices: Ints, budget: int
) -> Floats:
    """The scores of the likeliest of some vertices, and NaN for the others."""
    proxies = nearness(graph, label, vertices, learner.hints(label))
    found = np.full(len(vertices), np.nan)
    waiting = np.ones(len(vertices), np.bool_)
    estimates = proxies[:, 0].astype(float)
    for turn, share in enumerate(_ROUNDS):
        count = int(share * budget)
        left = np.flatnonzero(waiting)
        chosen = left[estimates[left] >= np.partition(estimates[left], -count)[-count]][:count]
        if turn == 0:
            chosen = np.union1d(chosen, left[:: len(left) // count])
        found[chosen] = scores(graph, learner, vertices[chosen], label)
        waiting[chosen] = False
        if turn + 1 < len(_ROUNDS):
            coefficients = _regression(proxies, found).astype(np.float32)
            estimates = np.einsum("ij,j->i", proxies, coefficients)
    return found


def _regression(proxies: Singles, found: Floats) -> Floats:
    """Weights on the cheap quantities that predict the log odds, above all where those are high."""
    scored = np.flatnonzero(~np.isnan(found))
    scored = scored[np.argsort(-found[scored], kind="stable")]
    others = scored[_FITTED:][:: max(1, len(scored) // _FITTED)]
    rows = np.concatenate([scored[:_FITTED], others])
    if not len(rows):
        return np.eye(proxies.shape[1])[0]
    table = proxies[rows].astype(float)
    log_odds = np.log((found[rows] + 1e-12) / (1 - found[rows] + 1e-12))
    row_weights = np.where(np.arange(len(rows)) < _FITTED, 1.0, 0.05)
    table -= np.average(table, 0, row_weights)
    gram = np.einsum("ij,ik,i->jk", table, table, row_weights) + np.eye(table.shape[1])
    centred = log_odds - np.average(log_odds, 0, row_weights)
    return solve(gram, np.einsum("ij,i->j", table, row_weights * centred))
