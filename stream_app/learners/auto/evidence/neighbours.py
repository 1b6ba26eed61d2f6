"""The labelled neighbours of each class: how many they are, and how many neighbours they share with the vertex."""

import numpy as np

from stream_app.graph.arrays import Floats, tight
from stream_app.graph.walk import AFTER_ONE, AFTER_TWO, LINKS, Walk
from stream_app.learners.auto.evidence.candidates import Met

NAME = "neighbours"
FIRST_WEIGHTS = {"log count": -0.35, "log triangles": 0.35}


@tight
def fill(table: Floats, at: int, walk: Walk, met: Met) -> None:
    """A triangle counts by the chance that a walk at its third corner steps to the labelled neighbour."""
    for k in range(met.labels):
        if walk.mass[AFTER_ONE, met.places[k]] == 0:  # the neighbours come first
            break
        table[met.rows[k], at] += 1
        table[met.rows[k], at + 1] += walk.mass[AFTER_TWO, met.places[k]] * walk.reached[LINKS, 0]
    for row in range(len(table)):
        if table[row, at]:
            table[row, at], table[row, at + 1] = np.log(1 + 2 * table[row, at]), np.log(1 + 4 * table[row, at + 1])
