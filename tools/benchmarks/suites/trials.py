"""The time of one trial through the engine: a query and then its label."""

from functools import partial

import numpy as np
from sknetwork.classification import DiffusionClassifier
from sortedcontainers import SortedList

from benchmarks.graphs import adjacency_matrix, real, star, trial_microseconds
from benchmarks.measure import interleaved_medians, least_seconds, print_ratio
from stream_app.graph import generators
from stream_app.graph.edges import Dataset
from stream_app.graph.labelled import LabelledGraph


def refit_microseconds(dataset: Dataset) -> float:
    """One refit of label propagation, with half of the labels known."""
    graph = LabelledGraph.of(dataset)
    adjacency = adjacency_matrix(dataset.edges)
    known = np.array([graph.labels[graph.index[vertex]] for vertex in dataset.edges.ids])
    is_hidden = np.random.default_rng(0).random(len(known)) < 0.5
    known[is_hidden] = -1

    def refit_20_times() -> None:
        for _ in range(20):
            DiffusionClassifier().fit_predict(adjacency, known)

    return least_seconds(refit_20_times) / 20 * 1e6


def sorted_list_microseconds(dataset: Dataset) -> float:
    """A bare loop over positions on the spine that bisects, reads both neighbours and inserts."""
    graph = LabelledGraph.of(dataset)
    position_of = np.argsort(graph.spine.order(graph.spine.all_components())).tolist()
    positions = [position_of[graph.index[vertex]] for vertex, _ in dataset.labels]

    def loop() -> None:
        labelled = SortedList([-1, len(position_of)])
        for position in positions:
            index = labelled.bisect_left(position)
            _ = labelled[index - 1], labelled[index]
            labelled.add(position)

    return least_seconds(loop) / len(positions) * 1e6


def run() -> None:
    pubmed = real("pubmed")
    refit, on_pubmed, beside_hub, many_classes = interleaved_medians(
        7,
        partial(refit_microseconds, pubmed),
        partial(trial_microseconds, pubmed, "auto"),
        partial(trial_microseconds, star(100_000), "auto"),
        partial(trial_microseconds, generators.clusters(1000, 20, mixing=0.3), "auto"),
    )
    what = "a DiffusionClassifier refit to an auto trial, pubmed"
    print_ratio(what, refit, on_pubmed, "µs", at_least=1000)
    print_ratio("auto beside a hub of 100,000, to pubmed", beside_hub, on_pubmed, "µs")
    print_ratio("auto with 1,000 classes, to pubmed", many_classes, on_pubmed, "µs")
    for name, dataset in (("road_newyork", real("road_newyork")), ("pubmed", pubmed)):
        times = interleaved_medians(
            5,
            partial(trial_microseconds, dataset, "spine"),
            partial(sorted_list_microseconds, dataset),
        )
        print_ratio(f"spine to a bare SortedList loop, {name}", *times, "µs", at_most=4)
