"""`auto` with features: its mistakes against batch models, its robustness, and its cost."""

import json
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

import numpy as np
from lightgbm import LGBMClassifier

from benchmarks.graphs import (
    Rows,
    error_rate,
    halves,
    hub_heavy,
    real,
    star,
    trained_auto,
    trial_microseconds,
)
from benchmarks.measure import (
    DATA,
    interleaved_medians,
    least_seconds,
    print_figure,
    print_ratio,
    print_rows,
)
from stream_app.evaluation.comparison import LearnerResult, compare
from stream_app.graph.edges import Dataset, FeatureRow

GRAPHS = (
    "citeseer",
    "cora",
    "minesweeper",
    "reddit_anomaly",
    "squirrel_filtered",
    "tolokers",
    "us_counties_vote2012",
)
PARTS = ("graphs", *GRAPHS, "robustness", "costs")  # `graphs` is all of them


def result(dataset: Dataset) -> LearnerResult:
    return compare(dataset, ["auto"], order="file").learners["auto"]


def by_class(rows: Rows, reverse: bool = False) -> Rows:
    return sorted(rows, key=lambda row: row[1], reverse=reverse)


def error_with_a_model(as_history: bool) -> float:
    """The error on cora after 1,500 labels, given a feature that is the class 91% of the time.

    As history, the labels come sorted by class.
    """
    cora = real("cora")
    draw = random.Random(0)
    classes = sorted({label for _, label in cora.labels})

    def model_output(truth: str) -> str:
        if draw.random() < 0.91:
            return truth
        return draw.choice([other for other in classes if other != truth])

    features = [FeatureRow(vertex, {"model": model_output(label)}) for vertex, label in cora.labels]
    known = by_class(cora.labels[:1500]) if as_history else cora.labels[:1500]
    engine = trained_auto(replace(cora, features=features), known, scored=not as_history)
    return error_rate(engine, cora.labels[1500:])


def noise(dataset: Dataset, count: int) -> np.ndarray:
    """A row of heavy-tailed noise for each vertex."""
    return np.random.default_rng(0).standard_cauchy((len(dataset.edges.ids), count))


def with_noise(dataset: Dataset, count: int) -> Dataset:
    """The dataset with so many features of noise on every vertex."""
    names = list(map(str, range(count)))
    rows = [
        FeatureRow(vertex, dict(zip(names, values, strict=True)))
        for vertex, values in zip(dataset.edges.ids, noise(dataset, count).tolist(), strict=True)
    ]
    return replace(dataset, features=rows)


def sorted_against_shuffled(dataset: Dataset, scored: bool) -> float:
    """The error after half of the labels sorted by class, as a ratio to that in random order.

    Of the ascending and the descending order, the worse counts.
    """
    known, rest = halves(dataset.labels)

    def error_after(rows: Rows) -> float:
        return error_rate(trained_auto(dataset, rows, scored), rest)

    ascending = error_after(by_class(known))
    descending = error_after(by_class(known, reverse=True))
    return max(ascending, descending) / error_after(known)


def costs() -> None:
    pubmed = real("pubmed")
    graphs = [pubmed, star(100_000), hub_heavy(10_000, 5000), hub_heavy(200_000, 5000)]
    datasets = [pubmed, *(with_noise(graph, 50) for graph in graphs)]
    timers = [partial(trial_microseconds, dataset, "auto") for dataset in datasets]
    plain, ours, hub, small, large = interleaved_medians(3, *timers)
    print_ratio("a trial with 50 features, to one without, on pubmed", ours, plain, "µs", at_most=3)
    print_ratio("beside a hub of 100,000, to pubmed", hub, ours, "µs")
    print_ratio("on 200,000 vertices, to 10,000", large, small, "µs")

    half = len(pubmed.edges.ids) // 2
    values = noise(pubmed, 50)[:half]
    truth = dict(pubmed.labels)
    labels = [truth[vertex] for vertex in pubmed.edges.ids[:half]]
    refit = least_seconds(lambda: LGBMClassifier(verbose=-1).fit(values, labels)) * 1e6
    print_ratio("a LightGBM refit on half of pubmed, to a trial", refit, ours, "µs", at_least=100)


def against_batch_models(graphs: Sequence[str]) -> None:
    best_mistakes = json.loads((DATA / "best_features.json").read_text())
    rows = []
    for name in graphs:
        best = best_mistakes[name]
        auto = result(real(name, features=True))
        rows.append(
            {
                "graph": name,
                "trials": auto.trials,
                "best": best,
                "auto": auto.mistakes,
                "ratio": auto.mistakes / best,
                "calibration": auto.calibration,
                "µs a trial": auto.seconds_per_trial * 1e6,
            }
        )
    print_rows(rows)
    ratios = [row["ratio"] for row in rows]
    worst_calibration = max(row["calibration"] for row in rows)
    print_figure("geometric mean", geometric_mean(ratios), at_most=0.965)
    print_figure("the largest", max(ratios), at_most=1.02)
    print_figure("the largest calibration error", worst_calibration, at_most=0.05)


def robustness(name: str) -> None:
    """What noise among the features, and labels sorted by class, cost on one graph."""
    dataset = real(name)
    noisy = result(with_noise(dataset, 20)).mistakes
    plain = result(dataset).mistakes
    print_ratio(f"{name}: 20 noise features, to none", noisy, plain, "mistakes", at_most=1.05)
    as_trials = sorted_against_shuffled(dataset, scored=True)
    print_figure("  sorted trials, to shuffled", as_trials, at_most=1.25)
    as_history = sorted_against_shuffled(dataset, scored=False)
    print_figure("  sorted history, to shuffled", as_history, at_most=1.05)


def run(parts: Sequence[str] = PARTS) -> None:
    graphs = [name for name in GRAPHS if name in parts or "graphs" in parts]
    if graphs:
        against_batch_models(graphs)
    if "robustness" in parts:
        for way, as_history in (("trials", False), ("sorted history", True)):
            error = error_with_a_model(as_history)
            print_figure(f"error on cora with a 91% model, after {way}", error, at_most=0.07)
        for name in ("cora", "pubmed", "us_counties_vote2012", "tolokers"):
            robustness(name)
    if "costs" in parts:
        costs()
