"""How active a vertex is, and has lately been, in each direction and in any relation."""

from collections.abc import Iterator

import numpy as np

from stream_app.graph.activity_rows import COUNT, FIRST, LAST, SPANS, ActivityRows, recent_count
from stream_app.graph.arrays import Floats, kernel
from stream_app.learners.auto.evidence.activity_block import (
    DIRECTIONS,
    RECENT_FLOOR,
    ActivityBlock,
    log_hours_since,
    sum_activity,
)
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site

# Before any case is known, recent activity is the best guide.
PER_DIRECTION = {
    "log_count": FirstWeight(),
    "log_this_hour": FirstWeight(),
    "log_this_day": FirstWeight(),
    "log_this_week": FirstWeight(),
    "log_this_month": FirstWeight(0.4),
    "log_hours_since_first": FirstWeight(),
    "log_hours_since_last": FirstWeight(),
}
COLUMN = positions(PER_DIRECTION)


class Recency(ActivityBlock):
    """Only the count is there until an interaction has had a time."""

    name = "recency"

    def list_columns(self) -> Iterator[tuple[str, FirstWeight]]:
        for direction in DIRECTIONS:
            for name, weight in PER_DIRECTION.items():
                if self.activity.is_timed or name == "log_count":
                    yield f"{direction}.{name}", weight

    @staticmethod
    @kernel
    def fill(rows: ActivityRows, site: Site, columns: Floats) -> None:
        sums = np.empty((2, rows.sums.shape[1]))
        sum_activity(rows, site.vertex, site.time, sums)
        width = columns.shape[1] // 2
        for direction in range(2):
            own = sums[direction]
            values = columns[0, direction * width :]
            values[COLUMN.log_count] = np.log(1 + own[COUNT])
            if width == 1:
                continue
            for span in range(len(SPANS)):
                recent = recent_count(own, span, site.time)
                values[COLUMN.log_this_hour + span] = np.log(recent + RECENT_FLOOR)
            values[COLUMN.log_hours_since_first] = log_hours_since(own[FIRST], site.time)
            values[COLUMN.log_hours_since_last] = log_hours_since(own[LAST], site.time)
