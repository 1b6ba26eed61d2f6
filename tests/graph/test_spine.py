"""The spine, its treap and the adjacency arrays, against networkx and plain lists."""

import random
from itertools import pairwise

import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from driving import Driven, connected_graph, regions
from oracles import papers
from stream_app.engine import changes
from stream_app.events import Edge, GraphUpdate, Label, Rebuild
from stream_app.scoring.bounds import Cuts


def spines(graph):
    return [
        graph.spine.order(np.array([component])).tolist()
        for component in graph.spine.all_components()
    ]


def check(graph, mirror):
    names = graph.names
    found = {
        (names[v], names[u]): w
        for v in graph.index.values()
        for u, w in zip(*graph.neighbours(v), strict=True)
    }
    assert found == {(a, b): weight for a, b, weight in mirror.to_directed().edges(data="weight")}
    assert (graph.vertices, graph.edges) == (len(mirror), mirror.number_of_edges())
    assert graph.components == nx.number_connected_components(mirror)
    assert {frozenset(names[v] for v in spine) for spine in spines(graph)} == set(
        map(frozenset, nx.connected_components(mirror))
    )
    for spine in spines(graph):
        ancestors = [spine[0]]
        for vertex in spine[1:]:  # in a preorder, each parent is on the path to the vertex before
            parent = graph.spine.parent(vertex)
            assert mirror.has_edge(names[vertex], names[parent])
            ancestors[ancestors.index(parent) + 1 :] = [vertex]
        marked = [at for at, vertex in enumerate(spine) if graph.labels[vertex] >= 0]
        for at, vertex in enumerate(spine):
            nearest = min(
                (other for other in marked if other != at),
                key=lambda o: (abs(o - at), o),
                default=None,
            )
            assert graph.spine.nearest_labelled(vertex) == (
                -1 if nearest is None else spine[nearest]
            )
            assert graph.spine.reaches_label(vertex) == bool(marked)
        colour = {name: hash(name) % 2 for name in mirror}
        cut = sum(colour[a] != colour[b] for a, b in mirror.edges(names[v] for v in spine))
        assert sum(colour[names[a]] != colour[names[b]] for a, b in pairwise(spine)) <= 2 * cut


@given(st.integers(0, 10**6), st.floats(0.25, 0.7))
def test_the_spine_stays_a_preorder_under_additions_removals_joins_and_splits(seed, growth):
    draw = random.Random(seed)
    mirror = connected_graph(seed, 20)
    model = Driven(mirror)
    for _ in range(70):
        a, b = (f"v{k}" for k in draw.sample(range(26), 2))
        if draw.random() < 0.2:
            mirror.add_node(a)
            event = Label(a, draw.choice("xy"))
        elif draw.random() < growth or not mirror.edges:
            weight = draw.choice((1.0, 2.0))
            mirror.add_edge(a, b, weight=weight)
            event = GraphUpdate([Edge(a, b, weight)])
        elif draw.random() < 0.8:
            ends = draw.choice(sorted(mirror.edges))
            mirror.remove_edge(*ends)
            event = GraphUpdate(remove_edges=[Edge(*ends)])
        else:
            mirror.remove_nodes_from([a])
            event = GraphUpdate(remove_vertices=[a])
        model.engine.apply(event)
        check(model.graph, mirror)
    model.engine.apply(Rebuild())
    assert sorted(
        [model.graph.names[v] for v in spine] for spine in spines(model.graph)
    ) == papers.preorder(mirror)


@given(st.integers(0, 10**6), st.integers(2, 30))
def test_it_does_so_when_many_edges_go_together_and_some_are_a_hubs(seed, count):
    draw = random.Random(seed)
    mirror = connected_graph(seed, 40)
    model = Driven(mirror)
    spokes = [("hub", other) for other in draw.sample(sorted(mirror), 25)]
    mirror.add_edges_from(spokes, weight=1.0)
    for ends in spokes:  # one at a time, so that the tree is a patched one
        model.engine.apply(GraphUpdate([Edge(*ends)]))
    for _ in range(3):
        lost = draw.sample(sorted(mirror.edges), min(count, mirror.number_of_edges()))
        mirror.remove_edges_from(lost)
        ends = np.array([[model.graph.index[name] for name in pair] for pair in lost * 2])
        model.graph.remove_edges(ends)
        check(model.graph, mirror)


def test_a_large_graph_is_only_patched_and_uses_its_numbers_again(monkeypatch):
    monkeypatch.setattr(changes, "_TOO_LARGE_TO_REBUILD", 50)
    mirror = connected_graph(0, 60)
    model = Driven(mirror, "auto", "pounce", "specialists")
    model.engine.apply(Label("v0", "x"))
    for number in range(300):
        gone = [f"guest {number - 1}"] if number else []
        mirror.remove_nodes_from(gone)
        mirror.add_edge(f"guest {number}", f"v{number % 60}", weight=1.0)
        update = GraphUpdate([Edge(f"guest {number}", f"v{number % 60}")], remove_vertices=gone)
        assert model.engine.apply(update)[0].how == "patched"
        assert model.ask(f"guest {number}").by == dict.fromkeys(
            ("auto", "pounce", "specialists"), "x"
        )
    check(model.graph, mirror)
    assert len(model.graph.names) < 100


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_the_spines_cut_is_at_most_twice_the_graphs(seed, classes):
    graph = connected_graph(seed, 50)
    model = Driven(graph)
    labels = regions(graph, seed, classes)
    model.tell(**labels)
    cuts = Cuts.of(model.graph)
    [spine] = papers.preorder(graph)
    assert cuts.edges.sum() == sum(labels[a] != labels[b] for a, b in graph.edges)
    assert (
        cuts.spine.sum()
        == sum(labels[a] != labels[b] for a, b in pairwise(spine))
        <= 2 * cuts.edges.sum()
    )


def test_rebuilds_grow_rarer_as_a_graph_grows():
    model = Driven("0-1")
    hows = [model.add(f"{k}-{k + 1}")[0].how for k in range(1, 20_000)]
    assert 3 <= hows.count("rebuilt") <= 40
    assert hows[10_000:].count("rebuilt") <= 4
