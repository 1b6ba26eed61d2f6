"""One graph of 10 million vertices and 100 million edges: in a replay, and on a worker that is then killed.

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
from benchmarks.graphs import hub_heavy, trial_microseconds, written
from benchmarks.measure import process, ratio
from local_worker import Worker, until
from stream_app.events import DEFAULT_GRAPH, Label, Query

VERTICES = 10_000_000
ROOMY = "--limit", "memory_mb=16000"


def command(*words: object) -> str:
    return subprocess.check_output([sys.executable, "-m", "stream_app", *map(str, words)], text=True)


def peak_megabytes(worker: Worker) -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.pid}/status").read_text())[1]) / 1024


def answer_seconds(deployment: Deployment) -> float:
    start, before = time.perf_counter(), deployment.records(deployment.topics.predictions)
    deployment.send([Query("7")])
    return deployment.wait_for(before + 1)[1] - start


def on_a_worker(state: Path) -> None:
    with own_broker() as broker, Deployment(broker) as deployment:
        start = time.perf_counter()
        command("state", "import", state, "--broker", broker.address, "--prefix", deployment.prefix)
        print(f"state import: {time.perf_counter() - start:.0f} s", flush=True)
        worker = deployment.worker(*ROOMY)
        print(f"the first answer, with the first checkpoint: {answer_seconds(deployment):.0f} s", flush=True)
        saving = partial(worker.metric, "spinestream_checkpoint_seconds_sum")
        print(f"that checkpoint: {(first := until(lambda: saving() > 1 and saving(), 900)):.0f} s", flush=True)
        deployment.send(Label(str(k), "0") for k in range(1000))
        waits = []
        while saving() == first:
            waits += deployment.latencies(DEFAULT_GRAPH, 20, 10)
        print(f"the next, after 1,000 labels: {saving() - first:.1f} s; answers took up to {max(waits):,.0f} ms")
        print(f"peak memory: {peak_megabytes(worker):,.0f} MB", flush=True)
        worker.kill()
        heir = deployment.worker(*ROOMY)
        print(f"an answer after kill -9: {answer_seconds(deployment):.0f} s, in {peak_megabytes(heir):,.0f} MB")


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, replay = Path(name), ("-m", "stream_app", "replay")
        flags = written(hub_heavy(VERTICES // 10, VERTICES // 100), folder)
        tenth, _ = process(*replay, *flags, env=local_release.environment())
        flags = written(hub_heavy(VERTICES, VERTICES // 100), folder)
        took, peak = process(*replay, *flags)
        ratio("loading it and 100,000 trials, to the release on a tenth of the graph", took, tenth, "s", at_most=4)
        ratio("its peak memory", peak, 9000, "MB", at_most=1)
        totals = json.loads(
            command("replay", *flags, *ROOMY, "--learner", "auto", "--json", "--save-state", folder / "state")
        )
        small = trial_microseconds(hub_heavy(10_000, 100), "auto")
        large = totals["seconds"] / totals["learners"]["auto"]["trials"] * 1e6
        ratio("a trial, to one on 10,000 vertices, with 1% labelled", large, small, "µs", at_most=3)
        (folder / "edges.csv").unlink()
        on_a_worker(folder / "state")
