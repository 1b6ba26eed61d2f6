import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driving import Driven, connected_graph, regions
from stream_app.evaluation.comparison import compare
from stream_app.graph import generators
from stream_app.graph.labelled import LabelledGraph
from stream_app.scoring.bounds import Cuts, mistake_bounds


@pytest.mark.parametrize("learner", ["spine", "auto", "pounce", "pounce-no-tree"])
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), classes=st.integers(1, 4), weighted=st.booleans())
def test_no_bound_is_broken_by_an_adversary_who_picks_the_order(learner, seed, classes, weighted):
    graph = connected_graph(seed, 60, weighted)
    model = Driven(graph, learner)
    labels = regions(graph, seed, classes)
    waiting = random.Random(seed).sample(sorted(graph), 60)
    while waiting:
        vertex = next(
            (vertex for vertex in waiting if model.ask(vertex).label != labels[vertex]), waiting[0]
        )
        model.trial(vertex, labels[vertex])
        waiting.remove(vertex)
    assert model.engine.graphs["default"].bounds_apply
    assert model.counts().mistakes <= mistake_bounds(model.graph)[learner]


def test_on_the_octopus_harmonic_misses_every_tip_and_the_spine_stays_under_its_bound():
    outcome = compare(generators.octopus(30), ["harmonic", "spine"], order="file")
    assert (outcome.vertices, outcome.cut) == (902, 1)
    assert list(outcome.runs[0].wrong("harmonic"))[1:31] == [True] * 30
    spine = outcome.learners["spine"]
    assert spine.mistakes <= spine.bound == pytest.approx(2 * np.log2(901 / 2) + 2 / np.log(2) + 1)


@pytest.mark.parametrize(
    ("dataset", "vertices", "cut"),
    [
        (generators.colony(3, 4), 52, 3),
        (generators.path(50, 5), 50, 4),
        (generators.clusters(2, 30, mixing=0), 60, 0),
    ],
)
def test_the_generators_give_the_cuts_they_promise(dataset, vertices, cut):
    graph = LabelledGraph.of(dataset)
    assert (graph.vertices, Cuts.of(graph).edges.sum()) == (vertices, cut)


def test_a_bound_is_the_sum_over_components_and_needs_every_label():
    model = Driven("a-b b-c x-y")
    model.tell(a="1", b="1", c="1", x="2")
    assert mistake_bounds(model.graph) == {}
    model.tell(y="2")
    assert mistake_bounds(model.graph)["spine"] == 2


@pytest.mark.parametrize(
    "breach",
    [
        lambda model: model.tell(a="other"),
        lambda model: model.add("c-d"),
        lambda model: (model.ask("b"), model.tell(c="2", b="2")),
    ],
    ids=["correction", "graph change", "late label"],
)
def test_no_bound_is_claimed_once_an_assumption_fails(breach):
    model = Driven("a-b b-c")
    model.tell(a="1")
    assert model.engine.graphs["default"].bounds_apply
    breach(model)
    assert not model.engine.graphs["default"].bounds_apply
