"""Backtests and comparisons on the sample data, from the commands and from Python."""

import json
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score

from spinestream import InputError, backtest, compare
from stream_app.evaluation import sample_data
from stream_app.scoring.quality import average_precision

TABLES = {
    name: pd.DataFrame(rows, columns=header)
    for name, (header, *rows) in sample_data.payments().items()
}
PAYMENTS = TABLES["payments.csv"]
CHARGEBACKS = TABLES["chargebacks.csv"]
REVIEWED = TABLES["reviewed.csv"]


def test_average_precision_is_scikit_learns_with_ties():
    draw = np.random.default_rng(0)
    scores = draw.integers(9, size=200) / 9
    positive = draw.random(200) < 0.2
    assert average_precision(scores, positive) == pytest.approx(
        average_precision_score(positive, scores)
    )


@pytest.mark.slow
def test_the_command_and_the_function_agree_and_auto_finds_the_rings(sample_files, cli):
    files = ["--edges", "payments.csv", "--labels", "chargebacks.csv"]
    flags = [*files, "--positive", "fraud", "--every", "14d"]
    result = json.loads(cli("backtest", *flags, "--json", "--plot", "over-time.svg").out)
    assert result == backtest(PAYMENTS, CHARGEBACKS, positive="fraud", every="14d")
    auto = result["rankers"]["auto"]
    degree = result["rankers"]["degree"]
    assert result["labelling"] == "cases"
    assert list(result["rankers"]) == ["auto", "pagerank", "degree", "recent"]
    assert auto["average_precision"] > degree["average_precision"] > result["base_rate"]
    assert auto["median_days_early"] > 0
    shown = cli("backtest", *flags, "--learner", "spine").out
    assert "precision at 50" in shown
    assert "flagged a step" in shown


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"positive": "scam"}, "no label is scam"),
        ({"positive": "Fraud"}, "row .*: label 'fraud' differs from the positive class 'Fraud'"),
        ({"judge": "some"}, "give 'all' or 'labelled'"),
        ({"every": "1s"}, "rank less often"),
        ({"label_delay": "900d"}, "at no step"),
    ],
)
def test_a_backtest_that_cannot_mean_anything_says_why(change, message):
    with pytest.raises(InputError, match=message):
        backtest(PAYMENTS, REVIEWED, **{"positive": "fraud"} | change)


@pytest.mark.slow
@pytest.mark.parametrize("shuffled", [False, True])
def test_on_simulated_payments_it_beats_the_baselines_and_finds_nothing_in_noise(data, shuffled):
    labels = pd.read_csv(data / "timed" / "amlsim_synthetic" / "labels.csv")
    labels = labels.sample(frac=0.25, random_state=0)  # tools/bench takes them all, in minutes
    if shuffled:
        labels["label"] = np.random.default_rng(0).permutation(labels["label"])
    payments = pd.read_csv(data / "timed" / "amlsim_synthetic" / "edges.csv.xz")
    without_leak = payments.drop(columns="amount")  # every amount under 100 joins two frauds
    result = backtest(without_leak, labels, positive=1, label_delay="30d")
    auto, *baselines = (ranker["lift"] for ranker in result["rankers"].values())
    if shuffled:
        assert max(auto, *baselines) < 1.3
    else:
        assert auto >= max(baselines)


def test_compare_gives_class_counts_that_agree_with_its_means(sample_files, cli):
    files = ["--edges", "payments.csv", "--labels", "reviewed.csv"]
    flags = [*files, "--learner", "auto", "--learner", "label-propagation"]
    done = cli("compare", *flags, "--repeats", 3, "--split", 0.5, "--json", "--out", "trials.csv")
    trials = pd.read_csv("trials.csv").fillna("abstained")
    for name, result in json.loads(done.out)["learners"].items():
        own = trials[trials.learner == name]
        classes = result["classes"]
        correct = 250 - result["mistakes"]
        f1 = f1_score(own.label, own.prediction, labels=["ok", "fraud"], average="macro")
        assert result["trials"] == 250
        assert sum(score["trials"] for score in classes) == pytest.approx(250)
        assert sum(score["correct"] for score in classes) == pytest.approx(correct)
        assert result["macro_f1"] == pytest.approx(f1)
        assert result["bound"] is None


def test_compare_shows_a_learner_with_and_without_features():
    draw = random.Random(0)
    hints = {
        vertex: {"x": draw.gauss(3 * (label == "fraud"), 1)}
        for vertex, label in REVIEWED.to_numpy()
    }
    rows = compare(
        PAYMENTS, REVIEWED, hints, learners=["auto", "spine"], without_features=True, repeats=2
    )
    assert [row["learner"] for row in rows] == ["auto", "auto without features", "spine"]
    assert rows[0]["error"] < rows[1]["error"]
    assert rows[0]["calibration"] < 0.1
    assert rows[2]["calibration"] is None


@pytest.mark.parametrize(
    "flags",
    [
        ("--edges", "payments.csv", "--labels", "reviewed.csv", "--timed"),
        ("--edges", "roads.csv", "--labels", "readings.csv", "--labelling", "changing"),
    ],
)
def test_in_time_order_compare_counts_what_replay_does(sample_files, cli, flags):
    compared = json.loads(cli("compare", *flags, "--learner", "auto", "--json").out)
    replayed = json.loads(cli("replay", *flags, "--learner", "auto", "--json").out)
    assert compared["learners"]["auto"]["mistakes"] == replayed["learners"]["auto"]["mistakes"]
    assert compared["order"] == "time"
    assert compared["learners"]["auto"]["bound"] is None
    assert replayed["bounds"] == {}


def test_predict_rank_and_suggest_agree_from_files_and_from_a_state(sample_files, cli):
    flags = "--edges", "payments.csv", "--labels", "reviewed.csv", "--positive", "fraud"
    assert cli("predict", *flags, "--out", "all.csv").status == 0
    assert cli("rank", *flags, "-k", 9, "--out", "top.csv").status == 0
    best_predicted = pd.read_csv("all.csv").nlargest(9, "score")
    assert best_predicted.score.tolist() == pd.read_csv("top.csv").score.tolist()
    assert cli("replay", *flags, "--history", "--save-state", "s").status == 0
    assert len(json.loads(cli("suggest", "--load-state", "s", "--json").out)["vertices"]) == 10
    assert "no label is nope" in cli("rank", "--load-state", "s", "--label", "nope").err
