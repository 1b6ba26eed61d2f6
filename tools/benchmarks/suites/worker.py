"""A worker's throughput, latency and memory, with one event a record."""

from itertools import chain

import numpy as np

import local_release
from benchmarks.deployment import Deployment, own_broker
from benchmarks.graphs import trials
from benchmarks.measure import print_ratio
from local_kafka import Broker
from local_worker import until
from stream_app.events import DEFAULT_GRAPH, Query
from stream_app.graph import generators
from stream_app.graph.edges import Load

SPINE = ("--learner", "spine")


def throughput(
    broker: Broker, kind: str, side: int, flags: tuple = SPINE, env: dict | None = None
) -> float:
    """Events a second, over a backlog of a query and a label for each vertex of a grid.

    `kind` is `worker` or a baseline. A worker answers only the queries, and a baseline every event.
    """
    grid = generators.grid(side, side, 10)
    events = trials(grid.labels)
    with Deployment(broker) as deployment:
        if kind == "worker":
            deployment.send([Load(DEFAULT_GRAPH, grid.edges), *events])
            deployment.worker(*flags, env=env)
            return 2 * deployment.answers_a_second(len(events) // 2)
        deployment.send(events)
        deployment.baseline(kind)
        return deployment.answers_a_second(len(events))


def latency(broker: Broker, kind: str) -> np.ndarray:
    """The median and the 99th percentile at 1,000 queries a second."""
    grid = generators.grid(100, 100, 10)
    events = trials(grid.labels[:1000])
    with Deployment(broker) as deployment:
        if kind == "worker":
            deployment.send([Load(DEFAULT_GRAPH, grid.edges), *events])
            deployment.worker(*SPINE)
        else:
            deployment.send(events)
            deployment.baseline(kind)
        deployment.wait_for(1000)
        deployment.latencies(DEFAULT_GRAPH, 1000, 5)  # warms the broker up
        return np.quantile(deployment.latencies(DEFAULT_GRAPH, 1000, 10), [0.5, 0.99])


def memory_under_a_backlog(broker: Broker, records: int) -> float:
    """The worker's peak megabytes.

    The queries are about one small graph, so its state does not grow.
    """
    grid = generators.grid(30, 30)
    with Deployment(broker) as deployment:
        deployment.send(
            chain([Load(DEFAULT_GRAPH, grid.edges)], (Query(str(k % 900)) for k in range(records)))
        )
        worker = deployment.worker(*SPINE)
        samples = []

        def done() -> bool:
            samples.append(worker.metric("process_resident_memory_bytes") / 2**20)
            return deployment.records(deployment.topics.predictions) >= records

        until(done, 900)
        return max(samples)


def many_graphs(broker: Broker, workers: int) -> float:
    """Events a second over 32 graphs with the default learners."""
    grid = generators.grid(70, 70, 10)
    names = [f"graph {number}" for number in range(32)]
    events = [Load(name, grid.edges) for name in names]
    for row in grid.labels:
        for name in names:
            events += trials([row], name)
    with Deployment(broker) as deployment:
        deployment.send(events)
        for _ in range(workers):
            deployment.worker()
        return 2 * deployment.answers_a_second(len(names) * len(grid.labels))


def compare_throughput(broker: Broker) -> None:
    bare = throughput(broker, "bare", 500)
    ours = throughput(broker, "worker", 500)
    faust = throughput(broker, "faust", 120)
    print_ratio("throughput, to a plain Faust agent", ours, faust, "events/s", at_least=10)
    print_ratio("throughput, to a bare aiokafka loop", ours, bare, "events/s", at_least=0.3)
    today = throughput(broker, "worker", 500, flags=())
    released = throughput(broker, "worker", 500, flags=(), env=local_release.environment())
    what = "throughput with the default learners, to release 0.1.0"
    print_ratio(what, today, released, "events/s", at_least=2)


def compare_latency(broker: Broker) -> None:
    bare_runs = []
    our_runs = []
    for _ in range(3):
        bare_runs.append(latency(broker, "bare"))
        our_runs.append(latency(broker, "worker"))
    bare_median, bare_tail = np.median(bare_runs, axis=0)
    our_median, our_tail = np.median(our_runs, axis=0)
    print_ratio("median latency, to the bare loop", our_median, bare_median, "ms", at_most=2)
    print_ratio("99th percentile of latency, to the bare loop", our_tail, bare_tail, "ms")


def run() -> None:
    with own_broker() as broker:
        compare_throughput(broker)
        compare_latency(broker)
        large = memory_under_a_backlog(broker, 1_000_000)
        small = memory_under_a_backlog(broker, 100_000)
        what = "peak memory under a backlog of 1,000,000, to 100,000"
        print_ratio(what, large, small, "MB", at_most=1.1)
        on_two = many_graphs(broker, 2)
        on_one = many_graphs(broker, 1)
        print_ratio("32 graphs on two workers, to one", on_two, on_one, "events/s")
