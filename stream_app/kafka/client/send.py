"""Send the steps of a user's files to the workers."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from queue import Full, Queue

from stream_app.events import AbortUpdate, Defaults, GraphEvent, Invalid
from stream_app.graph.edges import Load, Step
from stream_app.inputs.graph_context import GraphContext
from stream_app.kafka.client.admin import survey, topic_exists
from stream_app.kafka.client.connection import BrokerError, Connection
from stream_app.kafka.client.feed import open_feed
from stream_app.kafka.client.state_transfer import partition_states
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.protocol.pieces import Cutter, unsendable
from stream_app.state.configuration import context_of

_QUEUED_EVENTS = 2000


@dataclass
class SendCounts:
    sent: int = 0
    left_out: int = 0


class _InputEnd(Enum):
    COMPLETE = auto()
    FAILED = auto()


def send_steps(
    connection: Connection,
    steps: Iterable[Step],
    say: Callable[[str], None],
    advance: Callable[[int], None],
) -> SendCounts:
    """Send each step that a worker can take, in pieces if it is large, and `say` which are not.

    `advance` is called with 1 after each step. The topic must exist.
    """
    counts = SendCounts()

    def events() -> Iterator[GraphEvent]:
        cutter = Cutter()
        for given, where in steps:
            step = unsendable(given) or given
            if isinstance(step, Defaults):
                step = Invalid("a worker takes its defaults from its flags; use a configure event")
            if isinstance(step, Invalid):
                counts.left_out += 1
                say(f"left out {where}: {step.reason}")
                if step.abort:
                    yield from cutter.cut(step.abort)
            else:
                counts.sent += _events_in(step)
                yield from cutter.cut(step)
            advance(1)

    send_events(connection, events())
    return counts


def _events_in(step: GraphEvent | Load) -> int:
    """An update counts as one event however many pieces it takes, and so does each interaction."""
    if isinstance(step, Load) and step.edges.interactions is not None:
        return len(step.edges.sources)
    return 1


def create_events_topic(connection: Connection, say: Callable[[str], None]) -> None:
    """Create the topic that events are sent to, if it is missing."""
    topic = Topics(connection.prefix).events
    if not asyncio.run(topic_exists(connection, topic)):
        asyncio.run(survey(connection, [topic], create=True))
        say(f"Created {topic}. No worker has run with this --prefix yet; the events wait for one.")


async def cluster_context(
    connection: Connection, graph: str, labels_alone: bool, say: Callable[[str], None]
) -> GraphContext | None:
    """What the cluster knows of a graph's classes, or None, with a message, if that is unknown.

    Labels that are all of one class make it the positive class, unless the graph has others. If
    the labels come alone, their graph was sent earlier, and no worker may have taken it yet.
    """
    advice = "every label is of one class; if they are confirmed cases, pass --positive"
    context = GraphContext()
    cluster_has_graph = False
    try:
        if await topic_exists(connection, Topics(connection.prefix).journal):
            async for state in partition_states(connection, [graph]):
                context = context_of(state.engine, graph)
                cluster_has_graph = graph in state.engine.graphs
    except BrokerError as error:
        say(f"{advice}. The graph's own classes could not be read: {error}")
        return None
    if labels_alone and not cluster_has_graph:
        say(f"{advice}. No worker has taken the graph yet, so its own classes are unknown")
        return None
    return context


def send_events(connection: Connection, events: Iterable[GraphEvent]) -> None:
    """Send events as they come, and return once Kafka has them all.

    The producer has a thread of its own, so nothing waits in a buffer while `events` waits for a
    pipe. If `events` raises, what came before is sent, and any half-sent update is aborted.
    """
    queue: Queue[GraphEvent | _InputEnd] = Queue(_QUEUED_EVENTS)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(asyncio.run, _write_queue(connection, queue))

        def put(item: GraphEvent | _InputEnd) -> None:
            while not writing.done():
                with suppress(Full):
                    queue.put(item, timeout=0.2)
                    return
            writing.result()  # raises what ended it early

        end = _InputEnd.FAILED
        try:
            for event in events:
                put(event)
            end = _InputEnd.COMPLETE
        finally:
            put(end)
        writing.result()


async def _write_queue(connection: Connection, queue: Queue[GraphEvent | _InputEnd]) -> None:
    async with open_feed(connection) as feed:
        while True:
            items = [await asyncio.to_thread(queue.get)]
            items += [queue.get() for _ in range(queue.qsize())]
            await feed.write([item for item in items if not isinstance(item, _InputEnd)])
            if items[-1] is _InputEnd.FAILED:
                await feed.write([AbortUpdate(graph=graph) for graph in feed.open_updates])
            if isinstance(items[-1], _InputEnd):
                return
