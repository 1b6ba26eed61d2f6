"""What speaks for each class at a vertex: the six kinds of evidence of revision 1. It must never change."""

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.walk import explore

# The columns of a table of evidence: the kinds; the class, its weightiest labelled vertex, its probability.
COMMON, AT_DEGREE, SPINE, STOPPED, LOG_STOPPED, LOG_VISITED, CLASS, SOURCE, CHANCE = range(9)
KINDS = 6
FIRST_WEIGHTS = np.array([0.0, 0.3, 0.3, 1.5, 0.7, 0.8])
BANDS = 32  # of degree: a vertex's band is the whole part of log₂(degree + 1)

_FLOOR = 0.05  # added to a share before its logarithm is taken
_BAND_PRIOR = 5  # labels' worth of belief that a band is like the whole graph
_COMMONEST = 8  # classes that are candidates even where no walk meets them


@kernel
def gather(
    rows: Ints, targets: Ints, weights: Floats, labels: Ints, sizes: Ints, by_band: Ints, vertex: int, on_spine: int
) -> Floats:
    """A row of evidence for each candidate class. The first is that of `on_spine`, the nearest label on the spine.

    The other classes share a last row, whose CLASS is minus their number. So the cost hardly grows with the classes.
    """
    reached, stopped, visited = explore(rows, targets, weights, labels, vertex)
    table = np.zeros((min(len(sizes), len(reached) + _COMMONEST) + 2, CHANCE + 1))
    row_of, weightiest = np.full(len(sizes), -1, np.int32), np.zeros(len(table))
    table[:, SOURCE] = on_spine
    table[0, CLASS], table[0, SPINE], row_of[labels[on_spine]], count = labels[on_spine], 1, 0, 1
    all_stopped = all_visited = 1e-12
    for place, other in enumerate(reached):
        label = labels[other]
        if label < 0:
            continue
        if row_of[label] < 0:
            table[count, CLASS], row_of[label] = label, count
            count += 1
        row, root = row_of[label], np.sqrt(np.float32(rows[other, DEGREE]))
        chance, visits = max(stopped[place], 0.0), visited[place] / (root * np.sqrt(root))  # a hub says less
        table[row, STOPPED] += chance
        table[row, LOG_VISITED] += visits
        all_stopped += chance
        all_visited += visits
        if chance + 1e-9 * visits > weightiest[row]:
            weightiest[row], table[row, SOURCE] = chance + 1e-9 * visits, other
    for label in _commonest(sizes):
        if label >= 0 and row_of[label] < 0:
            table[count, CLASS] = label
            count += 1

    in_band = by_band[int(np.log2(rows[vertex, DEGREE] + 1))]
    present, total, band_total = np.count_nonzero(sizes), sizes.sum(), in_band.sum()
    rest, band_rest, others = total, band_total, present - count
    table[count, CLASS] = -others
    table = table[: count + (others > 0)]
    for row in range(len(table)):
        label = int(table[row, CLASS])
        size, band_size = (sizes[label], in_band[label]) if label >= 0 else (rest / others, band_rest / others)
        rest, band_rest = rest - size, band_rest - band_size
        common = (size + 1) / (total + present)
        table[row, COMMON] = np.log(common)
        table[row, AT_DEGREE] = np.log((band_size / common + _BAND_PRIOR) / (band_total + _BAND_PRIOR))
        table[row, STOPPED] /= all_stopped
        table[row, LOG_STOPPED] = np.log(table[row, STOPPED] + _FLOOR)
        table[row, LOG_VISITED] = np.log(table[row, LOG_VISITED] / all_visited + _FLOOR)
    return table


@kernel
def _commonest(sizes: Ints) -> Ints:
    """The largest classes, largest first and then oldest first, padded with -1."""
    best, least = np.full(_COMMONEST, -1), 0
    for label in range(len(sizes)):
        if sizes[label] > least:
            place = _COMMONEST - 1
            while place and (best[place - 1] < 0 or sizes[best[place - 1]] < sizes[label]):
                best[place] = best[place - 1]
                place -= 1
            best[place] = label
            least = sizes[best[-1]] if best[-1] >= 0 else 0
    return best
