"""One round of the simulation: a few graphs' events flow while faults strike.

Every output must equal that of one undisturbed engine. Alerts depend on where the workers put
their sweeps, so they must equal those of one undisturbed reader of the journal.
"""

import asyncio
import itertools
import json
import random
from collections import Counter
from math import inf
from types import SimpleNamespace
from unittest.mock import patch

from payment_events import with_payments
from rich_events import SETTINGS, rich_events
from simulation.clock import VirtualLoop
from simulation.logs import Log
from simulation.owners import DEFAULTS, PARTITIONS, InputOwner, JournalOwner, Kafka, Owner
from stream_app.engine import Engine
from stream_app.evaluation.random_events import random_events
from stream_app.events import Alert, GraphEvent, Output, Report, encode
from stream_app.kafka.protocol import checkpoints, partition
from stream_app.kafka.protocol.journal import partition_of
from stream_app.kafka.worker import applier, forking

FAULTS = 50  # in a round
_SWEEPING = 10  # virtual seconds, for the last alerts
_PATIENCE = 60  # virtual seconds, for the last answers


class Broken(Exception):
    """The guarantee did not hold."""


def run_round(seed: int) -> Counter[str]:
    """Count the faults of each kind that struck, or raise `Broken`."""
    draw = random.Random(seed)
    seeded_secrets = SimpleNamespace(token_hex=lambda size: draw.randbytes(size).hex())
    # A slice of the applier's work ends after seven readings of this clock.
    ticks = itertools.count(0, partition.SLICE_SECONDS / 7)
    # Every other round writes its checkpoints in the background, as for a large state.
    background_from = inf if seed % 2 else 0
    with (
        patch.object(applier, "BACKGROUND_FROM_BYTES", background_from),
        patch.object(forking, "CAN_FORK", True),
        patch.multiple(
            checkpoints, CHUNK_BYTES=3000, _OWN_CHUNKS_FROM=1000, secrets=seeded_secrets
        ),
        patch.object(partition, "perf_counter", lambda: next(ticks)),
        asyncio.Runner(loop_factory=VirtualLoop) as runner,
    ):
        return runner.run(_Round(seed, draw).play())


class _Round:
    def __init__(self, seed: int, draw: random.Random) -> None:
        self._draw = draw
        self._kafka = Kafka(draw)
        self._streams = {name: random_events(seed + ord(name), 10**9, 20, name) for name in "abc"}
        self._streams["c"] = with_payments(self._streams["c"], seed)
        self._streams["rich"] = rich_events(draw.choice(list(SETTINGS)), seed, 10**9, graph="rich")
        self._engine = Engine()
        self._expected = {}
        self._engine.apply(DEFAULTS)
        self._holders: dict[Log, Owner] = {}  # the current owner of each partition
        self._owners: list[Owner] = []  # all that there have been

    async def play(self) -> Counter[str]:
        kafka = self._kafka
        struck = Counter[str]()
        for log in (*kafka.inputs, *kafka.journal):
            self._assign(log)
        faults = (
            self.crash,
            self.crash,
            self.zombie,
            self.zombie,
            self.stop,
            self.retry,
            self.compact,
            self.retain,
        )
        while struck.total() < FAULTS:
            for _ in range(self._draw.randint(1, 12)):
                name = self._draw.choice(list(self._streams))
                count = self._draw.choice((1, 1, 2, 20))
                self._send(list(itertools.islice(self._streams[name], count)))
                await self._wait(self._draw.expovariate(60))
            fault = self._draw.choice(faults)
            if fault():
                struck[fault.__name__] += 1
        for name in self._streams:
            self._send([Report("end", graph=name)])
        await self._judge()
        return struck

    def crash(self) -> bool:
        owner = self._holder()
        owner.crash()
        self._assign(owner.log)
        return True

    def zombie(self) -> bool:
        """A worker freezes and is replaced. It wakes, and works on until it hears of that."""
        owner = self._holder()
        later = asyncio.get_running_loop().call_later
        owner.awake.clear()
        owner.assigned = False
        self._assign(owner.log)
        asleep = self._draw.uniform(0, 2)
        later(asleep, owner.awake.set)
        later(asleep + self._draw.uniform(0, 1), owner.crash)
        return True

    def stop(self) -> bool:
        """A worker gets SIGTERM. Its last checkpoint races with the start of its successor."""
        owner = self._holder()
        owner.assigned = False
        owner.spawn(owner.leave())
        self._assign(owner.log)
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
        running = [owner for owner in self._owners if owner.log is log and not owner.over]
        return log.trim(min(owner.began for owner in running))

    def _holder(self) -> Owner:
        return self._draw.choice(list(self._holders.values()))

    def _assign(self, log: Log) -> None:
        owner_class = InputOwner if log in self._kafka.inputs else JournalOwner
        try:
            self._holders[log] = owner_class(self._kafka, log)
        except Exception as error:
            raise Broken(f"a worker could not start: {error}") from error
        self._owners.append(self._holders[log])

    def _send(self, events: list[GraphEvent]) -> None:
        """Write one graph's events as one input record, and note what they should give."""
        number = list(self._streams).index(events[0].graph) % PARTITIONS
        self._kafka.inputs[number].append([(None, encode(events))])
        for event in events:
            self._expect([each for each in self._engine.apply(event) if type(each) is not Alert])

    def _expect(self, outputs: list[Output]) -> None:
        self._expected |= {_key(line): line for line in map(encode, outputs)}

    def _expect_alerts(self, journal: Log) -> None:
        state = partition.PartitionState.empty(journal.partition.partition, PARTITIONS)
        for record in journal.trimmed + journal.records:
            state.read(record.offset, record.value)
            while state.pending:
                self._expect([each for each in state.step() if type(each) is Alert])
        if any(map(state.engine.needs_sweep, state.engine.graphs)):
            raise Broken("an idle graph was not swept")

    async def _wait(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        error = self._kafka.failure
        if error:
            raise Broken(f"a worker failed: {error}") from error

    async def _judge(self) -> None:
        outputs = self._kafka.outputs
        ends = {key for key in self._expected if key[-1] == "end"}
        for _ in range(_PATIENCE):
            await self._wait(1)
            if ends <= {_key(record.value) for record in outputs.records}:
                break
        await self._wait(_SWEEPING)
        if self._engine.graphs["rich"].alerts is not None:
            self._expect_alerts(self._kafka.journal[partition_of("rich", PARTITIONS)])
        written = [(_key(record.value), record.value) for record in outputs.records]
        for key, line in written:
            if key[0] == "mistakes" and key[-1] is None:
                # Counts that no report asked for may come at any time, but repeats must agree.
                self._expected.setdefault(key, line)
            if self._expected.get(key) != line:
                raise Broken(f"wrong or uncalled for: {line.decode()}")
        lost = self._expected.keys() - {key for key, _ in written}
        if lost:
            raise Broken(f"{len(lost)} outputs were lost")


def _key(line: bytes) -> tuple:
    output = json.loads(line)
    return tuple(map(output.get, ("type", "graph", "applied", "learner", "vertex", "id")))
