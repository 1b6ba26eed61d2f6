"""All the evidence at one vertex, gathered into a table and weighed; and what the blend learns from such a table."""

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.walk import LINKS, walk_from
from stream_app.learners.auto import softmax
from stream_app.learners.auto.evidence import affinity, commonness, neighbours, on_spine, walks
from stream_app.learners.auto.evidence.candidates import table_for
from stream_app.learners.auto.softmax import CHANCE, CLASS, SOURCE
from stream_app.learners.base import TOP

_KINDS = (commonness, on_spine, walks, neighbours, affinity)
NAMES = [f"{kind.NAME}: {column}" for kind in _KINDS for column in kind.FIRST_WEIGHTS]
FIRST_WEIGHTS = np.array([weight for kind in _KINDS for weight in kind.FIRST_WEIGHTS.values()])
# The first column of each kind. Those of the features follow, where a graph has any.
COMMONNESS, SPINE, WALKS, NEIGHBOURS, AFFINITY, FEATURES = np.cumsum(
    [0, *(len(kind.FIRST_WEIGHTS) for kind in _KINDS)]
).tolist()
RELEASED = (  # the columns that revision 1 had, in its order
    "commonness: overall",
    "commonness: at this degree",
    "spine: nearest on the spine",
    "walks: stopped",
    "walks: log stopped",
    "walks: log visited",
)

LISTED = 256  # classes for which features speak
_NOISE = 0.05  # the share of labels that are taken to say nothing, so that a wild one moves the weights little

# The table; the nearest label on the spine, or -1; the likeliest class's source; the likeliest classes, with chances.
Opinion = tuple[Floats, int, int, list[tuple[int, float]]]


@kernel
def consider(
    rows: Ints,
    targets: Ints,
    edge_weights: Floats,
    labels: Ints,
    sizes: Ints,
    spine: Ints,
    bands: Ints,
    band_counts: Ints,
    near: Floats,
    by_features: Floats,
    weights: Floats,
    vertex: int,
    hidden: int,
) -> Opinion:
    """Weigh the evidence at a vertex, as if `hidden`, which may be the vertex itself, had no label.

    `by_features` has a row of further evidence for each class, or no rows.
    """
    hidden_label, sizes = labels[hidden], sizes.copy()
    if hidden_label >= 0:
        sizes[hidden_label] -= 1
    nearest = on_spine.nearest(spine, vertex, hidden)
    walk = walk_from(rows, targets, edge_weights, labels, vertex, hidden)
    table, met = table_for(walk, sizes, nearest, labels[nearest], min(LISTED, len(by_features)), len(weights))
    shares = commonness.fill(table, COMMONNESS, sizes, band_counts, walk.reached[LINKS, 0], hidden_label, bands[hidden])
    on_spine.fill(table, SPINE, nearest)
    walks.fill(table, WALKS, walk, met)
    neighbours.fill(table, NEIGHBOURS, walk, met)
    affinity.fill(table, AFFINITY, near, WALKS, shares)
    for row in range(len(table)):
        if 0 <= table[row, CLASS] < len(by_features):
            for kind in range(by_features.shape[1]):
                table[row, FEATURES + kind] = by_features[int(table[row, CLASS]), kind]
    softmax.weigh(weights, table)
    source, top = likeliest(table)
    return table, nearest, source, top


@kernel
def likeliest(table: Floats) -> tuple[int, list[tuple[int, float]]]:
    """The source of the likeliest class, and the likeliest classes. Of two equally likely, the earlier row wins."""
    named = len(table) - (table[-1, CLASS] < 0)
    taken, source, top = np.zeros(named), -1, []
    for place in range(min(TOP, named)):
        best = -1
        for row in range(named):
            if not taken[row] and (best < 0 or table[row, CHANCE] > table[best, CHANCE]):
                best = row
        taken[best], source = 1, source if place else int(table[best, SOURCE])
        top.append((int(table[best, CLASS]), table[best, CHANCE]))
    return source, top


@kernel
def study(weights: Floats, curvature: Floats, near: Floats, table: Floats, label: int, examples: int) -> None:
    """Learn from a weighed table whose true class is among those known."""
    row = softmax.row_of(table, label)
    chance = table[row, CHANCE] / max(1, -table[row, CLASS])
    softmax.step(weights, curvature, table, row, chance / (chance + _NOISE * np.exp(table[row, COMMONNESS])))
    affinity.learn(near, table, WALKS, label, examples)
