"""What the pasts of the nearest labelled vertices say, where labels change.

Each of them counts by its share of the walk's visits. An "excess" is a class's share of a vertex's
labels less what was to be expected, and a "surprise" is the excess of its last label alone.
"""

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.graph.cycles import DAY, count_near, phase_of
from stream_app.graph.history_sums import (
    ALL,
    COUNT,
    DAY_PHASES,
    FADED,
    LAST,
    PRIOR_LABELS,
    SCALES,
    VERTEX_DAY_TERMS,
    HistorySums,
    fading,
    instant_at,
    slot_of,
)
from stream_app.graph.walk import VERTEX, VISITED
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.history_block import HistoryBlock
from stream_app.learners.auto.evidence.site import Site
from stream_app.learners.auto.evidence.walks import hub_damping

FIRST_WEIGHTS = {
    "excess": FirstWeight(),
    "excess_at_this_hour": FirstWeight(),
    "last_faded_fast": FirstWeight(),
    "last_faded": FirstWeight(observed=0.5),
    "last_faded_slowly": FirstWeight(),
    "surprise_faded_fast": FirstWeight(),
    "surprise_faded": FirstWeight(),
    "surprise_faded_slowly": FirstWeight(),
    "log_lift_just_now": FirstWeight(),
    "log_lift_lately": FirstWeight(),
    "log_lift_for_a_while": FirstWeight(),
}
COLUMN = positions(FIRST_WEIGHTS)

NEAREST = 32  # labelled vertices whose past is read
FLOOR = 0.05  # added to a count before its logarithm is taken
STALE_WEIGHT = 0.1  # added to the weight of the faded labels, so that stale ones say little


@kernel
def _most_visited(site: Site) -> tuple[Ints, Floats]:
    """The NEAREST labelled vertices in order, and their shares of the visits to all labels."""
    vertices = np.empty(NEAREST + 1, np.int64)
    visits = np.empty(NEAREST + 1)
    count = 0
    total = 1e-300
    for place in site.candidates.met:
        visited = site.walk.mass[VISITED, place] * hub_damping(site.walk, place)
        total += visited
        k = count
        while k and visits[k - 1] < visited:
            vertices[k] = vertices[k - 1]
            visits[k] = visits[k - 1]
            k -= 1
        vertices[k] = site.walk.reached[VERTEX, place]
        visits[k] = visited
        count = min(count + 1, NEAREST)
    for k in range(count):
        visits[k] /= total
    return vertices[:count], visits[:count]


class NearbyHistory(HistoryBlock):
    name = "nearby_history"
    part = "graph"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @kernel
    def fill(history: HistorySums, site: Site, columns: Floats) -> None:
        now = instant_at(history.clock, site.time)
        hour = phase_of(now.moment, DAY, VERTEX_DAY_TERMS, now.is_time)
        scales = len(SCALES)
        never_seen = np.zeros(history.vertex_sums.shape[2], np.float32)
        recent = np.zeros((len(columns), scales))
        expected_recent = np.zeros((len(columns), scales))
        faded_share = np.empty(scales)
        all_faded_shares = np.full(scales, STALE_WEIGHT)

        others, shares = _most_visited(site)
        for k in range(len(others)):
            other = others[k]
            of_all = history.vertex_sums[other, ALL]
            count = of_all[COUNT] + PRIOR_LABELS
            all_at_hour = count_near(of_all, DAY_PHASES, hour)
            age = now.moment - history.vertex_times[other]
            for scale in range(scales):
                faded_share[scale] = shares[k] * fading(age, now.unit, scale)
                all_faded_shares[scale] += faded_share[scale]

            for row in range(len(columns)):
                label = site.candidates.classes[row]
                prior = site.candidates.priors[row]
                slot = slot_of(history, other, label)
                of_class = history.vertex_sums[other, slot] if slot >= 0 else never_seen
                usual = (of_class[COUNT] + PRIOR_LABELS * prior) / count
                at_hour = count_near(of_class, DAY_PHASES, hour)
                is_last = 1.0 * (label >= 0 and label == history.vertex_classes[other, LAST])
                usual_before_last = (usual * count - is_last) / (count - 1)

                columns[row, COLUMN.excess] += shares[k] * (usual - prior)
                excess_at_hour = (at_hour - all_at_hour * usual) / (all_at_hour + PRIOR_LABELS)
                columns[row, COLUMN.excess_at_this_hour] += shares[k] * excess_at_hour
                for scale in range(scales):
                    share = faded_share[scale]
                    surprise = is_last - usual_before_last
                    columns[row, COLUMN.last_faded_fast + scale] += share * is_last
                    columns[row, COLUMN.surprise_faded_fast + scale] += share * surprise
                    recent[row, scale] += share * of_class[FADED + scale]
                    expected_recent[row, scale] += share * of_all[FADED + scale] * usual

        for row in range(len(columns)):
            for scale in range(scales):
                columns[row, COLUMN.last_faded_fast + scale] /= all_faded_shares[scale]
                columns[row, COLUMN.surprise_faded_fast + scale] /= all_faded_shares[scale]
                lift = (recent[row, scale] + FLOOR) / (expected_recent[row, scale] + FLOOR)
                columns[row, COLUMN.log_lift_just_now + scale] = np.log(lift)
