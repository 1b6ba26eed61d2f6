"""What every block is given about a vertex: one walk from it, and the candidate classes.

Only the classes that matter here get a row of their own. The others share one, so a graph with
many classes costs little more than a graph with few.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats, Ints, kernel, tight
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.walk import LABEL, STOPPED, VERTEX, VISITED, Walk

NOBODY = -1  # as the vertex whose label is hidden
_COMMONEST = 8  # classes that are candidates even where the walk does not meet them
_FEW_LABELS = 10


class Candidates(NamedTuple):
    """The rows of a table. `classes`, `sources` and `stopped` are as in `ClassTable`.

    `priors` has the share of the labels that one class of each row has, and `rows` each class's
    row, or -1. `met` has the places in the walk of the labelled vertices, neighbours first.

    `maturity` rises from 0 to 1 with the number of labels. The finer columns mislead among a few
    labels, so they are scaled by it.
    """

    classes: Ints
    sources: Ints
    stopped: Floats
    priors: Floats
    rows: Ints
    met: Ints
    maturity: float


class Site(NamedTuple):
    """A vertex at a time, seen as if the vertex `hidden` had no label.

    `nearest` is the nearest other label on the spine, or -1. `time` is NaN if there is none.
    """

    graph: GraphArrays
    vertex: int
    hidden: int
    time: float
    nearest: int
    walk: Walk
    candidates: Candidates


@kernel
def choose_candidates(
    walk: Walk, sizes: Ints, wanted: NDArray[np.bool_], nearest: int, nearest_label: int
) -> Candidates:
    """Rows for the spine's class, the classes met, those `wanted`, the commonest, and the others.

    `sizes` has each class's number of labels. A class with none gets no row.
    """
    met = _labelled_places(walk)
    rows = np.full(len(sizes), -1, np.int32)
    count = 0
    if nearest >= 0:
        rows[nearest_label] = 0
        count = 1
    for place in met:
        label = walk.reached[LABEL, place]
        if rows[label] < 0:
            rows[label] = count
            count += 1

    cutoff = _largest_uncommon_size(sizes)
    ties_left = _COMMONEST
    others = 0
    for label in range(len(sizes)):
        if sizes[label] and rows[label] < 0:
            is_common = sizes[label] > cutoff or (sizes[label] == cutoff and ties_left > 0)
            if wanted[label] or is_common:
                rows[label] = count
                count += 1
                ties_left -= 1
            else:
                others += 1

    height = count + (others > 0)
    labelled = total(sizes)
    candidates = Candidates(
        np.full(height, -others),
        np.full(height, nearest),
        np.zeros(height),
        np.zeros(height),
        rows,
        met,
        labelled / (labelled + _FEW_LABELS),
    )
    _fill_classes(candidates, sizes)
    _fill_from_walk(candidates, walk, np.zeros(height))
    return candidates


@kernel
def one_candidate(label: int) -> Candidates:
    """The ranker's single row, of which only the class is filled in."""
    nothing = np.zeros(0, np.int32)
    return Candidates(
        np.full(1, label), np.full(1, -1), np.zeros(1), np.zeros(1), nothing, nothing, 1.0
    )


@tight
def total(sizes: Ints) -> int:
    """The sum, which compiles sooner than numpy's."""
    labelled = 0
    for size in sizes:
        labelled += size
    return labelled


@kernel
def _labelled_places(walk: Walk) -> Ints:
    places = np.empty(walk.found, np.int32)
    count = 0
    for place in range(walk.found):
        places[count] = place
        count += walk.reached[LABEL, place] >= 0
    return places[:count]


@tight
def _fill_classes(candidates: Candidates, sizes: Ints) -> None:
    """Write each row's class and prior, with one label added to each class."""
    smoothed_total = 0
    for size in sizes:
        smoothed_total += size + (size > 0)
    for label in range(len(sizes)):
        row = candidates.rows[label]
        if row >= 0:
            candidates.classes[row] = label
        if sizes[label]:  # a row of -1 is the last, which takes the mean of its classes
            classes_in_row = max(1, -candidates.classes[row])
            candidates.priors[row] += (sizes[label] + 1) / smoothed_total / classes_in_row


@tight
def _fill_from_walk(candidates: Candidates, walk: Walk, heaviest: Floats) -> None:
    """Write where the walk stopped, and each row's weightiest label."""
    all_stopped = 1e-12
    for place in candidates.met:
        row = candidates.rows[walk.reached[LABEL, place]]
        stopped = max(walk.mass[STOPPED, place], 0.0)
        candidates.stopped[row] += stopped
        all_stopped += stopped
        weight = stopped + 1e-9 * walk.mass[VISITED, place]
        if weight > heaviest[row]:
            heaviest[row] = weight
            candidates.sources[row] = walk.reached[VERTEX, place]
    for row in range(len(candidates.stopped)):
        candidates.stopped[row] /= all_stopped


@kernel
def _largest_uncommon_size(sizes: Ints) -> int:
    """The size of the largest class that is not among the commonest."""
    if len(sizes) <= _COMMONEST:
        return 0
    largest = np.zeros(_COMMONEST + 1, np.int64)
    for size in sizes:
        place = _COMMONEST
        if size > largest[place]:
            while place and largest[place - 1] < size:
                largest[place] = largest[place - 1]
                place -= 1
            largest[place] = size
    return largest[_COMMONEST]
