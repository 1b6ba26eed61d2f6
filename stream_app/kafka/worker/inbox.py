"""One partition's fetched records, waiting for an agent."""

from collections import deque
from collections.abc import Callable

from aiokafka import ConsumerRecord, TopicPartition

_FULL_BYTES = 1 << 20
_TAKEN_BYTES = 128 << 10
_RECORD_BYTES = 100  # beyond its key and value


class Inbox:
    """Faust carries the inbox itself to an agent, once for a whole run of records, and to one agent at a time.

    So Faust's cost for each event is not paid for each record, and a queue that Faust empties loses no record. A
    rebalance closes every inbox; the partition's next inbox starts from a position that is known to be safe.
    """

    def __init__(
        self,
        partition: TopicPartition,
        announce: Callable[["Inbox"], None],
        seek: Callable[[TopicPartition, int], None],
    ) -> None:
        self.partition = partition
        self.open = True
        self.sought = False  # whether an agent has said where to fetch from
        self.done: int | None = None  # the offset before which everything has been dealt with
        self._announce, self._seek = announce, seek
        self._records: deque[ConsumerRecord] = deque()
        self._bytes = 0
        self._out = False  # on its way to an agent, or with one

    @property
    def full(self) -> bool:
        return self._bytes >= _FULL_BYTES

    @property
    def waiting(self) -> int:
        return len(self._records)

    @property
    def oldest(self) -> int | None:
        """The timestamp of the first waiting record."""
        return self._records[0].timestamp if self._records else None

    @property
    def idle(self) -> bool:
        """Whether all that was fetched has been dealt with."""
        return not (self._out or self._records)

    def add(self, records: list[ConsumerRecord]) -> None:
        self._records += records
        self._bytes += sum(map(_size, records))
        self.wake()

    def wake(self) -> None:
        """Have an agent look at this partition, whether or not there are records."""
        if self.open and not self._out:
            self._out = True
            self._announce(self)

    def take(self) -> list[ConsumerRecord]:
        """Some of the waiting records; none once the inbox is closed."""
        taken, size = [], 0
        while self.open and self._records and size < _TAKEN_BYTES:
            taken.append(record := self._records.popleft())
            size += _size(record)
        self._bytes -= size
        return taken

    def release(self) -> None:
        """The agent has finished with the inbox."""
        self._out = False
        if self._records:
            self.wake()

    def seek(self, offset: int) -> None:
        """Drop what is waiting, and fetch from an offset."""
        self._records.clear()
        self._bytes, self.sought = 0, True
        if self.open:
            self._seek(self.partition, offset)


def _size(record: ConsumerRecord) -> int:
    return record.serialized_key_size + record.serialized_value_size + _RECORD_BYTES
