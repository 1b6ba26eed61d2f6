"""Replaying a graph of 10 million vertices and 100 million edges from files.

It needs about 8 GB of memory and 2 GB of disk.
"""

import tempfile
from pathlib import Path

import local_release
from benchmarks.graphs import hub_heavy, replay_totals, trial_microseconds, write_dataset
from benchmarks.measure import print_ratio, run_python

VERTICES = 10_000_000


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

        totals = replay_totals(*flags, "--limit", "memory_mb=16000", "--learner", "auto")
        small = trial_microseconds(hub_heavy(10_000, 100), "auto")
        large = totals["seconds"] / totals["learners"]["auto"]["trials"] * 1e6
        what = "a trial, to one on 10,000 vertices, with 1% labelled"
        print_ratio(what, large, small, "µs", at_most=3)
