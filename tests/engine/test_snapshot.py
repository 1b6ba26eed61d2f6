import itertools
import os
import random
import subprocess
import sys

import pytest

from driving import Driven, parsed
from rich_events import SETTINGS, rich_events
from stream_app import Predictor
from stream_app.engine import Engine, snapshot
from stream_app.engine.applying import replay
from stream_app.errors import SnapshotError
from stream_app.evaluation.random_events import random_events
from stream_app.events import Configure, GraphUpdate, Link, Report, encode
from stream_app.learners import BUILT_IN


def stream(seed):
    events = list(random_events(seed, 300))
    events.insert(100, GraphUpdate(parsed("v1-held"), more=True))
    return [Configure(list(BUILT_IN), window=20), *events, Report()]


@pytest.mark.parametrize("seed", range(4))
def test_restoring_after_every_event_changes_no_output(seed):
    steady = Engine()
    restored = Engine()
    for event in stream(seed):
        assert restored.apply(event) == steady.apply(event)
        restored = snapshot.load(snapshot.dump(restored))
    assert snapshot.dump(restored) == snapshot.dump(steady)


@pytest.mark.parametrize("kind", SETTINGS)
def test_so_it_is_with_features_time_links_interactions_and_alerts(kind):
    steady = Engine()
    restored = Engine()
    kinds = set()
    for event in rich_events(kind, 1, 300):
        outputs = steady.apply(event)
        assert restored.apply(event) == outputs
        kinds |= {type(output).__name__ for output in outputs}
        restored = snapshot.load(snapshot.dump(restored))
    assert snapshot.dump(restored) == snapshot.dump(steady)
    assert ("Alert" in kinds) == ("alert_above" in SETTINGS[kind])


CHANGES = [
    {"positive": "red"},
    {"positive": "blue"},
    {"alert_above": 0.6},
    {"labelling": "positive-only"},
    {"labelling": "changing"},
    {"labelling": "fixed"},
    {"labelling": None},
    {"labelling": None, "positive": None, "alert_above": None},
    {"edge_lifetime": 100},
    {"edge_lifetime": 40},
    {"edge_lifetime": None},
    {"repeated_edges": "sum"},
    {"repeated_edges": "replace"},
    {"repeated_edges": "max"},
    {"alert_kind": "device"},
    {"alert_kind": None},
    {"link": Link(knn=2)},
    {"link": Link(radius=0.3)},
    {"link": None},
    {"learners": ["auto", "pounce", "specialists"]},
    {"learners": ["auto", "spine"]},
    {"window": 5},
    {"limits": {"unanswered": 3}},
]


def test_the_changes_cover_every_setting():
    settings = set(Configure.__struct_fields__) - {"graph", "once"}
    assert {name for change in CHANGES for name in change} == settings


@pytest.mark.parametrize(("kind", "seed"), [("features", 0), ("features", 1), ("payments", 2)])
def test_so_it_is_while_every_setting_changes(kind, seed):
    draw = random.Random(seed)
    steady = Engine()
    restored = Engine()
    changes = itertools.cycle(
        draw.sample(CHANGES, len(CHANGES)) + draw.sample(CHANGES, len(CHANGES))
    )
    for number, event in enumerate(rich_events(kind, seed, 320)):
        for each in [event, Configure(**next(changes))] if number % 8 == 7 else [event]:
            outputs = [], []
            for engine, found in zip((steady, restored), outputs, strict=True):
                replay(engine, [(each, "")], found.append)
            assert outputs[0] == outputs[1]
            restored = snapshot.load(snapshot.dump(restored))
    assert snapshot.dump(restored) == snapshot.dump(steady)


def test_python_and_the_command_line_open_each_others_files(cli, tmp_path):
    model = Predictor([(1, 2), (2, 3), (7, 8)], labels={1: "x"})
    model.save(tmp_path / "python.state")
    (tmp_path / "events.jsonl").write_text('{"type": "label", "vertex": 7, "label": "y"}\n')
    files = "--load-state", tmp_path / "python.state", "--save-state", tmp_path / "cli.state"
    assert cli("replay", *files, "--events", tmp_path / "events.jsonl").status == 0
    model = Predictor.load(tmp_path / "cli.state")
    assert (model.predict_one(3), model.predict_one(8), model.labels()) == (
        "x",
        "y",
        {1: "x", 7: "y"},
    )


@pytest.mark.slow
def test_output_does_not_depend_on_hash_seeds_or_threads():
    lines = b"\n".join(map(encode, stream(9)))
    command = [sys.executable, "-m", "stream_app", "replay", "--events", "-", "--out", "-"]
    one, other = (
        subprocess.check_output(
            command, input=lines, env=os.environ | {"PYTHONHASHSEED": n, "OMP_NUM_THREADS": n}
        )
        for n in "12"
    )
    assert one == other
    assert one.count(b'"prediction"') > 50


def test_an_isolated_vertex_survives():
    model = Driven("a-b")
    model.engine.apply(GraphUpdate(add_vertices=["z"]))
    assert "z" in snapshot.load(snapshot.dump(model.engine)).graphs["default"].graph.index


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[:8] + b"\0\11" + data[10:], "has format 9"),
        (lambda data: data[:-1], "damaged"),
        (lambda data: b"", "not a spinestream snapshot"),
    ],
)
def test_a_newer_or_damaged_snapshot_is_refused(spoil, message):
    with pytest.raises(SnapshotError, match=message):
        snapshot.load(spoil(snapshot.dump(Driven("a-b").engine)))
