"""Whether a worker's work is moving, judged from what is measured. Nothing here talks to Kafka."""

import logging
from collections.abc import Mapping
from math import inf

from aiokafka import TopicPartition

from stream_app.errors import brief

STALL_SECONDS = 15  # longer than a cluster takes to replace a leader
LONG_STEP_SECONDS = 60
_LATE_SECONDS = 10
_WARN_EVERY_SECONDS = 60

log = logging.getLogger(__name__)


class FetchWatchdog:
    """Notices a partition that has records to give, and room to take them, and yet gives none."""

    def __init__(self) -> None:
        # Each lagging partition's position, and since when it has been there.
        self._stuck: dict[TopicPartition, tuple[int | None, float]] = {}

    def note(self, behind: Mapping[TopicPartition, int | None], now: float) -> None:
        """`behind` has the positions of those partitions from which more should be coming."""
        stuck = {}
        for partition, position in behind.items():
            earlier_position, since = self._stuck.get(partition, (position, now))
            stuck[partition] = (position, since if position == earlier_position else now)
        self._stuck = stuck

    def trouble(self, now: float) -> str | None:
        for (topic, partition), (_, since) in self._stuck.items():
            if now - since > STALL_SECONDS:
                return (
                    f"Kafka has given nothing of {topic} partition {partition} for over "
                    f"{STALL_SECONDS} s"
                )
        return None


class BacklogWarning:
    """Warns when a journal partition's events wait long, and names its slowest graphs."""

    def __init__(self, number: int) -> None:
        self._number = number
        # Each graph's total seconds when the backlog began, or at the last warning.
        self._before: dict[str, float] | None = None
        self._warned_at = -inf

    def note(self, wait: float, seconds: Mapping[str, float], now: float) -> None:
        """`wait` is the age of the oldest event. `seconds` is what each graph has taken in all."""
        if wait < 1:
            self._before = None
        elif self._before is None:
            self._before = dict(seconds)
        elif wait > _LATE_SECONDS and now - self._warned_at > _WARN_EVERY_SECONDS:
            totals = dict(seconds)  # a copy, since the applier's thread adds to them
            advice = _advice(self._before, totals)
            log.warning(
                "events of journal partition %d have waited %.0f s%s", self._number, wait, advice
            )
            self._before = totals
            self._warned_at = now


def _advice(before: Mapping[str, float], after: Mapping[str, float]) -> str:
    """A sentence on the three graphs that took the most time between two readings, if any did."""
    spent = {graph: total - before.get(graph, 0) for graph, total in after.items()}
    busy = [graph for graph in spent if spent[graph] > 0]
    if not busy:
        return ""
    busy.sort(key=lambda graph: spent[graph], reverse=True)
    listed = ", ".join(f"{brief(graph)} ({spent[graph]:.1f} s)" for graph in busy[:3])
    return (
        f". Its time went to {listed}; "
        "`spinestream state export --graph NAME` moves a slow graph away from the rest"
    )
