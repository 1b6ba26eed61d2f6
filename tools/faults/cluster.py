"""A broker, its workers, and the clients on both sides. The workers have only the rights that `topics` lists."""

import itertools
import os
import random
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from confluent_kafka.admin import AdminClient, NewTopic

from faults.traffic import Traffic
from faults.witness import Witness
from local_kafka import USER, Broker
from local_rights import grant
from local_worker import Worker, until
from stream_app.cli.broker import PASSWORD
from stream_app.events import Query
from stream_app.kafka.topics import Topics

PARTITIONS = 4
SESSION_SECONDS = 3
_QUICK_COMPACTION = {"segment.ms": "2000", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "60000"}


class Cluster:
    """Two workers, unless a scenario is changing that. `journals` lists the journal's exports so far."""

    def __init__(self, stack: ExitStack, folder: Path, seed: int, rate: int) -> None:
        self.folder, self.draw, self.topics = folder, random.Random(seed), Topics("chaos")
        self.workers: list[Worker] = []
        self.journals: list[Path] = []
        self.learners = ["auto", "spine"]
        self._stack, self._serial = stack, itertools.count()
        settings = {
            "auto.create.topics.enable": "false",
            "log.cleaner.backoff.ms": 500,
            # Or a killed broker brings back the records deleted in its last minute, and they are exported twice.
            "log.flush.start.offset.checkpoint.interval.ms": 200,
        }
        self.broker = stack.enter_context(Broker(folder / "kafka", secure=True, settings=settings))
        self.admin = AdminClient({"bootstrap.servers": self.broker.address, "log_level": 0})
        for name in self.topics.settings:
            self.create(name)
        grant(self.admin, self.topics, "worker")
        self.traffic = Traffic(self.broker.address, self.topics, seed, rate)
        self.witness = Witness(self.broker.address, self.topics, PARTITIONS)

    def create(self, topic: str) -> None:
        settings = self.topics.settings[topic] | (_QUICK_COMPACTION if topic == self.topics.changelog else {})
        self.admin.create_topics([NewTopic(topic, PARTITIONS, config=settings)])[topic].result()
        until(lambda: topic in self.admin.list_topics(timeout=30).topics)

    def start_worker(self) -> Worker:
        flags = ["--broker", self.broker.addresses["SASL_PLAINTEXT"], "--sasl-username", USER, "--prefix", "chaos"]
        flags += ["--session-seconds", SESSION_SECONDS, "--checkpoint-seconds", 2]
        flags += [word for name in self.learners for word in ("--learner", name)]
        folder, env = self.folder / f"worker-{next(self._serial)}", os.environ | {PASSWORD: self.broker.password}
        self.workers.append(self._stack.enter_context(Worker(folder, *flags, env=env, module="faults.tripwire")))
        return self.workers[-1]

    def end(self, worker: Worker, gently: bool = False) -> None:
        """Kill a worker, or ask it to stop and require that it does so in time."""
        (worker.terminate if gently else worker.kill)()
        if worker.wait(25) and gently:
            raise AssertionError(f"after SIGTERM the worker exited with {worker.returncode}; see {worker.log}")
        self.workers.remove(worker)

    def settle(self, workers: int = 2) -> None:
        """Bring the workers up to a number, and wait until they share the partitions and have caught up."""
        while len(self.workers) < workers:
            self.start_worker()

        def shared() -> bool:
            held = [worker.partitions() for worker in self.workers if worker.healthy()]
            return len(held) == workers and all(held) and sorted(itertools.chain(*held)) == list(range(PARTITIONS))

        until(shared, 300)
        self.catch_up()

    def catch_up(self) -> None:
        """Wait for the answers to queries sent now through every input partition, and to every journal partition."""
        token, ids = next(self._serial), set()
        for topic in set(self.topics.inputs) - {self.traffic.avoiding}:
            for partition in range(PARTITIONS):
                probes = [Query("v0", f"{token} {topic} {partition} {k}", graph=f"probe{k}") for k in range(12)]
                self.traffic.put(topic, probes, partition=partition)
                ids.update(probe.id for probe in probes)
        until(lambda: ids <= self.witness.answered, 300)

    def busy_worker(self) -> Worker:
        """A worker that is seen to be applying events right now."""
        worker = self.draw.choice(self.workers)
        before = worker.metric("spinestream_events_total")
        until(lambda: worker.metric("spinestream_events_total") > before, 30)
        return worker

    def export_journal(self) -> None:
        self.journals.append(self.folder / f"journal-{len(self.journals)}.jsonl")
        spinestream("journal", "--broker", self.broker.address, "--prefix", "chaos", "--out", self.journals[-1])


def spinestream(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "stream_app", *map(str, words)], check=True, capture_output=True)
