"""The mistakes of `auto` against the best reference on real graphs, and against our own baselines on made ones."""

import json
from statistics import geometric_mean

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, make_moons

from benchmarks.graphs import real
from benchmarks.measure import DATA
from stream_app.cli.terminal import print_table
from stream_app.graph import generators
from stream_app.graph.edges import Dataset
from stream_app.points.cloud import Points
from stream_app.points.construction import Construction, build
from stream_app.studies.comparison import compare


def linked(coordinates: np.ndarray, labels: np.ndarray, **rule: object) -> Dataset:
    points = Points(list(map(str, range(len(labels)))), coordinates, list(map(str, labels)))
    return Dataset(build(points, Construction(**rule)), points.labelled())


def run() -> None:
    rows = []
    for name, best in json.loads((DATA / "best.json").read_text()).items():
        dataset = real(name)
        auto, spine = compare(dataset, ["auto", "spine"], order="file").learners.values()
        ratios = auto.mistakes / best, compare(dataset, ["auto"], repeats=5).learners["auto"].mistakes / best
        rows.append([name, auto.trials, spine.mistakes, best, auto.mistakes, *ratios, auto.calibration])
    print_table(["graph", "trials", "spine", "best", "auto", "ratio", "5 shuffles", "calibration"], rows)
    for what, kept in (("all", rows), ("without bitcoin_otc", [row for row in rows if row[0] != "bitcoin_otc"])):
        means = (geometric_mean(row[column] for row in kept) for column in (5, 6))
        print("geometric mean, {}: {:.3f} in file order, {:.3f} shuffled".format(what, *means))
    print(f"largest ratio in file order: {max(row[5] for row in rows):.3f}; the targets are 0.98 and 1.02\n")

    made = {
        "digits, 10 nearest": linked(*load_digits(return_X_y=True), knn=10),
        "breast cancer, 10 nearest": linked(*load_breast_cancer(return_X_y=True), knn=10, standardise=True),
        "two moons, Gaussian weights": linked(*make_moons(2000, noise=0.2, random_state=1), knn=12, gaussian="auto"),
        "grid of 12 regions": generators.grid(50, 50, 12, seed=1),
        "6 loose clusters": generators.clusters(6, 300, 6, 0.35, seed=1),
        "40 small clusters": generators.clusters(40, 50, 10, 0.3, seed=1),
        "path of 20 runs": generators.path(3000, 20),
    }
    rows = []
    for name, dataset in made.items():
        means = [
            result.mistakes for result in compare(dataset, ["spine", "harmonic", "auto"], repeats=3).learners.values()
        ]
        rows.append([name, *means, means[2] / min(means[:2])])
    print_table(["made graph, 3 shuffles", "spine", "harmonic", "auto", "ratio to the better"], rows)
    octopus = compare(generators.octopus(300), ["auto", "spine"], order="file").learners
    print(f"octopus(300): auto {octopus['auto'].mistakes:.0f}, spine {octopus['spine'].mistakes:.0f}; target under 60")
