"""The same rows give the same graph, whether loaded at once, streamed, sent or mapped."""

from typing import NamedTuple

import pandas as pd
import pytest

from same_graph import assert_same_graph, weights_at
from stream_app import Predictor

START = 1_772_352_300
PAID = [("x", "f", 9000), ("x", "o", 50), ("x", "f", 0.01)]
REFUNDED = [*PAID, ("x", "f", -9000), ("x", "o", 0)]
EDGE = 'source = "source", target = "target"'


class Case(NamedTuple):
    rows: list
    columns: list
    mapping: str
    weights: list  # from x to f and to o


CASES = {
    "plain": Case(
        PAID,
        ["source", "target", "weight"],
        f'set_edge = {{{EDGE}, weight = "weight"}}',
        [9000, 50],
    ),
    "payments": Case(
        REFUNDED,
        ["source", "target", "amount", "time"],
        f'time = "time"\nedge = {{{EDGE}, features = "{{amount: amount}}"}}',
        [1, 1],
    ),
    "weighted-payments": Case(
        REFUNDED,
        ["source", "target", "weight", "time"],
        f'time = "time"\nedge = {{{EDGE}, weight = "weight"}}',
        [9000, 50],
    ),
}


def test_the_same_rows_give_the_same_graph(
    on_kafka, cli, cluster_flags, start_worker, ask, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    def saved(*command):
        result = cli(*command, "state")
        assert result.status == 0, result.err
        return Predictor.load("state")

    def replayed(*flags):
        return saved("replay", *flags, "--save-state")

    start_worker()
    for name, case in CASES.items():
        timed = pd.DataFrame(case.rows, columns=case.columns[:3])
        timed["time"] = START + 60 * timed.index
        timed.to_csv("timed.csv", index=False)
        table = timed[case.columns]
        table.to_csv("rows.csv", index=False)
        table.to_json("rows.jsonl", orient="records", lines=True)
        (tmp_path / "map.toml").write_text(f'[[source]]\ntopic = "t"\n{case.mapping}\n')
        on_kafka("send", "--graph", name, "--edges", "rows.csv")
        ask("x", name, scored=False)

        # Plain rows need times to be streamed, and `set_edge` by default sets a weight.
        is_plain = name == "plain"
        stream_flags = ["--undirected"] if is_plain else []
        mapping_flags = ["--repeated-edges", "max"] if is_plain else []
        loaded = replayed("--edges", "rows.csv")
        others = {
            "streamed": replayed("--edges", "timed.csv", "--timed", *stream_flags),
            "sent": saved("state", "export", *cluster_flags, "--graph", name, "--out"),
            "mapped": replayed("--sources", "map.toml", "--records=t=rows.jsonl", *mapping_flags),
            "frame": Predictor(table),
        }
        graph = loaded._graph
        assert weights_at(graph, "x") == dict(zip("fo", case.weights, strict=True))
        assert graph.activity is None if is_plain else graph.activity.interactions == len(case.rows)
        for model in others.values():
            assert_same_graph(model._graph, graph)
        score = score_of_x(loaded)
        for way, model in others.items():
            assert score_of_x(model) == pytest.approx(score), (name, way)


def score_of_x(model):
    model.learn_many({"f": "fraud", "o": "ok"})
    return model.predict_proba_one("x")["fraud"]
