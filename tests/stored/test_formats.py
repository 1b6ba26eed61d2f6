"""What release 0.1.0 stored must open whole. Its files beside this one are never changed.

All but the predictor hold the first 200 events of `events-1.jsonl`, which use every learner and end
with an update half sent. `surface-1.json` lists the flags, names and fields of that release.
"""

import json
import runpy
from pathlib import Path

import msgspec
import pytest

from stream_app import Predictor
from stream_app.engine import Engine, snapshot
from stream_app.errors import SnapshotError
from stream_app.events import Label, decode
from stream_app.kafka.protocol.checkpoints import Checkpoints
from stream_app.kafka.protocol.journal import unpack

HERE = Path(__file__).parent


def as_meant(event):
    """In that release, a withdrawal left its trial in the counts."""
    is_withdrawal = type(event) is Label and event.label is None
    return msgspec.structs.replace(event, keep_trial=True) if is_withdrawal else event


LINES = (HERE / "events-1.jsonl").read_bytes().splitlines()
EVENTS = [as_meant(event) for line in LINES for event in decode(line)]


def assert_whole(engine):
    """The graph is what today's code makes of the same events, now and after the remaining ones."""
    fresh = Engine()
    for event in EVENTS[:200]:
        fresh.apply(event)
    assert facts(engine) == facts(fresh)
    for event in EVENTS[200:]:
        fresh.apply(event)
        engine.apply(event)
    assert facts(engine) == facts(fresh)


def facts(engine):
    graph = engine.graphs["default"].graph
    edges = {
        (name, graph.name(other))
        for name, v in graph.index.items()
        for other in graph.neighbours(v)[0]
    }
    labels = {name: graph.label_of(name) for name in graph.index}
    counts = [
        (row.learner, row.trials, row.corrections, row.applied) for row in engine.counts("default")
    ]
    return edges, labels, counts


def test_snapshot_1():
    data = (HERE / "snapshot-1.bin").read_bytes()
    assert_whole(snapshot.load(data))
    assert_whole(snapshot.load(snapshot.dump(snapshot.load(data))))


def test_changelog_1():
    state = Checkpoints(
        0, 1, msgspec.msgpack.decode((HERE / "changelog-1.bin").read_bytes()), None
    ).load()
    assert (state.progress.offset, list(state.progress.marks.sources)) == (1, ["in/0"])
    assert_whole(state.engine)


def test_journal_1():
    value = (HERE / "journal-1.bin").read_bytes()
    record = unpack(value, 0, 0)
    expected = [
        msgspec.structs.replace(e, new_class=True) if type(e) is Label else e for e in EVENTS[:200]
    ]
    assert [entry[3] for entry in record.entries] == expected
    with pytest.raises(
        SnapshotError, match="journal partition 3 offset 9: the journal record has format 9"
    ):
        unpack(value[:9] + b"\11" + value[10:], 3, 9)


def test_all_that_the_release_offered_is_still_there():
    frozen = json.loads((HERE / "surface-1.json").read_text())
    assert len(frozen) > 400
    gone = set(frozen) - set(runpy.run_path(str(HERE / "surface.py"))["surface"]())
    # The manual never showed `Learner.memory`.
    assert [name for name in gone if not name.startswith("Learner.memory")] == []


def test_predictor_1():
    model = Predictor.load(HERE / "predictor-1.bin")
    assert model.labels() == {7: True}
    assert model.predict_one((0, "b")) is True
    assert model.counts().trials == 1
