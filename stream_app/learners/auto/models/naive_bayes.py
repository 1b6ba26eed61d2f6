"""Naive Bayes on categories and words, from exact counts.

It learns from the first label, in any order alike. A column's *lift* for a class is the class's
share among the column's holders, over the class's share of all.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, inlined, kernel, tight
from stream_app.graph.feature_rows import COUNT, DESCRIBED, HOLDERS, IS_CATEGORY
from stream_app.learners.auto.features.neighbourhood import (
    FAR,
    HELD,
    NEAR,
    OWN,
    FeatureArrays,
    Neighbourhood,
    is_word,
)

# Labels' worth of belief that a column says nothing.
CATEGORY_PRIOR = 2.0
NUMBER_PRIOR = 6.0
RING_GAIN = 3.0  # a mean over a ring varies less than one vertex does

VERTICES, ENTRIES = range(2)
CATEGORIES, WORDS, NEAR_WORDS, FAR_WORDS = range(4)  # the rows of `log_lifts`


class ColumnCounts(NamedTuple):
    """`holders[column, label]` is how many labelled vertices of a class hold a column.

    `totals[label]` is how many VERTICES of the class have features, and their ENTRIES.
    """

    holders: Ints
    totals: Ints


@tight
def count(counts: ColumnCounts, columns: Ints, label: int, change: int) -> None:
    """Add a vertex's columns to a class, or with a change of -1 take them away."""
    if label < len(counts.totals) and len(columns):
        for column in columns:
            counts.holders[column, label] += change
        counts.totals[label, VERTICES] += change
        counts.totals[label, ENTRIES] += change * len(columns)


@kernel
def log_lifts(counts: ColumnCounts, store: FeatureArrays, around: Neighbourhood) -> Floats:
    """Four rows of evidence for each class, leaving out the central vertex's own label.

    A vertex's own columns multiply their lifts, as if n of them were √n independent ones. A ring
    gives the logarithm of the mean lift of its words.
    """
    classes = len(counts.totals)
    inverse_shares = np.zeros((2, classes))
    _write_inverse_shares(counts, store, around.vertices[OWN, 0], inverse_shares)
    evidence = np.zeros((4, classes))
    products = np.ones((2, classes))
    sizes = np.zeros(4)
    _add_up_lifts(counts, store, around, inverse_shares, evidence, products, sizes)
    for label in range(classes):
        for row in (CATEGORIES, WORDS):
            evidence[row, label] += np.log(products[row, label])
            evidence[row, label] /= np.sqrt(max(1, sizes[row]))
        for row in (NEAR_WORDS, FAR_WORDS):
            mean_lift = (evidence[row, label] + 1) / (sizes[row] + 1)
            evidence[row, label] = RING_GAIN * np.log(mean_lift)
    return evidence


@inlined
def _write_inverse_shares(
    counts: ColumnCounts, store: FeatureArrays, vertex: int, inverse_shares: Floats
) -> None:
    """Write one over each class's share of the VERTICES, and of the ENTRIES, without the vertex."""
    own_entries = store.rows[vertex, COUNT]
    for kind in (VERTICES, ENTRIES):
        own = own_entries if kind == ENTRIES else min(1, own_entries)
        total = 0.0
        for label in range(len(counts.totals)):
            size = counts.totals[label, kind] - own * (label == store.labels[vertex])
            inverse_shares[kind, label] = 1 / max(size, 1)
            total += size
        for label in range(len(counts.totals)):
            inverse_shares[kind, label] *= max(total, 1)


@inlined
def _add_up_lifts(
    counts: ColumnCounts,
    store: FeatureArrays,
    around: Neighbourhood,
    inverse_shares: Floats,
    evidence: Floats,
    products: Floats,
    sizes: Floats,
) -> None:
    """Multiply the lifts of the vertex's own columns, and sum those of each ring's words.

    A product that nears the limits of a float moves into `evidence`, as its logarithm. `sizes`
    counts what went into each row.
    """
    classes = len(counts.totals)
    own_label = store.labels[around.vertices[OWN, 0]]
    for place in range(around.size):
        column = around.columns[place]
        word = is_word(store, column)
        is_own = around.means[place, OWN, HELD] > 0
        near = around.means[place, NEAR, HELD] * word
        far = around.means[place, FAR, HELD] * word
        if not (is_own or near or far) or store.usage[column, HOLDERS] == store.counters[DESCRIBED]:
            continue

        left_out = own_label if is_own else -1
        holders = 0
        for label in range(classes):
            holders += counts.holders[column, label] - (label == left_out)
        row = CATEGORIES if store.usage[column, IS_CATEGORY] else WORDS
        prior = CATEGORY_PRIOR if row == CATEGORIES else NUMBER_PRIOR
        sizes[row] += is_own and holders > 0
        sizes[NEAR_WORDS] += near
        sizes[FAR_WORDS] += far

        share_of = ENTRIES if word else VERTICES
        scale = 1 / (holders + prior)
        for label in range(classes):
            in_class = counts.holders[column, label] - (label == left_out)
            lift = (in_class * inverse_shares[share_of, label] + prior) * scale
            evidence[NEAR_WORDS, label] += near * lift
            evidence[FAR_WORDS, label] += far * lift
            if is_own:
                products[row, label] *= lift
                if not 1e-100 < products[row, label] < 1e100:
                    evidence[row, label] += np.log(products[row, label])
                    products[row, label] = 1
