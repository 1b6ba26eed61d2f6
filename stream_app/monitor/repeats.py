"""Drop the outputs that a worker writes again after a failover."""

from collections import OrderedDict

from stream_app.events import Alert, Mistakes, Output, Rejected


class Repeats:
    """Remembers the highest `applied` of the `capacity` most recent series, and as many rejections."""

    def __init__(self, capacity: int = 100_000) -> None:
        self._capacity = capacity
        # Keys are hashes, so that long names take no more room than short ones.
        self._series: OrderedDict[int, tuple[int, bool]] = OrderedDict()
        self._rejections: OrderedDict[int, tuple[int, bool]] = OrderedDict()

    def clear(self) -> None:
        """Forget it all, since the numbering has started again."""
        self._series.clear()
        self._rejections.clear()

    def is_new(self, output: Output) -> bool:
        """Say whether `output` goes beyond what was seen before, and remember it."""
        if isinstance(output, Rejected):
            seen, key, mark = self._rejections, hash((output.where, output.reason)), (0, False)
        elif isinstance(output, Mistakes):
            # The answer to a report is news even where the same counts were published unasked.
            seen, key = self._series, hash((output.graph, Mistakes, output.learner))
            mark = (output.applied, output.id is not None)
        elif isinstance(output, Alert):  # one event may raise several
            seen, key, mark = self._series, hash((output.graph, Alert, output.vertex)), (output.applied, False)
        else:
            seen, key, mark = self._series, hash((output.graph, type(output))), (output.applied, False)
        if key in seen and mark <= seen[key]:
            return False
        seen[key] = mark
        seen.move_to_end(key)
        if len(seen) > self._capacity:
            seen.popitem(last=False)
        return True
