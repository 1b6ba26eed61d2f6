"""What speaks for each class at a vertex: the six kinds of evidence that `auto` weighs."""

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.walk import explore

COMMON, AT_DEGREE, SPINE, STOPPED, LOG_STOPPED, LOG_VISITED = range(6)
KINDS = 6
FIRST_WEIGHTS = np.array([0.0, 0.3, 0.3, 1.5, 0.7, 0.8])
BANDS = 32  # of degree, each twice as wide as the last

_FLOOR = 0.05  # added to a share before its logarithm is taken
_BAND_PRIOR = 5  # labels' worth of belief that a band is like the whole graph
_COMMONEST = 8  # classes that are candidates even where no walk meets them


@kernel
def band_of(degree: int) -> int:
    """The whole part of log₂(degree + 1)."""
    return int(np.log2(degree + 1))


@kernel
def gather(
    rows: Ints, targets: Ints, weights: Floats, labels: Ints, sizes: Ints, by_band: Ints, vertex: int, on_spine: int
) -> tuple[Ints, Ints, Floats]:
    """The candidate classes, each one's weightiest labelled vertex (or -1), and a row of evidence for each.

    `on_spine` is the nearest labelled vertex on the spine; its class comes first. The classes that are left out share a
    last row, in which "class" is minus their number. So the cost hardly grows with the number of classes.
    """
    reached, stopped, visited = explore(rows, targets, weights, labels, vertex)
    room = min(len(sizes), len(reached) + _COMMONEST) + 2
    classes, sources, evidence = np.empty(room, np.int64), np.full(room, -1), np.zeros((room, KINDS))
    row_of, weightiest = np.full(len(sizes), -1, np.int32), np.zeros(room)
    classes[0], sources[0], row_of[labels[on_spine]], count = labels[on_spine], on_spine, 0, 1
    all_stopped = all_visited = 1e-12
    for place, other in enumerate(reached):
        label = labels[other]
        if label < 0:
            continue
        if row_of[label] < 0:
            classes[count], row_of[label] = label, count
            count += 1
        row, root = row_of[label], np.sqrt(rows[other, DEGREE])
        chance, visits = max(stopped[place], 0.0), visited[place] / (root * np.sqrt(root))  # a hub says less
        evidence[row, STOPPED] += chance
        evidence[row, LOG_VISITED] += visits
        all_stopped += chance
        all_visited += visits
        if chance + 1e-9 * visits > weightiest[row]:
            weightiest[row], sources[row] = chance + 1e-9 * visits, other
    for label in _commonest(sizes):
        if label >= 0 and row_of[label] < 0:
            classes[count] = label
            count += 1

    in_band = by_band[band_of(rows[vertex, DEGREE])]
    present, total, band_total = np.count_nonzero(sizes), sizes.sum(), in_band.sum()
    rest, band_rest, others = float(total), float(band_total), present - count
    classes[count] = -others
    for row in range(count + (others > 0)):
        size, band_size = (
            (sizes[classes[row]], in_band[classes[row]]) if row < count else (rest / others, band_rest / others)
        )
        rest, band_rest = rest - size, band_rest - band_size
        common = (size + 1) / (total + present)
        evidence[row, COMMON] = np.log(common)
        evidence[row, AT_DEGREE] = np.log((band_size / common + _BAND_PRIOR) / (band_total + _BAND_PRIOR))
        evidence[row, STOPPED] /= all_stopped
        evidence[row, LOG_STOPPED] = np.log(evidence[row, STOPPED] + _FLOOR)
        evidence[row, LOG_VISITED] = np.log(evidence[row, LOG_VISITED] / all_visited + _FLOOR)
    evidence[0, SPINE] = 1
    count += others > 0
    return classes[:count], sources[:count], evidence[:count]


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
