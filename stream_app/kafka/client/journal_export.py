"""Read the journal back as events that a file replay takes."""

from collections.abc import AsyncIterator, Callable
from typing import IO

from stream_app.events import Defaults, Event, encode
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.cursor import Extent
from stream_app.kafka.client.journal_reader import JournalReader, open_journal
from stream_app.kafka.protocol.journal import EventsRecord, RefusalRecord, is_refusal, unpack, where
from stream_app.kafka.protocol.partition import in_place_of, is_origin_of
from stream_app.kafka.protocol.progress import Progress, source_of


async def export_journal(
    connection: Connection, out: IO[bytes], warn: Callable[[str], None], partial: bool = False
) -> None:
    """Write the events that the workers took as JSON Lines, a partition at a time.

    Each change of the defaults is written too. If retention has removed any records, that is a
    `BrokerError` before anything is written, or with `partial` a warning.
    """
    async with open_journal(connection) as reader:
        extents = [await reader.extent(number) for number in range(reader.partitions)]
        _check_retention(extents, warn, partial)
        written_defaults = None
        for number, (first, end) in enumerate(extents):
            async for defaults, event in _taken(reader, number, first, end, warn):
                if defaults != written_defaults:
                    out.write(encode(defaults) + b"\n")
                    written_defaults = defaults
                out.write(encode(event) + b"\n")


def _check_retention(extents: list[Extent], warn: Callable[[str], None], partial: bool) -> None:
    removed = [
        f"{extent.first:,} of partition {number}"
        for number, extent in enumerate(extents)
        if extent.first > 0
    ]
    if not removed:
        return
    loss = (
        f"retention has removed the journal's first records ({', '.join(removed)}), "
        "so a replay will differ"
    )
    if not partial:
        raise BrokerError(
            f"{loss}. `spinestream state export` gives the graphs whole; "
            "--partial gives what is left"
        )
    warn(loss)


async def _taken(
    reader: JournalReader, number: int, first: int, end: int, warn: Callable[[str], None]
) -> AsyncIterator[tuple[Defaults, Event]]:
    """The events that the workers applied from one partition, each with the defaults in force."""
    # A refusal comes after the event that it refuses, so the refusals are read first.
    refusals = await _refusals(reader, number, first, end)
    progress = Progress(None, first)
    defaults = Defaults(scope=number)
    async for stored in reader.journal(number, first, end):
        record = unpack(stored.value, number, stored.offset)
        new_entries = progress.take(record)
        source = source_of(record, number)
        if new_entries and type(record) is EventsRecord:
            defaults = record.defaults
        refused_origins = [
            refusal.origin
            for refused_at, refusal in refusals.items()
            if refusal.since <= stored.offset < refused_at
        ]
        for offset, index, _, event in new_entries:
            is_taken = not any(
                is_origin_of(origin, event, source, offset, index) for origin in refused_origins
            )
            if event.graph in progress.unsettled:
                progress.settle(event.graph, is_taken)
            if is_taken:
                yield defaults, event
                continue
            place = where(*source, offset, index)
            warn(f"left out {place}, as the workers did: the engine could not apply it")
            substitute = in_place_of(event)
            if substitute:
                yield defaults, substitute


async def _refusals(
    reader: JournalReader, number: int, first: int, end: int
) -> dict[int, RefusalRecord]:
    """A partition's refusals, by their offsets."""
    refusals = {}
    async for stored in reader.journal(number, first, end):
        if is_refusal(stored.value):
            record = unpack(stored.value, number, stored.offset)
            if isinstance(record, RefusalRecord):
                refusals[stored.offset] = record
    return refusals
