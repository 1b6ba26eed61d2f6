"""Whole commands of today's code against those of release 0.1.0, in turn on the same files."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import local_release
from benchmarks.graphs import files, hub_heavy, written
from benchmarks.measure import in_turn, process, ratio


def both(measure: object, *arguments: object, rounds: int = 3) -> list[float]:
    return in_turn(rounds, *(partial(measure, env, *arguments) for env in (os.environ, local_release.environment())))


def trial_microseconds(env: dict[str, str], *flags: object) -> float:
    command = [sys.executable, "-m", "stream_app", "replay", "--json", *map(str, flags)]
    totals = json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)
    return totals["seconds"] / next(iter(totals["learners"].values()))["trials"] * 1e6


def replay_seconds(env: dict[str, str], *flags: object) -> float:
    return process("-m", "stream_app", "replay", *flags, env=env)[0]


def cold_seconds(env: dict[str, str]) -> float:
    """From a copy of the package that has nothing compiled."""
    where = [sys.executable, "-P", "-c", "import stream_app; print(stream_app.__path__[0], end='')"]
    package = subprocess.check_output(where, env=env, text=True)
    with tempfile.TemporaryDirectory() as empty:
        shutil.copytree(package, Path(empty, "stream_app"), ignore=shutil.ignore_patterns("__pycache__"))
        return replay_seconds(
            env | {"PYTHONPATH": empty, "NUMBA_CACHE_DIR": empty, "PYTHONSAFEPATH": "1"}, *files("cora")
        )


def run() -> None:
    both(replay_seconds, *files("cora"), rounds=1)
    times = both(trial_microseconds, *files("pubmed"), "--learner", "auto", rounds=7)
    ratio("an auto trial on pubmed", *times, "µs", at_most=0.5)
    with tempfile.TemporaryDirectory() as folder:
        graph = hub_heavy(200_000, 1)
        graph = replace(graph, edges=replace(graph.edges, ids=[f"account-{k}" for k in graph.edges.ids]), labels=[])
        flags = written(graph, Path(folder))[:2]
        ratio("loading 2 million edges with text ids", *both(replay_seconds, *flags), "s", at_most=1 / 3)
    ratio("the first run, which compiles", *both(cold_seconds, rounds=1), "s", at_most=1)
