"""Pounce on whole graphs against release 0.1.0, whose kernel is the exact one.

The release takes half an hour.
"""

import os
from collections.abc import Mapping

import local_release
from benchmarks.graphs import file_flags, replay_totals
from benchmarks.measure import print_ratio


def whole_run(env: Mapping[str, str], name: str) -> tuple[float, int]:
    """The seconds of all trials, with the factoring, and the mistakes."""
    totals = replay_totals("--learner", "pounce", *file_flags(name), env=env)
    return totals["seconds"], totals["learners"]["pounce"]["mistakes"]


def run() -> None:
    release = local_release.environment()
    for env in (os.environ, release):
        whole_run(env, "cora")  # so that compiling is not timed
    for name in ("lastfm_asia", "road_minnesota", "road_newyork", "pubmed", "tolokers"):
        seconds, mistakes = whole_run(os.environ, name)
        released_seconds, released_mistakes = whole_run(release, name)
        target = 1 if name.startswith("road") else 0.2
        print_ratio(name, seconds, released_seconds, "s", at_most=target)
        print_ratio("  its mistakes", mistakes, released_mistakes, at_most=1.07)
