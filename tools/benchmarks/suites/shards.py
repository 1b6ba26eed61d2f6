"""What cutting one graph into shards would cost, by simulation. The product does not do this.

Each shard is a graph of its own with its own `auto`. With a border, it also has a copy of each
vertex that is adjacent to one of its own, with those edges, and hears of the copies' labels at
once.
"""

from itertools import product
from statistics import fmean, geometric_mean
from typing import NamedTuple

import numpy as np
import pymetis
from scipy import sparse

from benchmarks.graphs import halves, real
from benchmarks.measure import print_rows
from stream_app.engine import Engine
from stream_app.events import Defaults, Label, Query
from stream_app.graph.edges import Dataset, EdgeList, Load
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.walk import explore

GRAPHS = (
    "cora",
    "pubmed",
    "lastfm_asia",
    "tolokers",
    "grid_europe",
    "road_minnesota",
    "us_counties_vote2016",
)
SHARD_COUNTS = 2, 8, 32


class Cost(NamedTuple):
    leaving: float  # the mean share of a walk's vertices that its shard lacks
    copies: float  # the mean number of shards that hold a vertex
    mistakes: int


class UncutGraph:
    """A graph with numbered vertices, and ways to cut it.

    `walks` holds the vertices that each of 500 trials reads when half of the graph is labelled.
    A cut is an array of each vertex's home shard.
    """

    def __init__(self, dataset: Dataset) -> None:
        graph = LabelledGraph.of(dataset)
        self.graph = graph
        self.size = len(graph.names)
        self.rows = [(graph.index[vertex], label) for vertex, label in dataset.labels]
        numbers = np.array([graph.index[vertex] for vertex in dataset.edges.ids])
        self.sources = numbers[dataset.edges.sources]
        self.targets = numbers[dataset.edges.targets]
        self.weights = dataset.edges.weights
        ones = np.ones(len(self.sources))
        arcs = sparse.csr_array((ones, (self.sources, self.targets)), (self.size, self.size))
        self.arcs = arcs + arcs.T

        _, second_half = halves(self.rows)
        unlabelled = [vertex for vertex, _ in second_half]
        labels = graph.labels.copy()
        labels[unlabelled] = -1
        edges = graph.adjacency
        self.walks = {
            start: explore(edges.rows, edges.targets, edges.weights, labels, start)[0].copy()
            for start in unlabelled[:500]
        }

    def along_the_spine(self, shards: int) -> np.ndarray:
        order = self.graph.spine.order(self.graph.spine.all_components())
        return np.argsort(order) * shards // len(order)

    def by_metis(self, shards: int) -> np.ndarray:
        neighbour_lists = np.split(self.arcs.indices, self.arcs.indptr[1:-1])
        _, homes = pymetis.part_graph(shards, neighbour_lists)
        return np.array(homes)

    def cost(self, homes: np.ndarray, border: bool) -> Cost:
        """Run every trial on its vertex's home shard."""
        # Both have a row for each shard, and a column for each vertex.
        owns = np.arange(homes.max() + 1)[:, None] == homes
        holds = owns | (owns @ self.arcs > 0) if border else owns
        engine = Engine()
        engine.apply(Defaults(learners=["auto"]))
        for shard in range(len(owns)):
            engine.apply(Load(str(shard), self._shard_edges(owns[shard], holds[shard], border)))

        mistakes = 0
        for vertex, label in self.rows:
            name = self.graph.names[vertex]
            home = int(homes[vertex])
            prediction = engine.apply(Query(name, graph=str(home)))[0]
            mistakes += prediction.label != label
            for shard in np.flatnonzero(holds[:, vertex]).tolist():
                engine.apply(Label(name, label, scored=shard == home, graph=str(shard)))
        leaving = fmean(
            1 - holds[homes[start], reached].mean() for start, reached in self.walks.items()
        )
        return Cost(leaving, holds.sum() / len(homes), mistakes)

    def _shard_edges(self, owns: np.ndarray, holds: np.ndarray, border: bool) -> EdgeList:
        if border:
            kept = owns[self.sources] | owns[self.targets]
        else:
            kept = owns[self.sources] & owns[self.targets]
        number_in_shard = np.cumsum(holds) - 1
        return EdgeList(
            [self.graph.names[vertex] for vertex in np.flatnonzero(holds)],
            number_in_shard[self.sources[kept]],
            number_in_shard[self.targets[kept]],
            self.weights[kept],
        )


def run() -> None:
    graphs = [UncutGraph(real(name)) for name in GRAPHS]
    uncut_mistakes = [
        graph.cost(np.zeros(graph.size, int), border=False).mistakes for graph in graphs
    ]
    cuts = {"along the spine": UncutGraph.along_the_spine, "by METIS": UncutGraph.by_metis}
    rows = []
    for cut, shards, border in product(cuts, SHARD_COUNTS, (False, True)):
        costs = [graph.cost(cuts[cut](graph, shards), border) for graph in graphs]
        ratios = np.divide([cost.mistakes for cost in costs], uncut_mistakes)
        rows.append(
            {
                "cut": cut,
                "shards": shards,
                "border": "yes" if border else "no",
                "work that leaves": fmean(cost.leaving for cost in costs),
                "copies": fmean(cost.copies for cost in costs),
                "mistakes": geometric_mean(ratios),
                "at worst": ratios.max(),
            }
        )
    print_rows(rows)
