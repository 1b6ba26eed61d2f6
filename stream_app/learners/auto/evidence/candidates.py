"""The classes that get a row of their own in a table of evidence. The others share one, so many classes cost little."""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.walk import LABEL, STOPPED, VERTEX, VISITED, Walk
from stream_app.learners.auto.softmax import CLASS, EXTRA, SOURCE

_COMMONEST = 8  # classes that are candidates even where no walk meets them


class Met(NamedTuple):
    """The first `labels` entries give each labelled vertex that a walk met: its place there, and its class's row."""

    labels: int
    places: Ints
    rows: Ints


@kernel
def table_for(walk: Walk, sizes: Ints, on_spine: int, spine_label: int, listed: int, kinds: int) -> tuple[Floats, Met]:
    """An empty table, with each row's CLASS and SOURCE, and where the walk met those classes.

    The rows are for the spine's class, if any; the classes met; those below `listed`; the commonest; and the others.
    """
    row_of, count = np.full(len(sizes), -1, np.int32), 0
    places, rows, labels = np.empty(walk.found, np.int32), np.empty(walk.found, np.int32), 0
    if on_spine >= 0:
        row_of[spine_label], count = 0, 1
    for place in range(walk.found):
        places[labels] = place
        labels += walk.reached[LABEL, place] >= 0
    for k in range(labels):
        label = walk.reached[LABEL, places[k]]
        if row_of[label] < 0:
            row_of[label], count = count, count + 1
        rows[k] = row_of[label]
    least, others, ties = _next_largest(sizes), 0, _COMMONEST
    for label in range(len(sizes)):
        if sizes[label] and row_of[label] < 0:
            if label < listed or sizes[label] > least or (sizes[label] == least and ties > 0):
                row_of[label], count, ties = count, count + 1, ties - 1
            else:
                others += 1
    table = np.zeros((count + (others > 0), kinds + EXTRA))
    for label in range(len(sizes)):
        if sizes[label]:
            table[row_of[label], CLASS] = label if row_of[label] >= 0 else -others
            table[row_of[label], SOURCE] = on_spine
    weightiest = np.zeros(len(table))
    for k in range(labels):
        weight = max(walk.mass[STOPPED, places[k]], 0.0) + 1e-9 * walk.mass[VISITED, places[k]]
        if weight > weightiest[rows[k]]:
            weightiest[rows[k]], table[rows[k], SOURCE] = weight, walk.reached[VERTEX, places[k]]
    return table, Met(labels, places, rows)


@kernel
def _next_largest(sizes: Ints) -> int:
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
