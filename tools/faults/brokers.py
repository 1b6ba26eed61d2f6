"""The faults of Kafka's own nodes."""

import signal
import time

from confluent_kafka import KafkaException

from faults.cluster import PARTITIONS, Cluster
from local_kafka import Broker
from local_worker import until

_GROWTH_MB = 100
_RESUME_SECONDS = 30  # once the cluster has a new leader


def broker_restart(cluster: Cluster) -> None:
    """Restart every node in turn."""
    cluster.busy_worker()
    for node in cluster.nodes.values():
        node.restart()
        cluster.settle()


def broker_kill(cluster: Cluster) -> None:
    _kill(cluster, cluster.a_node())


def slow_broker(cluster: Cluster) -> None:
    """A node runs for a tenth of the time, and the worker's memory must stay bounded."""
    worker = cluster.busy_worker()
    node = cluster.a_node()
    before = worker.metric("process_resident_memory_bytes")
    for _ in range(6):
        for number, seconds in ((signal.SIGSTOP, 0.9), (signal.SIGCONT, 0.1)):
            node.process.send_signal(number)
            time.sleep(seconds)
    growth = (worker.metric("process_resident_memory_bytes") - before) / 2**20
    if growth > _GROWTH_MB:
        raise AssertionError(f"the worker grew by {growth:.0f} MB")


def kill_a_leader(cluster: Cluster) -> None:
    _kill(cluster, _leader(cluster))


def kill_the_coordinator(cluster: Cluster) -> None:
    _kill(cluster, _coordinator(cluster))


def freeze_a_leader(cluster: Cluster) -> None:
    _freeze(cluster, _leader(cluster))


def freeze_the_coordinator(cluster: Cluster) -> None:
    _freeze(cluster, _coordinator(cluster))


def _kill(cluster: Cluster, node: Broker) -> None:
    cluster.busy_worker()
    node.kill()
    if len(cluster.nodes) > 1:
        _carry_on_without(cluster, node)
    node.start()


def _freeze(cluster: Cluster, node: Broker) -> None:
    """Stop a node's process. Unlike after a kill, its sockets stay open."""
    cluster.busy_worker()
    node.process.send_signal(signal.SIGSTOP)
    try:
        _carry_on_without(cluster, node)
    finally:
        node.process.send_signal(signal.SIGCONT)


def _carry_on_without(cluster: Cluster, lost: Broker) -> None:
    """Require the workers to answer soon after the cluster has replaced a lost node.

    They are probed through new clients, since the traffic's own may wait longer on the lost node.
    """
    others = [node for node in cluster.nodes.values() if node is not lost]
    [number] = (number for number, node in cluster.nodes.items() if node is lost)

    def replaced() -> bool:
        try:
            topics = cluster.admin_of(others[0]).list_topics(timeout=2).topics.values()
        except KafkaException:
            return False
        return all(
            part.leader not in (number, -1)
            for topic in topics
            for part in topic.partitions.values()
        )

    until(replaced)
    start = time.monotonic()
    cluster.probe_through(others[0])
    seconds = time.monotonic() - start
    print(f"; answers {seconds:.0f} s after the new leaders", end="", flush=True)
    if seconds > _RESUME_SECONDS:
        raise AssertionError(f"the workers took over {_RESUME_SECONDS} s to resume")


def _leader(cluster: Cluster) -> Broker:
    journal = cluster.admin.list_topics(timeout=30).topics[cluster.topics.journal]
    return cluster.nodes[journal.partitions[cluster.draw.randrange(PARTITIONS)].leader]


def _coordinator(cluster: Cluster) -> Broker:
    # A new client, since an earlier one may still be waiting on a node that was frozen.
    admin = cluster.admin_of(cluster.a_node())
    [group] = admin.describe_consumer_groups([cluster.topics.group]).values()
    return cluster.nodes[group.result().coordinator.id]


ANY_CLUSTER = broker_restart, broker_kill, slow_broker
THREE_NODES = kill_a_leader, kill_the_coordinator, freeze_a_leader, freeze_the_coordinator
