"""A round: a few graphs' events flow while faults strike, and every output must be that of one undisturbed engine."""

import asyncio
import itertools
import json
import random
from collections import Counter
from types import SimpleNamespace
from unittest.mock import patch

from rich_events import SETTINGS, rich_events
from simulation.clock import VirtualLoop
from simulation.logs import Log
from simulation.tenures import DEFAULTS, PARTITIONS, Applying, Journalling, Kafka, Tenure
from stream_app.engine import Engine
from stream_app.events import GraphEvent, Report, encode
from stream_app.kafka import checkpoints, partition
from stream_app.replay.random_events import random_events

FAULTS = 50  # in a round
_PATIENCE = 60  # virtual seconds, for the last answers


class Broken(Exception):
    """The guarantee did not hold."""


def run_round(seed: int) -> Counter[str]:
    """Count the faults of each kind that struck, or raise `Broken`."""
    draw, ticks = random.Random(seed), itertools.count()
    names = SimpleNamespace(token_hex=lambda size: draw.randbytes(size).hex())
    with (
        patch.multiple(checkpoints, CHUNK_BYTES=3000, _OWN_CHUNKS_FROM=1000, secrets=names),
        patch.object(partition, "perf_counter", lambda: next(ticks) * partition.SLICE_SECONDS / 7),
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
    ):
        return runner.run(_Round(seed, draw).play())


class _Round:
    def __init__(self, seed: int, draw: random.Random) -> None:
        self._draw, self._kafka = draw, Kafka(draw)
        self._streams = {name: random_events(seed + ord(name), 10**9, 20, name) for name in "abc"}
        self._streams["rich"] = rich_events(draw.choice(list(SETTINGS)), seed, 10**9, graph="rich")
        self._engine, self._expected = Engine(), {}
        self._engine.apply(DEFAULTS)
        self._holders: dict[Log, Tenure] = {}
        self._tenures: list[Tenure] = []

    async def play(self) -> Counter[str]:
        kafka, struck = self._kafka, Counter[str]()
        for log in (*kafka.inputs, *kafka.journal):
            self._assign(log)
        faults = (self.crash, self.crash, self.zombie, self.zombie, self.stop, self.retry, self.compact, self.retain)
        while struck.total() < FAULTS:
            for _ in range(self._draw.randint(1, 12)):
                name = self._draw.choice(list(self._streams))
                self._send(list(itertools.islice(self._streams[name], self._draw.choice((1, 1, 2, 20)))))
                await self._wait(self._draw.expovariate(60))
            if (fault := self._draw.choice(faults))():
                struck[fault.__name__] += 1
        for name in self._streams:
            self._send([Report("end", graph=name)])
        await self._judge()
        return struck

    def crash(self) -> bool:
        tenure = self._holder()
        tenure.crash()
        self._assign(tenure.log)
        return True

    def zombie(self) -> bool:
        """A worker freezes and is replaced. It wakes, and works on until it hears of that."""
        tenure, later = self._holder(), asyncio.get_running_loop().call_later
        tenure.awake.clear()
        tenure.owner = False
        self._assign(tenure.log)
        later(asleep := self._draw.uniform(0, 2), tenure.awake.set)
        later(asleep + self._draw.uniform(0, 1), tenure.crash)
        return True

    def stop(self) -> bool:
        """Its last checkpoint races with the start of its successor."""
        tenure = self._holder()
        tenure.owner = False
        tenure.spawn(tenure.leave())
        self._assign(tenure.log)
        return True

    def retry(self) -> bool:
        self._kafka.retries += 1
        return True

    def compact(self) -> bool:
        log = self._draw.choice(self._kafka.changelog)
        return log.compact(self._draw.randint(0, log.end))

    def retain(self) -> bool:
        """Retention is as short as is safe: it spares only what a running worker began from."""
        log = self._draw.choice(list(self._holders))
        return log.trim(min(tenure.began for tenure in self._tenures if tenure.log is log and not tenure.over))

    def _holder(self) -> Tenure:
        return self._draw.choice(list(self._holders.values()))

    def _assign(self, log: Log) -> None:
        try:
            self._holders[log] = (Journalling if log in self._kafka.inputs else Applying)(self._kafka, log)
        except Exception as error:
            raise Broken(f"a worker could not start: {error}") from error
        self._tenures.append(self._holders[log])

    def _send(self, events: list[GraphEvent]) -> None:
        self._kafka.inputs[list(self._streams).index(events[0].graph) % PARTITIONS].append([(None, encode(events))])
        for event in events:
            self._expected |= {_key(line): line for line in map(encode, self._engine.apply(event))}

    async def _wait(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        if error := self._kafka.failure:
            raise Broken(f"a worker failed: {error}") from error

    async def _judge(self) -> None:
        outputs, ends = self._kafka.outputs, {key for key in self._expected if key[-1] == "end"}
        for _ in range(_PATIENCE):
            await self._wait(1)
            written = [(_key(record.value), record.value) for record in outputs.records]
            if ends <= {key for key, _ in written}:
                break
        for key, line in written:
            unasked_counts = key[0] == "mistakes" and key[-1] is None
            if self._expected.setdefault(key, line if unasked_counts else None) != line:
                raise Broken(f"wrong or uncalled for: {line.decode()}")
        if lost := self._expected.keys() - {key for key, _ in written}:
            raise Broken(f"{len(lost)} outputs were lost")


def _key(line: bytes) -> tuple:
    output = json.loads(line)
    return tuple(map(output.get, ("type", "graph", "applied", "learner", "vertex", "id")))
