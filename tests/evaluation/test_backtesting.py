"""The backtest against a plain replay of the same events, judged by hand."""

import json
import random
from math import exp
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from spinestream import InputError, backtest
from stream_app.engine import Engine
from stream_app.events import Configure, Interaction, Label, Query
from stream_app.inputs.files.output import write_csv
from stream_app.learners.majority import Majority

DAY = 86_400
K = 10
FRAUDS = [f"v{k}" for k in range(16)]


def history():
    """Payments, which frauds mostly make among themselves, and chargebacks.

    Two frauds are cleared at first.
    """
    draw = random.Random(0)
    accounts = [f"v{k}" for k in range(80)]
    edges = [
        (*draw.sample(FRAUDS if k % 4 == 0 else accounts, 2), 1.0, k * DAY / 8) for k in range(240)
    ]
    cases = [(vertex, "fraud", (6.3 + 2 * k) * DAY) for k, vertex in enumerate(FRAUDS)]
    clears = [
        (vertex, "ok", (9.1 + k) * DAY)
        for k, vertex in enumerate(["v15", "v14", "v40", "v41", "v42"])
    ]
    return edges, cases, clears


def replayed(edges, labels, times, **settings):
    """At each time, what a worker would answer for every vertex that it holds."""
    events = [Interaction(a, b, weight=weight, time=at) for a, b, weight, at in edges]
    events += [Label(vertex, label, time=at) for vertex, label, at in labels]
    events.sort(key=lambda event: event.time)
    engine = Engine()
    engine.apply(Configure(["auto"], positive="fraud", **settings))
    for now in times:
        while events and events[0].time <= now:
            engine.apply(events.pop(0))
        yield {
            vertex: engine.look_up(Query(vertex)) for vertex in engine.graphs["default"].graph.index
        }


@pytest.mark.parametrize(
    ("settings", "judge"),
    [
        ({}, "all"),
        ({}, "labelled"),
        ({"labelling": "fixed"}, "all"),
        ({"labelling": "positive-only"}, "all"),
        ({"edge_lifetime": "9d", "repeated_edges": "sum"}, "all"),
    ],
)
def test_it_reports_what_a_plain_replay_gives(settings, judge):
    edges, cases, clears = history()
    labels = cases + clears
    result = backtest(edges, labels, positive="fraud", every="8d", k=K, judge=judge, **settings)
    steps = [step for step in result["steps"] if step["base_rate"] is not None]
    assert len(steps) == 4
    replay = replayed(edges, labels, [step["time"] for step in steps], **settings)
    for step, answers in zip(steps, replay, strict=True):
        waiting = {vertex for vertex, _, at in cases if at > step["time"]}
        queue = {
            vertex: answer.score for vertex, answer in answers.items() if answer.basis != "known"
        }
        missed = [vertex for vertex in waiting if vertex in answers and vertex not in queue]
        assert [answers[vertex].score for vertex in missed] == [0] * step["cleared_cases"]
        judged = [
            vertex for vertex in queue if judge == "all" or vertex in {row[0] for row in labels}
        ]
        scores = [-1 if queue.get(vertex) is None else queue[vertex] for vertex in judged + missed]
        truth = [vertex in waiting for vertex in judged + missed]
        auto = step["rankers"]["auto"]
        assert (step["open"], step["base_rate"]) == (len(queue), pytest.approx(np.mean(truth)))
        assert auto["average_precision"] == pytest.approx(average_precision_score(truth, scores))
        best = sorted((score for score in queue.values() if score is not None), reverse=True)[:K]
        assert [queue[vertex] for vertex in auto["top"]] == pytest.approx(best)
    assert [step["cleared_cases"] for step in steps] == [0, 2, 2, 2]


def test_a_case_that_was_cleared_first_is_not_caught():
    edges, cases, clears = history()
    alone = backtest(edges, cases, positive="fraud", every="8d", k=80)
    mixed = backtest(edges, cases + clears, positive="fraud", every="8d", k=80)
    assert alone["cases"] == mixed["cases"] == alone["rankers"]["auto"]["caught"]
    assert [ranker["caught"] for ranker in mixed["rankers"].values()] == [mixed["cases"] - 2] * 4


def test_one_clear_changes_little_unless_the_labels_are_called_a_sample(cli, tmp_path):
    edges, cases, clears = history()
    write_csv(tmp_path / "edges.csv", ("source", "target", "weight", "time"), edges)
    write_csv(tmp_path / "labels.csv", ("vertex", "label", "time"), [*cases, clears[2]])
    files = ["--edges", tmp_path / "edges.csv", "--labels", tmp_path / "labels.csv"]
    command = ["backtest", *files, "--positive", "fraud", "--json"]
    usual = json.loads(cli(*command).out)
    sample = json.loads(cli(*command, "--judge", "labelled").out)
    cases_alone = backtest(edges, cases, positive="fraud")
    assert usual["base_rate"] == pytest.approx(cases_alone["base_rate"], abs=0.01)
    assert usual["base_rate"] < 0.2
    assert sample["base_rate"] > 0.9
    with pytest.raises(InputError, match="every labelled vertex is a case"):
        backtest(edges, cases, positive="fraud", judge="labelled")


def test_with_a_horizon_a_case_that_is_confirmed_later_counts_as_no_case():
    edges, cases, _ = history()
    result = backtest(edges, cases, positive="fraud", every="8d", horizon="5d", learners="spine")
    for step in result["steps"]:
        soon = [case for case, _, at in cases if step["time"] < at <= step["time"] + 5 * DAY]
        assert step["open_cases"] == len(soon)
        assert step["base_rate"] == (pytest.approx(len(soon) / step["open"]) if soon else None)
    assert [step["open_cases"] for step in result["steps"]] == [3, 3, 3, 3, 0]
    with pytest.raises(InputError, match="lengthen the horizon"):
        backtest(edges, cases, positive="fraud", every="8d", horizon="1s", learners="spine")


@pytest.fixture
def scored(tmp_path):
    """A backtest's result, and its file of scores."""
    edges, cases, _ = history()
    path = tmp_path / "scores.csv"
    result = backtest(edges, cases, positive="fraud", every="8d", scores=path)
    return result, pd.read_csv(path)


def test_the_file_of_scores_gives_every_figure_again(scored):
    result, scores = scored
    assert list(scores) == ["time", "vertex", "case", "auto", "pagerank", "degree", "recent"]
    for step in result["steps"][:4]:
        rows = scores[scores.time == step["time"]].fillna(-1)
        assert len(rows) == step["open"]
        for ranker, measures in step["rankers"].items():
            expected = average_precision_score(rows.case, rows[ranker])
            assert measures["average_precision"] == pytest.approx(expected)


def test_each_threshold_flags_the_scores_above_it(scored):
    result, scores = scored
    counted = scores[scores.time <= 32 * DAY]
    assert len(result["thresholds"]) >= 4
    for row in result["thresholds"]:
        flagged = counted[counted.auto > row["threshold"]]
        assert row["flagged"] == len(flagged) / 4
        assert row["precision"] == pytest.approx(flagged.case.mean())
        assert row["recall"] == pytest.approx(flagged.case.sum() / counted.case.sum())


def test_recent_multiplies_the_decayed_counts_in_and_out(scored):
    edges, _, _ = history()
    _, scores = scored
    for row in scores.itertuples():
        past = [(a, b, exp((at - row.time) / 30 / DAY)) for a, b, _, at in edges if at <= row.time]
        outgoing = sum(count for source, _, count in past if source == row.vertex)
        incoming = sum(count for _, target, count in past if target == row.vertex)
        assert row.recent == pytest.approx((incoming + 0.02) * (outgoing + 0.02))


def test_without_direction_swapping_the_ends_changes_no_baseline():
    edges, cases, _ = history()
    swapped = [(target, source, weight, at) for source, target, weight, at in edges]
    options = {"positive": "fraud", "learners": "majority", "directed": False}
    recent = backtest(edges, cases, **options)["rankers"]["recent"]
    assert backtest(swapped, cases, **options)["rankers"]["recent"] == recent


def test_vertices_with_a_kind_are_neither_ranked_nor_cases():
    edges, cases, _ = history()
    labels = [*cases, ("device:v3", "ok", DAY), ("device:v3", "fraud", 30 * DAY)]
    result = backtest(edges, labels, positive="fraud", every="8d", k=200, target_kind="device")
    for step in result["steps"]:
        payers = {source for source, _, _, at in edges if at <= step["time"]}
        known = {case for case, _, at in cases if at <= step["time"]}
        assert step["cleared_cases"] == 0
        for ranker in step["rankers"].values():
            assert set(ranker["top"]) == payers - known


@pytest.fixture
def command(tmp_path, monkeypatch):
    """A backtest of files in which one id looks like a formula."""
    monkeypatch.chdir(tmp_path)
    edges, cases, _ = history()
    write_csv("edges.csv", ("source", "target", "weight", "time"), [("=1+1", "v1", 1, 0), *edges])
    write_csv("cases.csv", ("vertex", "label", "time"), cases)
    return ["backtest", "--edges", "edges.csv", "--labels", "cases.csv", "--positive", "fraud"]


def test_the_file_of_scores_holds_no_formula_and_replaces_no_input(cli, command):
    assert cli(*command, "--learner", "spine", "--scores", "scores.csv").status == 0
    assert ',"\'=1+1",' in Path("scores.csv").read_text()
    assert "is also an input" in cli(*command, "--scores", "cases.csv").err
    assert "give --scores a file" in cli(*command, "--scores", "-").err
    with pytest.raises(InputError, match="is also an input"):
        backtest("edges.csv", "cases.csv", positive="fraud", scores="edges.csv")


def test_python_draws_the_plot_with_its_thresholds(tmp_path):
    edges, cases, _ = history()
    result = backtest(edges, cases, positive="fraud", plot=tmp_path / "plot.svg")
    picture = (tmp_path / "plot.svg").read_text()
    assert "threshold on the score of auto" in picture
    assert f"{result['thresholds'][0]['threshold']:g}" in picture
    with pytest.raises(InputError, match="plot is True; give the path"):
        backtest(edges, cases, positive="fraud", plot=True)


class Informed(Majority):
    """A learner that is told the answers."""

    def score_many(self, vertices, label):
        return np.array([self.graph.name(vertex) in FRAUDS for vertex in vertices], float)


def test_it_says_which_baselines_beat_the_learner(cli, command):
    shown = cli(*command, "--learner", "majority", "--horizon", "30d").out
    assert "The baseline recent beats majority" in shown
    assert "horizon 30d" in shown
    edges, cases, _ = history()
    informed = backtest(edges, cases, positive="fraud", learners=Informed)
    assert informed["better_baselines"] == []
