"""Whether a worker's work is moving, judged from what is measured. Nothing here talks to Kafka."""

import logging
from collections.abc import Mapping

from aiokafka import TopicPartition

from stream_app.errors import brief

STALL_SECONDS = 15  # longer than a cluster takes to replace a leader
LONG_STEP_SECONDS = 60
_LATE_SECONDS = 10
_WARN_EVERY_SECONDS = 60

log = logging.getLogger(__name__)


class Fetching:
    """Notices a partition that has records to give, and room to take them, and yet gives none."""

    def __init__(self) -> None:
        self._stuck: dict[TopicPartition, tuple[int | None, float]] = {}  # at which position, and since when

    def note(self, behind: Mapping[TopicPartition, int | None], now: float) -> None:
        """`behind` has the positions of those partitions from which more should be coming."""
        before = self._stuck
        self._stuck = {
            partition: known if (known := before.get(partition)) and known[0] == position else (position, now)
            for partition, position in behind.items()
        }

    def trouble(self, now: float) -> str | None:
        for (topic, partition), (_, since) in self._stuck.items():
            if now - since > STALL_SECONDS:
                return f"Kafka has given nothing of {topic} partition {partition} for over {STALL_SECONDS} s"
        return None


class Backlog:
    """Warns when the events of one journal partition wait long, and names the graphs that take its time."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._before: dict[str, float] | None = None  # each graph's seconds, when the wait began or was last told of
        self._warned_at: float | None = None

    def note(self, wait: float, seconds: Mapping[str, float], now: float) -> None:
        """`wait` is the age of the oldest event. `seconds` is what each graph has taken in all."""
        if wait < 1:
            self._before = None
        elif self._before is None:
            self._before = dict(seconds)
        elif wait > _LATE_SECONDS and (self._warned_at is None or now - self._warned_at > _WARN_EVERY_SECONDS):
            spent = {graph: total - self._before.get(graph, 0) for graph, total in dict(seconds).items()}
            heaviest = sorted((graph for graph in spent if spent[graph] > 0), key=spent.__getitem__, reverse=True)[:3]
            log.warning(
                "events of journal partition %d have waited %.0f s%s",
                self._number,
                wait,
                f". Its time went to {', '.join(f'{brief(graph)} ({spent[graph]:.1f} s)' for graph in heaviest)}; "
                "`spinestream state export --graph NAME` moves a slow graph away from the rest" * bool(heaviest),
            )
            self._before, self._warned_at = dict(seconds), now
