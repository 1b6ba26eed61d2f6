import copy
import random

import numpy as np
import pytest

from stream_app.errors import SnapshotError
from stream_app.events.settings import Link
from stream_app.graph.features import FeatureStore
from stream_app.graph.labelled import LabelledGraph
from stream_app.points.linker import PointLinker

LINKS = [
    Link(knn=1),
    Link(knn=4),
    Link(radius=2.5),
    Link(knn=3, metric="cosine"),
    Link(radius=0.2, metric="cosine"),
]


class Linked:
    """A graph whose edges are those that its links ask for."""

    def __init__(self, link, vertices):
        self.graph = LabelledGraph()
        self.edges = set()
        self.graph.features = FeatureStore()
        for vertex in range(vertices):
            self.graph.add_vertex(str(vertex))
        self.links = PointLinker(self.graph, link)

    def set(self, vertex, features):
        self.graph.features.set(vertex, features)
        self.apply(*self.links.moved(vertex))

    def drop(self, vertex):
        self.apply(*self.links.leaving(vertex))
        self.graph.features.clear(vertex)

    def apply(self, added, removed):
        assert self.edges.isdisjoint(added)
        assert self.edges.issuperset(removed)
        self.edges = self.edges - set(removed) | set(added)

    def restore(self, state):
        self.links = PointLinker(self.graph, self.links.link)
        self.links.restore(state)

    def plainly(self):
        """The edges by their definition."""
        link = self.links.link
        points = {}
        values = {v: self.graph.features.values(v) for v in range(self.graph.vertices)}
        names = sorted({name for held in values.values() for name in held})
        for vertex, held in values.items():
            numbers = {name: value for name, value in held.items() if not isinstance(value, str)}
            point = np.array([numbers.get(name, 0) for name in names])
            if numbers and (link.metric == "euclidean" or point.any()):
                points[vertex] = point / np.linalg.norm(point) if link.metric == "cosine" else point
        edges = set()
        matrix = np.array(list(points.values()))
        for v, point in points.items():
            squares = ((matrix - point) ** 2).sum(axis=1)
            distances = squares / 2 if link.metric == "cosine" else np.sqrt(squares)
            ranked = sorted(
                (d, abs(u - v), u)
                for u, d in zip(points, distances.tolist(), strict=True)
                if u != v
            )
            edges |= {
                (min(u, v), max(u, v))
                for d, _, u in ranked[: link.knn or 100]
                if d <= (link.radius or d)
            }
        return edges


def change(model, draw, whole):
    """Move, describe or drop a vertex. Whole numbers make ties and copies."""
    vertex = draw.randrange(model.graph.vertices)
    chance = draw.random()
    if chance < 0.15:
        model.drop(vertex)
    elif chance < 0.3:
        model.set(
            vertex,
            {
                draw.choice("abcdefghi"): draw.choice(
                    [None, "text", draw.randint(0, 3) if whole else None]
                )
            },
        )
    else:
        scale = 1000 if chance > 0.97 else 1
        model.set(
            vertex,
            {name: scale * (draw.randint(-1, 2) if whole else draw.gauss(0, 2)) for name in "abc"},
        )


@pytest.mark.parametrize("link", LINKS, ids=str)
@pytest.mark.parametrize("seed", range(4))
def test_the_edges_are_always_those_of_the_present_points_with_or_without_restores(link, seed):
    draw = random.Random(seed)
    model = Linked(link, 70)
    for step in range(250):
        change(model, draw, whole=seed % 2 and link.metric == "euclidean")
        if seed < 2 and step % 7 == 0:
            memory = model.links.memory()
            model.restore(model.links.state())
            assert model.links.memory() == memory
        if step % 10 == 0:
            assert model.edges == model.plainly() == set(model.links.edges())
    assert set(PointLinker(model.graph, link).start()) == model.plainly()


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_a_stream_that_drifts_off_the_grid_is_linked_exactly(scale):
    model = Linked(Link(knn=5), 300)
    random = np.random.default_rng(0)
    for vertex in range(300):
        point = scale * (1e6 + random.normal(size=20) * (1 + vertex / 30) + vertex / 10)
        model.set(vertex, dict(zip("abcdefghijklmnopqrst", point.tolist(), strict=True)))
    assert model.edges == model.plainly()


@pytest.mark.parametrize("link", [Link(knn=5), Link(radius=1e300)], ids=str)
def test_neither_copies_nor_a_huge_radius_make_a_hub(link):
    model = Linked(link, 400)
    for vertex in range(400):
        model.set(vertex, {"x": 1 if link.knn else vertex % 200})
    degrees = np.bincount(np.ravel(list(model.edges)))
    k = link.knn or 100
    assert k <= degrees.min() <= degrees.max() <= 2 * k


def test_names_that_come_and_go_take_no_more_memory():
    model = Linked(Link(knn=2), 5)
    memory = []
    for step in range(100):
        model.set(step % 5, {f"n{step - 5}": None, f"n{step}": 1})
        memory.append(model.links.memory())
    assert memory[-1] == memory[10] > 0


def test_an_altered_state_is_refused_or_sound():
    draw = random.Random(0)
    model = Linked(Link(knn=3), 30)
    for _ in range(60):
        change(model, draw, whole=True)
    refused = 0
    for _ in range(150):
        altered = copy.deepcopy(model)
        state = copy.deepcopy(model.links.state())
        part = state[draw.choice(["vertices", "counts", "chosen"])]
        part[draw.randrange(len(part))] = draw.choice([-1, 2**30, *range(30)])
        try:
            altered.restore(state)
        except SnapshotError:
            refused += 1
            continue
        for vertex in range(30):
            altered.links.leaving(vertex)
        assert altered.links.edges() == []
    assert 100 < refused < 150
