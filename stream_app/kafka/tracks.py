"""One graph's way through the partitions of its source topics, free of I/O: records in, journal records out."""

from collections import Counter, deque
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from aiokafka import ConsumerRecord, TopicPartition
from msgspec.structs import replace

from stream_app.events import Defaults, Rejected
from stream_app.kafka.journal import Record, where
from stream_app.kafka.positions import Position
from stream_app.sources import expressions
from stream_app.sources.mapper import Mapped, Mapper
from stream_app.sources.merge import merged

_RUN_BYTES = 300_000  # a run ends with the record that passes this, which leaves room for the largest
_RUN_ENTRIES = 2000
_ENTRY_BYTES = 30  # beside its event


class CreatedAgain(Exception):
    """The last record that the graph took from a partition is now another."""


class _Step(NamedTuple):
    """A move to `position`, past a record if there is one."""

    time: float
    position: Position
    mapped: Mapped | None = None


class Batch(NamedTuple):
    """What is to be written. `outcomes` counts the records by their topic and what came of them."""

    records: list[Record]
    rejected: list[Rejected]
    outcomes: Counter[tuple[str, str]]


class Track:
    """A partition's records that are mapped and not yet journalled. `position` lies after them.

    `end` is where the partition is known to go on to. A position that is `new` is journalled even if no record comes.
    """

    def __init__(self, partition: TopicPartition, mapper: Mapper, position: Position, end: int, new: bool) -> None:
        self.partition, self.position, self.end, self._mapper = partition, position, end, mapper
        self.waiting = deque([_Step(-inf, position)] * new)

    @property
    def behind(self) -> bool:
        return self.position.until < self.end

    def add(self, record: ConsumerRecord) -> None:
        """Map the next record. After `SchemaWanted`, give it again."""
        position, offset, stamp = self.position, record.offset, record.timestamp
        if offset < position.until:
            if offset == position.until - 1 and position.stamp not in (None, stamp):
                raise CreatedAgain
            return
        mapped = None if position.had(offset, stamp) else self._mapper.map(as_record(record))
        self.position = position.past(offset, stamp)
        self.waiting.append(_Step(mapped.time if mapped else -inf, self.position, mapped))

    def skip_to(self, offset: int) -> None:
        """Pass offsets that hold no record to read: those of transactions' markers and of aborted records."""
        if offset > self.position.until:
            self.position = replace(self.position, until=offset, stamp=None)
            self.waiting.append(_Step(-inf, self.position))


def as_record(record: ConsumerRecord) -> expressions.Record:
    return expressions.Record(record.value, record.key, record.headers, record.timestamp)


def take(tracks: Sequence[Track], partitions: int, defaults: Defaults) -> Batch:
    """Merge what is waiting, as far as no partition that is behind could still have something earlier."""
    batch = Batch([], [], Counter())
    behind = {number for number, track in enumerate(tracks) if track.behind}
    last, size = None, 0
    for number, (_, position, mapped) in merged([track.waiting for track in tracks], behind):
        topic, partition = tracks[number].partition
        if number != last or size > _RUN_BYTES or len(batch.records[-1].entries) >= _RUN_ENTRIES:
            batch.records.append(Record(partitions, defaults, topic, partition, []))
            last, size = number, 0
        run, offset = batch.records[-1], position.until - 1
        run.position = position
        if mapped is None:
            continue
        run.entries += [(offset, index, position.stamp or 0, event) for index, event in enumerate(mapped.events)]
        size += mapped.size + _ENTRY_BYTES * len(mapped.events)
        if mapped.fault:
            batch.rejected.append(Rejected(mapped.fault, where(topic, partition, offset, 0), position.graph))
        batch.outcomes[topic, "rejected" if mapped.fault else "mapped" if mapped.events else "filtered"] += 1
    return batch
