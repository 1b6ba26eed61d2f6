"""Dropping the outputs that a worker writes again after a failover."""

from collections import OrderedDict

from stream_app.events import Alert, Mistakes, Output, Rejected

_CAPACITY = 100_000


class DuplicateFilter:
    """Tells new outputs from repeated ones.

    A series is one graph's outputs of one type, in which `applied` only rises. The filter remembers
    how far the most recent series have come, up to `_CAPACITY` of them. Rejections have no
    `applied`, so it remembers as many of those themselves.
    """

    def __init__(self) -> None:
        # Keys are hashes, so that long names take no more room than short ones.
        self._series_positions: OrderedDict[int, tuple[int, bool]] = OrderedDict()
        self._rejections: OrderedDict[int, None] = OrderedDict()

    def clear(self) -> None:
        """Forget everything, for when `applied` has started again."""
        self._series_positions.clear()
        self._rejections.clear()

    def is_new(self, output: Output) -> bool:
        """Say whether `output` goes beyond what was seen before, and remember it."""
        if isinstance(output, Rejected):
            return self._is_new_rejection(output)

        # The reply to a report comes after, and in addition to, the same counts published unasked.
        answers_report = isinstance(output, Mistakes) and output.id is not None
        position = (output.applied, answers_report)
        series = hash(_series_of(output))
        positions = self._series_positions
        if series in positions and position <= positions[series]:
            return False
        positions[series] = position
        positions.move_to_end(series)
        if len(positions) > _CAPACITY:
            positions.popitem(last=False)
        return True

    def _is_new_rejection(self, rejected: Rejected) -> bool:
        key = hash((rejected.where, rejected.reason))
        if key in self._rejections:
            return False
        self._rejections[key] = None
        if len(self._rejections) > _CAPACITY:
            self._rejections.popitem(last=False)
        return True


def _series_of(output: Output) -> tuple[object, ...]:
    """One event can give totals for each learner, and alerts for several vertices."""
    if isinstance(output, Mistakes):
        return output.graph, Mistakes, output.learner
    if isinstance(output, Alert):
        return output.graph, Alert, output.vertex
    return output.graph, type(output)
