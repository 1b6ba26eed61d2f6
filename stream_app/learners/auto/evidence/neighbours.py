"""The labelled neighbours of each class: how many there are, and how many triangles they close."""

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, tight
from stream_app.graph.walk import AFTER_ONE, AFTER_TWO, LABEL
from stream_app.learners.auto.evidence.block import Block, FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site

FIRST_WEIGHTS = {
    "log_count": FirstWeight(linked=-0.35),
    "log_triangles": FirstWeight(linked=0.35),
}
COLUMN = positions(FIRST_WEIGHTS)


class NeighbourLabels(Block):
    """A triangle counts by the chance that a walk at its third corner steps to the neighbour."""

    name = "neighbours"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @tight
    def fill(arrays: None, site: Site, columns: Floats) -> None:
        walk = site.walk
        degree = site.graph.rows[site.vertex, DEGREE]
        for place in site.candidates.met:
            if walk.mass[AFTER_ONE, place] == 0:  # the neighbours come first
                break
            row = site.candidates.rows[walk.reached[LABEL, place]]
            columns[row, COLUMN.log_count] += 1
            columns[row, COLUMN.log_triangles] += walk.mass[AFTER_TWO, place] * degree

        maturity = site.candidates.maturity
        for row in range(len(columns)):
            count = columns[row, COLUMN.log_count]
            triangles = columns[row, COLUMN.log_triangles]
            if count:
                columns[row, COLUMN.log_count] = maturity * np.log(1 + 2 * count)
                columns[row, COLUMN.log_triangles] = maturity * np.log(1 + 4 * triangles)
