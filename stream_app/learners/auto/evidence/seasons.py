"""What the whole graph's labels say of this moment: its hour, its day, and the recent past."""

import numpy as np

from stream_app.graph.arrays import Floats, kernel
from stream_app.graph.cycles import DAY, WEEK, phase_of
from stream_app.graph.history_sums import (
    DAY_PHASES,
    DAY_TERMS,
    SCALES,
    WEEK_PHASES,
    WEEK_TERMS,
    HistorySums,
    instant_at,
    recent_lift,
    seasonal_lift,
)
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.history_block import HistoryBlock
from stream_app.learners.auto.evidence.site import Site

FIRST_WEIGHTS = {
    "log_lift_at_this_hour": FirstWeight(),
    "log_lift_at_this_time_of_week": FirstWeight(),
    "log_lift_just_now": FirstWeight(),
    "log_lift_lately": FirstWeight(),
    "log_lift_for_a_while": FirstWeight(),
}
COLUMN = positions(FIRST_WEIGHTS)


class Seasons(HistoryBlock):
    name = "seasons"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @kernel
    def fill(history: HistorySums, site: Site, columns: Floats) -> None:
        now = instant_at(history.clock, site.time)
        day = phase_of(now.moment, DAY, DAY_TERMS, now.is_time)
        week = phase_of(now.moment, WEEK, WEEK_TERMS, now.is_time)
        for row in range(len(columns)):
            label = site.candidates.classes[row]
            if label < 0:
                continue
            daily = seasonal_lift(history, label, DAY_PHASES, day)
            weekly = seasonal_lift(history, label, WEEK_PHASES, week)
            columns[row, COLUMN.log_lift_at_this_hour] = np.log(daily)
            columns[row, COLUMN.log_lift_at_this_time_of_week] = np.log(weekly)
            for scale in range(len(SCALES)):
                recent = recent_lift(history, label, now, scale)
                columns[row, COLUMN.log_lift_just_now + scale] = np.log(recent)
