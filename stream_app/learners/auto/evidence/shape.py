"""The shape of a vertex's neighbourhood, whatever the labels in it."""

import numpy as np

from stream_app.graph.adjacency import DEGREE, START
from stream_app.graph.arrays import Floats, tight
from stream_app.graph.walk import AFTER_ONE, AFTER_TWO, LINKS
from stream_app.learners.auto.evidence.block import Block, FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site

FIRST_WEIGHTS = {
    "log_degree": FirstWeight(),
    "log_degree_squared": FirstWeight(),
    "neighbours_log_degree": FirstWeight(),
    "root_clustering": FirstWeight(),
    "mean_log_weight": FirstWeight(),
}
COLUMN = positions(FIRST_WEIGHTS)

_WEIGHTS_READ = 48  # of a hub's edges, evenly spaced


class Shape(Block):
    """Clustering is the chance that a walk's second step ends at another neighbour."""

    name = "shape"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @tight
    def fill(arrays: None, site: Site, columns: Floats) -> None:
        graph = site.graph
        walk = site.walk
        row = columns[0]
        degree = graph.rows[site.vertex, DEGREE]
        row[COLUMN.log_degree] = np.log(degree + 1)
        row[COLUMN.log_degree_squared] = row[COLUMN.log_degree] ** 2

        clustering = 0.0
        for place in range(1, walk.found):
            share = walk.mass[AFTER_ONE, place]
            if share > 0:
                row[COLUMN.neighbours_log_degree] += share * np.log(walk.reached[LINKS, place])
                clustering += walk.mass[AFTER_TWO, place]
        row[COLUMN.root_clustering] = np.sqrt(clustering)

        count = min(degree, _WEIGHTS_READ)
        for k in range(count):
            edge = graph.rows[site.vertex, START] + k * degree // count
            row[COLUMN.mean_log_weight] += np.log(graph.weights[edge]) / count
