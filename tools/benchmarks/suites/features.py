"""`auto` with features: against batch models, with a user's model, with noise, after sorted labels, and its cost."""

import json
import random
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import numpy as np
from lightgbm import LGBMClassifier

from benchmarks.graphs import error, hub_heavy, loaded, real, star, taught, trial_microseconds
from benchmarks.measure import DATA, in_turn, ratio, seconds
from stream_app.cli.terminal import print_table
from stream_app.graph.edges import Dataset, FeatureRow
from stream_app.studies.comparison import Result, compare


def result(dataset: Dataset) -> Result:
    return compare(dataset, ["auto"], order="file").learners["auto"]


def by_class(rows: list[tuple[str, str]], reverse: bool = False) -> list[tuple[str, str]]:
    return sorted(rows, key=lambda row: row[1], reverse=reverse)


def error_with_a_model(as_history: bool) -> float:
    """On cora after 1,500 labels, with a category that is the class 91% of the time. History comes sorted."""
    cora, draw = real("cora"), random.Random(0)
    classes = sorted({label for _, label in cora.labels})
    said = [
        FeatureRow(vertex, {"model": own if draw.random() < 0.91 else draw.choice([c for c in classes if c != own])})
        for vertex, own in cora.labels
    ]
    known = by_class(cora.labels[:1500]) if as_history else cora.labels[:1500]
    return error(taught(loaded(replace(cora, features=said), "auto"), known, not as_history), cora.labels[1500:])


def with_numbers(dataset: Dataset, count: int) -> tuple[Dataset, np.ndarray]:
    """Every vertex gets so many features of heavy-tailed noise."""
    values = np.random.default_rng(0).standard_cauchy((len(dataset.edges.ids), count))
    names = list(map(str, range(count)))
    rows = [
        FeatureRow(v, dict(zip(names, row, strict=True)))
        for v, row in zip(dataset.edges.ids, values.tolist(), strict=True)
    ]
    return replace(dataset, features=rows), values


def sorted_against_shuffled(dataset: Dataset, scored: bool) -> float:
    """The error left by half of the labels, in the worse of the two orders by class, over that in the file's order."""
    known, rest = dataset.labels[: (half := len(dataset.labels) // 2)], dataset.labels[half:]
    shuffled, *ordered = (
        error(taught(loaded(dataset, "auto"), rows, scored), rest)
        for rows in (known, by_class(known), by_class(known, True))
    )
    return max(ordered) / shuffled


def costs() -> None:
    pubmed = real("pubmed")
    described, values = with_numbers(pubmed, 50)
    others = (with_numbers(each, 50)[0] for each in (star(100_000), hub_heavy(10_000, 5000), hub_heavy(200_000, 5000)))
    plain, ours, hub, small, large = in_turn(
        3, *(partial(trial_microseconds, d, "auto") for d in (pubmed, described, *others))
    )
    ratio("a trial with 50 features, to one without, on pubmed", ours, plain, "µs", at_most=3)
    ratio("beside a hub of 100,000, to pubmed", hub, ours, "µs")
    ratio("on 200,000 vertices, to 10,000", large, small, "µs")
    half, truth = len(values) // 2, dict(pubmed.labels)
    labels = [truth[vertex] for vertex in pubmed.edges.ids[:half]]
    refit = seconds(lambda: LGBMClassifier(verbose=-1).fit(values[:half], labels))
    ratio("a refit of LightGBM on half of pubmed, to a trial", refit * 1e6, ours, "µs", at_least=100)


def run() -> None:
    rows = []
    for name, best in json.loads((DATA / "best_features.json").read_text()).items():
        ours = result(real(name, features=True))
        rows.append(
            [
                name,
                ours.trials,
                best,
                ours.mistakes,
                ours.mistakes / best,
                ours.calibration,
                ours.seconds_per_trial * 1e6,
            ]
        )
    print_table(["graph", "trials", "best", "auto", "ratio", "calibration", "µs a trial"], rows)
    ratio("geometric mean", geometric_mean(row[4] for row in rows), 1, "", at_most=0.99)
    ratio("the largest", max(row[4] for row in rows), 1, "", at_most=1.08)
    ratio("the largest calibration error", max(row[5] for row in rows), 1, "", at_most=0.05)
    for as_history in (False, True):
        way = "sorted history" if as_history else "trials"
        ratio(f"error on cora with a 91% model, after {way}", error_with_a_model(as_history), 1, "", at_most=0.07)
    for name in ("cora", "pubmed", "us_counties_vote2012", "tolokers"):
        plain = real(name)
        ratio(
            f"{name}: 20 noise features, to none",
            result(with_numbers(plain, 20)[0]).mistakes,
            result(plain).mistakes,
            "mistakes",
            at_most=1.05,
        )
        ratio("  sorted trials, to shuffled", sorted_against_shuffled(plain, True), 1, "", at_most=1.25)
        ratio("  sorted history, to shuffled", sorted_against_shuffled(plain, False), 1, "", at_most=1.05)
    costs()
