"""Each block of evidence equals its plain oracle, column by column."""

import random
from collections import Counter

import numpy as np
import pytest

from driving import Driven, connected_graph
from oracles import evidence, features, history, interactions
from stream_app.events import Features, Interaction, Label, Query, Rebuild
from stream_app.graph.quantiles import SKETCH, SORTED
from stream_app.learners.auto import ranker
from stream_app.learners.auto.evidence import (
    BESIDE_CLASSES,
    FOR_CASES,
    FOR_CHANGING_LABELS,
    FOR_LASTING_LABELS,
    FOR_TREES,
    quantities,
)
from stream_app.learners.auto.evidence.case_features import CaseFeatures
from stream_app.learners.auto.features.inputs import inputs_of
from stream_app.learners.auto.features.neighbourhood import (
    FAR,
    feature_arrays,
    neighbourhood_of,
)
from stream_app.learners.auto.models.network import NEIGHBOURS_TO_JUDGE, held_out_member

SEEDS = range(12)


def by_block(blocks, row):
    found = {}
    for name, value in zip(blocks.columns, row, strict=True):
        block, _, column = name.partition(".")
        found.setdefault(block, {})[column] = value
    return found


def rows_at(model, vertex, hidden=False):
    """Each class's text, with its columns by block."""
    classifier = model.served.classifier
    number = model.graph.index[vertex]
    table = classifier.table_without(number, number if hidden else -1)
    assert len(table.classes) == len(model.graph.classes)
    for label, row in zip(table.classes, table.evidence, strict=True):
        yield model.graph.classes[label], by_block(classifier.blocks, row)


def labelled_graph(seed, size=20, **settings):
    """A weighted graph with half its labels, their dict, a model that has them, and one vertex."""
    draw = random.Random(seed)
    graph = connected_graph(seed, size, weighted=True)
    vertex, *known = draw.sample(sorted(graph), size // 2)
    labels = {other: "abc"[k % 3] for k, other in enumerate(known)}
    model = Driven(graph, "auto", **settings)
    model.tell(**labels)
    return graph, labels, model, vertex


def test_every_block_is_tested_here():
    blocks = FOR_LASTING_LABELS + FOR_CHANGING_LABELS + FOR_CASES + FOR_TREES + BESIDE_CLASSES
    assert {block.__name__ for block in blocks} == {
        *("ClassPrior", "DegreePrior", "SpineLabel", "Walks", "NeighbourLabels", "Affinity"),
        *("OwnHistory", "Seasons", "NearbyHistory", "Nearness", "Shape"),
        *("LabelFeatures", "ObservedFeatures", "CaseFeatures", "OwnScores", "Quantities"),
        *("Recency", "OwnActivity", "PartnerActivity", "PartnerLabels", "CasePartners"),
    }


@pytest.mark.parametrize("hidden", [False, True], ids=["unlabelled", "its own label hidden"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_blocks_of_lasting_labels(seed, hidden):
    graph, labels, model, vertex = labelled_graph(seed)
    if hidden:
        model.tell(**{vertex: "b"})
        labels[vertex] = "b"
    spine = model.graph.spine
    order = [model.graph.names[number] for number in spine.order(spine.all_components())]
    classes = model.graph.classes
    stored = model.served.classifier.blocks.state()["affinity"]["counts"]
    counts = {
        met: dict(zip(classes, row, strict=True)) for met, row in zip(classes, stored, strict=True)
    }
    for label, found in rows_at(model, vertex, hidden):
        about = labels, vertex, label
        assert found["prior"] == pytest.approx(evidence.prior(labels, label))
        assert found["degree"] == pytest.approx(evidence.degree(graph, *about))
        assert found["spine"] == evidence.spine(order, *about)
        assert found["neighbours"] == pytest.approx(evidence.neighbours(graph, *about))
        walks = evidence.walks(graph, *about, model.walk(vertex))
        assert found["walks"] == pytest.approx(walks, abs=1e-5)
        exact = evidence.stopped(graph, labels, vertex)[label]
        assert found["walks"]["stopped"] == pytest.approx(exact, abs=0.02)
        affinity = evidence.affinity(graph, *about, counts)
        assert found["affinity"] == pytest.approx(affinity, abs=0.03)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_blocks_of_cases(seed):
    graph, labels, model, _ = labelled_graph(seed, labelling="positive-only", positive="a")
    model.engine.apply(Rebuild())  # which fits afresh
    fitted = model.served.ranker
    for vertex in graph:
        row = fitted.evidence(np.array([model.graph.index[vertex]]))[0]
        found = by_block(fitted.blocks, row)
        walk = model.walk(vertex, ranker.REACH)
        nearness = evidence.nearness(graph, labels, vertex, "a", walk)
        assert found["nearness"] == pytest.approx(nearness, abs=1e-4)
        assert found["shape"] == pytest.approx(evidence.shape(graph, vertex))


@pytest.mark.parametrize("seed", range(4))
def test_the_blocks_of_changing_labels(seed):
    draw = random.Random(seed)
    graph = connected_graph(seed, 7, weighted=True)
    vertex, *others = sorted(graph)
    unit = 7 * 3600
    start = 1_700_000_000
    # The first two labels are one vertex's, so that the unit of time is the same throughout.
    past = [(start - unit, vertex, "a")]
    for step in range(6):
        for place, other in enumerate([vertex, *others]):
            past.append((start + step * unit + place * 900, other, draw.choice("aabc")))
    model = Driven(graph, "auto", labelling="changing")
    for time, other, label in past:
        model.engine.apply(Label(other, label, time=time))
    now = past[-1][0] + 2000
    model.engine.apply(Query(vertex, time=now))

    walk = model.walk(vertex)
    damped = {other: walk[other].visited * graph.degree(other) ** -0.75 for other in others}
    visits = {other: mass / sum(damped.values()) for other, mass in damped.items()}
    for label, found in rows_at(model, vertex):
        own = history.own_history(past, vertex, label, now, unit)
        nearby = history.nearby_history(past, visits, label, now, unit)
        assert found["own_history"] == pytest.approx(own, abs=0.003)
        assert found["seasons"] == pytest.approx(history.seasons(past, label, now, unit), abs=0.003)
        assert found["nearby_history"] == pytest.approx(nearby, abs=0.003)


def with_interactions(seed, **settings):
    """Slightly disordered interactions in three relations, half the labels, and their model."""
    draw = random.Random(seed)
    accounts = [f"v{k}" for k in range(14)]
    events = []
    for step in range(70):
        source, target = draw.sample(accounts, 2)
        numbers = {"amount": draw.uniform(-50, 900), "fee": draw.choice([0, 2.5])}
        event = Interaction(
            source,
            target,
            relation=draw.choice(["pays", "pays", "calls", None]),
            features=dict(draw.sample(sorted(numbers.items()), draw.randrange(3))),
            weight=draw.uniform(0.2, 3),
            time=1_700_000_000 + 3600 * 4 * step - draw.randrange(3600 * 6),
        )
        events.append(event)
    model = Driven("", "auto", **settings)
    for event in events:
        model.engine.apply(event)
    known = draw.sample(sorted(model.graph.index), 7)
    labels = {vertex: "abc"[k % 3] for k, vertex in enumerate(known)}
    model.tell(**labels)
    return events, labels, model


def close_to(columns):
    return pytest.approx(columns, abs=1e-4, nan_ok=True)


@pytest.mark.parametrize("seed", range(4))
def test_the_blocks_of_activity(seed):
    events, labels, model = with_interactions(seed, labelling="positive-only", positive="a")
    fitted = model.served.ranker
    now = max(event.time for event in events)
    for vertex, number in model.graph.index.items():
        found = by_block(fitted.blocks, fitted.evidence(np.array([number]))[0])
        assert found["recency"] == close_to(interactions.recency(events, vertex, now))
        assert found["activity"] == close_to(interactions.own_activity(events, vertex, now))
        assert found["partner_activity"] == close_to(
            interactions.partner_activity(events, vertex, now)
        )
        cases = interactions.case_partners(events, labels, vertex, "a")
        assert found["case_partners"] == close_to(cases)


@pytest.mark.parametrize("seed", range(4))
def test_the_labels_of_partners(seed):
    events, labels, model = with_interactions(seed)
    for vertex in model.graph.index:
        for label, found in rows_at(model, vertex, hidden=True):
            expected = interactions.partner_labels(events, labels, vertex, label)
            assert found["partners"] == close_to(expected)


def far_ring(graph, model, vertex, most):
    """The share of each vertex that is sampled two steps away."""
    number = model.graph.index[vertex]
    around = neighbourhood_of(feature_arrays(model.graph), number, most, number)
    far = Counter()
    for other, share in zip(around.vertices[FAR], around.shares[FAR], strict=True):
        if other >= 0:
            assert evidence.two_steps(graph, vertex, model.graph.names[other]) > 0
            far[model.graph.names[other]] += share
    return far


@pytest.mark.parametrize("seed", range(4))
def test_the_features_that_have_columns_of_their_own(seed):
    draw = random.Random(seed)
    graph, _, model, _ = labelled_graph(seed, 40, labelling="positive-only", positive="a")
    values = {}
    for vertex in draw.sample(sorted(graph), 34):
        risk = draw.choice([0.0, 1.0, *(draw.random() for _ in range(8))])
        own = {"age": draw.uniform(-5, 900), "risk": risk, "colour": draw.choice("pq")}
        values[vertex] = dict(draw.sample(sorted(own.items()), draw.choice([2, 3, 3])))
    for vertex, own in values.items():
        model.engine.apply(Features(vertex, own))

    store = model.graph.feature_store()
    knots = {}
    for name in ("age", "risk"):
        sketch = store.quantiles.columns[store.keys.index((name, None)), SKETCH] - 1
        knots[name] = store.quantiles.sketches[sketch, SORTED]
    fitted = model.served.ranker
    for vertex in graph:
        found = by_block(fitted.blocks, fitted.evidence(np.array([model.graph.index[vertex]]))[0])
        near = {other: evidence.step(graph, vertex, other) for other in graph[vertex]}
        far = far_ring(graph, model, vertex, quantities.NEIGHBOURS_READ)
        assert found["score"] == close_to(features.own_scores(values, vertex))
        assert found["feature"] == close_to(features.quantities(values, vertex, near, far, knots))


def with_features(seed, **settings):
    draw = random.Random(seed)
    graph, labels, model, vertex = labelled_graph(seed, size=40, **settings)
    values = {}
    for number, other in enumerate(graph):
        words = {f"word {k % 37}": 1.0 for k in (number, 3 * number, draw.randrange(37))}
        values[other] = {"colour": draw.choice("pq"), "size": draw.choice("stu"), **words}
        model.engine.apply(Features(other, values[other]))
    return graph, labels, model, vertex, values


def network_outputs(block, model, vertex, with_labels=True):
    """Each member's outputs at a vertex, by the oracle, from the block's weights."""
    store = feature_arrays(model.graph, with_labels)
    inputs = inputs_of(store, neighbourhood_of(store, vertex, NEIGHBOURS_TO_JUDGE, vertex), -1)
    weights = block.network.weights()
    rows = weights.input_weights[weights.row_of[inputs.keys[: inputs.size]]]
    return features.network_outputs(rows, weights.output_weights, inputs.values[: inputs.size])


@pytest.mark.parametrize("hidden", [False, True], ids=["unlabelled", "its own label hidden"])
@pytest.mark.parametrize("seed", range(4))
def test_the_features_of_lasting_labels(seed, hidden):
    graph, labels, model, vertex, values = with_features(seed)
    if hidden:
        model.tell(**{vertex: "b"})
    number = model.graph.index[vertex]
    near = {other: evidence.step(graph, vertex, other) for other in graph[vertex]}
    far = far_ring(graph, model, vertex, NEIGHBOURS_TO_JUDGE)
    [block] = (block for block in model.served.classifier.blocks if block.name == "features")
    outputs = network_outputs(block, model, number)
    log_odds = outputs[held_out_member(number)] if hidden else outputs.mean(axis=0)
    for label, found in rows_at(model, vertex, hidden):
        expected = features.naive_bayes(values, labels, vertex, label, near, far)
        expected["network"] = log_odds[model.graph.class_index[label]]
        assert found["features"] == pytest.approx(expected, abs=1e-4)


def test_the_features_of_changing_labels():
    _, labels, model, vertex, _ = with_features(0, labelling="changing")
    model.tell(**labels)
    [block] = (block for block in model.served.classifier.blocks if block.name == "features")
    log_odds = network_outputs(block, model, model.graph.index[vertex]).mean(axis=0)
    for label, found in rows_at(model, vertex):
        expected = log_odds[model.graph.class_index[label]]
        assert found["features"] == pytest.approx({"network": expected}, abs=1e-4)


def test_the_features_of_cases():
    _, _, model, _, _ = with_features(0, labelling="positive-only", positive="a")
    fitted = model.served.ranker
    [block] = fitted.blocks.among([CaseFeatures])
    for vertex, row in enumerate(fitted.evidence(np.arange(40))):
        other, case = network_outputs(block, model, vertex, False)[held_out_member(vertex)]
        found = by_block(fitted.blocks, row)["features"]
        assert found == pytest.approx({"network": case - other}, abs=1e-4)
