"""The mistakes of `auto` on real and generated graphs, from edges alone."""

import json
from statistics import geometric_mean

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, make_moons

from benchmarks.graphs import real
from benchmarks.measure import DATA, print_rows
from stream_app.evaluation.comparison import compare
from stream_app.graph import generators
from stream_app.graph.edges import Dataset
from stream_app.points.cloud import Points
from stream_app.points.construction import Construction, build


def graph_of_points(coordinates: np.ndarray, labels: np.ndarray, **rule: object) -> Dataset:
    ids = list(map(str, range(len(labels))))
    points = Points(ids, coordinates, list(map(str, labels)))
    return Dataset(build(points, Construction(**rule)), points.labelled())


def on_real_graphs() -> None:
    rows = []
    for name, best in json.loads((DATA / "best.json").read_text()).items():
        dataset = real(name)
        auto, spine = compare(dataset, ["auto", "spine"], order="file").learners.values()
        shuffled = compare(dataset, ["auto"], repeats=5).learners["auto"]
        rows.append(
            {
                "graph": name,
                "trials": auto.trials,
                "spine": spine.mistakes,
                "best": best,
                "auto": auto.mistakes,
                "ratio": auto.mistakes / best,
                "5 shuffles": shuffled.mistakes / best,
                "calibration": auto.calibration,
            }
        )
    print_rows(rows)
    print_means("all", rows)
    print_means("without bitcoin_otc", [row for row in rows if row["graph"] != "bitcoin_otc"])
    largest = max(row["ratio"] for row in rows)
    print(f"largest ratio in file order: {largest:.3f}; the targets are 0.98 and 1.02\n")


def print_means(what: str, rows: list[dict]) -> None:
    in_order = geometric_mean(row["ratio"] for row in rows)
    shuffled = geometric_mean(row["5 shuffles"] for row in rows)
    print(f"geometric mean, {what}: {in_order:.3f} in file order, {shuffled:.3f} shuffled")


def on_generated_graphs() -> None:
    digits = load_digits(return_X_y=True)
    cancer = load_breast_cancer(return_X_y=True)
    moons = make_moons(2000, noise=0.2, random_state=1)
    datasets = {
        "digits, 10 nearest": graph_of_points(*digits, knn=10),
        "breast cancer, 10 nearest": graph_of_points(*cancer, knn=10, standardise=True),
        "two moons, Gaussian weights": graph_of_points(*moons, knn=12, gaussian="auto"),
        "grid of 12 regions": generators.grid(50, 50, 12, seed=1),
        "6 loose clusters": generators.clusters(6, 300, 6, 0.35, seed=1),
        "40 small clusters": generators.clusters(40, 50, 10, 0.3, seed=1),
        "path of 20 runs": generators.path(3000, 20),
    }
    rows = []
    for name, dataset in datasets.items():
        results = compare(dataset, ["spine", "harmonic", "auto"], repeats=3).learners
        mistakes = {learner: result.mistakes for learner, result in results.items()}
        ratio = mistakes["auto"] / min(mistakes["spine"], mistakes["harmonic"])
        rows.append({"generated graph, 3 shuffles": name, **mistakes, "ratio to the better": ratio})
    print_rows(rows)


def run() -> None:
    on_real_graphs()
    on_generated_graphs()
    octopus = generators.octopus(300)
    auto, spine = compare(octopus, ["auto", "spine"], order="file").learners.values()
    print(f"octopus(300): auto {auto.mistakes:.0f}, spine {spine.mistakes:.0f}; target under 60")
