import json

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits


@pytest.mark.slow
@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_constructions_are_compared_on_real_data(cli, tmp_path, load):
    features, labels = load(return_X_y=True)
    header = ",".join([*(f"x{k}" for k in range(features.shape[1])), "label"])
    path = tmp_path / "points.csv"
    np.savetxt(path, np.c_[features, labels], "%g", ",", header=header, comments="")
    flags = ["--points", path, "--standardise", "--knn", 10, "--subsamples", 2]
    done = cli("graph", "compare", *flags, "--json", "--plot", tmp_path / "plot.svg")
    outcome = json.loads(done.out)
    graphs = {graph["flags"]: graph for graph in outcome["constructions"]}
    assert list(graphs) == [
        "--knn 10",
        "--knn 10 --mutual",
        "--knn 10 --gaussian",
        "--matched-radius 10",
    ]
    assert graphs[outcome["best"]]["mistakes"]["auto"] < 0.06 * len(labels)
    assert graphs["--matched-radius 10"]["mistakes"]["auto"] > 0.06 * len(labels)
    for graph in graphs.values():
        assert len(graph["across"]) == 3
        assert graph["mistakes"]["spine"] <= graph["bounds"]["spine"]


def test_without_labels_the_steadiest_clustering_wins_and_a_hopeless_graph_is_noted(cli, tmp_path):
    path = tmp_path / "points.npy"
    centres = np.repeat([[0], [6]], 100, axis=0)
    np.save(path, centres + np.random.default_rng(0).normal(size=(200, 2)))
    rules = ["--knn", 10, 500, "--radius", 1e-6]
    done = cli("graph", "compare", "--points", path, *rules, "--plot", tmp_path / "plot.pdf")
    assert "Best: --knn 10; its clustering changed least" in done.out
    assert "--knn 500: k is 500" in done.err
    assert "--radius 1e-06: the graph is too broken up" in done.err
