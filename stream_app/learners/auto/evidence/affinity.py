"""Which classes are found near which: how often a vertex was of this class, when its walk stopped at those."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, tight
from stream_app.learners.auto.softmax import CLASS
from stream_app.stored import array

NAME = "affinity"
FIRST_WEIGHTS = {"log lift": 0.7}

MOST_CLASSES = 128  # any further class is taken to be found near itself
PRIOR = 5  # examples' worth of belief that half of the vertices are like what their walks meet, and half like any other
FADING = 0.001  # of the table, at each example
_FLOOR = 0.05


class Affinity:
    """`near[k, c]` is how much of the walks from recent examples of class c stopped at class k."""

    def __init__(self) -> None:
        self.near: Floats = np.zeros((0, 0))

    def grow(self, classes: int) -> None:
        if (missing := min(classes, MOST_CLASSES) - len(self.near)) > 0:
            self.near = np.pad(self.near, (0, missing))

    def class_leaving(self, label: int) -> None:
        if label < len(self.near):
            self.near[label] = self.near[:, label] = 0

    @staticmethod
    def memory(classes: int) -> int:
        return 8 * min(classes, MOST_CLASSES) ** 2

    def state(self, classes: int) -> Any:
        self.grow(classes)
        return self.near

    def restore(self, state: Any, classes: int) -> None:
        side = min(classes, MOST_CLASSES)
        self.near = array(state, np.float64, (side, side), "auto's affinity of classes", 0, 1e9).copy()


@tight
def fill(table: Floats, at: int, near: Floats, stopped: int, shares: Floats) -> None:
    """The logarithm of the class's chance, going by the column of where the walk `stopped`, over its share."""
    for source in range(len(table)):
        met, weight = int(table[source, CLASS]), table[source, stopped]
        if weight > 0:
            total = float(PRIOR)
            for label in range(len(near) if met < len(near) else 0):
                total += near[met, label]
            for row in range(len(table)):
                label = int(table[row, CLASS])
                seen = near[met, label] if met < len(near) and 0 <= label < len(near) else 0.0
                table[row, at] += weight * (seen + PRIOR / 2 * (shares[row] + (row == source))) / total
    for row in range(len(table)):
        table[row, at] = np.log(table[row, at] / shares[row] + _FLOOR)


@tight
def learn(near: Floats, table: Floats, stopped: int, label: int, examples: int) -> None:
    """Count an example. The table fades once in every 64."""
    for row in range(len(table)):
        met = int(table[row, CLASS])
        if 0 <= met < len(near) and label < len(near):
            near[met, label] += table[row, stopped]
    if examples % 64 == 0:
        for met in range(len(near)):
            for other in range(len(near)):
                near[met, other] *= 1 - 64 * FADING
