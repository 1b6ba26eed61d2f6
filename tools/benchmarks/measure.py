"""Timing, and the line that a measurement prints."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from statistics import median

DATA = Path(os.environ.get("SPINESTREAM_DATA", Path(__file__).parents[3] / "shared" / "data"))

_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode:
    sys.exit(done.stderr)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least wall time of some runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*arguments: object, env: Mapping[str, str] | None = None) -> tuple[float, float]:
    """The seconds and the peak megabytes of a Python process. A small one starts it, so that it inherits no peak."""
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    elapsed, kilobytes = subprocess.check_output(command, env=env).split()
    return float(elapsed), int(kilobytes) / 1024


def in_turn(rounds: int, *measurements: Callable[[], float]) -> list[float]:
    """The median of each measurement. They take turns, so that a busy spell of the machine falls on them alike."""
    return [
        median(values) for values in zip(*([measure() for measure in measurements] for _ in range(rounds)), strict=True)
    ]


def ratio(
    what: str, ours: float, baseline: float, unit: str, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Print our figure beside its baseline, and whether their ratio meets the target."""
    value = ours / baseline
    verdict = ""
    if at_most is not None:
        verdict = f"; target at most {at_most:.4g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        verdict = f"; target at least {at_least:.4g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"{what}: {ours:,.6g} against {baseline:,.6g} {unit}, ratio {value:.3g}{verdict}", flush=True)
