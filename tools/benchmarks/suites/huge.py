"""A worker that holds a large graph while payments stream in: its waits, checkpoints and memory.

A part gives the vertices, as in `huge:2m`. Each vertex has ten edges. The stream goes on through
two checkpoints, a refit, steady expiry and the point at which a rebuild falls due. Then the worker
is killed.
"""

import asyncio
import multiprocessing
import re
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import numpy as np

from benchmarks import busy_graph
from benchmarks.deployment import Deployment, own_broker
from benchmarks.measure import print_figure, timed
from benchmarks.paced_client import PacedClient
from local_worker import Worker
from stream_app.events import DEFAULT_GRAPH
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.topics import DEFAULT_PARTITIONS, Topics
from stream_app.kafka.client.writer import Writer
from stream_app.kafka.protocol.checkpoints import Checkpoints
from stream_app.kafka.protocol.journal import partition_of

PARTS = {"200k": 200_000, "500k": 500_000} | {f"{k}m": k * 1_000_000 for k in range(1, 11)}
PARTITION = partition_of(DEFAULT_GRAPH, DEFAULT_PARTITIONS)
FLAGS = "--positive", "fraud", "--labelling", "positive-only", "--checkpoint-seconds", 10
RATE = 100  # payments a second
WARM_UP_SECONDS = 5  # in which a new worker loads the rest of its compiled loops
LEAST_SECONDS = 40  # enough for a refit and a rebuild
CHECKPOINTS = 2
SAMPLE_SECONDS = 2  # each sample walks all the child's pages, on the cores that are being timed
STALLS_LISTED = 8


def store_graph(connection: Connection, vertices: int) -> tuple[int, int]:
    """Put the graph in the changelog, as a worker would have left it. Return its size."""
    engine = busy_graph.build(vertices, scope=PARTITION)

    async def commit() -> None:
        writer = Writer(connection)
        await writer.start()
        write = partial(writer.write, Topics(connection.prefix).changelog, PARTITION)
        checkpoints = Checkpoints(PARTITION, DEFAULT_PARTITIONS, {}, write)
        state = checkpoints.load()
        state.engine = engine
        await checkpoints.commit(state, publish=lambda _: asyncio.sleep(0))
        await writer.close()

    asyncio.run(commit())
    graph = engine.graphs[DEFAULT_GRAPH].graph
    return graph.vertices, graph.edges


def megabytes(path: Path, *fields: str) -> float:
    """The sum of some fields of a file in /proc."""
    found = re.findall(rf"(?m)^(?:{'|'.join(fields)}):\s*(\d+) kB", path.read_text())
    return sum(map(int, found)) / 1024


def own_peak(worker: Worker) -> float:
    return megabytes(Path(f"/proc/{worker.pid}/status"), "VmHWM")


def peak_through_checkpoints(worker: Worker) -> float:
    """Sample a worker's memory, with the pages that its child does not share, until it is done."""
    process = Path(f"/proc/{worker.pid}")
    checkpoints = partial(worker.metric, "spinestream_checkpoint_seconds_count")
    end = time.perf_counter() + LEAST_SECONDS
    peak = 0.0
    while time.perf_counter() < end or checkpoints() < CHECKPOINTS:
        worker.healthy()  # which raises if it has ended
        total = megabytes(process / "status", "VmRSS")
        for child in (process / f"task/{worker.pid}/children").read_text().split():
            with suppress(OSError):  # it has just ended
                total += megabytes(Path(f"/proc/{child}/smaps_rollup"), "Private_Dirty")
        peak = max(peak, total)
        time.sleep(SAMPLE_SECONDS)
    return max(peak, own_peak(worker))


def print_waits(waits: np.ndarray) -> None:
    print(f"{len(waits):,} payments at {RATE} a second")
    print_figure("the longest wait for an answer, ms", waits.max(), at_most=250)
    print_figure("the 99th percentile, ms", np.percentile(waits, 99))
    print_figure("the median, ms", np.median(waits))
    # A stall begins with a payment that waits much longer than the one before it.
    rises = np.diff(waits, prepend=0)
    stalls = np.sort(np.argsort(rises)[-STALLS_LISTED:])
    listed = ", ".join(f"{rises[k]:,.0f} ms at {k / RATE:.1f} s" for k in stalls)
    print(f"the longest stalls: {listed}")


def print_durations(worker: Worker) -> None:
    for job in ("checkpoint", "rebuild"):
        count = worker.metric(f"spinestream_{job}_seconds_count")
        total = worker.metric(f"spinestream_{job}_seconds_sum")
        print(f"{job}s: {count:.0f}, taking {total:.1f} s in all")


def start_worker(deployment: Deployment, name: str) -> Worker:
    folder = deployment.broker.directory.parent / name
    cluster = "--broker", deployment.broker.address, "--prefix", deployment.prefix
    worker = Worker(folder, *cluster, *FLAGS, module="benchmarks.eager_worker")
    return deployment.enter_context(worker)


def measure(deployment: Deployment, vertices: int) -> None:
    client = PacedClient(deployment)
    payments = busy_graph.payments(vertices)
    worker = start_worker(deployment, "first")
    [first_wait] = client.waits(worker, islice(payments, 1), RATE)
    print_figure("a new worker's first answer, s", first_wait / 1000)
    client.waits(worker, islice(payments, WARM_UP_SECONDS * RATE), RATE)

    with ThreadPoolExecutor(1) as sampler:
        peak = sampler.submit(peak_through_checkpoints, worker)
        waits = client.waits(worker, takewhile(lambda _: not peak.done(), payments), RATE)
    print_waits(np.array(waits))
    print_durations(worker)
    print(f"peak memory: {own_peak(worker):,.0f} MB; with its child, {peak.result():,.0f} MB")

    worker.kill()
    successor = start_worker(deployment, "successor")
    [handover_wait] = client.waits(successor, islice(payments, 1), RATE)
    print_figure("from kill -9 until a newly started worker answers, s", handover_wait / 1000)
    print(f"that worker's peak memory: {own_peak(successor):,.0f} MB")


def run(parts: Sequence[str] = ("2m",)) -> None:
    for part in parts:
        with own_broker() as broker, Deployment(broker) as deployment:
            connection = Connection(broker.address, deployment.prefix)
            # In a process of its own, which gives all its memory back.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                stored = pool.submit(store_graph, connection, PARTS[part])
                (vertices, edges), seconds = timed(stored.result)
            print(f"{vertices:,} vertices and {edges:,} edges, made in {seconds:.0f} s", flush=True)
            measure(deployment, PARTS[part])
