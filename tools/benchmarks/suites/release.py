"""Whole commands of today's code against the last release's, in turn on the same files."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import local_release
from benchmarks.graphs import file_flags, hub_heavy, replay_totals, write_dataset
from benchmarks.measure import (
    interleaved_medians,
    least_seconds,
    print_figure,
    print_ratio,
    run_python,
)
from local_release import LATEST
from stream_app.graph.edges import Dataset

CHECKOUT = Path(__file__).parents[3]


def today_and_released(
    measure: Callable[..., float], *flags: object, rounds: int = 3
) -> list[float]:
    """A measurement of today's code, and the same of the release."""
    today = partial(measure, os.environ, *flags)
    released = partial(measure, local_release.environment(LATEST), *flags)
    return interleaved_medians(rounds, today, released)


def auto_trial_microseconds(env: dict[str, str], *flags: object) -> float:
    totals = replay_totals(*flags, "--learner", "auto", env=env)
    return totals["seconds"] / totals["learners"]["auto"]["trials"] * 1e6


def replay_seconds(env: dict[str, str], *flags: object) -> float:
    return run_python("-m", "stream_app", "replay", *flags, env=env).seconds


def cold_seconds(site: Path) -> float:
    """The time of a small replay by the package in `site`, with every cache empty."""
    with tempfile.TemporaryDirectory() as empty:
        no_caches = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "TMPDIR"), empty)
        only_the_site = {"PYTHONPATH": str(site), "PYTHONSAFEPATH": "1"}
        return replay_seconds(os.environ | no_caches | only_the_site, *file_flags("cora"))


def install(site: Path) -> None:
    """Build today's package with the locked libraries, and install it alone into a folder."""
    locked = os.environ | {"PIP_CONSTRAINT": str(CHECKOUT / "constraints.txt")}
    locked.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as wheels:
        run_python("-m", "build", "--outdir", wheels, CHECKOUT, env=locked)
        (wheel,) = Path(wheels).glob("*.whl")
        run_python("-m", "pip", "install", "--no-deps", "--target", site, wheel, env=locked)


def first_answers() -> None:
    with tempfile.TemporaryDirectory() as folder:
        today = Path(folder, "today")
        print_figure("seconds to build and install", least_seconds(lambda: install(today)))
        installed = cold_seconds(today)
        print_figure("seconds to the first answer after that", installed, at_most=15)

        shutil.rmtree(today / "stream_app" / "compiled")
        released = Path(folder, "released")
        compiled = shutil.ignore_patterns("__pycache__")
        shutil.copytree(local_release.folder(LATEST), released, ignore=compiled)
        cold_times = [cold_seconds(site) for site in (today, released)]
        print_ratio("the first answer if nothing is compiled", *cold_times, "s")


def warm_commands() -> None:
    today_and_released(replay_seconds, *file_flags("cora"), rounds=1)  # so that both have compiled
    trial_times = today_and_released(auto_trial_microseconds, *file_flags("pubmed"), rounds=7)
    print_ratio("an auto trial on pubmed", *trial_times, "µs")

    edges = hub_heavy(200_000, 1).edges
    with_text_ids = replace(edges, ids=[f"account-{number}" for number in edges.ids])
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Dataset(with_text_ids, []), Path(folder))
        load_times = today_and_released(replay_seconds, "--edges", Path(folder, "edges.csv"))
    print_ratio("loading 2 million edges with text ids", *load_times, "s")


PARTS = {"warm": warm_commands, "first": first_answers}


def run(parts: Iterable[str] = PARTS) -> None:
    for part in parts:
        PARTS[part]()
