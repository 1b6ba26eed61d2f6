"""The error left by labelling what `suggest` asks for, against as many labels chosen at random."""

import random
from statistics import fmean, geometric_mean

from benchmarks.graphs import error_rate, real, teach, trained_auto
from benchmarks.measure import print_figure, print_rows
from stream_app.events import Suggest
from stream_app.graph.edges import Dataset

GRAPHS = "cora", "pubmed", "lastfm_asia", "grid_poland2383", "road_minnesota", "polblogs"
RUNS = 8
AT_A_TIME = 10


def error_left(dataset: Dataset, seed: int, suggested: bool) -> float:
    """The error after 20 labels a class, or 200 if that is fewer.

    The first two are chosen at random. The others are too, unless `suggested`.
    """
    truth = dict(dataset.labels)
    rows = random.Random(seed).sample(dataset.labels, len(dataset.labels))
    budget = min(200, 20 * len(set(truth.values())))
    chosen_at_random = rows[:2] if suggested else rows[:budget]
    engine = trained_auto(dataset, chosen_at_random, scored=True)
    known = {vertex for vertex, _ in chosen_at_random}
    while len(known) < budget:
        asked = engine.look_up(Suggest(min(AT_A_TIME, budget - len(known)))).vertices
        teach(engine, [(vertex, truth[vertex]) for vertex in asked], scored=True)
        known.update(asked)
    rest = [(vertex, label) for vertex, label in rows if vertex not in known]
    return error_rate(engine, rest[:4000])


def run() -> None:
    rows = []
    for name in GRAPHS:
        dataset = real(name)
        at_random = fmean(error_left(dataset, seed, suggested=False) for seed in range(RUNS))
        suggested = fmean(error_left(dataset, seed, suggested=True) for seed in range(RUNS))
        rows.append(
            {
                "graph": name,
                "error, random": at_random,
                "error, suggested": suggested,
                "ratio": suggested / at_random,
            }
        )
    print_rows(rows)
    ratios = [row["ratio"] for row in rows]
    print_figure("geometric mean", geometric_mean(ratios), at_most=0.8)
    print_figure("the largest", max(ratios), at_most=1.05)
