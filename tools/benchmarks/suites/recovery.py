"""Losing a worker that holds a large graph, and what that graph's rebuilds cost the others."""

import time

import numpy as np

from benchmarks.deployment import Deployment, own_broker
from benchmarks.graphs import real, trials
from benchmarks.measure import ratio
from local_worker import Worker, until
from stream_app.events import DEFAULT_GRAPH, Label, Query, Rebuild
from stream_app.graph.edges import Load
from stream_app.kafka.journal import partition_of
from stream_app.kafka.topics import DEFAULT_PARTITIONS

HOME = partition_of(DEFAULT_GRAPH, DEFAULT_PARTITIONS)
NEIGHBOUR = next(name for name in "abcdefgh" if partition_of(name, DEFAULT_PARTITIONS) != HOME)


def answered_after_a_kill(deployment: Deployment, victim: Worker) -> float:
    """Seconds from kill -9 until a new query is answered."""
    victim.kill()
    start = time.perf_counter()
    deployment.latencies(DEFAULT_GRAPH, 1, 1)
    return time.perf_counter() - start


def cold_start(deployment: Deployment, worker: Worker) -> tuple[Worker, float]:
    """Stop a worker, and time a new one from its launch until it has loaded everything."""
    worker.terminate()
    worker.wait()
    start = time.perf_counter()
    return deployment.worker().ready(), time.perf_counter() - start


def run() -> None:
    roads = real("road_newyork")
    half = roads.labels[: len(roads.labels) // 2]
    with own_broker() as broker, Deployment(broker) as deployment:
        workers = [deployment.worker(), deployment.worker()]
        until(lambda: all(worker.healthy() and len(worker.partitions()) == 2 for worker in workers))
        deployment.send([Load(DEFAULT_GRAPH, roads.edges), *trials(half)])
        deployment.wait_for(len(half))
        heir, owner = sorted(workers, key=lambda worker: HOME in worker.partitions())
        ratio(
            "an answer after kill -9 of road_newyork's worker",
            answered_after_a_kill(deployment, owner),
            20,
            "s",
            at_most=1,
        )
        print(f"the other worker has {heir.metric('spinestream_trials') / 2:,.0f} trials of {len(half):,}")

        worker, short = cold_start(deployment, heir)
        answers = deployment.records(deployment.topics.predictions)
        corrections = [Label(vertex, label) for _ in range(4) for vertex, own in half for label in ("other", own)]
        deployment.send([*corrections, Query(half[0][0])])
        deployment.wait_for(answers + 1)
        worker, long = cold_start(deployment, worker)
        ratio("a cold start after five times the history, to the first", long, short, "s")

        calm = deployment.latencies(NEIGHBOUR, 100, 10)
        busy: list[float] = []
        for _ in range(4):  # each round is enough work to call for a checkpoint
            deployment.send([Rebuild()] * 40)
            busy.extend(deployment.latencies(NEIGHBOUR, 100, 6))
        for what, share in (("median", 0.5), ("worst", 1)):
            waits = (np.quantile(each, share) for each in (busy, calm))
            ratio(f"another graph's {what} latency while that one is rebuilt and saved again and again", *waits, "ms")
        for what in ("rebuild", "checkpoint"):
            total, count = (worker.metric(f"spinestream_{what}_seconds_{part}") for part in ("sum", "count"))
            print(f"{count:.0f} {what}s took {total / count:.2f} s each")
