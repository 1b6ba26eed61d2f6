"""The faults of workers, and the table of all scenarios by name.

Each starts with two workers under load, and checks that its fault really happened.
"""

import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, KafkaException, TopicPartition

from faults import brokers
from faults.cluster import PARTITIONS, SESSION_SECONDS, Cluster
from faults.faulty_worker import ORDER_FILE, POINTS
from local_worker import Worker, until
from rich_events import rich_events
from stream_app.engine import Engine, snapshot

_PAYMENTS_BEFORE_UPGRADE = 200  # so that the first have aged out


def kill(cluster: Cluster) -> None:
    cluster.end(cluster.busy_worker())


def terminate(cluster: Cluster) -> None:
    cluster.end(cluster.busy_worker(), gently=True)


def freeze(cluster: Cluster) -> None:
    worker = cluster.busy_worker()
    worker.send_signal(signal.SIGSTOP)
    _thaw_once_replaced(cluster, worker)


def kill_at(point: str, cluster: Cluster) -> None:
    cluster.end(_inject(cluster, f"kill {point}"))


def freeze_at(point: str, cluster: Cluster) -> None:
    """The evicted worker wakes in the middle of a step, and finishes it."""
    _thaw_once_replaced(cluster, _inject(cluster, f"freeze {point}"))


def exception_while_applying(cluster: Cluster) -> None:
    cluster.end(cluster.workers[0], gently=True)  # so that the one left has every graph
    cluster.settle(1)
    worker = _inject(cluster, "raise applying")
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
    if "auto" in cluster.learners:
        cluster.learners = ["spine", "majority"]
    else:
        cluster.learners = ["auto", "neighbours"]
    restart_with_a_backlog(cluster)


def cold_start_from_a_compacted_changelog(cluster: Cluster) -> None:
    settings = {
        "bootstrap.servers": cluster.broker.address,
        "group.id": "unused",
        "enable.auto.commit": False,
    }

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
        for worker in cluster.workers[1:]:
            cluster.end(worker, gently=True)
        cluster.settle(1)
        cluster.end(cluster.workers[0], gently=True)
    cluster.export_journal()
    ends = [
        TopicPartition(cluster.topics.journal, number, OFFSET_END) for number in range(PARTITIONS)
    ]

    def deleted() -> list[int]:
        # Leaders move, and a client does not follow them for this request.
        admin = cluster.admin_of(cluster.a_node())
        with suppress(KafkaException):
            return [done.result().low_watermark for done in admin.delete_records(ends).values()]
        return []

    if not all(until(deleted)):
        raise AssertionError("no journal record was deleted")


def ten_idle_restarts(cluster: Cluster) -> None:
    """The verdict would show any count that they changed."""
    with cluster.traffic.lock:
        cluster.catch_up()
        cluster.end(cluster.workers[0], gently=True)
        for _ in range(10):
            cluster.end(cluster.workers[0].ready(), gently=True)
            cluster.start_worker()


def rolling_restart_of_workers(cluster: Cluster) -> None:
    cluster.busy_worker()
    for worker in cluster.workers[:]:
        cluster.end(worker, gently=True)
        cluster.settle()


def kill_the_replica(cluster: Cluster) -> None:
    cluster.busy_worker()
    cluster.check_replica()
    cluster.replica.kill()
    cluster.start_replica()


def kill_amid_an_import(cluster: Cluster) -> None:
    graph = f"ordered-imported{cluster.traffic.count}"
    state = cluster.folder / "imported.state"
    engine = Engine()
    for event in rich_events("features", cluster.draw.randrange(1000), 500, 40):
        engine.apply(event)
    state.write_bytes(snapshot.dump(engine))
    with ThreadPoolExecutor(1) as pool:
        importing = pool.submit(cluster.command, "state", "import", state, "--as", graph)
        kill(cluster)
        importing.result()
    cluster.traffic.follow_import(graph)


def upgrade(cluster: Cluster) -> None:
    """Kill the last release's workers at work, and start today's."""
    until(lambda: all(_checkpoints(worker) >= PARTITIONS for worker in cluster.workers))
    restart_with_a_backlog(cluster)
    with cluster.traffic.lock:  # or the backlog would grow for as long as these take
        _export_for_the_verdict(cluster)
    _start_new_release(cluster)


def upgrade_by_the_changelog(cluster: Cluster) -> None:
    """Follow the changelog's steps while the traffic goes on, except that one worker is killed."""
    until(lambda: f"transfer {_PAYMENTS_BEFORE_UPGRADE}" in cluster.outputs.answered, 300)
    cluster.end(cluster.busy_worker(), gently=True)
    kill(cluster)
    cluster.old_command("state", "export", "--out", cluster.folder / "backup.state")
    _export_for_the_verdict(cluster)
    _start_new_release(cluster)


def recreated_input_topic(cluster: Cluster) -> None:
    """The other three topics keep flowing."""
    topics = cluster.topics
    traffic = cluster.traffic
    topic = cluster.draw.choice((topics.queries, topics.labels, topics.graph_updates))
    cluster.busy_worker()
    with traffic.lock:
        # Deleting records that no worker has read would lose them, by the operator's own act.
        cluster.catch_up()
        traffic.avoiding = topic
    cluster.admin.delete_topics([topic])[topic].result()
    until(lambda: topic not in cluster.admin.list_topics(timeout=30).topics)
    cluster.create(topic)
    traffic.flush()
    traffic.avoiding = None


def _export_for_the_verdict(cluster: Cluster) -> None:
    cluster.command("journal", "--out", cluster.journal_at_upgrade)
    cluster.command("state", "export", "--out", cluster.state_at_upgrade)


def _start_new_release(cluster: Cluster) -> None:
    cluster.upgraded = True
    cluster.settle()
    cluster.traffic.enrich()
    cluster.start_replica()


def _checkpoints(worker: Worker) -> float:
    return worker.metric("spinestream_checkpoint_seconds_count")


def _inject(cluster: Cluster, order: str) -> Worker:
    """Give a busy worker an order such as "kill before-head", and wait until it has acted on it."""
    worker = cluster.busy_worker(forking=order.endswith("after-fork"))
    order_file = worker.log.parent / ORDER_FILE
    order_file.write_text(order)
    until(lambda: not order_file.exists())
    return worker


def _thaw_once_replaced(cluster: Cluster, frozen: Worker) -> None:
    [other] = (worker for worker in cluster.workers if worker is not frozen)
    until(lambda: len(other.partitions()) == PARTITIONS, 30 * SESSION_SECONDS)
    cluster.catch_up()
    before = _checkpoints(other)
    until(lambda: _checkpoints(other) >= before + PARTITIONS)
    frozen.send_signal(signal.SIGCONT)


_WITHOUT_ARGUMENTS = (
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
    rolling_restart_of_workers,
    kill_the_replica,
    kill_amid_an_import,
    *brokers.ANY_CLUSTER,
    recreated_input_topic,
)
SCENARIOS: dict[str, Callable[[Cluster], None]] = {
    **{scenario.__name__.replace("_", "-"): scenario for scenario in _WITHOUT_ARGUMENTS},
    **{f"kill-{point}": partial(kill_at, point) for point in POINTS},
    **{
        f"freeze-{point}": partial(freeze_at, point)
        for point in ("before-journal", "before-head", "after-head")
    },
}
ON_THREE_NODES = {scenario.__name__.replace("_", "-"): scenario for scenario in brokers.THREE_NODES}
