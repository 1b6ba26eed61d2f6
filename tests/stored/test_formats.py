"""What earlier releases stored must open whole. The files beside this one are never changed; a new version adds more.

All but the predictor hold the first 200 events of `events-1.jsonl`: every learner, and an update half sent.
"""

from pathlib import Path

import msgspec
import pytest

from stream_app import Predictor
from stream_app.engine import Engine, snapshot
from stream_app.errors import SnapshotError
from stream_app.events import Prediction, decode
from stream_app.kafka.checkpoints import Checkpoints
from stream_app.kafka.journal import unpack

HERE = Path(__file__).parent
EVENTS = [event for line in (HERE / "events-1.jsonl").read_bytes().splitlines() for event in decode(line)]


def continued(engine):
    """What an engine says at once, and over the events that follow. Floats may differ between CPUs, so no `top`."""
    before = [(row.learner, row.trials, row.corrections, row.edges, row.applied) for row in engine.counts("default")]
    outputs = [output for event in EVENTS[200:] for output in engine.apply(event)]
    return before, [(o.seq, o.by["spine"], o.by["pounce"], o.by["auto"]) for o in outputs if isinstance(o, Prediction)]


@pytest.fixture(scope="module")
def expected():
    engine = Engine()
    for event in EVENTS[:200]:
        engine.apply(event)
    return continued(engine)


def test_snapshot_1(expected):
    assert continued(snapshot.load((HERE / "snapshot-1.bin").read_bytes())) == expected


def test_changelog_1(expected):
    ledger = Checkpoints(0, 1, msgspec.msgpack.decode((HERE / "changelog-1.bin").read_bytes()), None).load()
    assert (ledger.progress.offset, ledger.progress.marks.sources) == (1, {"in/0": [(199, 0, 5)]})
    assert continued(ledger.engine) == expected


def test_journal_1():
    value = (HERE / "journal-1.bin").read_bytes()
    assert [entry[3] for entry in unpack(value, 0, 0).entries] == EVENTS[:200]
    with pytest.raises(SnapshotError, match="journal partition 3 offset 9: the journal record has format 2"):
        unpack(value[:9] + b"\2" + value[10:], 3, 9)


def test_predictor_1():
    model = Predictor.load(HERE / "predictor-1.bin")
    assert (model.labels(), model.predict_one((0, "b")), model.counts().trials) == ({7: True}, True, 1)
