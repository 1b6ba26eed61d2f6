import json

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits


@pytest.mark.slow
def test_the_paper_reproduces(cli, tmp_path):
    figures = json.loads(cli("graph", "paper", "--samples", 10, "--json", "--plot", tmp_path / "paper.png").out)
    for found, (knn, radius, across) in zip(
        figures.values(), [(0.286, 0.766, 0.32), (-0.668, 1.012, 0.48)], strict=True
    ):
        assert found["best_knn_cut_in_the_limit"] == pytest.approx(knn, abs=0.01)
        assert found["best_radius_cut_in_the_limit"] == pytest.approx(radius, abs=0.01)
        assert found["distance_across"] == pytest.approx(across, abs=0.03)
        assert max(found["distance_within_knn"], found["distance_within_radius"]) < 0.03
    assert (tmp_path / "paper.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_constructions_are_compared_on_real_data(cli, tmp_path, load):
    features, labels = load(return_X_y=True)
    header = ",".join([*(f"x{k}" for k in range(features.shape[1])), "label"])
    np.savetxt(tmp_path / "points.csv", np.c_[features, labels], "%g", ",", header=header, comments="")
    flags = "--points", tmp_path / "points.csv", "--standardise", "--knn", 10, "--subsamples", 2
    outcome = json.loads(cli("graph", "compare", *flags, "--json", "--plot", tmp_path / "plot.svg").out)
    graphs = {graph["flags"]: graph for graph in outcome["constructions"]}
    assert list(graphs) == ["--knn 10", "--knn 10 --mutual", "--knn 10 --gaussian", "--matched-radius 10"]
    assert (
        graphs[outcome["best"]]["mistakes"]["auto"]
        < 0.06 * len(labels)
        < graphs["--matched-radius 10"]["mistakes"]["auto"]
    )
    assert all(
        len(graph["across"]) == 3 and graph["mistakes"]["spine"] <= graph["bounds"]["spine"]
        for graph in graphs.values()
    )


def test_without_labels_the_steadiest_clustering_wins_and_a_hopeless_graph_is_noted(cli, tmp_path):
    np.save(
        tmp_path / "points.npy", np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([[0], [6]], 100, axis=0)
    )
    done = cli(
        "graph",
        "compare",
        "--points",
        tmp_path / "points.npy",
        "--knn",
        10,
        500,
        "--radius",
        1e-6,
        "--plot",
        tmp_path / "p.pdf",
    )
    assert "Best: --knn 10; its clustering changed least" in done.out
    assert "--knn 500: k is 500" in done.err
    assert "--radius 1e-06: the graph is too broken up" in done.err
