"""The details of reasons: they name what mattered, with true values, and they add up."""

from functools import cache
from itertools import permutations
from math import exp

import numpy as np
import pytest

from driving import Driven
from payments import ACCOUNTS, DAY, FRAUDS, OPEN_FRAUDS, taught
from stream_app.engine import snapshot
from stream_app.events import Configure, Features, Interaction, Label, Query, Rebuild
from stream_app.learners.auto.reasons import sentences, shares, what_if
from stream_app.learners.auto.reasons.accounts import MOST_DETAILS
from stream_app.learners.auto.topics import Topic, columns_of

LABELLINGS = ["fixed", "positive-only", "changing", None]


@cache
def town(signal, labelling):
    """Tests only look things up in it, so they can share it."""
    return taught(signal, **{"labelling": labelling} if labelling else {})


def served(engine):
    return engine.graphs["default"].trials.served


def reasons_of(engine, account):
    return engine.look_up(Query(account, explain=True)).reasons


def weightiest(engine):
    """The first detail of each open fraud."""
    return {account: reasons_of(engine, account).details[0] for account in OPEN_FRAUDS}


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_the_details_add_up_to_the_parts_and_the_parts_to_the_score(labelling):
    engine, _ = town("amount", labelling)
    for account in ACCOUNTS[-60:]:
        answer = engine.look_up(Query(account, explain=True))
        parts = answer.reasons.parts
        details = answer.reasons.details
        assert sum(parts.values()) == pytest.approx(answer.score)
        for part in parts.keys() - {"prior", "known"}:
            total = sum(detail.share for detail in details if detail.part == part)
            assert total == pytest.approx(parts[part], abs=1e-9)
        sizes = [abs(detail.share) for detail in details if detail.name != "other"]
        assert sizes == sorted(sizes, reverse=True)
        assert len(sizes) <= MOST_DETAILS
    assert list(parts) == [
        *("prior", "graph", "features"),
        "time" if labelling == "changing" else "activity",
    ]


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_with_every_topic_kept_the_score_is_the_served_one(labelling):
    """Otherwise the difference would pass unseen into the graph's remainder."""
    engine, _ = town("amount", labelling)
    auto = served(engine)
    graph = auto.graph
    for account in ACCOUNTS[-40:]:
        vertex = graph.index[account]
        topics = what_if.TopicList("graph")
        if auto.classifier is None:
            scorer = what_if.of_ranker(auto.ranker, vertex, topics)
            expected = auto.ranker.log_odds(np.array([vertex])).item()
        else:
            table = auto.classifier.table(vertex, graph.now)
            scorer = what_if.of_classifier(
                auto.classifier, table, vertex, graph.positive_class, topics
            )
            expected = auto.score(vertex, graph.positive_class)
        if labelling is None:
            assert auto.score_is_probability
            of_ranker = what_if.of_ranker(auto.ranker, vertex, topics)
            blend = auto._check.blend_at(np.array([vertex]))
            scorer = what_if.blended(scorer, of_ranker, blend, auto._check.ranker_weight)
        everything = np.ones((1, len(topics.listed())), bool)
        assert scorer(everything).item() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_the_prior_of_a_class_that_a_quarter_are_in_is_low(labelling):
    engine, _ = town("amount", labelling)
    assert 0 < reasons_of(engine, OPEN_FRAUDS[0]).parts["prior"] < 0.5


def test_the_trees_of_three_classes_are_accounted_for():
    engine, _ = taught("amount", labelling="fixed")
    for account in ACCOUNTS[1:300:4]:
        engine.apply(Label(account, "dormant"))
    engine.apply(Rebuild())
    assert served(engine).classifier.trees.forest.leaves.shape[2] == 3
    for detail in weightiest(engine).values():
        assert detail.name == "received(pays).numbers(amount)"


@pytest.mark.parametrize("labelling", ["fixed", "positive-only", None])
def test_a_telling_amount_is_named_with_its_value(labelling):
    engine, _ = town("amount", labelling)
    for detail in weightiest(engine).values():
        assert (detail.name, detail.part) == ("received(pays).numbers(amount)", "activity")
        assert detail.share > 0.25
        assert detail.value == 9000
        assert detail.text == (
            "amount received (pays) averages 9,000, from 9,000 to 9,000, and totals 36,000"
        )


@pytest.mark.parametrize("labelling", ["fixed", "positive-only"])
def test_a_burst_is_named_with_its_count(labelling):
    engine, _ = town("burst", labelling)
    for detail in weightiest(engine).values():
        assert (detail.name, detail.value) == ("received(pays).recent", 4)
        assert detail.text.startswith("received 4 interactions (pays) this week, the last ")


@pytest.mark.parametrize(
    ("days_ago", "value", "text"),
    [
        ([6] * 14, 14, "received 14 interactions this week, the last 6 days ago"),
        ([8] * 100, 0, "received 0 interactions this week, the last 8 days ago"),
        (
            [8] * 100 + [0],
            100 * exp(-8 / 7) + 1,
            "has lately received about 33 interactions a week, the last just now",
        ),
    ],
)
def test_a_count_is_said_to_be_this_weeks_only_if_it_is(days_ago, value, text):
    model = Driven("", "auto")
    for days in filter(None, days_ago):
        model.engine.apply(Interaction("ann", "bob", time=(10 - days) * DAY))
    for _ in range(3):  # the clock follows a leap at the third record
        model.engine.apply(Interaction("cy", "di", time=10 * DAY))
    if days_ago[-1] == 0:
        model.engine.apply(Interaction("ann", "bob", time=10 * DAY))
    topic = Topic("recent", "activity", "received")
    found = sentences.describe(model.graph, model.graph.index["bob"], -1, topic)
    assert found == (pytest.approx(value), text)


@pytest.mark.parametrize("labelling", ["fixed", "positive-only", "changing"])
@pytest.mark.parametrize(
    ("signal", "feature"), [("age", "age"), ("country", "country"), ("word", "prize")]
)
def test_a_telling_feature_is_named_with_its_value(signal, feature, labelling):
    engine, _ = town(signal, labelling)
    graph = served(engine).graph
    named = 0
    for account, detail in weightiest(engine).items():
        if detail.name == f"feature({feature})" and detail.share > 0:
            assert detail.value == graph.features.values(graph.index[account])[feature]
            assert detail.text.startswith(f"{feature} is ")
            named += 1
    assert named >= 8


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_reasons_change_nothing_and_are_the_same_after_a_restore(labelling):
    engine, _ = town("amount", labelling)
    saved = snapshot.dump(engine)
    found = [reasons_of(engine, account) for account in OPEN_FRAUDS]
    assert snapshot.dump(engine) == saved
    restored = snapshot.load(saved)
    assert [reasons_of(restored, account) for account in OPEN_FRAUDS] == found


def test_a_vertex_with_only_features_owes_nothing_to_the_graph():
    engine = snapshot.load(snapshot.dump(town("country", "fixed")[0]))
    engine.apply(Features("stranger", {"country": "xx"}))
    reasons = reasons_of(engine, "stranger")
    assert "graph" not in reasons.parts
    assert reasons.details[0].text == "country is xx"


def test_a_plain_graph_has_no_details():
    model = Driven("a-b b-c c-d", "auto")
    model.tell(a="x", d="y")
    reasons = reasons_of(model.engine, "b")
    assert (list(reasons.parts), reasons.details) == (["prior", "graph"], [])


def test_each_topic_has_a_true_sentence():
    model = Driven("", "auto", labelling="fixed")
    model.engine.apply(Configure(positive="fraud"))
    odd = "a.b[c]"  # as a relation, and as a feature
    for source, target, relation, amount, day in [
        ("ann", "bob", odd, 10, 0),
        ("ann", "bob", odd, 30.5, 1),
        ("cy", "bob", odd, None, 1),
        ("ann", "di", None, 7, 4),
    ]:
        features = {} if amount is None else {odd: amount}
        model.engine.apply(Interaction(source, target, relation, features, time=day * DAY))
    for vertex, age, country in [("ann", 9000, "fr"), ("bob", 10, "de"), ("di", 20, "de")]:
        model.engine.apply(Features(vertex, {odd: age, "country": country}))
    model.tell(bob="fraud", cy="fraud", di="ok")

    graph = model.graph
    classifier = model.served.classifier
    columns = columns_of(classifier.blocks) + columns_of(classifier.trees.blocks)
    found = {
        topic.name: sentences.describe(graph, graph.index["ann"], graph.positive_class, topic)
        for topic, _ in columns
    }
    expected = {
        "nearby_labels": (
            1,
            "1 of its 2 neighbours is labelled fraud, and 1 of the 1 two steps away",
        ),
        "neighbourhood": (2, "has 2 neighbours"),
        f"sent({odd}).partner_labels": (
            1,
            f"sent to 1 partner ({odd}), of which 1 is labelled fraud",
        ),
        f"sent({odd}).peer_labels": (
            1,
            f"1 other sent to the same partners ({odd}), of which 1 is labelled fraud",
        ),
        "sent().partner_labels": (0, "sent to 1 partner, of which 0 are labelled fraud"),
        "sent.volume": (3, "sent 3 interactions in all, to 2 partners, the first 4 days ago"),
        f"received({odd}).volume": (0, f"received 0 interactions ({odd}) in all"),
        "sent().recent": (1, "sent 1 interaction this week, the last just now"),
        "received.recent": (0, "received 0 interactions this week"),
        f"sent({odd}).numbers({odd})": (
            20.25,
            f"{odd} sent ({odd}) averages 20.25, from 10 to 30.5, and totals 40.5",
        ),
        f"sent().numbers({odd})": (7, f"{odd} sent is 7"),
        f"received().numbers({odd})": (None, f"received nothing with any {odd}"),
        "sent.partner_activity": (
            2,
            "those that it sent to have on average sent 0 and received 2 interactions",
        ),
        "received.partner_activity": (None, "received from nobody"),
        f"feature({odd})": (9000, f"{odd} is 9,000"),
        "feature(country)": ("fr", "country is fr"),
        f"neighbours_feature({odd})": (15, f"{odd} averages 15 at 2 of its 2 neighbours"),
        "neighbours_feature(country)": ("de", "country is de at 2 of its 2 neighbours"),
    }
    assert {name: found.get(name) for name in expected} == expected


def test_a_count_beside_a_hub_says_that_it_is_of_a_sample():
    leaves = sentences.EDGES_READ + 1
    model = Driven(" ".join(f"hub-{leaf}" for leaf in range(leaves)))
    model.tell(**{"0": "x"})
    topic = Topic("nearby_labels", "graph")
    _, text = sentences.describe(model.graph, model.graph.index["hub"], 0, topic)
    assert text.startswith("in a sample, 1 of its 4,096 neighbours")


def test_parts_are_shapley_values_and_topics_have_their_terms_where_they_do_not_interact():
    parts = ["graph", "features", "features", "activity", "activity", "activity"]
    topics = [Topic(f"kind {k}", part) for k, part in enumerate(parts)]
    terms = np.array([0.3, -1.0, 2.0, 0.5, 0.0, -0.2])
    division = shares.divide(topics, lambda kept: 7 + kept @ terms)
    assert division.usual_score == 7
    assert [division.topics[topic] for topic in topics] == pytest.approx(terms)

    def curved(kept):
        return np.tanh(kept @ terms)

    expected = dict.fromkeys(parts, 0.0)
    for order in permutations(expected):
        for place, part in enumerate(order):
            before = np.isin(parts, order[:place])
            after = np.isin(parts, order[: place + 1])
            expected[part] += (curved(after) - curved(before)) / 6
    assert shares.divide(topics, curved).parts == pytest.approx(expected)


def test_an_ordinary_account_is_cleared_by_the_same_topic():
    engine, _ = town("amount", "fixed")
    for account in set(ACCOUNTS[-40:]) - set(FRAUDS):
        shares_by_name = {
            detail.name: detail.share for detail in reasons_of(engine, account).details
        }
        assert shares_by_name["received(pays).numbers(amount)"] < 0
