"""The faults. Each starts with two workers under load, and fails unless it is seen to have struck."""

import signal
import time
from collections.abc import Callable
from functools import partial

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, TopicPartition

from faults.cluster import PARTITIONS, SESSION_SECONDS, Cluster
from faults.tripwire import POINTS, TRIP
from local_worker import Worker, until

_GROWTH_MB = 100


def kill(cluster: Cluster) -> None:
    cluster.end(cluster.busy_worker())


def terminate(cluster: Cluster) -> None:
    cluster.end(cluster.busy_worker(), gently=True)


def freeze(cluster: Cluster) -> None:
    worker = cluster.busy_worker()
    worker.send_signal(signal.SIGSTOP)
    _thaw_once_replaced(cluster, worker)


def kill_at(point: str, cluster: Cluster) -> None:
    cluster.end(_tripped(cluster, f"kill {point}"))


def freeze_at(point: str, cluster: Cluster) -> None:
    """The evicted worker wakes in the middle of a step, and finishes it."""
    _thaw_once_replaced(cluster, _tripped(cluster, f"freeze {point}"))


def exception_while_applying(cluster: Cluster) -> None:
    cluster.end(cluster.workers[0], gently=True)  # so that the one left has every graph
    cluster.settle(1)
    worker = _tripped(cluster, "raise applying")
    until(lambda: "going back to the last checkpoint" in worker.log.read_text())


def one_three_one(cluster: Cluster) -> None:
    """Partitions move from the first worker to the others, and back."""
    cluster.end(cluster.busy_worker(), gently=True)
    cluster.settle(1)
    cluster.settle(3)
    for worker in cluster.workers[1:]:
        cluster.end(worker, gently=True)
    cluster.settle(1)


def restart_with_a_backlog(cluster: Cluster) -> None:
    cluster.busy_worker()
    for worker in cluster.workers[:]:
        cluster.end(worker)
    backlog = cluster.traffic.count + 2 * cluster.traffic.rate
    until(lambda: cluster.traffic.count > backlog)


def other_learner_flags(cluster: Cluster) -> None:
    cluster.learners = ["spine", "majority"] if "auto" in cluster.learners else ["auto", "neighbours"]
    restart_with_a_backlog(cluster)


def cold_start_from_a_compacted_changelog(cluster: Cluster) -> None:
    settings = {"bootstrap.servers": cluster.broker.address, "group.id": "unused", "enable.auto.commit": False}

    def compacted() -> bool:
        consumer = Consumer(settings)
        consumer.assign([TopicPartition(cluster.topics.changelog, 0, OFFSET_BEGINNING)])
        first = consumer.poll(10)
        consumer.close()
        return first is not None and first.offset() > 0

    until(compacted)
    restart_with_a_backlog(cluster)


def journal_deleted_up_to_the_checkpoints(cluster: Cluster) -> None:
    cluster.busy_worker()
    with cluster.traffic.lock:
        cluster.catch_up()
        for worker in cluster.workers[:0:-1]:
            cluster.end(worker, gently=True)
        cluster.settle(1)
        cluster.end(cluster.workers[0], gently=True)
    cluster.export_journal()
    ends = [TopicPartition(cluster.topics.journal, number, OFFSET_END) for number in range(PARTITIONS)]
    if not all(done.result().low_watermark for done in cluster.admin.delete_records(ends).values()):
        raise AssertionError("no journal record was deleted")


def ten_idle_restarts(cluster: Cluster) -> None:
    """The verdict would show any count that they changed."""
    with cluster.traffic.lock:
        cluster.catch_up()
        cluster.end(cluster.workers[0], gently=True)
        for _ in range(10):
            cluster.end(cluster.workers[0].ready(), gently=True)
            cluster.start_worker()


def broker_restart(cluster: Cluster) -> None:
    cluster.busy_worker()
    cluster.broker.restart()


def broker_kill(cluster: Cluster) -> None:
    cluster.busy_worker()
    cluster.broker.kill()
    cluster.broker.start()


def slow_broker(cluster: Cluster) -> None:
    """The broker runs for a tenth of the time, and the worker's memory must stay bounded."""
    worker = cluster.busy_worker()
    before = worker.metric("process_resident_memory_bytes")
    for _ in range(6):
        for number, seconds in ((signal.SIGSTOP, 0.9), (signal.SIGCONT, 0.1)):
            cluster.broker.process.send_signal(number)
            time.sleep(seconds)
    if (growth := (worker.metric("process_resident_memory_bytes") - before) / 2**20) > _GROWTH_MB:
        raise AssertionError(f"the worker grew by {growth:.0f} MB")


def recreated_input_topic(cluster: Cluster) -> None:
    """The other three topics keep flowing."""
    topics, traffic = cluster.topics, cluster.traffic
    topic = cluster.draw.choice((topics.queries, topics.labels, topics.graph_updates))
    cluster.busy_worker()
    with traffic.lock:
        cluster.catch_up()  # deleting records that no worker has read would lose them, by the operator's own act
        traffic.avoiding = topic
    cluster.admin.delete_topics([topic])[topic].result()
    until(lambda: topic not in cluster.admin.list_topics(timeout=30).topics)
    cluster.create(topic)
    traffic.flush()
    traffic.avoiding = None


def _tripped(cluster: Cluster, order: str) -> Worker:
    worker = cluster.busy_worker()
    trip = worker.log.parent / TRIP
    trip.write_text(order)
    until(lambda: not trip.exists())
    return worker


def _thaw_once_replaced(cluster: Cluster, frozen: Worker) -> None:
    [other] = (worker for worker in cluster.workers if worker is not frozen)
    until(lambda: len(other.partitions()) == PARTITIONS, 30 * SESSION_SECONDS)
    cluster.catch_up()
    saved = other.metric("spinestream_checkpoint_seconds_count")
    until(lambda: other.metric("spinestream_checkpoint_seconds_count") >= saved + PARTITIONS)
    frozen.send_signal(signal.SIGCONT)


_PLAIN = (
    kill,
    terminate,
    freeze,
    exception_while_applying,
    one_three_one,
    restart_with_a_backlog,
    other_learner_flags,
    cold_start_from_a_compacted_changelog,
    journal_deleted_up_to_the_checkpoints,
    ten_idle_restarts,
    broker_restart,
    broker_kill,
    slow_broker,
    recreated_input_topic,
)
SCENARIOS: dict[str, Callable[[Cluster], None]] = {
    **{scenario.__name__.replace("_", "-"): scenario for scenario in _PLAIN},
    **{f"kill-{point}": partial(kill_at, point) for point in POINTS},
    **{f"freeze-{point}": partial(freeze_at, point) for point in ("before-journal", "before-head", "after-head")},
}
