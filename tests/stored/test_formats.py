"""What earlier releases stored must open whole. The data files beside this one are never changed; a release adds more.

All but the predictor hold the first 200 events of `events-1.jsonl`: every learner, and an update half sent.
`answers-1.jsonl` is what release 0d03d8f said to the other events, and `surface-1.json` is what it offered.
"""

import json
import runpy
from pathlib import Path

import msgspec
import pytest

import local_release
from local_kafka import Unavailable
from stream_app import Predictor
from stream_app.engine import snapshot
from stream_app.errors import SnapshotError
from stream_app.events import Prediction, Query, Report, decode, encode
from stream_app.kafka.checkpoints import Checkpoints
from stream_app.kafka.journal import unpack

HERE = Path(__file__).parent
EVENTS = [event for line in (HERE / "events-1.jsonl").read_bytes().splitlines() for event in decode(line)]


def plain(lines):
    """Floats may differ in their last places between CPUs."""
    return [json.loads(line, parse_float=lambda text: round(float(text), 6)) for line in lines]


def assert_released_answers(lines):
    frozen = plain((HERE / "answers-1.jsonl").read_text().splitlines())
    assert len(frozen) > 25
    assert [{key: ours[key] for key in theirs} for ours, theirs in zip(plain(lines), frozen, strict=True)] == frozen


def continued(engine):
    return [encode(output) for event in [*EVENTS[200:], Report()] for output in engine.apply(event)]


def test_snapshot_1_goes_on_exactly_as_its_release_did():
    engine = snapshot.load((HERE / "snapshot-1.bin").read_bytes())
    assert_released_answers(continued(snapshot.load(snapshot.dump(engine))))
    assert_released_answers(continued(engine))


def test_changelog_1_goes_on_exactly_as_its_release_did():
    state = Checkpoints(0, 1, msgspec.msgpack.decode((HERE / "changelog-1.bin").read_bytes()), None).load()
    assert (state.progress.offset, state.progress.marks.sources) == (1, {"in/0": [(199, 0, 5)]})
    assert_released_answers(continued(state.engine))


def test_journal_1():
    value = (HERE / "journal-1.bin").read_bytes()
    record = unpack(value, 0, 0)
    assert ([entry[3] for entry in record.entries], record.defaults.revision) == (EVENTS[:200], 1)
    with pytest.raises(SnapshotError, match="journal partition 3 offset 9: the journal record has format 9"):
        unpack(value[:9] + b"\11" + value[10:], 3, 9)


def test_an_upgraded_graph_keeps_its_counts_and_what_auto_has_learned():
    old, new = (snapshot.load((HERE / "snapshot-1.bin").read_bytes()) for _ in range(2))
    new.upgrade()
    before, after = ([(row.learner, row.trials, row.mistakes) for row in each.counts("default")] for each in (old, new))
    assert before == after
    graph = new.graphs["default"].graph
    pairs = [(old.look_up(Query(name)), new.look_up(Query(name))) for name in graph.index]
    open_ones = [(was, now) for was, now in pairs if isinstance(was, Prediction) and was.basis == "graph"]
    assert {(was.revision, now.revision) for was, now in open_ones} == {(1, 2)}
    assert [now.confidence for _, now in open_ones] == pytest.approx([was.confidence for was, _ in open_ones], abs=0.02)


def test_all_that_the_release_offered_is_still_there():
    frozen = json.loads((HERE / "surface-1.json").read_text())
    assert len(frozen) > 400
    assert set(frozen) - set(runpy.run_path(str(HERE / "surface.py"))["surface"]()) == set()


@pytest.mark.slow
def test_the_frozen_files_are_those_of_the_real_release(unavailable):
    try:
        answers = local_release.python(HERE / "answers.py", HERE / "events-1.jsonl").stdout
    except Unavailable as reason:
        unavailable(str(reason))
    assert_released_answers(answers.splitlines())
    assert local_release.python(HERE / "surface.py").stdout == (HERE / "surface-1.json").read_text()


def test_predictor_1():
    model = Predictor.load(HERE / "predictor-1.bin")
    assert (model.labels(), model.predict_one((0, "b")), model.counts().trials) == ({7: True}, True, 1)
