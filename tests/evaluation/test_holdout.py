import json
from collections import Counter
from statistics import fmean, stdev

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from spinestream import InputError, Predictor, compare

EDGES = list(nx.planted_partition_graph(2, 30, 0.2, 0.1, seed=0).edges)
LABELS = {vertex: "ab"[vertex // 30] for vertex in range(60)}
RANDOM = np.random.default_rng(0)
SPLITS = pd.DataFrame(
    {f"split{k}": RANDOM.choice(["train", "val", "test", ""], 60) for k in range(3)}
).rename_axis("vertex")


def members(split, *parts):
    return SPLITS.index[SPLITS[split].isin(parts)].tolist()


@pytest.fixture
def files(tmp_path):
    pd.DataFrame(EDGES, columns=["source", "target"]).to_csv(tmp_path / "edges.csv", index=False)
    pd.Series(LABELS, name="label").rename_axis("vertex").to_csv(tmp_path / "labels.csv")
    SPLITS.to_csv(tmp_path / "splits.csv")
    return "--edges", tmp_path / "edges.csv", "--labels", tmp_path / "labels.csv"


@pytest.mark.parametrize("learned", [("train",), ("train", "val")])
def test_the_figures_are_those_of_a_predictor_on_each_split(learned):
    accuracies = []
    areas = []
    for split in SPLITS:
        known = {vertex: LABELS[vertex] for vertex in members(split, *learned)}
        model = Predictor(EDGES, labels=known, learners="harmonic")
        test = members(split, "test")
        accuracies.append(fmean(model.predict_one(vertex) == LABELS[vertex] for vertex in test))
        scores = [model.predict_proba_one(vertex)["b"] for vertex in test]
        areas.append(roc_auc_score([LABELS[vertex] for vertex in test], scores))
    options = {"learners": "harmonic", "learn_val": "val" in learned}
    [row] = compare(EDGES, LABELS, splits=SPLITS, **options)
    assert row["accuracy"] == pytest.approx(fmean(accuracies))
    assert row["accuracy_spread"] == pytest.approx(stdev(accuracies))
    assert row["roc_auc"] == pytest.approx(fmean(areas))
    assert row["roc_auc_spread"] == pytest.approx(stdev(areas))
    assert row["bound"] is None


def test_splits_are_the_same_in_every_form(cli, files, tmp_path):
    path = tmp_path / "splits.csv"
    plot = "--plot", tmp_path / "unequal.svg"
    done = cli("compare", *files, "--splits", path, "--learner", "auto", "--json", *plot)
    assert done.status == 0, done.err
    expected = json.loads(done.out)["learners"]["auto"]
    masks = [{part: (SPLITS[k] == part).to_numpy() for part in ("train", "test")} for k in SPLITS]
    lists = [{"Train": members(k, "train"), "test": members(k, "test")} for k in SPLITS]
    for form in (path, SPLITS, pl.from_pandas(SPLITS.reset_index()), masks, lists):
        [row] = compare(EDGES, LABELS, splits=form, learners="auto")
        assert (row["accuracy"], row["roc_auc"]) == (expected["accuracy"], expected["roc_auc"])
    table = cli("compare", *files, "--splits", path, "--learner", "auto").out
    assert f"{100 * expected['roc_auc']:.2f} ± {100 * expected['roc_auc_spread']:.2f}" in table


def test_so_many_labels_of_each_class_are_learned_anew_in_each_run(cli, files, tmp_path):
    out = tmp_path / "trials.csv"
    options = "--labels-per-class", 4, "--repeats", 2, "--learner", "spine", "--out", out
    assert "learning 8 labels and testing on 52" in cli("compare", *files, *options).out
    first, second = (run for _, run in pd.read_csv(out).groupby("run"))
    assert Counter(first.label) == Counter(second.label) == {"a": 26, "b": 26}
    assert set(first.vertex) != set(second.vertex)


def test_labels_for_each_class_come_from_a_splits_train_part():
    split = {"train": [0, 1, 2, 59], "test": [5, 6, 7, 58]}
    options = {"splits": split, "order": "file", "learners": "harmonic"}
    [drawn] = compare(EDGES, LABELS, labels_per_class=1, **options)
    [listed] = compare(EDGES, LABELS, **options | {"splits": split | {"train": [0, 59]}})
    [whole] = compare(EDGES, LABELS, **options)
    assert drawn["calibration"] == listed["calibration"] != whole["calibration"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"splits": {"train": [0, 1], "test": [1]}}, "1 is in both train and test"),
        ({"splits": {"train": [0], "test": [60]}}, "60 is no vertex"),
        ({"splits": {"train": [0], "tset": [1]}}, "write train, val or test"),
        ({"splits": {"train": [0], "val": [1]}}, "no labelled vertex in test"),
        ({"splits": []}, "no split"),
        ({"splits": SPLITS, "split": 0.5}, "neither fixed splits"),
        ({"splits": SPLITS, "delay": 2}, "neither a delay"),
        ({"labels_per_class": 31}, "has only 30"),
        ({"labels_per_class": 30}, "none to test on"),
        ({"labels_per_class": 0}, "count from 1"),
        ({"learn_val": True}, "only fixed splits"),
    ],
)
def test_a_holdout_that_cannot_be_made_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(EDGES, LABELS, **options)


def test_the_trials_never_overwrite_the_splits(cli, files, tmp_path):
    path = tmp_path / "splits.csv"
    assert "also an input" in cli("compare", *files, "--splits", path, "--out", path).err


def test_features_may_be_a_matrix():
    x = np.random.default_rng(0).normal(size=(60, 2)) + np.arange(60)[:, None] // 30
    options = {"learners": "auto", "split": 0.5, "repeats": 1}
    by_vertex = {vertex: {"0": row[0], "1": row[1]} for vertex, row in enumerate(x)}
    areas = [
        compare(EDGES, LABELS, features, **options)[0]["roc_auc"]
        for features in (by_vertex, x, sparse.csr_array(x), None)
    ]
    assert areas[0] == areas[1] == areas[2] > areas[3]
    with pytest.raises(InputError, match="vertices 0 to 58"):
        compare(EDGES, LABELS, x[:59], **options)
