"""What a vertex's own earlier labels say, where labels change."""

import numpy as np
from numpy.typing import NDArray

from stream_app.graph.arrays import Floats, kernel, tight
from stream_app.graph.cycles import DAY, count_near, phase_of
from stream_app.graph.graph_arrays import GraphArrays
from stream_app.graph.history_sums import (
    ALL,
    BEFORE_LAST,
    COUNT,
    DAY_PHASES,
    FADED,
    LAST,
    PRIOR_LABELS,
    SCALES,
    VERTEX_DAY_TERMS,
    HistorySums,
    expected_count,
    fading,
    instant_at,
    slot_of,
)
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.history_block import HistoryBlock
from stream_app.learners.auto.evidence.site import Site

FIRST_WEIGHTS = {
    "log_lift": FirstWeight(observed=0.7),
    "log_lift_at_the_same_times": FirstWeight(),
    "log_lift_at_this_hour": FirstWeight(),
    "is_last": FirstWeight(observed=1.0),
    "is_before_last": FirstWeight(),
    "last_faded_fast": FirstWeight(),
    "last_faded": FirstWeight(observed=1.0),
    "last_faded_slowly": FirstWeight(),
    "log_lift_just_now": FirstWeight(),
    "log_lift_lately": FirstWeight(),
    "log_lift_for_a_while": FirstWeight(),
}
COLUMN = positions(FIRST_WEIGHTS)

RECENT_PRIOR = 0.3  # labels' worth of belief that a vertex has lately been as usual


class OwnHistory(HistoryBlock):
    name = "own_history"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @tight
    def propose(
        history: HistorySums,
        graph: GraphArrays,
        vertex: int,
        nearest: int,
        wanted: NDArray[np.bool_],
    ) -> None:
        for label in history.vertex_classes[vertex]:
            if label >= 0:
                wanted[label] = True

    @staticmethod
    @kernel
    def fill(history: HistorySums, site: Site, columns: Floats) -> None:
        vertex = site.vertex
        classes = history.vertex_classes[vertex]
        of_all = history.vertex_sums[vertex, ALL]
        if of_all[COUNT] == 0:
            return
        now = instant_at(history.clock, site.time)
        age = now.moment - history.vertex_times[vertex]
        hour = phase_of(now.moment, DAY, VERTEX_DAY_TERMS, now.is_time)
        all_at_hour = count_near(of_all, DAY_PHASES, hour)
        never_seen = np.zeros(len(of_all), np.float32)

        for row in range(len(columns)):
            label = site.candidates.classes[row]
            prior = site.candidates.priors[row]
            slot = slot_of(history, vertex, label)
            of_class = history.vertex_sums[vertex, slot] if slot >= 0 else never_seen
            usual = (of_class[COUNT] + PRIOR_LABELS * prior) / (of_all[COUNT] + PRIOR_LABELS)
            expected = expected_count(history, vertex, label, prior)
            at_hour = count_near(of_class, DAY_PHASES, hour)
            is_last = label >= 0 and classes[LAST] == label

            values = columns[row]
            values[COLUMN.log_lift] = np.log(usual / prior)
            values[COLUMN.log_lift_at_the_same_times] = np.log(
                (of_class[COUNT] + 1) / (expected + 1)
            )
            values[COLUMN.log_lift_at_this_hour] = np.log(
                (at_hour / usual + PRIOR_LABELS) / (all_at_hour + PRIOR_LABELS)
            )
            values[COLUMN.is_last] = is_last
            values[COLUMN.is_before_last] = label >= 0 and classes[BEFORE_LAST] == label
            for scale in range(len(SCALES)):
                left = fading(age, now.unit, scale)
                recent = of_class[FADED + scale] * left
                all_recent = of_all[FADED + scale] * left
                values[COLUMN.last_faded_fast + scale] = is_last * left
                values[COLUMN.log_lift_just_now + scale] = np.log(
                    (recent / usual + RECENT_PRIOR) / (all_recent + RECENT_PRIOR)
                )
