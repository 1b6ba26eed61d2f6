"""What a vertex has done in each channel: with whom, how lately, and with what numbers.

Counts go through a logarithm and numbers through arcsinh, since both have heavy tails.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_app.graph.activity_rows import (
    COUNT,
    FIRST_FEATURE,
    GREATEST,
    LAST,
    LEAST,
    PER_FEATURE,
    TOTAL,
    VALUES,
    ActivityRows,
    recent_count,
)
from stream_app.graph.arrays import Floats, kernel, tight
from stream_app.learners.auto.evidence.activity_block import (
    RECENT_FLOOR,
    ActivityBlock,
    log_hours_since,
    sum_activity,
)
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.partners import count_partners
from stream_app.learners.auto.evidence.site import Site

OF_PARTNERS = "log_count", "log_partners", "mutual_share"
OF_TIME = "log_this_day", "log_this_month", "log_hours_since_last"
OF_A_NUMBER = "total", "mean", "least", "greatest"
PARTNERS = positions(OF_PARTNERS)
TIME = positions(OF_TIME)
NUMBER = positions(OF_A_NUMBER)
_DAY = 1
_MONTH = 3  # places in SPANS


class ChannelActivity(NamedTuple):
    rows: ActivityRows
    channels: int
    is_timed: bool


@tight
def _write_numbers(sums: Floats, values: Floats) -> None:
    """Write the columns of each edge feature. Without a value, all but the total are missing."""
    for feature in range((len(sums) - FIRST_FEATURE) // PER_FEATURE):
        of_feature = sums[FIRST_FEATURE + PER_FEATURE * feature :]
        own = values[len(OF_A_NUMBER) * feature :]
        has_values = of_feature[VALUES] > 0
        own[NUMBER.total] = np.arcsinh(of_feature[TOTAL])
        own[NUMBER.mean] = np.arcsinh(of_feature[TOTAL] / of_feature[VALUES])
        own[NUMBER.least] = np.arcsinh(of_feature[LEAST]) if has_values else np.nan
        own[NUMBER.greatest] = np.arcsinh(of_feature[GREATEST]) if has_values else np.nan


class OwnActivity(ActivityBlock):
    name = "activity"

    def list_columns(self) -> Iterator[tuple[str, FirstWeight]]:
        names = [*OF_PARTNERS]
        if self.activity.is_timed:
            names += OF_TIME
        for feature in self.activity.feature_names:
            names += [f"{statistic}[{feature}]" for statistic in OF_A_NUMBER]
        return self.in_each_channel(names)

    def arrays(self) -> ChannelActivity:  # type: ignore[override]
        activity = self.activity
        return ChannelActivity(super().arrays(), 2 * len(activity.relations), activity.is_timed)

    @staticmethod
    @kernel
    def fill(arrays: ChannelActivity, site: Site, columns: Floats) -> None:
        sums = np.empty((arrays.channels, arrays.rows.sums.shape[1]))
        sum_activity(arrays.rows, site.vertex, site.time, sums)
        partners, mutual = count_partners(site.graph, site.vertex, arrays.channels)
        width = columns.shape[1] // arrays.channels
        for channel in range(arrays.channels):
            own = sums[channel]
            values = columns[0, channel * width :]
            values[PARTNERS.log_count] = np.log(1 + own[COUNT])
            values[PARTNERS.log_partners] = np.log(1 + partners[channel])
            values[PARTNERS.mutual_share] = mutual[channel] / partners[channel]
            values = values[len(OF_PARTNERS) :]
            if arrays.is_timed:
                today = recent_count(own, _DAY, site.time)
                this_month = recent_count(own, _MONTH, site.time)
                values[TIME.log_this_day] = np.log(today + RECENT_FLOOR)
                values[TIME.log_this_month] = np.log(this_month + RECENT_FLOOR)
                values[TIME.log_hours_since_last] = log_hours_since(own[LAST], site.time)
                values = values[len(OF_TIME) :]
            _write_numbers(own, values)
