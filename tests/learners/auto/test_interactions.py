"""What `auto` makes of direction and shared devices, and what holds while it fits its trees."""

import random

import numpy as np
import pytest

import payments
from driving import Driven, connected_graph, regions
from spinestream import Predictor
from stream_app.engine import snapshot
from stream_app.events import Features, Interaction, Label, Query, Rank, Rebuild
from stream_app.learners.auto import GUARD_SLACK, fair_sample
from stream_app.learners.auto.models import boosting, forest

LABELLINGS = ["fixed", "positive-only", None]


def score(model, vertex):
    return model.engine.look_up(Query(vertex)).score


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_the_mule_comes_to_outrank_the_victim(labelling):
    """Each day a victim pays a fraud, who pays a mule. Honest accounts pay in chains too."""
    model = Driven("", "auto", positive="fraud", labelling=labelling)
    margins = []
    for day in range(60):
        time = payments.START + day * payments.DAY
        victim, fraud, mule = (f"{role} {day}" for role in ("victim", "fraud", "mule"))
        honest = [[f"honest {day} {chain} {place}" for place in range(3)] for chain in range(3)]
        for first, second, third in [(victim, fraud, mule), *honest]:
            model.engine.apply(Interaction(first, second, time=time))
            model.engine.apply(Interaction(second, third, time=time))
        model.tell(**{fraud: "fraud"})
        margins.append(score(model, mule) - score(model, victim))
        if day:
            model.tell(**{f"mule {day - 1}": "fraud"})
        if labelling == "fixed":
            model.tell(**dict.fromkeys([victim, *honest[0]], "ok"))
    assert min(margins[-20:]) > 0.1


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_a_device_makes_suspects_only_if_few_share_it(labelling):
    """Rings of frauds share a phone, as do families. Some frauds are on `unknown` too."""
    draw = random.Random(0)
    model = Driven("", "auto", positive="fraud", labelling=labelling)
    uses = [(f"user {k}", "unknown") for k in range(2000)]
    labels = {f"user {k}": "fraud" for k in range(10)}
    if labelling == "fixed":  # which says that the labels are a fair sample
        labels |= {f"user {k}": "ok" for k in range(1900, 2000)}
    suspects = []
    for group in range(100):
        members = [f"member {group} {k}" for k in range(draw.randrange(3, 9))]
        uses += [(member, f"phone {group}") for member in members]
        known = draw.randrange(2, len(members))
        if group < 10:
            labels |= dict.fromkeys(members[:known], "fraud")
            suspects += members[known:]
        elif labelling != "positive-only":
            labels |= dict.fromkeys(members[:known], "ok")
    for account, device in draw.sample(uses, len(uses)):
        model.engine.apply(Interaction(account, device, target_kind="device"))
    model.tell(**dict(draw.sample(sorted(labels.items()), len(labels))))
    model.engine.apply(Rebuild())

    queue = model.engine.look_up(Rank(len(suspects))).vertices
    assert {vertex for vertex, _ in queue} == set(suspects)
    assert max(score(model, f"user {k}") for k in range(10, 1900, 40)) < 0.5
    details = model.engine.look_up(Query("user 50", explain=True)).reasons.details
    assert not any("two steps away" in detail.text for detail in details)


@pytest.mark.parametrize(("unlabelled_per_label", "excused"), [(3.0, 80), (30.0, 0)])
def test_the_young_are_excused_only_if_most_older_vertices_have_labels(
    unlabelled_per_label, excused
):
    labelled_ages = np.linspace(30, 60, 100)
    unlabelled_ages = np.concatenate([np.linspace(0, 29, 80), np.linspace(40, 60, 19), [np.nan]])
    too_young = fair_sample.are_too_young(labelled_ages, unlabelled_ages, unlabelled_per_label)
    assert np.flatnonzero(too_young).tolist() == list(range(excused))


def test_activity_answers_where_no_label_is_in_reach_once_it_has_been_learned():
    """Each shop has customers of its own, so no two shops are connected."""
    model = Driven("", "auto")
    for shop in range(41):
        for customer in range(3):
            model.engine.apply(Interaction(f"customer {shop} {customer}", f"shop {shop}"))
    model.tell(**{"shop 0": "shop", "customer 0 0": "customer"})
    assert model.engine.look_up(Query("shop 40")).basis == "none"

    for shop in range(1, 40):
        model.tell(**{f"shop {shop}": "shop", f"customer {shop} 0": "customer"})
    for vertex, label in (("shop 40", "shop"), ("customer 40 0", "customer")):
        answer = model.engine.look_up(Query(vertex, explain=True))
        assert (answer.label, answer.basis) == (label, "features")
        assert sum(answer.reasons.parts.values()) == pytest.approx(answer.confidence)
    assert model.engine.look_up(Query("a stranger")).basis == "none"


@pytest.mark.parametrize("seed", range(3))
def test_a_plain_edge_list_gives_the_same_answers_with_its_columns_swapped(seed):
    graph = connected_graph(seed, 80)
    known = dict(random.Random(seed).sample(sorted(regions(graph, seed, 3).items()), 25))
    answers = []
    for edges in (list(graph.edges), [(second, first) for first, second in graph.edges]):
        model = Predictor(edges, labels=known)
        answers.append([model.predict_proba_one(vertex) for vertex in graph])
    for first, second in zip(*answers, strict=True):
        assert first == pytest.approx(second)


@pytest.mark.parametrize("labelling", LABELLINGS)
def test_a_restore_in_the_middle_of_a_fit_changes_no_answer(labelling):
    engine, past = payments.taught("amount", labelling=labelling)
    draw = random.Random(0)

    def fit_of(engine):
        auto = engine.graphs["default"].trials.served
        return auto.classifier.trees if labelling == "fixed" else auto.ranker

    def next_events():
        payer, payee = draw.sample(payments.ACCOUNTS, 2)
        payment = Interaction(payer, payee, "pays", {"amount": 50}, time=past[-1].time)
        return payment, Query(draw.choice(payments.ACCOUNTS[-40:]))

    for _ in range(5000):
        engine.apply(next_events()[0])
        if fit_of(engine).state()["steps"] > 20:
            break
    else:
        pytest.fail("no fit was spread over events")

    restored = snapshot.load(snapshot.dump(engine))
    earlier = fit_of(engine).forest
    for each in (engine, restored):
        each.apply(Label(payments.OPEN_FRAUDS[0], "fraud"))
    events_since_the_fit = 0
    while events_since_the_fit < 20:
        for event in next_events():
            assert restored.apply(event) == engine.apply(event)
        events_since_the_fit += fit_of(engine).forest is not earlier
    assert fit_of(engine).forest is not None
    assert snapshot.dump(restored) == snapshot.dump(engine)


def test_the_guard_takes_over_from_trees_that_keep_failing(monkeypatch):
    def always_one_class(sample, *_):
        yield 1
        width = sample.rows.shape[1]
        return forest.Forest(
            columns=np.full((1, forest.SPLITS), forest.NO_SPLIT, np.int32),
            thresholds=np.zeros((1, forest.SPLITS), np.float32),
            leaves=np.full((1, forest.LEAVES, 1), 200, np.float32),
            weights=np.zeros((forest.MEMBERS, width, 1)),
            centres=np.zeros(width),
            scales=np.zeros(width),
        )

    monkeypatch.setattr(boosting, "fit", always_one_class)
    draw = random.Random(0)
    model = Driven(" ".join(f"{k}-{k + 1}" for k in range(599)), "auto", "spine")
    for vertex in range(600):
        model.engine.apply(Features(str(vertex), {"size": draw.random()}))
    for vertex in draw.sample(range(600), 600):
        model.trial(str(vertex), "ab"[vertex // 300])
        assert model.counts(0).mistakes <= 2 * model.counts(1).mistakes + GUARD_SLACK + 1
    assert model.counts(0).mistakes > GUARD_SLACK
