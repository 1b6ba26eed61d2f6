"""Losing a worker that holds a large graph, and what that graph's rebuilds cost the others."""

import time

import numpy as np

from benchmarks.deployment import Deployment, own_broker
from benchmarks.graphs import Rows, halves, real, trials
from benchmarks.measure import print_ratio, timed
from local_worker import Worker, until
from stream_app.events import DEFAULT_GRAPH, Label, Query, Rebuild
from stream_app.graph.edges import EdgeList, Load
from stream_app.kafka.client.topics import DEFAULT_PARTITIONS
from stream_app.kafka.protocol.journal import partition_of

PARTITION = partition_of(DEFAULT_GRAPH, DEFAULT_PARTITIONS)
# The name of a graph that lives on another partition.
OTHER_GRAPH = next(
    name for name in "abcdefgh" if partition_of(name, DEFAULT_PARTITIONS) != PARTITION
)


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
    return timed(lambda: deployment.worker().ready())


def failover(deployment: Deployment, edges: EdgeList, known: Rows) -> Worker:
    """Load the graph on one of two workers and kill that one. Return the other."""
    workers = [deployment.worker(), deployment.worker()]
    until(lambda: all(worker.healthy() and len(worker.partitions()) == 2 for worker in workers))
    deployment.send([Load(DEFAULT_GRAPH, edges), *trials(known)])
    deployment.wait_for(len(known))
    survivor, owner = sorted(workers, key=lambda worker: PARTITION in worker.partitions())
    seconds = answered_after_a_kill(deployment, owner)
    print_ratio("an answer after kill -9 of road_newyork's worker", seconds, 20, "s", at_most=1)
    counted = survivor.metric("spinestream_trials") / 2  # the metric sums two learners
    print(f"the other worker has {counted:,.0f} trials of {len(known):,}")
    return survivor


def cold_starts(deployment: Deployment, worker: Worker, known: Rows) -> Worker:
    """Time a start before and after the journal grows and the state does not.

    Return the worker that is left running.
    """
    worker, first_seconds = cold_start(deployment, worker)
    answers = deployment.records(deployment.topics.predictions)
    corrections = []
    for vertex, label in known * 4:
        corrections += [Label(vertex, "other"), Label(vertex, label)]
    first_vertex, _ = known[0]
    deployment.send([*corrections, Query(first_vertex)])
    deployment.wait_for(answers + 1)
    worker, later_seconds = cold_start(deployment, worker)
    what = "a cold start after five times the history, to the first"
    print_ratio(what, later_seconds, first_seconds, "s")
    return worker


def latency_beside_rebuilds(deployment: Deployment, worker: Worker) -> None:
    idle = deployment.latencies(OTHER_GRAPH, 100, 10)
    busy: list[float] = []
    for _ in range(4):  # each round is enough work to call for a checkpoint
        deployment.send([Rebuild()] * 40)
        busy.extend(deployment.latencies(OTHER_GRAPH, 100, 6))
    for name, summary in (("median", np.median), ("worst", max)):
        what = f"another graph's {name} latency during repeated rebuilds and checkpoints"
        print_ratio(what, summary(busy), summary(idle), "ms")
    for job in ("rebuild", "checkpoint"):
        total = worker.metric(f"spinestream_{job}_seconds_sum")
        count = worker.metric(f"spinestream_{job}_seconds_count")
        if count:
            print(f"{count:.0f} {job}s took {total / count:.2f} s each")
        else:
            print(f"no {job} was made, so the latencies above say nothing of one")


def run() -> None:
    roads = real("road_newyork")
    known, _ = halves(roads.labels)
    with own_broker() as broker, Deployment(broker) as deployment:
        survivor = failover(deployment, roads.edges, known)
        restarted = cold_starts(deployment, survivor, known)
        latency_beside_rebuilds(deployment, restarted)
