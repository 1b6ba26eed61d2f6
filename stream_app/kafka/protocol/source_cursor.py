"""Turn the records of a graph's source topics into journal records.

A `SourceCursor` maps the records of one partition. `take` merges several cursors by event time.
"""

from collections import Counter, deque
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from aiokafka import ConsumerRecord, TopicPartition
from msgspec import Struct
from msgspec.structs import replace

from stream_app.events import Defaults, Rejected
from stream_app.inputs.records import expressions
from stream_app.inputs.records.mapper import Mapped, Mapper
from stream_app.inputs.records.merge import merged
from stream_app.kafka.protocol.journal import EventsRecord, where
from stream_app.kafka.protocol.loss import Loss
from stream_app.kafka.protocol.positions import Position

# A journal record is closed once it passes this size, which leaves room for the largest last entry.
_RUN_BYTES = 300_000
_RUN_ENTRIES = 2000
_ENTRY_BYTES = 30  # what an entry adds to the size of its event


class Rewritten(Exception):
    """The last offset that the graph took from a partition now holds a different record."""


class _Step(Struct, frozen=True, gc=False):
    """A move to `position`, past a record or a loss if there is one."""

    time: float
    position: Position
    mapped: Mapped | None = None
    loss: Loss | None = None


class MergedBatch(NamedTuple):
    """What is to be written. `outcomes` counts the records by their topic and what came of them."""

    records: list[EventsRecord]
    rejected: list[Rejected]
    outcomes: Counter[tuple[str, str]]


class SourceCursor:
    """One graph's place in one source partition.

    `waiting` holds what is mapped but not yet journalled, and `position` lies after that. `end` is
    the partition's last known end offset. A `new` position is journalled even if no record comes.
    """

    def __init__(
        self, partition: TopicPartition, mapper: Mapper, position: Position, end: int, new: bool
    ) -> None:
        self.partition = partition
        self.position = position
        self.end = end
        self._mapper = mapper
        self.waiting: deque[_Step] = deque()
        if new:
            self.waiting.append(_Step(-inf, position))

    @property
    def behind(self) -> bool:
        return self.position.until < self.end

    def add(self, record: ConsumerRecord) -> None:
        """Map the next record. If this raises `SchemaWanted`, fetch the schema and call again."""
        position = self.position
        offset = record.offset
        stamp = record.timestamp
        if offset < position.until:
            if offset == position.until - 1 and position.stamp not in (None, stamp):
                raise Rewritten
            return
        mapped = None if position.had(offset, stamp) else self._mapper.map(as_record(record))
        self.position = position.past(offset, stamp)
        self.waiting.append(_Step(mapped.time if mapped else -inf, self.position, mapped))

    def skip_to(self, offset: int, loss: Loss | None = None) -> None:
        """Pass offsets with nothing to read: transaction markers, aborted records or a loss."""
        if offset > self.position.until:
            self.position = replace(self.position, until=offset, stamp=None)
            self.waiting.append(_Step(-inf, self.position, loss=loss))


def as_record(record: ConsumerRecord) -> expressions.SourceRecord:
    return expressions.SourceRecord(record.value, record.key, record.headers, record.timestamp)


def take(cursors: Sequence[SourceCursor], partitions: int, defaults: Defaults) -> MergedBatch:
    """Merge the cursors' waiting records by event time, into journal records.

    It stops where a partition that is still behind might yet give an earlier record.
    """
    batch = MergedBatch([], [], Counter())
    behind = {number for number, cursor in enumerate(cursors) if cursor.behind}
    queues = [cursor.waiting for cursor in cursors]
    last = None  # the number of the cursor that the open journal record is for
    size = 0  # of that record
    for number, step in merged(queues, behind):
        position = step.position
        mapped = step.mapped
        topic, partition = cursors[number].partition
        if number != last or size > _RUN_BYTES or len(batch.records[-1].entries) >= _RUN_ENTRIES:
            batch.records.append(EventsRecord(partitions, defaults, topic, partition, []))
            last = number
            size = 0
        run = batch.records[-1]
        offset = position.until - 1
        run.position = position
        if step.loss:
            batch.rejected.append(step.loss.rejection(position.graph))
        if mapped is None:
            continue
        stamp = position.stamp or 0
        run.entries += [(offset, index, stamp, event) for index, event in enumerate(mapped.events)]
        size += mapped.size + _ENTRY_BYTES * len(mapped.events)
        if mapped.fault:
            place = where(topic, partition, offset, 0)
            batch.rejected.append(Rejected(mapped.fault, place, position.graph))
            batch.outcomes[topic, "rejected"] += 1
        else:
            batch.outcomes[topic, "mapped" if mapped.events else "filtered"] += 1
    return batch
