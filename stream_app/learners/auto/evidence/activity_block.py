"""What the blocks that read interactions have in common."""

from collections.abc import Iterator, Sequence

import numpy as np

from stream_app.graph import activity_rows
from stream_app.graph.activity import Activity
from stream_app.graph.activity_rows import CHANNEL, NEXT, NO_ROW, ActivityRows
from stream_app.graph.arrays import Floats, tight
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.evidence.block import Block, FirstWeight

DIRECTIONS = "sent", "received"
RECENT_FLOOR = 0.02  # added to a faded count before its logarithm is taken


class ActivityBlock(Block):
    """A block that applies once the graph has had an interaction.

    Its columns follow the graph's relations and edge features, and it keeps nothing.
    """

    part = "activity"
    reads_time = True

    def __init__(self, graph: LabelledGraph) -> None:
        super().__init__(graph)
        assert graph.activity is not None
        self.activity: Activity = graph.activity
        self._columns_are_for: tuple[int, int, bool] | None = None

    @classmethod
    def applies_to(cls, graph: LabelledGraph) -> bool:
        return graph.activity is not None

    def list_columns(self) -> Iterator[tuple[str, FirstWeight]]:
        raise NotImplementedError

    def update_columns(self) -> bool:
        activity = self.activity
        wanted = len(activity.relations), len(activity.feature_names), activity.is_timed
        if wanted == self._columns_are_for:
            return False
        self._columns_are_for = wanted
        self.first_weights = dict(self.list_columns())
        return True

    def arrays(self) -> ActivityRows:
        return self.activity.rows(self.graph.settings.edge_lifetime)

    def channel_names(self) -> list[str]:
        """Such as `sent[pays]`, or plain `sent` for the relation that has no name."""
        return [
            f"{direction}[{relation}]" if relation else direction
            for relation in self.activity.relations
            for direction in DIRECTIONS
        ]

    def in_each_channel(self, names: Sequence[str]) -> Iterator[tuple[str, FirstWeight]]:
        for channel in self.channel_names():
            for name in names:
                yield f"{channel}.{name}", FirstWeight()


@tight
def sum_activity(rows: ActivityRows, vertex: int, now: float, sums: Floats) -> None:
    """Write a vertex's sums by channel. Given only two rows, write them by direction."""
    for channel in range(len(sums)):
        activity_rows.reset(sums[channel])
    row = rows.heads[vertex]
    while row != NO_ROW:
        if not activity_rows.is_dead(rows, row, now):
            activity_rows.merge(sums[rows.links[row, CHANNEL] % len(sums)], rows.sums[row])
        row = rows.links[row, NEXT]


@tight
def log_hours_since(time: float, now: float) -> float:
    """The logarithm of one plus the hours since a time, or NaN if there was none."""
    if np.isinf(time):
        return np.nan
    return np.log(1 + max(0.0, now - time) / activity_rows.HOUR)
