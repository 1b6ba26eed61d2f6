"""Kafka, its workers, a replica, and the clients on both sides. They have only the rights that `topics` lists."""

import itertools
import os
import random
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from confluent_kafka import OFFSET_END, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

import local_release
from faults.traffic import MAPPING, SOURCE, Traffic
from faults.witness import Witness
from local_kafka import USER, Broker
from local_nodes import Nodes
from local_rights import grant
from local_server import Server
from local_worker import Worker, until
from stream_app.cli.broker import PASSWORD
from stream_app.events import Query, encode
from stream_app.kafka.topics import Topics

PARTITIONS = 4
SESSION_SECONDS = 3
_QUICK_COMPACTION = {"segment.ms": "2000", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "60000"}


class Cluster:
    """Two workers, unless a scenario is changing that. `journals` lists the journal's exports so far.

    Workers are those of the release while `released` holds. `replica` is None until one is started.
    """

    def __init__(self, stack: ExitStack, folder: Path, seed: int, rate: int, nodes: int) -> None:
        self.folder, self.draw, self.topics = folder, random.Random(seed), Topics("chaos")
        self.workers: list[Worker] = []
        self.journals: list[Path] = []
        self.learners = ["auto", "spine"]
        self.released, self.replica = True, None
        self._stack, self._serial = stack, itertools.count()
        settings = {
            "auto.create.topics.enable": "false",
            "log.cleaner.backoff.ms": 500,
            # Or a killed broker brings back the records deleted in its last minute, and they are exported twice.
            "log.flush.start.offset.checkpoint.interval.ms": 200,
        }
        kafka = (Broker if nodes == 1 else Nodes)(folder / "kafka", secure=True, settings=settings)
        self.broker = stack.enter_context(kafka)
        self.nodes = {1: kafka} if nodes == 1 else kafka.brokers
        self.admin = AdminClient({"bootstrap.servers": self.broker.address, "log_level": 0})
        for name in (*self.topics.settings, SOURCE):
            self.create(name)
        grant(self.admin, self.topics, "worker", "worker, for alerts", sources=(SOURCE,))
        (folder / "sources.toml").write_text(MAPPING)
        self._login = ["--broker", kafka.addresses["SASL_PLAINTEXT"], "--sasl-username", USER, "--prefix", "chaos"]
        self.traffic = Traffic(self.broker.address, self.topics, seed, rate)
        self.witness = Witness(self.broker.address, self.topics, PARTITIONS)

    def create(self, topic: str) -> None:
        settings = self.topics.settings.get(topic, {}) | (_QUICK_COMPACTION if topic == self.topics.changelog else {})
        self.admin.create_topics([NewTopic(topic, PARTITIONS, config=settings)])[topic].result()
        until(lambda: topic in self.admin.list_topics(timeout=30).topics)

    def start_worker(self) -> Worker:
        flags = [*self._login, "--session-seconds", SESSION_SECONDS, "--checkpoint-seconds", 2]
        flags += [word for name in self.learners for word in ("--learner", name)]
        folder, password = self.folder / f"worker-{next(self._serial)}", {PASSWORD: self.broker.password}
        if self.released:
            worker = Worker(folder, *flags, env=local_release.environment() | password)
        else:
            flags += ["--sources", self.folder / "sources.toml"]
            worker = Worker(folder, *flags, env=os.environ | password, module="faults.tripwire")
        self.workers.append(self._stack.enter_context(worker))
        return worker

    def start_replica(self) -> None:
        env = os.environ | {PASSWORD: self.broker.password}
        self.replica = self._stack.enter_context(Server(self.folder / "replica.log", *self._login, env=env))

    def check_replica(self) -> None:
        if self.replica and self.replica.poll() is not None:
            raise AssertionError(f"the replica ended by itself:\n{self.replica.log.read_text()[-3000:]}")

    def a_node(self) -> Broker:
        return self.draw.choice(list(self.nodes.values()))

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

        until(self._in_sync, 300)
        until(shared, 300)
        self.catch_up()
        self.check_replica()

    def catch_up(self) -> None:
        """Wait for the answers to queries sent now through every input partition, and to every journal partition."""
        token, ids = next(self._serial), set()
        for topic in set(self.topics.inputs) - {self.traffic.avoiding}:
            for partition in range(PARTITIONS):
                probes = [Query("v0", f"{token} {topic} {partition} {k}", graph=f"probe{k}") for k in range(12)]
                self.traffic.put(topic, probes, partition=partition)
                ids.update(probe.id for probe in probes)
        if self.replica:
            ids.add(self.traffic.pay())
        until(lambda: ids <= self.witness.answered, 300)

    def probe_through(self, node: Broker) -> None:
        """Wait for answers from every journal partition, with clients that start from one node."""
        token, witness = next(self._serial), Witness(node.address, self.topics, PARTITIONS, OFFSET_END)
        producer = Producer({"bootstrap.servers": node.address, "enable.idempotence": True, "log_level": 0})
        witness.start()
        probes = [Query("v0", f"{token} {k}", graph=f"probe{k}") for k in range(12)]
        for partition in range(PARTITIONS):
            producer.produce(self.topics.events, encode(probes[partition::PARTITIONS]), partition=partition)
        self.traffic.note(*probes)
        producer.flush(120)
        until(lambda: {probe.id for probe in probes} <= witness.answered | self.witness.answered, 400)
        witness.running = False

    def admin_of(self, node: Broker) -> AdminClient:
        return AdminClient({"bootstrap.servers": node.address, "log_level": 0})

    def busy_worker(self) -> Worker:
        """A worker that is seen to be applying events right now."""
        worker = self.draw.choice(self.workers)
        before = worker.metric("spinestream_events_total")
        until(lambda: worker.metric("spinestream_events_total") > before, 30)
        return worker

    def export_journal(self) -> None:
        self.journals.append(self.folder / f"journal-{len(self.journals)}.jsonl")
        self.command("journal", "--partial", "--out", self.journals[-1])

    def command(self, *words: object) -> None:
        spinestream(*words, "--broker", self.broker.address, "--prefix", "chaos")

    def _in_sync(self) -> bool:
        """Whether every node has every partition, so that one may be lost."""
        with suppress(KafkaException):
            topics = self.admin.list_topics(timeout=5).topics.values()
            return all(len(part.isrs) == len(self.nodes) for topic in topics for part in topic.partitions.values())
        return False


def spinestream(*words: object) -> None:
    done = subprocess.run([sys.executable, "-m", "stream_app", *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(f"spinestream {words[0]} exited with {done.returncode}: {done.stderr}")
