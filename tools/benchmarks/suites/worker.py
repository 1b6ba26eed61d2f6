"""A worker's throughput, latency and memory, with one event a record."""

from itertools import chain

import numpy as np

import local_release
from benchmarks.deployment import Deployment, own_broker
from benchmarks.graphs import trials
from benchmarks.measure import ratio
from local_kafka import Broker
from local_worker import until
from stream_app.events import DEFAULT_GRAPH, Query
from stream_app.graph import generators
from stream_app.graph.edges import Load

SPINE = ("--learner", "spine")


def throughput(broker: Broker, kind: str, side: int, flags: tuple = SPINE, env: dict | None = None) -> float:
    """Events a second, over a backlog of a query and a label for each vertex of a grid."""
    grid = generators.grid(side, side, 10)
    with Deployment(broker) as deployment:
        deployment.send([Load(DEFAULT_GRAPH, grid.edges)] * (kind == "worker") + trials(grid.labels))
        if kind == "worker":
            deployment.worker(*flags, env=env)
            return 2 * deployment.answers_a_second(side**2)
        deployment.baseline(kind)
        return deployment.answers_a_second(2 * side**2)


def latency(broker: Broker, kind: str) -> np.ndarray:
    """The median and the 99th percentile at 1,000 queries a second."""
    grid = generators.grid(100, 100, 10)
    with Deployment(broker) as deployment:
        deployment.send([Load(DEFAULT_GRAPH, grid.edges)] * (kind == "worker") + trials(grid.labels[:1000]))
        deployment.worker(*SPINE) if kind == "worker" else deployment.baseline(kind)
        deployment.wait_for(1000)
        deployment.latencies(DEFAULT_GRAPH, 1000, 5)  # warms the broker up
        return np.quantile(deployment.latencies(DEFAULT_GRAPH, 1000, 10), [0.5, 0.99])


def memory_under_a_backlog(broker: Broker, records: int) -> float:
    """The worker's peak megabytes. The queries are about one small graph, so its state does not grow."""
    grid = generators.grid(30, 30)
    with Deployment(broker) as deployment:
        deployment.send(chain([Load(DEFAULT_GRAPH, grid.edges)], (Query(str(k % 900)) for k in range(records))))
        worker, samples = deployment.worker(*SPINE), []

        def done() -> bool:
            samples.append(worker.metric("process_resident_memory_bytes") / 2**20)
            return deployment.records(deployment.topics.predictions) >= records

        until(done, 900)
        return max(samples)


def many_graphs(broker: Broker, workers: int) -> float:
    """Events a second over 32 graphs with the default learners."""
    grid, names = generators.grid(70, 70, 10), [f"graph {number}" for number in range(32)]
    with Deployment(broker) as deployment:
        deployment.send(
            chain(
                (Load(name, grid.edges) for name in names),
                *(trials([row], name) for row in grid.labels for name in names),
            )
        )
        for _ in range(workers):
            deployment.worker()
        return 2 * deployment.answers_a_second(len(names) * len(grid.labels))


def run() -> None:
    with own_broker() as broker:
        bare, ours, plain = (
            throughput(broker, "bare", 500),
            throughput(broker, "worker", 500),
            throughput(broker, "faust", 120),
        )
        ratio("throughput, to a plain Faust agent", ours, plain, "events/s", at_least=10)
        ratio("throughput, to a bare aiokafka loop", ours, bare, "events/s", at_least=0.3)
        sides = (throughput(broker, "worker", 500, (), env) for env in (None, local_release.environment()))
        ratio("throughput with the default learners, to release 0.1.0", *sides, "events/s", at_least=2)
        loop, worker = np.median([[latency(broker, kind) for kind in ("bare", "worker")] for _ in range(3)], axis=0)
        ratio("median latency, to that loop", worker[0], loop[0], "ms", at_most=2)
        ratio("99th percentile of latency, to that loop", worker[1], loop[1], "ms")
        large, small = memory_under_a_backlog(broker, 1_000_000), memory_under_a_backlog(broker, 100_000)
        ratio("peak memory under a backlog of 1,000,000, to 100,000", large, small, "MB", at_most=1.1)
        ratio("32 graphs on two workers, to one", many_graphs(broker, 2), many_graphs(broker, 1), "events/s")
