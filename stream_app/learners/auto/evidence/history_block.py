"""What the blocks that read the past of changing labels have in common.

Most of their columns are the logarithm of a lift: the labels of a class that were seen in some
company and at some times, over the number that was to be expected there. A column that fades comes
three times in a row, once for each of the history's `SCALES`.
"""

from stream_app.graph.history_sums import HistorySums
from stream_app.learners.auto.evidence.block import Block


class HistoryBlock(Block):
    """A block that keeps nothing, and reads the graph's `history`."""

    part = "time"
    reads_time = True

    def arrays(self) -> HistorySums:
        return self.graph.label_history().arrays()
