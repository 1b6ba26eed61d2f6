"""What cutting one graph into shards would cost, by simulation. The product does not do this.

Each shard is a graph of its own with its own `auto`. With a border, it also has a copy of each vertex that is adjacent
to one of its own, with those edges, and hears of the copies' labels at once.
"""

from statistics import fmean, geometric_mean

import numpy as np
import pymetis
from scipy import sparse

from benchmarks.graphs import real
from stream_app.cli.terminal import print_table
from stream_app.engine import Engine
from stream_app.events import Defaults, Label, Query
from stream_app.graph.edges import Dataset, EdgeList, Load
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.walk import explore

GRAPHS = "cora", "pubmed", "lastfm_asia", "tolokers", "grid_europe", "road_minnesota", "us_counties_vote2016"
COUNTS = 2, 8, 32


class Whole:
    """A graph by its vertices' numbers, and what the walks of a sample of its trials reach with half of it labelled."""

    def __init__(self, dataset: Dataset) -> None:
        self.graph = graph = LabelledGraph.of(dataset)
        self.rows = [(graph.index[vertex], label) for vertex, label in dataset.labels]
        numbers, size = np.array([graph.index[vertex] for vertex in dataset.edges.ids]), len(graph.names)
        self.ends = numbers[dataset.edges.sources], numbers[dataset.edges.targets]
        arcs = sparse.csr_array((np.ones(len(self.ends[0])), self.ends), (size, size))
        self.arcs, self.weights = arcs + arcs.T, dataset.edges.weights
        later, labels, edges = (
            [vertex for vertex, _ in self.rows[len(self.rows) // 2 :]],
            graph.labels.copy(),
            graph.adjacency,
        )
        labels[later] = -1
        self.walks = {v: explore(edges.rows, edges.targets, edges.weights, labels, v)[0].copy() for v in later[:500]}

    def along_the_spine(self, count: int) -> np.ndarray:
        order = self.graph.spine.order(self.graph.spine.all_components())
        return np.argsort(order) * count // len(order)

    def by_metis(self, count: int) -> np.ndarray:
        return np.array(pymetis.part_graph(count, np.split(self.arcs.indices, self.arcs.indptr[1:-1]))[1])

    def cost(self, homes: np.ndarray, border: bool) -> tuple[float, float, int]:
        """The share of a walk's vertices that its shard lacks; the copies of a vertex; and the mistakes."""
        own = np.arange(homes.max() + 1)[:, None] == homes
        held = own | (own @ self.arcs > 0) if border else own
        engine, mistakes, (a, b) = Engine(), 0, self.ends
        engine.apply(Defaults(learners=["auto"]))
        for shard, mine in enumerate(own):
            kept, number = (mine[a] | mine[b]) if border else (mine[a] & mine[b]), np.cumsum(held[shard]) - 1
            ids = [self.graph.names[vertex] for vertex in np.flatnonzero(held[shard])]
            engine.apply(Load(str(shard), EdgeList(ids, number[a[kept]], number[b[kept]], self.weights[kept])))
        for vertex, label in self.rows:
            name = self.graph.names[vertex]
            mistakes += engine.apply(Query(name, graph=str(homes[vertex])))[0].label != label
            for shard in np.flatnonzero(held[:, vertex]).tolist():
                engine.apply(Label(name, label, shard == int(homes[vertex]), graph=str(shard)))
        leaving = fmean(1 - held[homes[start], reached].mean() for start, reached in self.walks.items())
        return leaving, held.sum() / len(homes), mistakes


def run() -> None:
    wholes = [Whole(real(name)) for name in GRAPHS]
    uncut, rows = [whole.cost(np.zeros(len(whole.graph.names), int), False)[2] for whole in wholes], []
    for way in (Whole.along_the_spine, Whole.by_metis):
        for count in COUNTS:
            for border in (False, True):
                leaving, copies, mistakes = zip(
                    *(whole.cost(way(whole, count), border) for whole in wholes), strict=True
                )
                ratios = np.divide(mistakes, uncut)
                cut = way.__name__.replace("_", " "), count, "yes" if border else "no"
                rows.append([*cut, fmean(leaving), fmean(copies), geometric_mean(ratios), ratios.max()])
    print_table(["cut", "shards", "border", "work that leaves", "copies", "mistakes", "at worst"], rows)
