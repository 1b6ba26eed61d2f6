"""Naive Bayes on categories and words, from exact counts. It learns from the first label, in any order alike."""

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, inlined, kernel, tight
from stream_app.graph.features import HOLDERS, IS_CATEGORY
from stream_app.learners.auto.features.view import FAR, HELD, NEAR, OWN, Sources, View, is_word

NAME = "tally"
FIRST_WEIGHTS = {"categories": 0.8, "words": 0.8, "neighbours' words": 1.0, "words two steps away": 0.3}

CATEGORY_PRIOR, WORD_PRIOR = 2.0, 6.0  # labels' worth of belief that a column says nothing
VERTICES, ENTRIES = range(2)


class Tally:
    """`counts[column, c]` is how many labelled vertices of class c hold a column.

    `totals[c]` is how many such VERTICES have features, and their ENTRIES. All follows from the graph: no state.
    """

    def __init__(self) -> None:
        self.counts: Ints = np.zeros((0, 0), np.int32)
        self.totals: Ints = np.zeros((0, 2), np.int64)

    def grow(self, columns: int, classes: int) -> None:
        if (missing := classes - len(self.totals)) > 0:
            self.counts, self.totals = (
                np.pad(self.counts, ((0, 0), (0, missing))),
                np.pad(self.totals, ((0, missing), (0, 0))),
            )
        self.counts = grown(self.counts, columns)


@tight
def count(counts: Ints, totals: Ints, columns: Ints, label: int, change: int) -> None:
    """Add a vertex's columns to a class, or with a change of -1 take them away."""
    if label < len(totals) and len(columns):
        for column in columns:
            counts[column, label] += change
        totals[label, VERTICES] += change
        totals[label, ENTRIES] += change * len(columns)


@kernel
def fill(table: Floats, at: int, sources: Sources, view: View, counts: Ints, totals: Ints, own: int, held: int) -> None:
    """Write each class's evidence, leaving out the vertex's `own` label, if it has one, and the entries it `held`.

    A column's lift is the class's share among its holders, over the class's share of all. A vertex's own columns
    multiply their lifts, as if n of them were √n independent ones. A ring gives the logarithm of its words' mean lift.
    """
    classes, work = len(totals), np.zeros((9, max(3, len(totals))))
    _priors(totals, own, held, work[:2])
    _fill(table, at, sources, view, counts, own, classes, work)


@inlined
def _fill(
    table: Floats, at: int, sources: Sources, view: View, counts: Ints, own: int, classes: int, work: Floats
) -> None:
    priors, products, lifts, numbers, weights = work[:2], work[2:4], work[4:7], work[7], work[8]
    for label in range(classes):
        products[0, label] = products[1, label] = 1
    for place in range(view.size):
        column, mine = view.columns[place], view.means[place, OWN, HELD] > 0
        word = is_word(sources.usage, sources.described, column)
        if not (word or mine) or sources.usage[column, HOLDERS] == sources.described:
            continue
        kind, mine_counted = int(not sources.usage[column, IS_CATEGORY]), mine and 0 <= own < classes
        near, far = view.means[place, NEAR, HELD] * word, view.means[place, FAR, HELD] * word
        if not (mine or near or far):
            continue
        belief, holders = WORD_PRIOR if kind else CATEGORY_PRIOR, -int(mine_counted)
        for label in range(classes):
            holders += counts[column, label]
        numbers[kind] += mine and holders > 0
        weights[NEAR] += near
        weights[FAR] += far
        scale = 1 / (holders + belief)
        for label in range(classes):
            lift = (
                (counts[column, label] - (mine_counted and label == own)) * priors[int(word), label] + belief
            ) * scale
            lifts[NEAR, label] += near * lift
            lifts[FAR, label] += far * lift
            if mine:
                products[kind, label] *= lift
                if not 1e-100 < products[kind, label] < 1e100:
                    table[label, at + kind] += np.log(products[kind, label])
                    products[kind, label] = 1
    for label in range(classes):
        for kind in range(2):
            table[label, at + kind] += np.log(products[kind, label])
            table[label, at + kind] /= np.sqrt(max(1, numbers[kind]))
        for ring in range(NEAR, FAR + 1):
            table[label, at + 1 + ring] = 3 * np.log((lifts[ring, label] + 1) / (weights[ring] + 1))


@inlined
def _priors(totals: Ints, own: int, held: int, priors: Floats) -> None:
    """Write one over each class's share of the vertices, and of the entries."""
    for kind in range(2):
        total, mine = 0.0, held if kind == ENTRIES else min(1, held)
        for label in range(len(totals)):
            priors[kind, label] = totals[label, kind] - mine * (label == own)
            total += priors[kind, label]
        for label in range(len(totals)):
            priors[kind, label] = max(total, 1) / max(priors[kind, label], 1)
