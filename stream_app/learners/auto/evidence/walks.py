"""How much of two random walks a class takes: one stops at the first label, and one fades.

Each column is a share of what the walk leaves at all the labels. Unless its name says otherwise, a
visit to a vertex counts by its degree to the power -3/4, since a hub says less.
"""

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, tight
from stream_app.graph.walk import (
    AFTER_ONE,
    AFTER_TWO,
    FIRST_STEP,
    LABEL,
    LINKS,
    PERSISTENCE,
    VISITED,
    Walk,
)
from stream_app.learners.auto.evidence.block import Block, FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site

FIRST_WEIGHTS = {
    "stopped": FirstWeight(linked=1.15),
    "log_stopped": FirstWeight(linked=0.55),
    "log_stopped_finely": FirstWeight(linked=0.3),
    "log_stopped_by_degree": FirstWeight(linked=0.3),
    "log_visited": FirstWeight(linked=0.05),
    "log_visited_by_labelled_neighbours": FirstWeight(linked=0.45),
    "log_visited_with_hubs_in_full": FirstWeight(linked=-0.7),
    "log_visited_at_second_step": FirstWeight(linked=0.2),
    "log_visited_later": FirstWeight(linked=0.5),
}
COLUMN = positions(FIRST_WEIGHTS)

# Added to a share before its logarithm is taken.
FLOOR = 0.05
FINE_FLOOR = 0.005


@tight
def hub_damping(walk: Walk, place: int) -> float:
    """The degree of a vertex that the walk reached, to the power -3/4."""
    root = np.sqrt(np.float32(walk.reached[LINKS, place]))
    return 1 / (root * np.sqrt(root))


@tight
def _to_log_shares(columns: Floats, column: int, scale: float) -> None:
    """Replace a column of sums by the logarithms of their shares, times `scale`."""
    total = 1e-9
    for row in range(len(columns)):
        total += columns[row, column]
    for row in range(len(columns)):
        columns[row, column] = scale * np.log(columns[row, column] / total + FLOOR)


class Walks(Block):
    name = "walks"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @tight
    def fill(arrays: None, site: Site, columns: Floats) -> None:
        walk = site.walk
        candidates = site.candidates
        labelled_neighbours = 0.0  # their share of the vertex's weight
        for place in candidates.met:
            row = candidates.rows[walk.reached[LABEL, place]]
            damping = hub_damping(walk, place)
            visits = walk.mass[VISITED, place]
            at_first = walk.mass[AFTER_ONE, place]
            at_second = walk.mass[AFTER_TWO, place]
            later = visits - PERSISTENCE * (FIRST_STEP * at_first + PERSISTENCE * at_second)
            columns[row, COLUMN.log_visited] += visits * damping
            columns[row, COLUMN.log_visited_with_hubs_in_full] += visits
            columns[row, COLUMN.log_visited_at_second_step] += at_second * damping
            columns[row, COLUMN.log_visited_later] += max(later, 0.0) * damping
            labelled_neighbours += at_first
        _to_log_shares(columns, COLUMN.log_visited, 1.0)
        _to_log_shares(columns, COLUMN.log_visited_with_hubs_in_full, candidates.maturity)
        _to_log_shares(columns, COLUMN.log_visited_at_second_step, candidates.maturity)
        _to_log_shares(columns, COLUMN.log_visited_later, candidates.maturity)

        log_degree = np.log(max(1, site.graph.rows[site.vertex, DEGREE]) / 4) / 2
        for row in range(len(columns)):
            stopped = candidates.stopped[row]
            log_stopped = np.log(stopped + FLOOR)
            columns[row, COLUMN.stopped] = stopped
            columns[row, COLUMN.log_stopped] = log_stopped
            columns[row, COLUMN.log_stopped_finely] = np.log(stopped + FINE_FLOOR)
            columns[row, COLUMN.log_stopped_by_degree] = log_stopped * log_degree
            columns[row, COLUMN.log_visited_by_labelled_neighbours] = (
                columns[row, COLUMN.log_visited] * labelled_neighbours
            )
