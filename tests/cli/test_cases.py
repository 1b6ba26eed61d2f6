"""The commands on confirmed cases, with or without clears, and on a fair sample."""

import csv
import json
from pathlib import Path

import pytest

from stream_app.evaluation import sample_data

TABLES = sample_data.payments()
GRAPH = "--edges", "payments.csv"
FRAUD = "--positive", "fraud"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one_clear = ("a0", "ok", "2026-02-01T00:00:00Z")
    sample_data.write(Path(), TABLES | {"mixed.csv": [*TABLES["chargebacks.csv"], one_clear]})


def table(done):
    return list(csv.DictReader(done.out.splitlines()))


@pytest.mark.parametrize(
    ("labels", "why"), [("chargebacks.csv", "cases alone"), ("mixed.csv", "no fair sample")]
)
def test_predict_scores_cases_and_says_why_it_gives_no_labels(cli, labels, why):
    done = cli("predict", *GRAPH, "--labels", labels, *FRAUD)
    rows = table(done)
    assert list(rows[0]) == ["vertex", "label", "confidence", "score"]
    assert all(row["score"] and row["label"] != "fraud" for row in rows)
    unlabelled = sum(not row["label"] for row in rows)
    assert f"gave {unlabelled:,} vertices a score and no label" in done.err
    assert why in done.err
    assert "is not a probability" in done.err


@pytest.mark.parametrize("command", ["predict", "rank"])
def test_on_a_fair_sample_the_score_is_called_a_probability(cli, command):
    done = cli(command, *GRAPH, "--labels", "reviewed.csv", *FRAUD)
    assert "is the probability of fraud" in done.err


def test_a_class_that_is_ranked_is_ranked_as_cases(cli):
    by_label = cli("rank", *GRAPH, "--labels", "mixed.csv", "--label", "fraud")
    by_positive = cli("rank", *GRAPH, "--labels", "mixed.csv", *FRAUD)
    assert table(by_label) == table(by_positive)
    assert len({row["score"] for row in table(by_label)}) > 40
    assert "is not a probability" in by_label.err


def test_the_only_class_of_a_saved_graph_is_ranked_as_cases(cli):
    Path("few.csv").write_text(
        "vertex,label\n" + "".join(f"{row[0]},fraud\n" for row in TABLES["chargebacks.csv"][1:21])
    )
    cli("replay", *GRAPH, "--labels", "few.csv", "--history", "--save-state", "state")
    ranking = json.loads(cli("rank", "--load-state", "state", "--label", "fraud", "--json").out)
    assert len({score for _, score in ranking["vertices"]}) > 40
    assert ranking["score_is_probability"] is False


def test_compare_refuses_cases_alone_and_explains_withheld_answers(cli):
    alone = cli("compare", *GRAPH, "--labels", "chargebacks.csv")
    assert alone.status == 2
    assert "taken as --positive" in alone.err
    assert "use backtest" in alone.err
    flags = ["--learner", "auto", "--repeats", 1, "--json"]
    mixed = cli("compare", *GRAPH, "--labels", "mixed.csv", *FRAUD, *flags)
    assert "fair sample" in mixed.err
    assert json.loads(mixed.out)["learners"]["auto"]["bound"] is None


@pytest.mark.parametrize(
    ("labels", "has_mistakes"), [("chargebacks.csv", False), ("mixed.csv", True)]
)
def test_replay_says_how_high_cases_were_ranked_and_counts_mistakes_only_with_clears(
    cli, labels, has_mistakes
):
    shown = cli("replay", *GRAPH, "--labels", labels, *FRAUD).out
    assert "confirmed cases" in shown
    assert ("mistakes" in shown) == has_mistakes


def test_a_ranking_is_explained_in_a_column_or_in_json(cli):
    command = "rank", *GRAPH, "--labels", "chargebacks.csv", *FRAUD, "-k", "3"
    plain = table(cli(*command))
    rows = table(cli(*command, "--explain"))
    ranking = json.loads(cli(*command, "--explain", "--json").out)
    assert [row["vertex"] for row in rows] == [row["vertex"] for row in plain]
    for row, (_, score), reasons in zip(rows, ranking["vertices"], ranking["reasons"], strict=True):
        assert sum(reasons["parts"].values()) == pytest.approx(score, abs=1e-3)
        weightiest = next(detail for detail in reasons["details"] if detail["share"] > 0)
        assert row["reasons"].startswith(weightiest["text"])
