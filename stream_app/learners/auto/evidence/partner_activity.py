"""The mean activity of those to whom a vertex has sent, and of those from whom it has received."""

from collections.abc import Iterator

import numpy as np

from stream_app.graph.activity_rows import (
    COUNT,
    FIRST,
    FIRST_FEATURE,
    PER_FEATURE,
    TOTAL,
    VALUES,
    ActivityRows,
    recent_count,
)
from stream_app.graph.adjacency import DEGREE
from stream_app.graph.arrays import Floats, kernel, tight
from stream_app.learners.auto.evidence.activity_block import (
    DIRECTIONS,
    RECENT_FLOOR,
    ActivityBlock,
    log_hours_since,
    sum_activity,
)
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.partners import spaced_edge
from stream_app.learners.auto.evidence.site import Site

PER_DIRECTION = "log_count", "log_this_month", "log_hours_since_first"  # then each feature's mean
COLUMN = positions(PER_DIRECTION)
GROUPS = "receivers", "senders"

PARTNERS_READ = 32
_MONTH = 3  # its place in SPANS
_SENT_CHANNELS = np.uint64(0x5555555555555555)  # the even bits


@tight
def _describe(sums: Floats, now: float, values: Floats) -> None:
    """One partner's values in one direction. What it lacks is NaN."""
    values[COLUMN.log_count] = np.log(1 + sums[COUNT])
    values[COLUMN.log_this_month] = np.log(recent_count(sums, _MONTH, now) + RECENT_FLOOR)
    values[COLUMN.log_hours_since_first] = log_hours_since(sums[FIRST], now)
    for feature in range(len(values) - len(PER_DIRECTION)):
        of_feature = sums[FIRST_FEATURE + PER_FEATURE * feature :]
        values[len(PER_DIRECTION) + feature] = np.arcsinh(of_feature[TOTAL] / of_feature[VALUES])


class PartnerActivity(ActivityBlock):
    name = "partner_activity"

    def list_columns(self) -> Iterator[tuple[str, FirstWeight]]:
        names = [*PER_DIRECTION, *(f"mean[{name}]" for name in self.activity.feature_names)]
        for group in GROUPS:
            for direction in DIRECTIONS:
                for name in names:
                    yield f"{group}.{direction}.{name}", FirstWeight()

    @staticmethod
    @kernel
    def fill(rows: ActivityRows, site: Site, columns: Floats) -> None:
        graph = site.graph
        width = columns.shape[1] // (len(GROUPS) * len(DIRECTIONS))
        sums = np.empty((2, rows.sums.shape[1]))
        values = np.empty(2 * width)
        counts = np.zeros(columns.shape[1])
        count = min(graph.rows[site.vertex, DEGREE], PARTNERS_READ)
        for k in range(count):
            edge = spaced_edge(graph, site.vertex, k, count)
            sum_activity(rows, graph.targets[edge], site.time, sums)
            _describe(sums[0], site.time, values[:width])
            _describe(sums[1], site.time, values[width:])
            for group in range(len(GROUPS)):
                if graph.channels[edge] & (_SENT_CHANNELS << np.uint64(group)):
                    for place in range(len(values)):
                        if not np.isnan(values[place]):
                            columns[0, group * len(values) + place] += values[place]
                            counts[group * len(values) + place] += 1
        for column in range(len(counts)):
            columns[0, column] /= counts[column]  # NaN where no partner had a value
