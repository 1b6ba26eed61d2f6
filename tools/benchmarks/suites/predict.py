"""`predict` on a million vertices, a tenth labelled, against scikit-network's label propagation."""

import numpy as np
from sknetwork.classification import DiffusionClassifier

from benchmarks.graphs import (
    adjacency_matrix,
    florida_roads,
    hub_heavy,
    in_regions,
    trained_auto,
)
from benchmarks.measure import print_ratio, timed
from stream_app.engine import warm_up
from stream_app.engine.predictions import predict_all
from stream_app.events import DEFAULT_GRAPH
from stream_app.graph.edges import Dataset

LABELS = 100_000
CHECKED = 20_000


def measure(name: str, dataset: Dataset) -> None:
    ids = dataset.edges.ids
    known = dataset.labels[:LABELS]
    checked = dataset.labels[LABELS:]
    state = trained_auto(dataset, known).graphs[DEFAULT_GRAPH]
    ours, our_seconds = timed(lambda: predict_all(state.graph, state.trials.served, ids)[0])

    row_of = {vertex: row for row, vertex in enumerate(ids)}
    classes = sorted({label for _, label in known})
    adjacency = adjacency_matrix(dataset.edges)
    seeds = np.full(len(ids), -1)
    for vertex, label in known:
        seeds[row_of[vertex]] = classes.index(label)
    theirs, their_seconds = timed(lambda: DiffusionClassifier().fit_predict(adjacency, seeds))
    print_ratio(name, our_seconds, their_seconds, "s", at_most=1)

    our_error = np.mean([ours[row_of[vertex]] != label for vertex, label in checked])
    their_error = np.mean(
        [theirs[row_of[vertex]] != classes.index(label) for vertex, label in checked]
    )
    print(f"  its error: {our_error:.2%} against {their_error:.2%}")


def run() -> None:
    warm_up(["auto"], asking=True)
    measure("FLA", in_regions(florida_roads(), 20, LABELS + CHECKED))
    measure("hub-heavy", hub_heavy(1_000_000, LABELS + CHECKED))
