"""`predict` for a million vertices with a tenth labelled, against a refit of scikit-network's label propagation."""

import numpy as np
from scipy import sparse
from sknetwork.classification import DiffusionClassifier

from benchmarks.graphs import hub_heavy, in_regions, loaded, taught
from benchmarks.measure import DATA, ratio, seconds
from stream_app.engine import warm_up
from stream_app.engine.predictions import predict_all
from stream_app.events import DEFAULT_GRAPH
from stream_app.formats.datasets import read_dataset
from stream_app.graph.edges import Dataset

LABELS, CHECKED = 100_000, 20_000


def measure(name: str, dataset: Dataset) -> None:
    edges, known, checked = dataset.edges, dataset.labels[:LABELS], dataset.labels[LABELS:]
    state, ours = taught(loaded(dataset, "auto"), known).graphs[DEFAULT_GRAPH], []
    took = seconds(lambda: ours.extend(predict_all(state.graph, state.trials.served, edges.ids)[0]))
    arcs = sparse.csr_matrix((edges.weights, (edges.sources, edges.targets)), shape=(len(edges.ids),) * 2)
    row, classes = {vertex: k for k, vertex in enumerate(edges.ids)}, sorted({label for _, label in known})
    adjacency, seeds, theirs = arcs + arcs.T, np.full(len(row), -1), []
    seeds[[row[vertex] for vertex, _ in known]] = [classes.index(label) for _, label in known]
    refit = seconds(lambda: theirs.append(DiffusionClassifier().fit_predict(adjacency, seeds)))
    ratio(name, took, refit, "s", at_most=1)
    errors = (
        np.mean([ours[row[vertex]] != label for vertex, label in checked]),
        np.mean([theirs[0][row[vertex]] != classes.index(label) for vertex, label in checked]),
    )
    print("  its error: {:.2%} against {:.2%}".format(*errors))


def run() -> None:
    warm_up(["auto"], asking=True)
    measure("FLA", in_regions(read_dataset(DATA / "raw" / "FLA.gr.xz").edges, 20, LABELS + CHECKED))
    measure("hub-heavy", hub_heavy(1_000_000, LABELS + CHECKED))
