"""The error left by labelling what `suggest` asks for, against as many labels chosen at random."""

import random
from statistics import fmean, geometric_mean

from benchmarks.graphs import error, loaded, real, taught
from benchmarks.measure import ratio
from stream_app.cli.terminal import print_table
from stream_app.events import Suggest
from stream_app.graph.edges import Dataset

GRAPHS = "cora", "pubmed", "lastfm_asia", "grid_poland2383", "road_minnesota", "polblogs"
RUNS, AT_A_TIME = 8, 10


def left(dataset: Dataset, seed: int, suggested: bool) -> float:
    """Both ways start from two random labels, and take 20 labels a class, or 200 if that is fewer."""
    truth, rows = dict(dataset.labels), random.Random(seed).sample(dataset.labels, len(dataset.labels))
    budget = min(200, 20 * len(set(truth.values())))
    known = dict(rows[: 2 if suggested else budget])
    engine = taught(loaded(dataset, "auto"), known.items(), scored=True)
    while len(known) < budget:
        asked = engine.look_up(Suggest(min(AT_A_TIME, budget - len(known)))).vertices
        known |= (new := {vertex: truth[vertex] for vertex in asked})
        taught(engine, new.items(), scored=True)
    return error(engine, [row for row in rows if row[0] not in known][:4000])


def run() -> None:
    rows = []
    for name in GRAPHS:
        dataset = real(name)
        chance, ours = (fmean(left(dataset, seed, way) for seed in range(RUNS)) for way in (False, True))
        rows.append([name, chance, ours, ours / chance])
    print_table(["graph", "error, random", "error, suggested", "ratio"], rows)
    ratio("geometric mean", geometric_mean(row[3] for row in rows), 1, "", at_most=0.8)
    ratio("the largest", max(row[3] for row in rows), 1, "", at_most=1.05)
