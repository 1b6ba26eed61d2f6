"""Read the journal back as events that a file replay takes."""

from collections.abc import AsyncIterator, Callable

from stream_app.events import Defaults, Event
from stream_app.kafka.connection import BrokerError, Connection
from stream_app.kafka.journal import Record, Refusal, is_refusal, unpack, where
from stream_app.kafka.partition import in_place_of, names
from stream_app.kafka.progress import Progress, source_of
from stream_app.kafka.reader import Reader, open_reader


async def events(connection: Connection, warn: Callable[[str], None], partial: bool = False) -> AsyncIterator[Event]:
    """Yield the events that the workers took, a partition at a time, with each change of the defaults.

    If retention has removed any, that is a `BrokerError` before the first is yielded, or with `partial` a warning.
    """
    async with open_reader(connection) as reader:
        extents = [await reader.extent(number) for number in range(reader.partitions)]
        if trimmed := [f"{first:,} of partition {number}" for number, (first, _) in enumerate(extents) if first]:
            loss = f"retention has removed the journal's first records ({', '.join(trimmed)}), so a replay will differ"
            if not partial:
                raise BrokerError(
                    f"{loss}. `spinestream state export` gives the graphs whole; --partial gives what is left"
                )
            warn(loss)
        given = None
        for number, extent in enumerate(extents):
            async for defaults, event in _taken(reader, number, *extent, warn):
                if defaults != given:
                    yield (given := defaults)
                yield event


async def _taken(
    reader: Reader, number: int, first: int, end: int, warn: Callable[[str], None]
) -> AsyncIterator[tuple[Defaults, Event]]:
    """One partition's events, each with the defaults in force. A refusal follows its event, so they are read first."""
    refusals = {
        stored.offset: refusal
        async for stored in reader.journal(number, first, end)
        if is_refusal(stored.value) and isinstance(refusal := unpack(stored.value, number, stored.offset), Refusal)
    }
    progress, defaults = Progress(None, first), Defaults(scope=number)
    async for stored in reader.journal(number, first, end):
        record = unpack(stored.value, number, stored.offset)
        fresh, source = progress.take(record), source_of(record, number)
        if fresh and type(record) is Record:
            defaults = record.defaults
        refused = [refusal.origin for at, refusal in refusals.items() if refusal.since <= stored.offset < at]
        for offset, index, _, event in fresh:
            if not (refused and any(names(origin, event, source, offset, index) for origin in refused)):
                yield defaults, event
                continue
            warn(f"left out {where(*source, offset, index)}, as the workers did: the engine failed on it")
            if stand_in := in_place_of(event):
                yield defaults, stand_in
