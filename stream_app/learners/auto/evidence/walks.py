"""How much of two random walks a class takes: the one that stops at the first label, and the one that fades."""

import numpy as np

from stream_app.graph.arrays import Floats, kernel
from stream_app.graph.walk import AFTER_ONE, AFTER_TWO, FIRST_STEP, LINKS, PERSISTENCE, STOPPED, VISITED, Walk
from stream_app.learners.auto.evidence.candidates import Met

NAME = "walks"
FIRST_WEIGHTS = {
    "stopped": 1.15,
    "log stopped": 0.55,
    "log stopped, finely": 0.3,
    "log stopped, by log degree": 0.3,
    "log visited": 0.05,
    "log visited, by the labelled share of neighbours": 0.45,
    "log visited, hubs in full": -0.7,
    "log visited in two steps": 0.2,
    "log visited later": 0.5,
}

FLOOR, FINE_FLOOR = 0.05, 0.005  # added to a share before its logarithm is taken
_STOPPED, _VISITED, _IN_FULL, _IN_TWO, _LATER = range(5)


@kernel
def fill(table: Floats, at: int, walk: Walk, met: Met) -> None:
    """Each class's share of what the walks leave at labels. A visit counts by its vertex's degree to the power -3/4."""
    sums, totals, beside = np.zeros((len(table), 5)), np.full(5, 1e-12), 0.0
    for k in range(met.labels):
        place, of = np.uint64(met.places[k]), np.uint64(met.rows[k])
        root = np.sqrt(np.float32(walk.reached[LINKS, place]))
        damping, visits = 1 / (root * np.sqrt(root)), walk.mass[VISITED, place]
        one, two = walk.mass[AFTER_ONE, place], walk.mass[AFTER_TWO, place]
        sums[of, _STOPPED] += max(walk.mass[STOPPED, place], 0.0)
        sums[of, _VISITED] += visits * damping
        sums[of, _IN_FULL] += visits
        sums[of, _IN_TWO] += two * damping
        sums[of, _LATER] += max(visits - PERSISTENCE * (FIRST_STEP * one + PERSISTENCE * two), 0.0) * damping
        beside += one
    for row in range(len(table)):
        for kind in range(5):
            totals[kind] += sums[row, kind]
    breadth = np.log(max(1, walk.reached[LINKS, 0]) / 4) / 2
    for row in range(len(table)):
        stopped = table[row, at] = sums[row, _STOPPED] / totals[_STOPPED]
        table[row, at + 1] = np.log(stopped + FLOOR)
        table[row, at + 2] = np.log(stopped + FINE_FLOOR)
        table[row, at + 3] = table[row, at + 1] * breadth
        table[row, at + 4] = np.log(sums[row, _VISITED] / totals[_VISITED] + FLOOR)
        table[row, at + 5] = table[row, at + 4] * beside
        for kind in range(_IN_FULL, _LATER + 1):
            table[row, at + 4 + kind] = np.log(sums[row, kind] / (totals[kind] + 1e-9) + FLOOR)
