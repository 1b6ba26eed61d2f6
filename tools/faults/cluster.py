"""Kafka, its workers, a replica, and the clients on both sides.

The workers and the replica have only the rights that `spinestream topics` lists.
"""

import itertools
import os
import random
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from confluent_kafka import OFFSET_END, KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

import local_release
from faults import payments
from faults.faulty_worker import PATHS_FILE, USUAL_CHECKPOINTS
from faults.outputs import OutputCollector
from faults.traffic import MAPPING, SOURCE, Traffic
from local_kafka import USER, Broker
from local_nodes import Nodes
from local_rights import grant
from local_server import Server
from local_worker import Worker, until
from stream_app.cli.broker import PASSWORD
from stream_app.events import Query, encode
from stream_app.kafka.client.topics import Topics

PARTITIONS = 4
SESSION_SECONDS = 3
_PAUSE_AFTER_SECONDS = 10
_QUICK_COMPACTION = {
    "segment.ms": "2000",
    "min.cleanable.dirty.ratio": "0.01",
    "delete.retention.ms": "60000",
}


class Cluster:
    """Two workers, unless a scenario is changing that. They are the last release's at first.

    After the upgrade, one of the two writes its checkpoints in the background.
    """

    def __init__(self, stack: ExitStack, folder: Path, seed: int, rate: int, nodes: int) -> None:
        self.folder = folder
        self.draw = random.Random(seed)
        self.topics = Topics("chaos")
        self.workers: list[Worker] = []
        self.forking_worker: Worker | None = None
        self.journals: list[Path] = []  # consecutive exports, which together hold the whole journal
        self.journal_at_upgrade = folder / "journal-at-upgrade.jsonl"
        self.state_at_upgrade = folder / "at-upgrade.state"
        self.learners = ["auto", "spine"]
        self.upgraded = False
        self.old_mapping: Path | None = None  # if the last release's workers are to have one
        self.replica: Server | None = None
        self._stack = stack
        self._serial = itertools.count()
        settings = {
            "auto.create.topics.enable": "false",
            "log.cleaner.backoff.ms": 500,
            # Or a killed broker brings back the records deleted in its last minute, and they are
            # exported twice.
            "log.flush.start.offset.checkpoint.interval.ms": 200,
        }
        kafka_class = Broker if nodes == 1 else Nodes
        kafka = kafka_class(folder / "kafka", secure=True, settings=settings)
        self.broker = stack.enter_context(kafka)
        self.nodes = {1: kafka} if nodes == 1 else kafka.brokers
        self.admin = AdminClient({"bootstrap.servers": self.broker.address, "log_level": 0})
        sources = SOURCE, payments.TOPIC
        for name in (*self.topics.settings, *sources):
            self.create(name)
        grant(self.admin, self.topics, "worker", "worker, for alerts", sources=sources)
        (folder / "sources.toml").write_text(MAPPING + payments.mapping(for_release=False))
        self._login = [
            "--broker",
            kafka.addresses["SASL_PLAINTEXT"],
            "--sasl-username",
            USER,
            "--prefix",
            "chaos",
        ]
        self.traffic = Traffic(self.broker.address, self.topics, seed, rate)
        self.outputs = OutputCollector(self.broker.address, self.topics, PARTITIONS)

    def create(self, topic: str) -> None:
        settings = dict(self.topics.settings.get(topic, {}))
        if topic == self.topics.changelog:
            settings |= _QUICK_COMPACTION
        self.admin.create_topics([NewTopic(topic, PARTITIONS, config=settings)])[topic].result()
        until(lambda: topic in self.admin.list_topics(timeout=30).topics)

    def map_payments_in_old_workers(self) -> None:
        """Have the last release begin the graph of payments. Call this before any worker starts."""
        self.old_mapping = self.folder / "old-sources.toml"
        self.old_mapping.write_text(payments.mapping(for_release=True))
        self.traffic.begin_payments()

    def start_worker(self) -> Worker:
        flags = [*self._login, "--session-seconds", SESSION_SECONDS, "--checkpoint-seconds", 2]
        for name in self.learners:
            flags += ["--learner", name]
        folder = self.folder / f"worker-{next(self._serial)}"
        password = {PASSWORD: self.broker.password}
        if self.upgraded:
            flags += ["--sources", self.folder / "sources.toml"]
            env = os.environ | password
            is_forking = self.forking_worker not in self.workers
            if not is_forking:
                env[USUAL_CHECKPOINTS] = "1"
            worker = Worker(folder, *flags, env=env, module="faults.faulty_worker")
            if is_forking:
                self.forking_worker = worker
        else:
            if self.old_mapping:
                flags += ["--sources", self.old_mapping]
            env = local_release.environment(local_release.LATEST) | password
            worker = Worker(folder, *flags, env=env)
        self.workers.append(self._stack.enter_context(worker))
        return worker

    def start_replica(self) -> None:
        env = os.environ | {PASSWORD: self.broker.password}
        self.replica = self._stack.enter_context(
            Server(self.folder / "replica.log", *self._login, env=env)
        )

    def check_replica(self) -> None:
        if self.replica and self.replica.poll() is not None:
            raise AssertionError(
                f"the replica ended by itself:\n{self.replica.log.read_text()[-3000:]}"
            )

    def a_node(self) -> Broker:
        return self.draw.choice(list(self.nodes.values()))

    def end(self, worker: Worker, gently: bool = False) -> None:
        """Kill a worker, or ask it to stop and require that it does so in time."""
        if gently:
            worker.terminate()
        else:
            worker.kill()
        status = worker.wait(25)
        if gently and status != 0:
            raise AssertionError(
                f"after SIGTERM the worker exited with {worker.returncode}; see {worker.log}"
            )
        self.workers.remove(worker)

    def settle(self, workers: int = 2) -> None:
        """Start workers up to a number. Wait until they share the partitions and have caught up."""
        while len(self.workers) < workers:
            self.start_worker()

        def shared() -> bool:
            held = [worker.partitions() for worker in self.workers if worker.healthy()]
            return (
                len(held) == workers
                and all(held)
                and sorted(itertools.chain(*held)) == list(range(PARTITIONS))
            )

        until(self._in_sync, 300)
        until(shared, 300)
        self.catch_up()
        self.check_replica()

    def catch_up(self) -> None:
        """Send queries through every input and journal partition, and wait for their answers."""
        token = next(self._serial)
        ids = set()
        for topic in set(self.topics.inputs) - {self.traffic.avoiding}:
            for partition in range(PARTITIONS):
                probes = [
                    Query("v0", f"{token} {topic} {partition} {k}", graph=f"probe{k}")
                    for k in range(12)
                ]
                self.traffic.put(topic, probes, partition=partition)
                ids.update(probe.id for probe in probes)
        ids.update(self.traffic.probe_sources())

        def answered() -> bool:
            return ids <= self.outputs.answered

        try:
            until(answered, _PAUSE_AFTER_SECONDS)
        except TimeoutError:
            with self.traffic.lock:  # or on a slow machine the backlog would grow without end
                until(answered, 300)

    def probe_through(self, node: Broker) -> None:
        """Wait for answers from every journal partition, with clients that start from one node."""
        token = next(self._serial)
        collector = OutputCollector(node.address, self.topics, PARTITIONS, OFFSET_END)
        producer = Producer(
            {"bootstrap.servers": node.address, "enable.idempotence": True, "log_level": 0}
        )
        collector.start()
        probes = [Query("v0", f"{token} {k}", graph=f"probe{k}") for k in range(12)]
        for partition in range(PARTITIONS):
            producer.produce(
                self.topics.events, encode(probes[partition::PARTITIONS]), partition=partition
            )
        self.traffic.note(*probes)
        producer.flush(120)
        ids = {probe.id for probe in probes}
        until(lambda: ids <= collector.answered | self.outputs.answered, 400)
        collector.running = False

    def admin_of(self, node: Broker) -> AdminClient:
        return AdminClient({"bootstrap.servers": node.address, "log_level": 0})

    def busy_worker(self, forking: bool = False) -> Worker:
        """A worker that is seen to be applying events right now."""
        worker = self.forking_worker if forking else self.draw.choice(self.workers)
        before = worker.metric("spinestream_events_total")
        until(lambda: worker.metric("spinestream_events_total") > before, 30)
        return worker

    def paths_taken(self) -> Counter[str]:
        """How often the workers, living or dead, have taken each path that they note."""
        files = self.folder.glob(f"worker-*/{PATHS_FILE}")
        return Counter(path for file in files for path in file.read_text().splitlines())

    def export_journal(self) -> None:
        self.journals.append(self.folder / f"journal-{len(self.journals)}.jsonl")
        self.command("journal", "--partial", "--out", self.journals[-1])

    def command(self, *words: object) -> None:
        spinestream(*words, "--broker", self.broker.address, "--prefix", "chaos")

    def old_command(self, *words: object) -> None:
        """Run a command of the last release, which must succeed."""
        flags = "--broker", self.broker.address, "--prefix", "chaos"
        local_release.python("-m", "stream_app", *words, *flags, release=local_release.LATEST)

    def _in_sync(self) -> bool:
        """Whether every node has every partition, so that one may be lost."""
        with suppress(KafkaException):
            topics = self.admin.list_topics(timeout=5).topics.values()
            return all(
                len(part.isrs) == len(self.nodes)
                for topic in topics
                for part in topic.partitions.values()
            )
        return False


def spinestream(*words: object) -> None:
    """Run a command that must succeed."""
    done = subprocess.run(
        [sys.executable, "-m", "stream_app", *map(str, words)], capture_output=True, text=True
    )
    if done.returncode:
        raise AssertionError(f"spinestream {words[0]} exited with {done.returncode}: {done.stderr}")
