"""One worker's unbroken hold on one partition: the real ingress or applier, between simulated Kafka clients."""

import asyncio
import random
from collections.abc import Coroutine, Mapping
from functools import partial

from simulation.logs import Log
from stream_app.events import Defaults, Output, encode
from stream_app.kafka.checkpoints import Checkpoints
from stream_app.kafka.topics import Topics
from stream_app.kafka.worker.applier import Applier, Surroundings
from stream_app.kafka.worker.inbox import Inbox
from stream_app.kafka.worker.ingress import Ingress
from stream_app.kafka.worker.metrics import Metrics
from stream_app.kafka.writer import Records

TOPICS = Topics("simulated")
PARTITIONS = 2
DEFAULTS = Defaults()
_CHECKPOINT_SECONDS = 0.3


class Kafka:
    """The logs, and the chance that rules the network. `retries` is how many of the next requests land twice."""

    def __init__(self, draw: random.Random) -> None:
        self.draw, self.retries, self.outputs = draw, 0, Log("outputs", 0)
        self.inputs, self.journal, self.changelog = (
            [Log(topic, number) for number in range(PARTITIONS)]
            for topic in (TOPICS.events, TOPICS.journal, TOPICS.changelog)
        )
        self.metrics = Metrics(list)
        self.failure: BaseException | None = None

    async def travel(self) -> None:
        """Most messages are quick, and a few are overtaken by much."""
        await asyncio.sleep(self.draw.expovariate(200 if self.draw.random() < 0.98 else 5))


class Tenure:
    """`owner` is false once the group has given the partition to another. `began` is the offset it started from."""

    def __init__(self, kafka: Kafka, log: Log) -> None:
        self.kafka, self.log, self.owner, self.dead = kafka, log, True, False
        self.awake = asyncio.Event()
        self.awake.set()
        self.inbox = Inbox(log.partition, lambda _: self.spawn(self._serve()), self._seek)
        self.began = self._position = log.committed
        self._tasks: set[asyncio.Task] = set()
        self._in_flight = 0
        self._order: dict[Log, asyncio.Lock] = {}  # a producer keeps its order within a partition
        self.spawn(self._fetch())

    @property
    def over(self) -> bool:
        return self.dead and not self._in_flight

    def crash(self) -> None:
        self.dead, self.owner = True, False
        for task in self._tasks:
            task.cancel()

    async def leave(self) -> None:
        """Stop as on SIGTERM."""
        self.inbox.open = False
        await self.finish()
        self.crash()

    def spawn(self, work: Coroutine) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)
        if self.dead:
            task.cancel()

    async def write(self, log: Log, records: Records) -> None:
        """Send records in several requests. One that has left lands, whatever becomes of its sender."""
        async with self._order.setdefault(log, asyncio.Lock()):
            while records:
                size = self.kafka.draw.randint(1, len(records))
                await self._pause()
                self._in_flight += 1
                await asyncio.shield(self._land(log, records[:size]))
                records = records[size:]
            await self._pause()

    async def write_all(self, records: Mapping[tuple[str, int], Records]) -> None:
        await asyncio.gather(*(self.write(self.kafka.journal[number], run) for (_, number), run in records.items()))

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
            if self.inbox.sought and (records := self.log.fetch(self._position, self.kafka.draw.randint(1, 12))):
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


class Journalling(Tenure):
    """Of an input partition."""

    def __init__(self, kafka: Kafka, log: Log) -> None:
        super().__init__(kafka, log)
        self._ingress = Ingress(TOPICS, PARTITIONS, DEFAULTS, self, kafka.metrics)
        self.inbox.seek(log.committed)

    async def work(self) -> None:
        await self._ingress.serve(self.inbox)

    def tick(self) -> None:
        if self.owner and self.inbox.done and self.kafka.draw.random() < 0.3:  # the coordinator refuses any other
            self.log.committed = self.inbox.done


class Applying(Tenure):
    """Of a journal partition."""

    def __init__(self, kafka: Kafka, log: Log) -> None:
        super().__init__(kafka, log)
        changelog = kafka.changelog[number := log.partition.partition]
        checkpoints = Checkpoints(number, PARTITIONS, changelog.table(), partial(self.write, changelog))
        self.began = checkpoints.load().progress.offset
        around = Surroundings(checkpoints, self.publish, self._append, self._extent, Applier.recompute)
        self._applier = Applier(around, _CHECKPOINT_SECONDS, kafka.metrics)
        self.inbox.wake()

    async def work(self) -> None:
        await self._applier.serve(self.inbox)

    def tick(self) -> None:
        if self._applier.restless:
            self.inbox.wake()

    async def finish(self) -> None:
        await self._applier.close()

    async def _append(self, record: bytes) -> None:
        await self.write(self.log, [(None, record)])

    async def _extent(self) -> tuple[int, int]:
        await self._pause()
        return self.log.first, self.log.end
