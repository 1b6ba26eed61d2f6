"""Pounce on whole graphs against release 0.1.0, whose kernel is the exact one. The release takes half an hour."""

import json
import os
import subprocess
import sys

import local_release
from benchmarks.graphs import files
from benchmarks.measure import ratio


def whole_run(env: dict[str, str], name: str) -> tuple[float, int]:
    """The seconds of all trials, with the factoring, and the mistakes."""
    command = [sys.executable, "-m", "stream_app", "replay", "--json", "--learner", "pounce", *map(str, files(name))]
    totals = json.loads(subprocess.run(command, env=env, capture_output=True, check=True).stdout)
    return totals["seconds"], totals["learners"]["pounce"]["mistakes"]


def run() -> None:
    sides = os.environ, local_release.environment()
    for env in sides:
        whole_run(env, "cora")  # compiles
    for name in ("lastfm_asia", "road_minnesota", "road_newyork", "pubmed", "tolokers"):
        times, mistakes = zip(*(whole_run(env, name) for env in sides), strict=True)
        ratio(name, *times, "s", at_most=1 if name.startswith("road") else 0.2)
        ratio("  its mistakes", *mistakes, "", at_most=1.07)
