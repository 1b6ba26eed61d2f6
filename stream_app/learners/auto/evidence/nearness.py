"""How near the confirmed cases are, and the cleared vertices, going by the walk that fades.

The walk's visits are a personalised PageRank. A "lift" is the cases' share of some visits, as a
multiple of their share of all vertices. The vertex's own label is never read, so a known case is
described just as it would be if it were not known.
"""

from typing import Any

import numpy as np

from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, Ints, tight
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.walk import (
    AFTER_ONE,
    AFTER_TWO,
    FIRST_STEP,
    LABEL,
    LINKS,
    PERSISTENCE,
    VISITED,
)
from stream_app.learners.auto.evidence.block import Block, FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site
from stream_app.stored import number

FIRST_WEIGHTS = {
    "log_lift": FirstWeight(1.5),
    "root_lift": FirstWeight(),
    "log_lift_by_degree": FirstWeight(),
    "log_lift_with_hubs_damped": FirstWeight(),
    "log_lift_past_neighbours": FirstWeight(),
    "root_lift_at_second_step": FirstWeight(),
    "log_pagerank": FirstWeight(),
    "log_neighbouring_cases": FirstWeight(),
    "root_cleared_share": FirstWeight(-0.3),
}
# Where interactions have times, nearness shares the lead with recent activity.
FIRST_WEIGHTS_IN_TIME = FIRST_WEIGHTS | {"log_lift": FirstWeight(0.6)}
COLUMN = positions(FIRST_WEIGHTS)

FLOOR = 0.03  # added to a lift before its logarithm is taken


class Nearness(Block):
    """The cases' share of all vertices is that of the last fit.

    Were it counted afresh, hiding a case's own label would show in it.
    """

    name = "nearness"
    first_weights = FIRST_WEIGHTS

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        self._case_rate = 1.0
        self.update_columns()

    def update_columns(self) -> bool:
        before = self.first_weights
        activity = self.graph.activity
        is_timed = activity is not None and activity.is_timed
        self.first_weights = FIRST_WEIGHTS_IN_TIME if is_timed else FIRST_WEIGHTS
        return self.first_weights is not before

    @staticmethod
    @tight
    def fill(case_rate: float, site: Site, columns: Floats) -> None:
        walk = site.walk
        positive = site.candidates.classes[0]
        # Each sum is kept twice: over all the vertices reached, and over the cases among them.
        visits = damped = later = second = neighbours = 1e-12
        case_visits = case_damped = case_later = case_second = case_neighbours = 0.0
        cleared_visits = 0.0
        for place in range(1, walk.found):
            at_first = walk.mass[AFTER_ONE, place]
            at_second = walk.mass[AFTER_TWO, place]
            past_first = max(walk.mass[VISITED, place] - PERSISTENCE * FIRST_STEP * at_first, 0.0)
            visited = past_first + PERSISTENCE * at_first
            per_edge = visited / walk.reached[LINKS, place]
            visits += visited
            damped += per_edge
            later += past_first
            second += at_second
            neighbours += at_first > 0
            label = walk.reached[LABEL, place]
            if label >= 0 and label == positive:
                case_visits += visited
                case_damped += per_edge
                case_later += past_first
                case_second += at_second
                case_neighbours += at_first > 0
            elif label >= 0:
                cleared_visits += visited

        degree = site.graph.rows[site.vertex, DEGREE]
        lift = case_visits / visits / case_rate
        row = columns[0]
        row[COLUMN.log_lift] = np.log(lift + FLOOR)
        row[COLUMN.root_lift] = np.sqrt(lift)
        row[COLUMN.log_lift_by_degree] = np.log(degree + 1) * np.log(lift + 0.1)
        row[COLUMN.log_lift_with_hubs_damped] = np.log(case_damped / damped / case_rate + FLOOR)
        row[COLUMN.log_lift_past_neighbours] = np.log(case_later / later / case_rate + FLOOR)
        row[COLUMN.root_lift_at_second_step] = np.sqrt(case_second / second / case_rate)
        row[COLUMN.log_pagerank] = np.log(case_damped / case_rate + 1e-3)
        row[COLUMN.log_neighbouring_cases] = np.log(case_neighbours / neighbours * degree + 1)
        row[COLUMN.root_cleared_share] = np.sqrt(cleared_visits / visits)

    def arrays(self) -> float:
        return self._case_rate

    def fit_to_cases(self, cases: Ints, others: Ints, case_rate: float) -> None:
        self._case_rate = case_rate

    def state(self) -> Any:
        return self._case_rate

    def restore(self, state: Any) -> None:
        self._case_rate = number(state, float, "auto's rate of cases", 1e-12, 1)
