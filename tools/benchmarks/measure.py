"""Timing, and printing a figure beside its baseline and its target."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

from joblib import Memory

from stream_app.cli.terminal import print_table

T = TypeVar("T")

DATA = Path(os.environ.get("SPINESTREAM_DATA", Path(__file__).parents[3] / "shared" / "data"))

# Keeps a baseline's costly results between runs, until the function's own source changes.
cached = Memory(Path.home() / ".cache" / "spinestream-benchmarks", verbose=0).cache

_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode:
    sys.exit(done.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_maxrss, used.ru_utime + used.ru_stime)
"""


class Usage(NamedTuple):
    """A process's wall time, peak memory and processor time."""

    seconds: float
    megabytes: float
    cpu_seconds: float


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    """Run some work. Return its last result, and the least wall time of a run."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, min(times)


def least_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least wall time of some runs."""
    _, seconds = timed(work, repeats)
    return seconds


def run_python(*arguments: object, env: Mapping[str, str] | None = None) -> Usage:
    """Run Python with these arguments, and return its time and peak memory.

    A child inherits its parent's peak memory, so a small launcher starts it.
    """
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    elapsed, kilobytes, busy = subprocess.check_output(command, env=env).split()
    return Usage(float(elapsed), int(kilobytes) / 1024, float(busy))


def cpu_seconds_so_far(pid: int) -> float:
    """The processor time of a running process, with all its threads."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = map(int, after_name[11:13])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def interleaved_medians(rounds: int, *measurements: Callable[[], float]) -> list[float]:
    """The median of each measurement over some rounds.

    The measurements take turns, so that a busy spell of the machine slows them all alike.
    """
    results = [[measure() for measure in measurements] for _ in range(rounds)]
    return [median(values) for values in zip(*results, strict=True)]


def print_ratio(
    what: str,
    ours: float,
    baseline: float,
    unit: str = "",
    at_most: float | None = None,
    at_least: float | None = None,
) -> None:
    """Print our figure beside its baseline, and whether their ratio meets the target."""
    ratio = ours / baseline
    figures = f"{ours:,.6g} against {baseline:,.6g} {unit}".rstrip()
    print(f"{what}: {figures}, ratio {ratio:.3g}{_verdict(ratio, at_most, at_least)}", flush=True)


def print_figure(
    what: str, value: float, at_most: float | None = None, at_least: float | None = None
) -> None:
    """Print a figure that has no baseline, and whether it meets the target."""
    print(f"{what}: {value:.4g}{_verdict(value, at_most, at_least)}", flush=True)


def print_rows(rows: Sequence[Mapping[str, object]]) -> None:
    """Print a table whose columns are the rows' keys."""
    print_table(list(rows[0]), [list(row.values()) for row in rows])


def _verdict(value: float, at_most: float | None, at_least: float | None) -> str:
    if at_least is not None:
        return f"; target at least {at_least:.4g}: {'met' if value >= at_least else 'MISSED'}"
    if at_most is not None:
        return f"; target at most {at_most:.4g}: {'met' if value <= at_most else 'MISSED'}"
    return ""
