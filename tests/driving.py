"""Short ways to drive an engine."""

import random
from collections import namedtuple

import networkx as nx

from stream_app.engine import Engine
from stream_app.events import Configure, Edge, GraphUpdate, Label, Query
from stream_app.graph import walk
from stream_app.learners.auto.classifier import REACH

WalkMass = namedtuple("WalkMass", "stopped visited first second")


class Driven:
    """An engine with one graph. `edges` is a networkx graph, or text such as "a-b b-c"."""

    def __init__(self, edges="", *learners, **settings):
        self.engine = Engine()
        self.engine.apply(Configure(list(learners or ["spine"]), **settings))
        if isinstance(edges, str):
            self.add(edges)
        else:
            self.engine.apply(
                GraphUpdate(
                    [Edge(*row) for row in edges.edges(data="weight", default=1)], list(edges)
                )
            )

    @property
    def graph(self):
        return self.engine.graphs["default"].graph

    def add(self, edges):
        return self.engine.apply(GraphUpdate(add_edges=parsed(edges)))

    def remove(self, edges):
        return self.engine.apply(GraphUpdate(remove_edges=parsed(edges)))

    def ask(self, vertex):
        return self.engine.apply(Query(vertex))[0]

    def tell(self, scored=True, **labels):
        for vertex, label in labels.items():
            self.engine.apply(Label(vertex, label, scored))

    def trial(self, vertex, label):
        answer = self.ask(vertex)
        self.engine.apply(Label(vertex, label))
        return answer

    def counts(self, place=0):
        return self.engine.counts("default")[place]

    @property
    def served(self):
        return self.engine.graphs["default"].trials.served

    def walk(self, name, reach=REACH):
        """What the walks from a vertex leave at each vertex that they reach, by id."""
        graph = self.graph.arrays()
        start = self.graph.index[name]
        found, reached, mass = walk.walk_from(graph, start, -1, reach)
        kinds = [walk.STOPPED, walk.VISITED, walk.AFTER_ONE, walk.AFTER_TWO]
        return {
            self.graph.names[reached[walk.VERTEX, place]]: WalkMass(*mass[kinds, place])
            for place in range(found)
        }


def parsed(edges):
    return [Edge(*edge.split("-")) for edge in edges.split()]


def connected_graph(seed, size, weighted=False):
    """A random tree with a few more edges, on text ids."""
    draw = random.Random(seed)
    graph = nx.Graph()
    ids = [f"v{k}" for k in draw.sample(range(size), size)]
    pairs = [(ids[k], ids[draw.randrange(max(0, k - 3), k)]) for k in range(1, size)]
    for a, b in pairs + [draw.sample(ids, 2) for _ in range(size // 4)]:
        graph.add_edge(a, b, weight=draw.uniform(0.2, 3) if weighted else 1.0)
    return graph


def regions(graph, seed, classes):
    """Each vertex labelled as the nearest of a few centres."""
    centres = random.Random(seed).sample(sorted(graph), classes)
    paths = nx.multi_source_dijkstra_path(graph, centres)
    return {vertex: f"c{centres.index(paths[vertex][0])}" for vertex in sorted(graph)}
