"""Whole commands of today's code against those of release 0.1.0, in turn on the same files."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import local_release
from benchmarks.graphs import file_flags, hub_heavy, replay_totals, write_dataset
from benchmarks.measure import interleaved_medians, print_ratio, run_python
from stream_app.graph.edges import Dataset


def today_and_released(
    measure: Callable[..., float], *flags: object, rounds: int = 3
) -> list[float]:
    """A measurement of today's code, and the same of the release."""
    today = partial(measure, os.environ, *flags)
    released = partial(measure, local_release.environment(), *flags)
    return interleaved_medians(rounds, today, released)


def auto_trial_microseconds(env: dict[str, str], *flags: object) -> float:
    totals = replay_totals(*flags, "--learner", "auto", env=env)
    return totals["seconds"] / totals["learners"]["auto"]["trials"] * 1e6


def replay_seconds(env: dict[str, str], *flags: object) -> float:
    return run_python("-m", "stream_app", "replay", *flags, env=env).seconds


def cold_seconds(env: dict[str, str]) -> float:
    """The time of a small replay, from a copy of the package that has nothing compiled."""
    script = "import stream_app; print(stream_app.__path__[0], end='')"
    package = subprocess.check_output([sys.executable, "-P", "-c", script], env=env, text=True)
    with tempfile.TemporaryDirectory() as folder:
        compiled = shutil.ignore_patterns("__pycache__")
        shutil.copytree(package, Path(folder, "stream_app"), ignore=compiled)
        only_the_copy = {"PYTHONPATH": folder, "NUMBA_CACHE_DIR": folder, "PYTHONSAFEPATH": "1"}
        return replay_seconds(env | only_the_copy, *file_flags("cora"))


def run() -> None:
    today_and_released(replay_seconds, *file_flags("cora"), rounds=1)  # so that both have compiled
    trial_times = today_and_released(auto_trial_microseconds, *file_flags("pubmed"), rounds=7)
    print_ratio("an auto trial on pubmed", *trial_times, "µs", at_most=0.5)

    edges = hub_heavy(200_000, 1).edges
    with_text_ids = replace(edges, ids=[f"account-{number}" for number in edges.ids])
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Dataset(with_text_ids, []), Path(folder))
        load_times = today_and_released(replay_seconds, "--edges", Path(folder, "edges.csv"))
    print_ratio("loading 2 million edges with text ids", *load_times, "s", at_most=1 / 3)

    cold_times = today_and_released(cold_seconds, rounds=1)
    print_ratio("the first run, which compiles", *cold_times, "s", at_most=1)
