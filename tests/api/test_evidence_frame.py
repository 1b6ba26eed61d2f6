"""`Predictor.evidence`: named columns on which a caller's own model can be trained."""

import random

import networkx as nx
import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_predict

import payments
from spinestream import InputError, Predictor
from stream_app.engine import Engine, snapshot
from stream_app.events import Configure, Features, Interaction, Label

LABELLINGS = [{"labelling": name} for name in ("fixed", "positive-only", "changing")] + [{}]


def predictor_of(engine, tmp_path):
    path = tmp_path / "model.state"
    path.write_bytes(snapshot.dump(engine))
    return Predictor.load(path)


def held_out_auc(frame, is_fraud):
    rows = frame.drop(columns="vertex").dropna(axis=1, how="all").to_numpy()
    trees = HistGradientBoostingClassifier(max_iter=30, min_samples_leaf=5, early_stopping=False)
    folds = KFold(3, shuffle=True, random_state=0)
    scores = cross_val_predict(trees, rows, is_fraud, cv=folds, method="predict_proba")
    return roc_auc_score(is_fraud, scores[:, 1])


@pytest.mark.parametrize("settings", LABELLINGS, ids=str)
def test_trees_learn_a_real_signal_from_columns_named_as_the_reasons_are(settings, tmp_path):
    engine, _ = payments.taught("amount", **settings)
    model = predictor_of(engine, tmp_path)
    frame = model.evidence(frame="pandas")
    assert sorted(frame.vertex) == sorted(payments.ACCOUNTS)
    is_fraud = frame.vertex.isin(payments.FRAUDS)
    assert held_out_auc(frame, is_fraud) > 0.98
    means = frame["received(pays).numbers(amount)/mean"]
    assert np.sinh(means[is_fraud]).to_numpy() == pytest.approx(9000, rel=1e-5)

    topics = {name.partition("/")[0] for name in frame.columns}
    named = {
        detail.name
        for account in payments.OPEN_FRAUDS
        for detail in model.explain_one(account).details
        if "word" not in detail.name  # a rare word has no column of its own
    }
    assert len(named) > 3
    assert named - topics <= {"other", "seasons", "own_history"}
    assert not set("[]{}<:,") & set("".join(frame.columns))


@pytest.mark.parametrize("settings", LABELLINGS, ids=str)
@pytest.mark.parametrize("shops", [3, 30])
def test_trees_cannot_learn_random_labels(shops, settings, tmp_path):
    """Each account pays one shop, so many look alike but for the labels that they see."""
    draw = random.Random(shops)
    accounts = [f"a{number}" for number in range(900)]
    engine = Engine()
    engine.apply(Configure(["auto"], positive="fraud", **settings))
    for account in accounts:
        engine.apply(Interaction(account, f"shop {draw.randrange(shops)}"))
        engine.apply(Features(account, {"country": draw.choice("pqr"), draw.choice("stuvwxyz"): 1}))
    is_fraud = [draw.random() < 0.4 for _ in accounts]
    for account, fraud in zip(accounts, is_fraud, strict=True):
        if fraud or settings.get("labelling") != "positive-only":
            engine.apply(Label(account, "fraud" if fraud else "ok"))
    frame = predictor_of(engine, tmp_path).evidence(accounts, frame="pandas")
    assert held_out_auc(frame, is_fraud) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("labelling", ["fixed", "positive-only", None])
def test_a_row_is_the_same_whatever_its_own_label(labelling, tmp_path):
    engine, _ = payments.taught("amount", labelling=labelling)
    model = predictor_of(engine, tmp_path)
    for account in payments.ACCOUNTS[-42:-38]:
        frames = []
        for label in ("fraud", "ok", None):
            model.learn_one(account, label)
            frames.append(model.evidence(frame="pandas").set_index("vertex"))
        for frame in frames[1:]:
            assert frame.loc[account].equals(frames[0].loc[account])
            assert not frame.equals(frames[0])


@pytest.mark.parametrize("settings", LABELLINGS, ids=str)
def test_the_saved_state_is_the_same_afterwards(settings, tmp_path):
    engine, _ = payments.taught("amount", **settings)
    model = predictor_of(engine, tmp_path)
    model.save(tmp_path / "before")
    model.evidence(frame="pandas")
    model.save(tmp_path / "after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


def test_a_row_is_the_same_alone_as_among_all_and_nothing_changes():
    graph = nx.karate_club_graph()
    labels = {vertex: graph.nodes[vertex]["club"] for vertex in range(0, 34, 2)}
    model = Predictor(graph.edges, labels=labels)
    before = model.predict_many(frame="pandas")
    whole = model.evidence(frame="pandas").set_index("vertex")
    some = model.evidence([4, "nobody", 7], frame="pandas").set_index("vertex")
    assert np.array_equal(some.loc[[4, 7]], whole.loc[[4, 7]])
    assert some.loc["nobody"].isna().all()
    assert whole.loc[7, "nearby_labels/walks.stopped(Mr. Hi)"] > 0.8
    assert model.predict_many(frame="pandas").equals(before)
    assert model.labels() == labels


def test_only_the_commonest_classes_and_the_positive_one_have_columns():
    labels = {vertex: f"c{vertex % 10}" for vertex in range(25)} | {30: "rare"}
    model = Predictor(nx.path_graph(40).edges, labels=labels, positive="rare")
    prefix = "nearby_labels/walks.stopped"
    names = [name for name in model.evidence(frame="pandas") if name.startswith(prefix)]
    assert names == [f"{prefix}({label})" for label in [*(f"c{k}" for k in range(7)), "rare"]]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_graph_without_labels_or_vertices_has_a_frame(library):
    assert len(Predictor([("a", "b")]).evidence(frame=library)) == 2
    assert len(Predictor().evidence(frame=library)) == 0


def test_evidence_needs_auto():
    with pytest.raises(InputError, match="add it to learners"):
        Predictor([("a", "b")], learners=["spine"]).evidence()
