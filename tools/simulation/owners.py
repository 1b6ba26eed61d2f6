"""The owner of a partition: the real ingress or applier, between simulated Kafka clients."""

import asyncio
import random
from collections.abc import Callable, Coroutine, Mapping
from functools import partial

from simulation.logs import Log
from stream_app.events import Defaults, Output, encode
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.client.writer import Records
from stream_app.kafka.protocol.checkpoints import Checkpoints, Serialiser, in_thread
from stream_app.kafka.worker.applier import Applier, ApplierIO
from stream_app.kafka.worker.forking import ChildFailure
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.ingress import Ingress
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.worker.sweeper import Sweeper

TOPICS = Topics("simulated")
PARTITIONS = 2
DEFAULTS = Defaults()
_CHECKPOINT_SECONDS = 0.3
_CHILD_SECONDS = 0.05  # on average
_CHILD_FAILURES = 0.1  # the share of children that fail
_TOPIC_ID = "simulated"


class Kafka:
    """The logs, and a network whose delays come from `draw`."""

    def __init__(self, draw: random.Random) -> None:
        self.draw = draw
        self.retries = 0  # how many of the next requests are written twice
        self.outputs = Log("outputs", 0)
        self.inputs = [Log(TOPICS.events, number) for number in range(PARTITIONS)]
        self.journal = [Log(TOPICS.journal, number) for number in range(PARTITIONS)]
        self.changelog = [Log(TOPICS.changelog, number) for number in range(PARTITIONS)]
        self.metrics = Metrics(list)
        self.failure: BaseException | None = None

    async def travel(self) -> None:
        """Wait for one message to cross the network. A few are slow, so others overtake them."""
        mean_seconds = 0.005 if self.draw.random() < 0.98 else 0.2
        await asyncio.sleep(self.draw.expovariate(1 / mean_seconds))


class Owner:
    """One worker's work on one partition, from its assignment until it crashes or stops.

    `assigned` is false once the group has given the partition to another worker. `began` is the
    offset from which this one started.
    """

    def __init__(self, kafka: Kafka, log: Log) -> None:
        self.kafka = kafka
        self.log = log
        self.assigned = True
        self.dead = False
        self.awake = asyncio.Event()
        self.awake.set()
        self.inbox = Inbox(log.partition, lambda _: self.spawn(self._serve()), self._seek)
        self.began = log.committed
        self._position = log.committed
        self._tasks: set[asyncio.Task] = set()
        self._in_flight = 0
        self._order: dict[Log, asyncio.Lock] = {}  # a producer keeps its order within a partition
        self.spawn(self._fetch())

    @property
    def over(self) -> bool:
        """Whether it is dead, and none of its writes is still on the way."""
        return self.dead and not self._in_flight

    def crash(self) -> None:
        self.dead = True
        self.assigned = False
        for task in self._tasks:
            task.cancel()

    async def leave(self) -> None:
        """Stop as on SIGTERM."""
        self.inbox.open = False
        await self.finish()
        self.crash()

    def spawn(self, work: Coroutine) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        if self.dead:
            task.cancel()

    async def write(self, log: Log, records: Records) -> None:
        """Send records in several requests. A request that was sent arrives even after a crash."""
        async with self._order.setdefault(log, asyncio.Lock()):
            while records:
                size = self.kafka.draw.randint(1, len(records))
                await self._pause()
                self._in_flight += 1
                await asyncio.shield(self._land(log, records[:size]))
                records = records[size:]
            await self._pause()

    async def write_all(self, records: Mapping[tuple[str, int], Records]) -> None:
        await asyncio.gather(
            *(self.write(self.kafka.journal[number], run) for (_, number), run in records.items())
        )

    async def publish(self, outputs: list[Output]) -> None:
        await self.write(self.kafka.outputs, [(None, encode(output)) for output in outputs])

    async def work(self) -> None:
        """What the agent does with the inbox."""

    def tick(self) -> None:
        """What the worker does every moment."""

    async def finish(self) -> None:
        """What the worker does before it exits."""

    async def _pause(self) -> None:
        await self.kafka.travel()
        await self.awake.wait()
        if self.dead:
            raise asyncio.CancelledError

    async def _land(self, log: Log, records: Records) -> None:
        await self.kafka.travel()
        log.append(records)
        if self.kafka.retries:
            self.kafka.retries -= 1
            await self.kafka.travel()
            log.append(records)
        self._in_flight -= 1

    async def _serve(self) -> None:
        await self.work()
        self.inbox.release()

    async def _fetch(self) -> None:
        while self.inbox.open:
            await self._pause()
            records = []
            if self.inbox.positioned:
                records = self.log.fetch(self._position, self.kafka.draw.randint(1, 12))
            if records:
                self._position += len(records)
                self.inbox.add(records)
            else:
                await asyncio.sleep(0.03)
            self.tick()

    def _seek(self, _: object, offset: int) -> None:
        self._position = offset

    def _ended(self, task: asyncio.Task) -> None:
        self._tasks.remove(task)
        if not task.cancelled():
            self.kafka.failure = self.kafka.failure or task.exception()


class InputOwner(Owner):
    """Runs ingress on an input partition. It also stands in for the sender and the metadata."""

    def __init__(self, kafka: Kafka, log: Log) -> None:
        super().__init__(kafka, log)
        self._ingress = Ingress(TOPICS, PARTITIONS, DEFAULTS, self, kafka.metrics, self._lost)
        self.inbox.wake()

    async def work(self) -> None:
        await self._ingress.serve(self, self.inbox)

    async def topic_id(self, _: object) -> str:
        await self._pause()
        return _TOPIC_ID

    async def committed(self, _: object) -> tuple[int, str]:
        return self.began, _TOPIC_ID

    def _lost(self, topic: str, partition: int, count: int) -> None:
        raise AssertionError(f"{topic} partition {partition} lost {count} records")

    def tick(self) -> None:
        # Kafka refuses a commit from a worker that no longer has the partition.
        if self.assigned and self.inbox.done and self.kafka.draw.random() < 0.3:
            self.log.committed = self.inbox.done


class JournalOwner(Owner):
    """Runs an applier and a sweeper on a journal partition."""

    def __init__(self, kafka: Kafka, log: Log) -> None:
        super().__init__(kafka, log)
        number = log.partition.partition
        changelog = kafka.changelog[number]
        checkpoints = Checkpoints(
            number, PARTITIONS, changelog.table(), partial(self.write, changelog)
        )
        self.began = checkpoints.load().progress.offset
        io = ApplierIO(
            checkpoints, self.publish, self._append, self._extent, Applier.recompute, self._in_child
        )
        self._applier = Applier(io, _CHECKPOINT_SECONDS, kafka.metrics)
        self._sweeper = Sweeper(self._applier, self._append)
        self.inbox.wake()

    async def work(self) -> None:
        await self._applier.serve(self.inbox)
        await self._sweeper.serve(self.inbox)

    def tick(self) -> None:
        if self._applier.has_work_due or self._sweeper.has_work_due:
            self.inbox.wake()

    async def finish(self) -> None:
        await self._applier.close()

    def crash(self) -> None:
        super().crash()
        self._applier.abandon()

    async def _in_child(
        self, serialise: Serialiser, on_forked: Callable[[], None]
    ) -> dict[bytes, bytes]:
        """Serialise at the moment of the fork, and hand the records over some time later."""
        records = await in_thread(serialise)
        on_forked()
        await asyncio.sleep(self.kafka.draw.expovariate(1 / _CHILD_SECONDS))
        if self.kafka.draw.random() < _CHILD_FAILURES:
            raise ChildFailure("it was killed")
        return records

    async def _append(self, record: bytes) -> None:
        await self.write(self.log, [(None, record)])

    async def _extent(self) -> tuple[int, int]:
        await self._pause()
        return self.log.first, self.log.end
