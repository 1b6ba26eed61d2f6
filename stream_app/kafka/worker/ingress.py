"""Copy input records into the journal: validate each event, and route it by its graph."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from stream_app.events import (
    AbortUpdate,
    Defaults,
    Event,
    GraphEvent,
    GraphUpdate,
    Invalid,
    Rejected,
    Restore,
    decode,
)
from stream_app.kafka.client.topic_ids import differ
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.client.writer import Records
from stream_app.kafka.protocol.journal import (
    RECORD_BYTES,
    Entry,
    EventsRecord,
    pack,
    partition_of,
    where,
)
from stream_app.kafka.protocol.loss import Loss
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.input_metadata import InputMetadata, Unanswered
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sender import Sender

INPUT_BYTES = 8 << 20
_ENTRIES = 2000  # in a journal record; a checkpoint can only fall between records
_RETRY_SECONDS = 0.2

log = logging.getLogger(__name__)


class Ingress:
    """The ingress agent's work on input partitions. `defaults` are journalled with the events.

    `lost` is called with a topic, a partition and the number of records that retention deleted
    before they were read. It may raise, to stop the worker.
    """

    def __init__(
        self,
        topics: Topics,
        partitions: int,
        defaults: Defaults,
        sender: Sender,
        metrics: Metrics,
        lost: Callable[[str, int, int], None],
    ) -> None:
        self._journal = topics.journal
        self._sender = sender
        self._metrics = metrics
        self._lost = lost
        self._defaults = [replace(defaults, scope=number) for number in range(partitions)]
        self._implied_types = {
            topics.queries: "query",
            topics.labels: "label",
            topics.graph_updates: "graph_update",
        }

    async def serve(self, inputs: InputMetadata, inbox: Inbox) -> None:
        """Take the next step with a partition.

        If Kafka cannot answer, all is left as it was, for the next call.
        """
        if not inbox.open:
            return
        try:
            await self._step(inputs, inbox)
            inbox.unanswered = None
        except Unanswered as error:
            since = inbox.unanswered[0] if inbox.unanswered else asyncio.get_running_loop().time()
            inbox.unanswered = since, str(error)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _step(self, inputs: InputMetadata, inbox: Inbox) -> None:
        # Count the records before asking for the id. Any that arrive later may be of a new topic.
        fetched = inbox.waiting
        topic_id = await inputs.topic_id(inbox.partition)
        if not inbox.positioned:
            await self._begin(inputs, inbox, topic_id)
        elif differ(inbox.topic_id, topic_id):
            _begin_new_topic(inbox, topic_id)
        elif fetched:
            await self._copy(inbox, fetched)
        elif inbox.missing_offset is not None and not inbox.waiting:
            await self._pass_gap(inputs, inbox, inbox.missing_offset)

    async def _begin(self, inputs: InputMetadata, inbox: Inbox, topic_id: str | None) -> None:
        """Go to the group's offset, unless that was reached in an earlier topic of this name."""
        offset, committed_id = await inputs.committed(inbox.partition)
        if differ(committed_id, topic_id):
            _begin_new_topic(inbox, topic_id)
            return
        if offset and topic_id and not committed_id:
            await self._identify(inbox, topic_id)
        inbox.go_on_from(offset, topic_id)

    async def _identify(self, inbox: Inbox, topic_id: str) -> None:
        """Journal the id of a topic that an earlier release read without one.

        Its high-water marks then belong to that id, and not to a later topic of the same name.
        """
        topic, partition = inbox.partition
        journalled: dict[tuple[str, int], Records] = {}
        for number, defaults in enumerate(self._defaults):
            empty = EventsRecord(
                len(self._defaults), defaults, topic, partition, entries=[], topic_id=topic_id
            )
            journalled[self._journal, number] = [(None, value) for value in _packed(empty, [])]
        await self._sender.write_all(journalled)

    async def _copy(self, inbox: Inbox, count: int) -> None:
        """Journal `count` records. They are marked done only once Kafka has acknowledged that."""
        while True:
            records = inbox.take(count)
            if not records:
                return
            count -= len(records)
            journalled, rejected = self.route(records, inbox.topic_id)
            await self._sender.write_all(journalled)
            await self._reject(rejected)
            inbox.done = records[-1].offset + 1

    async def _pass_gap(self, inputs: InputMetadata, inbox: Inbox, wanted: int) -> None:
        """Go on from the first record that is left.

        A loss is published before any offset past it is committed.
        """
        topic, number = inbox.partition
        first, end = await inputs.extent(inbox.partition)
        if first <= wanted <= end:  # the offset is there after all; a new leader had not caught up
            inbox.go_on_from(wanted, inbox.topic_id)
            return
        if wanted < first:
            loss = Loss(topic, number, wanted, first)
            self._lost(topic, number, loss.records)
            await self._reject([loss.rejection()])
        else:
            log.warning(
                "%s partition %d is shorter than it was; reading it again from its start",
                topic,
                number,
            )
        inbox.go_on_from(first, inbox.topic_id)

    async def _reject(self, rejected: list[Rejected]) -> None:
        if rejected:
            await self._sender.publish(rejected)
            self._metrics.rejected.inc(len(rejected))

    def route(
        self, records: list[ConsumerRecord], topic_id: str | None
    ) -> tuple[dict[tuple[str, int], Records], list[Rejected]]:
        """Turn one input partition's records into rejections, and records for the journal."""
        topic = records[0].topic
        partition = records[0].partition
        implied_type = self._implied_types.get(topic)
        partitions = len(self._defaults)
        routed: defaultdict[int, list[Entry]] = defaultdict(list)
        rejected = []
        for record in records:
            for index, event in enumerate(_events(record.value, implied_type)):
                if isinstance(event, Invalid):
                    place = where(topic, partition, record.offset, index)
                    rejected.append(Rejected(event.reason, place, event.graph))
                    if event.abort is None:
                        continue
                    event = event.abort
                entry = (record.offset, index, record.timestamp, event)
                routed[partition_of(event.graph, partitions)].append(entry)
        journalled: dict[tuple[str, int], Records] = {}
        for number, entries in routed.items():
            values: list[bytes] = []
            for start in range(0, len(entries), _ENTRIES):
                some = entries[start : start + _ENTRIES]
                whole = EventsRecord(
                    partitions, self._defaults[number], topic, partition, some, topic_id=topic_id
                )
                values += _packed(whole, rejected)
            journalled[self._journal, number] = [(None, value) for value in values]
        return journalled, rejected


def _begin_new_topic(inbox: Inbox, topic_id: str | None) -> None:
    log.warning("%s was created again; reading partition %d from its beginning", *inbox.partition)
    inbox.go_on_from(0, topic_id)


def _events(value: bytes | None, implied_type: str | None) -> list[GraphEvent | Invalid]:
    """The events in a record's value, with an `Invalid` for each that a worker cannot take."""
    if value is None:
        return [Invalid("the record has no value")]
    if len(value) > INPUT_BYTES:
        return [Invalid(f"the record has {len(value):,} bytes; the limit is {INPUT_BYTES:,}")]
    return [_admitted(event) for event in decode(value, implied_type)]


def _admitted(event: Event | Invalid) -> GraphEvent | Invalid:
    if isinstance(event, Defaults):
        return Invalid("a worker takes its defaults from its flags; use a configure event")
    if type(event) is Restore:
        reason = "an input topic takes no state; use `spinestream state import`"
        return Invalid(reason, graph=event.graph)
    return event


def _packed(record: EventsRecord, rejected: list[Rejected]) -> list[bytes]:
    """The values to write for a record.

    An event that is too large is added to `rejected`. If it is a piece of an update, an
    `AbortUpdate` takes its place, so that the whole update fails.
    """
    parts = []
    for part in pack(record):
        if isinstance(part, bytes):
            parts.append(part)
            continue
        offset, index, stamp, event = part
        reason = (
            f"the event takes over {RECORD_BYTES:,} bytes even when compressed; send it in pieces"
        )
        place = where(record.topic, record.partition, offset, index)
        rejected.append(Rejected(reason, place, event.graph))
        if isinstance(event, GraphUpdate):
            abort = AbortUpdate(graph=event.graph, more=event.more)
            parts += _packed(replace(record, entries=[(offset, index, stamp, abort)]), rejected)
    return parts
