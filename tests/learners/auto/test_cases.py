"""`positive` with no `labelling`: the labels may be confirmed cases, with any clears."""

import random

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from driving import Driven
from stream_app.engine import snapshot
from stream_app.engine.predictions import predict_all
from stream_app.events import Configure, Query, Rank


@pytest.fixture(scope="module")
def town():
    """Ten neighbourhoods, most frauds in one of them; and the labels of half the accounts and of
    the rest.
    """
    draw = random.Random(0)
    graph = nx.relabel_nodes(
        nx.planted_partition_graph(10, 80, 0.06, 0.003, seed=0), lambda k: f"v{k}"
    )
    rows = [
        (f"v{k}", "fraud" if draw.random() < (0.75 if k < 80 else 0.02) else "ok")
        for k in range(800)
    ]
    draw.shuffle(rows)
    return graph, rows[:400], rows[400:]


def taught(graph, rows, **settings):
    model = Driven(graph, "auto", **{"positive": "fraud"} | settings)
    model.tell(scored=False, **dict(rows))
    return model


def answers(model, rows):
    served = model.engine.graphs["default"].trials.served
    labels, _, scores = predict_all(model.graph, served, [vertex for vertex, _ in rows])
    return labels, np.nan_to_num(scores)


@pytest.mark.parametrize(
    ("order", "clears"), [("queue", 0), ("any", 1), ("queue", 10), ("queue", 80), ("any", 40)]
)
def test_cases_with_chosen_clears_are_ranked_and_get_no_label(town, order, clears):
    graph, known, rest = town
    cases = [row for row in known if row[1] == "fraud"]
    others = [row for row in known if row[1] == "ok"]
    if order == "queue":
        others = [others[place] for place in np.argsort(-answers(taught(graph, cases), others)[1])]
    model = taught(graph, cases + others[:clears])
    reference = taught(graph, cases + others[:clears], labelling="positive-only")
    labels, scores = answers(model, rest)
    truth = [label == "fraud" for _, label in rest]
    assert average_precision_score(truth, scores) >= 0.95 * average_precision_score(
        truth, answers(reference, rest)[1]
    )
    assert "fraud" not in labels
    answer = model.ask(rest[0][0])
    assert (answer.score, answer.score_is_probability) == (scores[0], False)
    assert not model.engine.look_up(Rank()).score_is_probability


def test_a_fair_sample_gets_the_labels_of_fixed_and_a_probability(town):
    graph, known, rest = town
    model = taught(graph, known)
    fixed = taught(graph, known, labelling="fixed")
    labels, scores = answers(model, rest)
    truth = np.array([label == "fraud" for _, label in rest])
    assert np.mean(np.array(labels) != np.array(answers(fixed, rest)[0])) < 0.03
    assert np.mean((scores - truth) ** 2) <= 1.05 * np.mean((answers(fixed, rest)[1] - truth) ** 2)
    answer = model.engine.look_up(Query(rest[0][0], explain=True))
    assert answer.score_is_probability
    assert sum(answer.reasons.parts.values()) == pytest.approx(answer.score)


def test_a_fair_stream_makes_hardly_more_mistakes_than_under_fixed(town):
    graph, known, rest = town
    mistakes = []
    for labelling in (None, "fixed"):
        model = Driven(graph, "auto", positive="fraud", labelling=labelling)
        model.tell(**dict(known + rest))
        mistakes.append(model.counts().mistakes)
    assert mistakes[0] <= mistakes[1] + 2


@pytest.mark.parametrize("labelling", [None, "positive-only"])
def test_another_positive_is_ranked_at_once_and_after_a_restore(town, labelling):
    graph, known, _ = town
    model = taught(graph, known, labelling=labelling)
    frauds = {vertex for vertex, _ in model.engine.look_up(Rank(20)).vertices}
    model.engine.apply(Configure(positive="ok"))
    ranking = model.engine.look_up(Rank(20))
    assert frauds.isdisjoint(vertex for vertex, _ in ranking.vertices)
    assert snapshot.load(snapshot.dump(model.engine)).look_up(Rank(20)) == ranking


@pytest.mark.parametrize("labelling", [None, "changing"])
def test_one_class_gives_no_confidence(labelling):
    model = Driven("a-b b-c", "auto", labelling=labelling)
    model.tell(a="fraud")
    answer = model.ask("b")
    assert (answer.label, answer.confidence, answer.top) == ("fraud", None, None)
    model.tell(c="ok")
    assert model.ask("b").confidence < 1


def test_on_a_fair_sample_the_score_is_the_positive_classes_entry_in_top(town):
    graph, known, rest = town
    model = taught(graph, known)
    for vertex, _ in rest[:30]:
        answer = model.engine.look_up(Query(vertex))
        assert dict(answer.top)["fraud"] == answer.score
