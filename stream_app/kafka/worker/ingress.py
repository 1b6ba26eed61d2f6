"""Copy input records into the journal: validate each event, and route it by its graph."""

from collections import defaultdict

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from stream_app.events import AbortUpdate, Defaults, Event, GraphUpdate, Invalid, Rejected, Restore, decode
from stream_app.kafka.journal import RECORD_BYTES, Entry, Record, pack, partition_of, where
from stream_app.kafka.released import as_released
from stream_app.kafka.topics import Topics
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender
from stream_app.kafka.writer import Records

INPUT_BYTES = 8 << 20
_ENTRIES = 2000  # in a journal record; a checkpoint can only fall between records


class Ingress:
    """What the ingress agent does with an inbox. `defaults` go into the journal with the events."""

    def __init__(self, topics: Topics, partitions: int, defaults: Defaults, sender: Sender, metrics: Metrics) -> None:
        self._journal, self._sender, self._metrics = topics.journal, sender, metrics
        self._defaults = [replace(defaults, scope=number) for number in range(partitions)]
        self._implied = {topics.queries: "query", topics.labels: "label", topics.graph_updates: "graph_update"}

    async def serve(self, inbox: Inbox) -> None:
        """Journal the waiting records. Their offsets may be committed only once Kafka has acknowledged that."""
        while records := inbox.take():
            journalled, rejected = self.route(records)
            await self._sender.write_all(journalled)
            if rejected:
                await self._sender.publish(rejected)
                self._metrics.rejected.inc(len(rejected))
            inbox.done = records[-1].offset + 1

    def route(self, records: list[ConsumerRecord]) -> tuple[dict[tuple[str, int], Records], list[Rejected]]:
        """The journal records and the rejections that come of some records of one input partition."""
        source = records[0].topic, records[0].partition
        implied, partitions = self._implied.get(source[0]), len(self._defaults)
        routed: defaultdict[int, list[Entry]] = defaultdict(list)
        rejected = []
        for record in records:
            for index, event in enumerate(_events(record.value, implied)):
                if self._defaults[0].revision == 1:
                    event = as_released(event)
                if type(event) is Defaults:
                    event = Invalid("a worker takes its defaults from its flags; use a configure event")
                elif type(event) is Restore:
                    event = Invalid("an input topic takes no state; use `spinestream state import`", graph=event.graph)
                if isinstance(event, Invalid):
                    rejected.append(Rejected(event.reason, where(*source, record.offset, index), event.graph))
                    if event.abort is None:
                        continue
                    event = event.abort
                entry = record.offset, index, record.timestamp, event
                routed[partition_of(event.graph, partitions)].append(entry)  # type: ignore[union-attr, arg-type]
        journalled: dict[tuple[str, int], Records] = {}
        for number, entries in routed.items():
            values = journalled[self._journal, number] = []
            for start in range(0, len(entries), _ENTRIES):
                whole = Record(partitions, self._defaults[number], *source, entries[start : start + _ENTRIES])
                values += [(None, value) for value in _packed(whole, rejected)]
        return journalled, rejected


def _events(value: bytes | None, implied: str | None) -> list[Event | Invalid]:
    if value is None:
        return [Invalid("the record has no value")]
    if len(value) > INPUT_BYTES:
        return [Invalid(f"the record has {len(value):,} bytes; the limit is {INPUT_BYTES:,}")]
    return decode(value, implied)


def _packed(record: Record, rejected: list[Rejected]) -> list[bytes]:
    """The record's parts. An event that is too large is rejected, and so is any update that it is a piece of."""
    parts = []
    for part in pack(record):
        if isinstance(part, bytes):
            parts.append(part)
            continue
        offset, index, stamp, event = part
        reason = f"the event takes over {RECORD_BYTES:,} bytes even when compressed; send it in pieces"
        rejected.append(Rejected(reason, where(record.topic, record.partition, offset, index), event.graph))
        if isinstance(event, GraphUpdate):
            abort = AbortUpdate(graph=event.graph, more=event.more)
            parts += _packed(replace(record, entries=[(offset, index, stamp, abort)]), rejected)
    return parts
