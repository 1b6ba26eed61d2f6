"""A graph of 10 million vertices and 100 million edges, in a replay and on a worker.

It needs about 20 GB of memory and 10 GB of disk.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import local_release
from benchmarks.deployment import Deployment, own_broker
from benchmarks.graphs import hub_heavy, trial_microseconds, write_dataset
from benchmarks.measure import least_seconds, print_ratio, run_python
from local_worker import Worker, until
from stream_app.events import DEFAULT_GRAPH, Label, Query

VERTICES = 10_000_000
MEMORY_LIMIT = "--limit", "memory_mb=16000"


def spinestream(*arguments: object) -> str:
    """Run the command, and return what it prints."""
    command = [sys.executable, "-m", "stream_app", *map(str, arguments)]
    return subprocess.check_output(command, text=True)


def peak_megabytes(worker: Worker) -> float:
    status = Path(f"/proc/{worker.pid}/status").read_text()
    kilobytes = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
    return kilobytes / 1024


def answer_seconds(deployment: Deployment) -> float:
    start = time.perf_counter()
    before = deployment.records(deployment.topics.predictions)
    deployment.send([Query("7")])
    _, end = deployment.wait_for(before + 1)
    return end - start


def on_a_worker(state: Path) -> None:
    """Import a state file, time a worker's answers and checkpoints, and then kill it."""
    report = partial(print, flush=True)
    with own_broker() as broker, Deployment(broker) as deployment:
        cluster = "--broker", broker.address, "--prefix", deployment.prefix
        import_seconds = least_seconds(lambda: spinestream("state", "import", state, *cluster))
        report(f"state import: {import_seconds:.0f} s")
        worker = deployment.worker(*MEMORY_LIMIT)
        report(f"the first answer, with the first checkpoint: {answer_seconds(deployment):.0f} s")

        checkpoint_seconds = partial(worker.metric, "spinestream_checkpoint_seconds_sum")
        until(lambda: checkpoint_seconds() > 1, 900)
        first = checkpoint_seconds()
        report(f"that checkpoint: {first:.0f} s")

        deployment.send(Label(str(vertex), "0") for vertex in range(1000))
        waits = []
        while checkpoint_seconds() == first:
            waits += deployment.latencies(DEFAULT_GRAPH, 20, 10)
        second = checkpoint_seconds() - first
        report(f"the next, after 1,000 labels: {second:.1f} s")
        report(f"the slowest answer meanwhile: {max(waits):,.0f} ms")
        report(f"peak memory: {peak_megabytes(worker):,.0f} MB")

        worker.kill()
        successor = deployment.worker(*MEMORY_LIMIT)
        recovery = answer_seconds(deployment)
        report(f"an answer after kill -9: {recovery:.0f} s, in {peak_megabytes(successor):,.0f} MB")


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        replay = ("-m", "stream_app", "replay")
        tenth_flags = write_dataset(hub_heavy(VERTICES // 10, VERTICES // 100), folder)
        released = run_python(*replay, *tenth_flags, env=local_release.environment())
        flags = write_dataset(hub_heavy(VERTICES, VERTICES // 100), folder)
        ours = run_python(*replay, *flags)
        what = "loading it and 100,000 trials, to release 0.1.0 on a tenth of the graph"
        print_ratio(what, ours.seconds, released.seconds, "s", at_most=4)
        print_ratio("its peak memory", ours.megabytes, 9000, "MB", at_most=1)

        state = folder / "state"
        options = "--learner", "auto", "--json", "--save-state", state
        totals = json.loads(spinestream("replay", *flags, *MEMORY_LIMIT, *options))
        small = trial_microseconds(hub_heavy(10_000, 100), "auto")
        large = totals["seconds"] / totals["learners"]["auto"]["trials"] * 1e6
        what = "a trial, to one on 10,000 vertices, with 1% labelled"
        print_ratio(what, large, small, "µs", at_most=3)
        (folder / "edges.csv").unlink()
        on_a_worker(state)
