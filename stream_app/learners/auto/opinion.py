"""All the evidence at one vertex, gathered into a table and weighed.

`features` is None on a graph that has none, and numba then compiles nothing of theirs.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.features import COUNT
from stream_app.graph.ground import Ground
from stream_app.graph.walk import LINKS, Reach, walk_from
from stream_app.learners.auto import guard, softmax
from stream_app.learners.auto.evidence import affinity, commonness, neighbours, on_spine, walks
from stream_app.learners.auto.evidence.candidates import table_for
from stream_app.learners.auto.features.evidence import Described, judge
from stream_app.learners.auto.softmax import CHANCE, CLASS, SOURCE
from stream_app.learners.base import TOP, Guesses

_KINDS = (commonness, on_spine, walks, neighbours, affinity)
NAMES = [f"{kind.NAME}: {column}" for kind in _KINDS for column in kind.FIRST_WEIGHTS]
FIRST_WEIGHTS = np.array([weight for kind in _KINDS for weight in kind.FIRST_WEIGHTS.values()])
# The first column of each kind. Those of the features follow, where a graph has any.
COMMONNESS, SPINE, WALKS, NEIGHBOURS, AFFINITY, FEATURES = np.cumsum(
    [0, *(len(kind.FIRST_WEIGHTS) for kind in _KINDS)]
).tolist()
FINER, FEW_LABELS = NAMES.index("walks: log visited, hubs in full"), 10
RELEASED = (  # the columns that revision 1 had, in its order
    "commonness: overall",
    "commonness: at this degree",
    "spine: nearest on the spine",
    "walks: stopped",
    "walks: log stopped",
    "walks: log visited",
)


LINKED, ALONE = range(2)  # the blends: for a vertex with a label in reach, and for one that has only its features
REACH = Reach(edges=1000, glance=100, met=0.5, majority=0.6, settling=6000)


class Mind(NamedTuple):
    """All that `auto` has learned from edges and labels. `weights` and `curvature` have an entry for each blend."""

    weights: Floats
    curvature: Floats
    bands: Ints
    band_counts: Ints
    near: Floats
    guard: Ints
    roster: Ints
    counts: Ints
    order: Floats


@kernel
def consider(ground: Ground, mind: Mind, features: Described | None, vertex: int, hidden: int) -> tuple[Floats, int]:
    """The weighed evidence at a vertex, as if `hidden`, which may be the vertex itself, had no label; and the nearest
    label on the spine, or -1. The table has no rows if there is nothing to go on.
    """
    labels, sizes = ground.labels, ground.sizes
    nearest, hidden_label = on_spine.nearest(ground.spine, vertex, hidden), labels[hidden]
    if hidden_label >= 0:
        sizes = sizes.copy()
        sizes[hidden_label] -= 1
    described, listed = False, 0
    if features is not None:
        described, listed = features.sources.rows[vertex, COUNT] > 0 and total(sizes) > 0, len(features.totals)
    if nearest < 0 and not described:
        return np.zeros((0, 0)), nearest
    weights = mind.weights[LINKED if nearest >= 0 else ALONE]
    walk = walk_from(ground.rows, ground.targets, ground.weights, labels, vertex, hidden, REACH)
    table, met = table_for(walk, sizes, nearest, labels[nearest], listed, len(weights))
    degree = walk.reached[LINKS, 0]
    shares = commonness.fill(table, COMMONNESS, sizes, mind.band_counts, degree, hidden_label, mind.bands[hidden])
    on_spine.fill(table, SPINE, nearest)
    walks.fill(table, WALKS, walk, met)
    neighbours.fill(table, NEIGHBOURS, walk, met)
    affinity.fill(table, AFFINITY, mind.near, WALKS, shares)
    _temper(table, total(sizes))
    if features is not None:
        by_class = judge(features, vertex, hidden)
        for row in range(len(table)):
            for kind in range(by_class.shape[1] if 0 <= table[row, CLASS] < listed else 0):
                table[row, FEATURES + kind] = by_class[int(table[row, CLASS]), kind]
    softmax.weigh(weights, table)
    return table, nearest


@tight
def _temper(table: Floats, labelled: int) -> None:
    """The finer evidence was weighed on graphs with many labels. Among a few it misleads, so it counts for less."""
    for row in range(len(table)):
        for column in range(FINER, AFFINITY):
            table[row, column] *= labelled / (labelled + FEW_LABELS)


@tight
def total(sizes: Ints) -> int:
    """The sum, which compiles sooner than numpy's."""
    labelled = 0
    for size in sizes:
        labelled += size
    return labelled


@tight
def likeliest(table: Floats, below: float, after: int) -> int:
    """The likeliest class's row, among those that come after a chance and a row; or -1. Of two, the earlier."""
    best = -1
    for row in range(len(table) - (table[-1, CLASS] < 0)):
        chance = table[row, CHANCE]
        if (chance < below or (chance == below and row > after)) and (best < 0 or chance > table[best, CHANCE]):
            best = row
    return best


@kernel
def answer(counts: Ints, table: Floats, nearest: int, guesses: Guesses, at: int) -> None:
    """Write the guess that is served for a table, given the guard's counts."""
    table, row, chance = guard.served(counts, table, nearest), np.int64(-1), np.inf
    guesses.on_spine[at] = nearest
    for place in range(min(TOP, guesses.classes.shape[1]) if len(table) else 0):
        row = likeliest(table, chance, row)  # type: ignore[assignment, arg-type]
        if row < 0:
            break
        chance = guesses.chances[at, place] = table[row, CHANCE]
        guesses.classes[at, place] = table[row, CLASS]
        if place == 0:
            guesses.sources[at] = nearest if nearest >= 0 and guard.is_engaged(counts) else table[row, SOURCE]


@kernel
def guess(counts: Ints, table: Floats, nearest: int) -> tuple[int, list[tuple[int, float]]]:
    """The source of the guess that is served for a table, and its likeliest classes with their chances."""
    numbers = np.full((3, TOP), -1)
    chances = np.zeros((1, TOP))
    one = Guesses(numbers[:1], chances, numbers[1], numbers[2], chances[0])
    answer(counts, table, nearest, one, np.int64(0))  # type: ignore[arg-type]
    return one.sources[0], [(one.classes[0, k], one.chances[0, k]) for k in range(TOP) if one.classes[0, k] >= 0]
