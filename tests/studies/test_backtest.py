import json
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, f1_score

from spinestream import InputError, backtest, compare
from stream_app.scoring.quality import average_precision
from stream_app.studies import samples

TABLES = {name: pd.DataFrame(rows, columns=header) for name, (header, *rows) in samples.payments().items()}
PAYMENTS, CHARGEBACKS, REVIEWED = TABLES.values()


@pytest.fixture
def files(tmp_path, monkeypatch):
    samples.write(tmp_path, samples.payments() | samples.sensors())
    monkeypatch.chdir(tmp_path)


def test_average_precision_is_scikit_learns_with_ties():
    draw = np.random.default_rng(0)
    scores, positive = draw.integers(9, size=200) / 9, draw.random(200) < 0.2
    assert average_precision(scores, positive) == pytest.approx(average_precision_score(positive, scores))


@pytest.mark.slow
def test_the_command_and_the_function_agree_and_auto_finds_the_rings(files, cli):
    flags = "--edges", "payments.csv", "--labels", "chargebacks.csv", "--positive", "fraud", "--every", "14d"
    result = json.loads(cli("backtest", *flags, "--json", "--plot", "over-time.svg").out)
    assert result == backtest(PAYMENTS, CHARGEBACKS, positive="fraud", every="14d")
    auto, degree = result["rankers"]["auto"], result["rankers"]["degree"]
    assert (result["labelling"], list(result["rankers"])) == ("positive-only", ["auto", "pagerank", "degree"])
    assert auto["average_precision"] > degree["average_precision"] > result["base_rate"]
    assert auto["median_days_early"] > 0
    assert "precision at 50" in cli("backtest", *flags).out


@pytest.mark.slow
def test_changing_the_future_leaves_the_past_rankings_alone():
    draw, cut = random.Random(0), "2026-02-26"
    accounts = sorted({*PAYMENTS.source, *PAYMENTS.target})
    scores = pd.DataFrame(
        {"vertex": accounts * 2, "time": ["2026-01-20"] * len(accounts) + ["2026-03-20"] * len(accounts)}
    )
    scores["own"] = [draw.random() for _ in range(len(scores))]
    options = {"positive": "fraud", "label_delay": "20d", "score_feature": "own", "every": "14d"}
    labels = REVIEWED[REVIEWED.vertex.isin(accounts)]
    before = backtest(PAYMENTS, labels, scores, **options)

    edges, later = PAYMENTS.copy(), PAYMENTS.time > cut
    edges.loc[later, "target"] = [draw.choice([*accounts, "0 stranger"]) for _ in range(later.sum())]
    early = PAYMENTS[PAYMENTS.time < "2026-02-07"]
    flipped = labels.assign(label=labels.label.where(labels.vertex.isin({*early.source, *early.target}), "fraud"))
    after = backtest(edges, flipped, scores.assign(own=scores.own.where(scores.time < cut, 0.5)), **options)

    tops = [
        [(step["open"], [r["top"] for r in step["rankers"].values()]) for step in r["steps"]] for r in (before, after)
    ]
    assert "feature:own" in before["rankers"]
    assert tops[0][:3] == tops[1][:3]
    assert tops[0][5] != tops[1][5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"positive": "Fraud"}, "no label is Fraud"),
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
    if shuffled:
        labels["label"] = np.random.default_rng(0).permutation(labels["label"])
    result = backtest(data / "timed" / "amlsim_synthetic" / "edges.csv.xz", labels, positive=1, label_delay="30d")
    auto, *baselines = (ranker["lift"] for ranker in result["rankers"].values())
    assert max(auto, *baselines) < 1.3 if shuffled else auto >= max(baselines)


def test_compare_gives_class_counts_that_agree_with_its_means(files, cli):
    flags = "--edges", "payments.csv", "--labels", "reviewed.csv", "--learner", "auto", "--learner", "label-propagation"
    done = cli("compare", *flags, "--repeats", 3, "--split", 0.5, "--json", "--out", "trials.csv")
    trials = pd.read_csv("trials.csv").fillna("abstained")
    for name, result in json.loads(done.out)["learners"].items():
        own = trials[trials.learner == name]
        assert sum(score["trials"] for score in result["classes"]) == pytest.approx(result["trials"]) == 250
        assert sum(score["correct"] for score in result["classes"]) == pytest.approx(250 - result["mistakes"])
        assert result["macro_f1"] == pytest.approx(
            f1_score(own.label, own.prediction, labels=["ok", "fraud"], average="macro")
        )
        assert result["bound"] is None


def test_compare_shows_a_learner_with_and_without_features():
    draw = random.Random(0)
    hints = {vertex: {"x": draw.gauss(3 * (label == "fraud"), 1)} for vertex, label in REVIEWED.to_numpy()}
    rows = compare(PAYMENTS, REVIEWED, hints, learners=["auto", "spine"], without_features=True, repeats=2)
    assert [row["learner"] for row in rows] == ["auto", "auto without features", "spine"]
    assert rows[0]["error"] < rows[1]["error"]
    assert (rows[0]["calibration"] < 0.1, rows[2]["calibration"]) == (True, None)


@pytest.mark.parametrize(
    "flags",
    [
        ("--edges", "payments.csv", "--labels", "reviewed.csv", "--timed"),
        ("--edges", "roads.csv", "--labels", "readings.csv", "--labelling", "changing"),
    ],
)
def test_in_time_order_compare_counts_what_replay_does(files, cli, flags):
    compared, replayed = (
        json.loads(cli(name, *flags, "--learner", "auto", "--json").out) for name in ("compare", "replay")
    )
    assert compared["learners"]["auto"]["mistakes"] == replayed["learners"]["auto"]["mistakes"]
    assert (compared["order"], compared["learners"]["auto"]["bound"], replayed["bounds"]) == ("time", None, {})


def test_predict_rank_and_suggest_agree_from_files_and_from_a_state(files, cli):
    flags = "--edges", "payments.csv", "--labels", "reviewed.csv", "--positive", "fraud"
    assert (
        cli("predict", *flags, "--out", "all.csv").status
        == cli("rank", *flags, "-k", 9, "--out", "top.csv").status
        == 0
    )
    assert pd.read_csv("all.csv").nlargest(9, "score").score.tolist() == pd.read_csv("top.csv").score.tolist()
    assert cli("replay", *flags, "--history", "--save-state", "s").status == 0
    assert len(json.loads(cli("suggest", "--load-state", "s", "--json").out)["vertices"]) == 10
    assert "no label is nope" in cli("rank", "--load-state", "s", "--label", "nope").err
