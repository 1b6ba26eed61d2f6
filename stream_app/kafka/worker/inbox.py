"""One partition's fetched records, waiting for an agent."""

from collections import deque
from collections.abc import Callable
from math import inf

from aiokafka import ConsumerRecord, TopicPartition

_FULL_BYTES = 1 << 20
_TAKEN_BYTES = 128 << 10
_RECORD_BYTES = 100  # the memory that a record takes beside its key and value


class Inbox:
    """A buffer of records, which Faust delivers to one agent at a time as a single event.

    So Faust's cost for an event is paid once for many records, and no record is lost when Faust
    empties its queues. A rebalance closes every inbox. The partition's next inbox starts again
    from the committed offset or the checkpoint.

    `announce` sends the inbox to an agent, and `seek` moves the consumer.
    """

    def __init__(
        self,
        partition: TopicPartition,
        announce: Callable[["Inbox"], None],
        seek: Callable[[TopicPartition, int], None],
    ) -> None:
        self.partition = partition
        self.open = True
        self.positioned = False  # whether an agent has said where to fetch from
        self.done: int | None = None  # the offset before which everything has been dealt with
        self.topic_id: str | None = None  # of the topic in which `done` and the waiting records lie
        # An offset that was to be fetched next, and that the partition lacks.
        self.missing_offset: int | None = None
        # Since when Kafka has not given the topic's id, and why.
        self.unanswered: tuple[float, str] | None = None
        self._announce = announce
        self._seek = seek
        self._records: deque[ConsumerRecord] = deque()
        self._bytes = 0
        self._with_agent = False  # on its way to an agent, or with one

    @property
    def wants_records(self) -> bool:
        return self.positioned and self.missing_offset is None and not self.full

    @property
    def full(self) -> bool:
        return self._bytes >= _FULL_BYTES

    @property
    def waiting(self) -> int:
        return len(self._records)

    @property
    def oldest_timestamp(self) -> int | None:
        """The timestamp of the first waiting record."""
        return self._records[0].timestamp if self._records else None

    @property
    def idle(self) -> bool:
        """Whether all that was fetched has been dealt with."""
        return not (self._with_agent or self._records)

    def add(self, records: list[ConsumerRecord]) -> None:
        self._records += records
        self._bytes += sum(map(_size, records))
        self.wake()

    def wake(self) -> None:
        """Have an agent look at this partition, whether or not there are records."""
        if self.open and not self._with_agent:
            self._with_agent = True
            self._announce(self)

    def take(self, most: float = inf) -> list[ConsumerRecord]:
        """Some of the waiting records; none once the inbox is closed."""
        taken: list[ConsumerRecord] = []
        size = 0
        while self.open and self._records and size < _TAKEN_BYTES and len(taken) < most:
            record = self._records.popleft()
            taken.append(record)
            size += _size(record)
        self._bytes -= size
        return taken

    def release(self) -> None:
        """The agent has finished with the inbox."""
        self._with_agent = False
        if self._records:
            self.wake()

    def seek(self, offset: int) -> None:
        """Drop what is waiting, and fetch from an offset."""
        self._records.clear()
        self._bytes = 0
        self.positioned = True
        self.missing_offset = None
        if self.open:
            self._seek(self.partition, offset)

    def go_on_from(self, offset: int, topic_id: str | None) -> None:
        """Count all before an offset of an input topic as dealt with, and fetch from there."""
        if self.open:
            self.topic_id = topic_id
            self.done = offset
            self.seek(offset)


def _size(record: ConsumerRecord) -> int:
    return record.serialized_key_size + record.serialized_value_size + _RECORD_BYTES
