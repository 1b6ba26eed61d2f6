"""Loading 2 million edges with text ids, as a whole process, against release 0.2.0."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

import local_release
from benchmarks.graphs import hub_heavy, write_dataset
from benchmarks.measure import Usage, print_ratio, run_python
from stream_app.graph.edges import Dataset

ROUNDS = 5


def medians(runs: tuple[Usage, ...]) -> Usage:
    return Usage(*map(median, zip(*runs, strict=True)))


def run() -> None:
    edges = hub_heavy(200_000, 1).edges
    with_text_ids = replace(edges, ids=[f"account-{number}" for number in edges.ids])
    environments = dict(os.environ), local_release.environment("0.2.0")
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Dataset(with_text_ids, []), Path(folder))
        command = "-m", "stream_app", "replay", "--edges", Path(folder, "edges.csv")
        rounds = [
            [run_python(*command, env=env) for env in environments] for _ in range(1 + ROUNDS)
        ]
    today, released = map(medians, zip(*rounds[1:], strict=True))  # the first round compiles
    print_ratio("wall time", today.seconds, released.seconds, "s", at_most=0.7)
    print_ratio("processor time", today.cpu_seconds, released.cpu_seconds, "s", at_most=0.7)
    print_ratio("peak memory", today.megabytes, released.megabytes, "MB")
