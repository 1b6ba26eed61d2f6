"""What the file commands make of a label file: its times, classes and column among features."""

import csv
import json
import random
from pathlib import Path

import pytest

from stream_app.inputs.files.datasets import read_dataset
from stream_app.inputs.orders import shuffled_history, shuffled_trials
from stream_app.inputs.steps import dataset_steps

PAIRS = "--edges", "pairs.csv"
RING = "--edges", "ring.csv"
TAKEN = "so that class is taken as --positive"


def write(name, header, rows):
    lines = [",".join(map(str, row)) for row in rows]
    Path(name).write_text("\n".join([header, *lines]))
    return name


def table(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("ring.csv", "source,target,time", [(k, (k + 1) % 100, k) for k in range(100)])
    write("cases.csv", "vertex,label", [(k, "fraud") for k in range(0, 60, 2)])
    write("pairs.csv", "source,target", ["ab", "xy"])
    Path("late.csv").write_text(
        "vertex,label,time\na,fraud,2026-03-10\nx,ok,2026-03-05\na,ok,2026-03-01\n"
    )


def test_predict_goes_by_the_latest_label_in_time(cli):
    rows = table(cli("predict", *PAIRS, "--labels", "late.csv", "--learner", "spine").out)
    assert {row["vertex"]: row["label"] for row in rows} == {"b": "fraud", "y": "ok"}


@pytest.mark.parametrize("flags", [[], ["--history"], *(["--shuffle", seed] for seed in range(4))])
def test_a_replay_leaves_the_latest_label_in_time(cli, flags):
    Path("ask.jsonl").write_text('{"type": "query", "vertex": "a"}')
    files = [*PAIRS, "--labels", "late.csv", "--events", "ask.jsonl"]
    done = cli("replay", *files, "--out", "-", *flags)
    answers = [
        event for event in map(json.loads, done.out.splitlines()) if event["type"] == "prediction"
    ]
    assert answers[-1]["label"] == "fraud"


def test_compare_tries_the_latest_label_in_the_orders_asked_for(cli):
    flags = "--learner", "spine", "--repeats", 2, "--out", "-"
    rows = table(cli("compare", *PAIRS, "--labels", "late.csv", *flags).out)
    trials = sorted((row["vertex"], row["label"]) for row in rows)
    assert trials == [("a", "fraud"), ("a", "fraud"), ("x", "ok"), ("x", "ok")]


def test_label_events_carry_their_times_and_a_row_without_one_follows_those_above_it():
    write("dated.csv", "vertex,label,time", [("a", "x", 9), ("b", "x", ""), ("c", "x", 3)])
    dataset = read_dataset(None, ("dated.csv", write("undated.csv", "vertex,label", ["dy"])))
    events = [(event.vertex, event.time) for event, _ in dataset_steps(dataset, history=True)]
    assert events == [("c", 3), ("a", 9), ("b", None), ("d", None)]
    for shuffle in (shuffled_history, shuffled_trials):
        steps = dataset_steps(shuffle(dataset, 1), history=True)
        assert {event.vertex: event.time for event, _ in steps} == dict(events)


def test_the_order_of_rows_with_one_time_does_not_matter(cli):
    rows = [(k, "xy"[k // 20 % 2], k % 3) for k in range(0, 100, 2)]
    write("up.csv", "vertex,label,time", rows)
    write("down.csv", "vertex,label,time", rows[::-1])
    up = table(cli("predict", *RING, "--labels", "up.csv").out)
    down = table(cli("predict", *RING, "--labels", "down.csv").out)
    assert up == down != []


def test_features_dated_after_the_labels_still_teach(cli):
    write("dated.csv", "vertex,label,time", [(k, "xy"[k % 2], 1) for k in range(80)])
    write("undated.csv", "vertex,label", [(k, "xy"[k % 2]) for k in range(80)])
    write("today.csv", "vertex,size,as_of", [(k, k % 2 + k / 70, 2) for k in range(100)])
    dated = cli("predict", "--features", "today.csv", "--labels", "dated.csv").out
    undated = cli("predict", "--features", "today.csv", "--labels", "undated.csv").out
    assert dated == undated != ""


def test_predict_refuses_two_labels_of_one_time(cli):
    write("tie.csv", "vertex,label,time", [("a", "x", 5), ("a", "y", 5)])
    assert "labelled both x and y" in cli("predict", *PAIRS, "--labels", "tie.csv").err


@pytest.mark.parametrize(
    "command",
    [
        ["predict"],
        ["rank"],
        ["suggest"],
        ["replay", "--history"],
        ["backtest", "--every", "20s", "--label-delay", "30s"],
    ],
)
def test_thirty_labels_of_one_class_make_it_the_positive_class(cli, command):
    taken = cli(*command, *RING, "--labels", "cases.csv")
    told = cli(*command, *RING, "--labels", "cases.csv", "--positive", "fraud")
    assert (taken.status, taken.out) == (0, told.out)
    assert TAKEN in taken.err
    assert TAKEN not in told.err


def test_fewer_labels_of_one_class_do_not(cli):
    write("few.csv", "vertex,label", [(k, "fraud") for k in range(29)])
    assert "a ranking needs a class" in cli("rank", *RING, "--labels", "few.csv").err


@pytest.mark.parametrize("command", ["replay", "suggest"])
@pytest.mark.parametrize(
    ("saved", "flags", "is_taken"),
    [("fraud", [], True), ("ok", [], False), ("fraud", ["--positive", "scam"], False)],
)
def test_a_saved_graph_keeps_its_own_classes(cli, command, saved, flags, is_taken):
    write("one.csv", "vertex,label", [(99, saved)])
    cli("replay", *RING, "--labels", "one.csv", "--save-state", "state", *flags)
    done = cli(command, "--load-state", "state", "--labels", "cases.csv")
    assert (done.status, TAKEN in done.err) == (0, is_taken)


@pytest.mark.parametrize("command", ["predict", "rank", "replay", "compare", "backtest"])
@pytest.mark.parametrize(
    ("slip", "usual"), [("Fraud", "fraud"), ('"fraud "', "fraud"), ("OK", "ok")]
)
def test_a_class_spelled_another_way_is_refused_with_its_line(cli, command, slip, usual):
    write("slip.csv", "vertex,label", [(1, "ok"), (2, slip), (3, "fraud")])
    done = cli(command, *RING, "--labels", "slip.csv", "--positive", "fraud")
    assert done.status == 2
    assert "slip.csv line 3: label" in done.err
    assert f"class '{usual}' only by letter case or surrounding space" in done.err


def test_a_slip_is_found_against_a_saved_graph(cli):
    write("first.csv", "vertex,label", [(1, "ok"), (2, "fraud")])
    cli("replay", *RING, "--labels", "first.csv", "--positive", "fraud", "--save-state", "state")
    done = cli(
        "rank", "--load-state", "state", "--labels", write("more.csv", "vertex,label", [(3, "Ok")])
    )
    assert "more.csv line 2: label 'Ok' differs from the class 'ok'" in done.err


def accounts(classes, count=60):
    draw = random.Random(0)
    return [
        (k, round(draw.random(), 3), draw.choice(classes) if k % 5 else "") for k in range(count)
    ]


@pytest.mark.parametrize("classes", [["fraud", "ok"], [0, 1], [1]])
@pytest.mark.parametrize("command", [["predict"], ["replay", "--out", "-"]])
def test_a_table_given_twice_is_as_good_as_its_two_halves(cli, classes, command):
    rows = accounts(classes)
    write("table.csv", "id,age,bad", rows)
    write("copy.csv", "id,age,bad", rows[::-1])
    write("ages.csv", "id,age", [row[:2] for row in rows])
    flags = *command, *RING, "--labels", "copy.csv", "--label-column", "bad", "--features"
    twice = cli(*flags, "table.csv")
    assert (twice.status, twice.out) == (0, cli(*flags, "ages.csv").out)
    assert "table.csv: left out feature bad" in twice.err


def features_kept(labels, features):
    return {name for row in read_dataset(None, labels, features).features for name in row.values}


def test_the_labels_are_found_among_the_features_by_content():
    rows = accounts([0, 1])
    labels = write("labels.csv", "vertex,class", [(vertex, label) for vertex, _, label in rows])
    assert features_kept(labels, write("renamed.csv", "id,age,outcome", rows)) == {"age"}
    assert features_kept(labels, write("stale.csv", "id,age,class", [(1, 0.5, 7), *rows[2:]])) == {
        "age"
    }
    long = [
        row
        for vertex, age, label in rows
        for row in [(vertex, "class", label), (vertex, "age", age)]
    ]
    assert features_kept(labels, write("long.csv", "vertex,feature,value", long)) == {"age"}


def test_the_labels_time_goes_with_them():
    rows = [("a", 3, "x", "2026-03-01"), ("a", 3, "y", "2026-03-02"), ("b", 4, "", "")]
    write("table.csv", "vertex,age,label,confirmed_at", rows)
    assert features_kept("table.csv", "table.csv") == {"age"}


def test_a_feature_that_only_resembles_the_labels_stays():
    labels = write("labels.csv", "vertex,class", [(k, int(k < 4)) for k in range(8)])
    rows = [(k, int(k < 4), "economy") for k in range(8)]
    assert features_kept(labels, write("features.csv", "vertex,new,class", rows)) == {
        "new",
        "class",
    }
    write("flags.csv", "vertex,rule", [(k, "fraud") for k in range(60)])
    assert features_kept("cases.csv", "flags.csv") == {"rule"}


def test_a_server_takes_the_class_of_its_cases_as_positive(serve):
    server = serve(*RING, "--labels", "cases.csv", "--learner", "spine")
    assert server.ask("default", "rank", k=1)["label"] == "fraud"
