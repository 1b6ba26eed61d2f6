"""The time of one trial through the engine: a query and then its label."""

from functools import partial

import numpy as np
from scipy import sparse
from sknetwork.classification import DiffusionClassifier
from sortedcontainers import SortedList

from benchmarks.graphs import real, star, trial_microseconds
from benchmarks.measure import in_turn, ratio, seconds
from stream_app.graph import generators
from stream_app.graph.edges import Dataset
from stream_app.graph.labelled import LabelledGraph


def refit_microseconds(dataset: Dataset) -> float:
    """One refit of label propagation, with half of the labels known."""
    edges, graph = dataset.edges, LabelledGraph.of(dataset)
    arcs = sparse.csr_matrix((edges.weights, (edges.sources, edges.targets)), shape=(len(edges.ids),) * 2)
    known = np.array([graph.labels[graph.index[vertex]] for vertex in edges.ids])
    known[np.random.default_rng(0).random(len(known)) < 0.5] = -1
    adjacency = arcs + arcs.T
    return seconds(lambda: [DiffusionClassifier().fit_predict(adjacency, known) for _ in range(20)]) / 20 * 1e6


def sorted_list_microseconds(dataset: Dataset) -> float:
    """A bare loop over positions on the spine that bisects, reads both neighbours and inserts."""
    graph = LabelledGraph.of(dataset)
    position = np.argsort(graph.spine.order(graph.spine.all_components())).tolist()
    places = [position[graph.index[vertex]] for vertex, _ in dataset.labels]

    def loop() -> None:
        labelled = SortedList([-1, len(position)])
        for place in places:
            at = labelled.bisect_left(place)
            _ = labelled[at - 1], labelled[at]
            labelled.add(place)

    return seconds(loop) / len(places) * 1e6


def run() -> None:
    pubmed, roads = real("pubmed"), real("road_newyork")
    autos = (
        partial(trial_microseconds, d, "auto")
        for d in (pubmed, star(100_000), generators.clusters(1000, 20, mixing=0.3))
    )
    refit, usual, hub, many = in_turn(7, partial(refit_microseconds, pubmed), *autos)
    ratio("a DiffusionClassifier refit to an auto trial, pubmed", refit, usual, "µs", at_least=1000)
    ratio("auto beside a hub of 100,000, to pubmed", hub, usual, "µs")
    ratio("auto with 1,000 classes, to pubmed", many, usual, "µs")
    for name, dataset in (("road_newyork", roads), ("pubmed", pubmed)):
        times = in_turn(5, partial(trial_microseconds, dataset, "spine"), partial(sorted_list_microseconds, dataset))
        ratio(f"spine to a bare SortedList loop, {name}", *times, "µs", at_most=4)
