"""What 0.2.0 stored must open whole, and go on about as well as that release would have.

`write_0_2_0.py` says what the files hold. They are never changed. No single answer is pinned, since
a later release may fit its learners again.
"""

import gzip
import json
import re
import runpy
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pytest

from stream_app import Predictor
from stream_app.engine import Engine, snapshot
from stream_app.events import Configure, Label, decode, encode
from stream_app.events.migrations import event_from_0_2
from stream_app.kafka.protocol.checkpoints import Checkpoints
from stream_app.kafka.protocol.partition import PartitionState
from stream_app.state import files

FOLDER = Path(__file__).parent / "0.2.0"
STREAMS = [
    "fixed",
    "features",
    "positive",
    "learners",
    "changing",
    "positive-only",
    "ageing",
    "links",
]
TOTALS = ["learner", "trials", "mistakes", "abstained", "corrections", "window_mistakes", "classes"]
LEEWAY = 1.05  # the most mistakes after an upgrade, as a ratio to the release's own
# The flag that the changelog withdraws, and members of `Learner` that the manual never showed.
GONE = re.compile(
    r"--revision|^Learner\.(form|revision|succeed|memory|feature_memory|predict_many)\b"
)


def frozen(name):
    return json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))


def plain(value):
    return json.loads(encode(value))


def totals(counts):
    return [{key: row[key] for key in TOTALS} for row in counts]


def edges_of(graph):
    return sorted(
        [source, graph.name(other), weight]
        for source, vertex in graph.index.items()
        for other, weight in zip(*(row.tolist() for row in graph.neighbours(vertex)), strict=True)
        if source < graph.name(other)
    )


def assert_same_graph(state, facts):
    graph = state.graph
    features = graph.feature_store()
    labelled = [graph.name(vertex) for vertex in graph.labelled()]
    described = {name: features.values(v) for name, v in graph.index.items() if features.has(v)}
    assert sorted(graph.index) == facts["vertices"]
    assert edges_of(graph) == facts["edges"]
    assert [(name, graph.label_of(name)) for name in labelled] == list(facts["labels"].items())
    assert described == facts["features"]
    assert state.applied == facts["applied"]
    assert plain(state.limits).items() >= facts["limits"].items()
    assert state.trials.window == facts["window"]
    settings = plain(msgspec.structs.asdict(graph.settings))
    # The release stored its default as no labelling.
    settings["labelling"] = settings["labelling"] or "fixed"
    assert {name: settings[name] for name in facts["settings"]} == facts["settings"]


def assert_whole(engine, name, facts):
    state = engine.graphs[name]
    assert_same_graph(state, facts)
    assert totals(plain(engine.counts(name))) == totals(facts["counts"])
    assert state.graph.now == facts["clock"]
    assert [vertex for vertex, _ in state.trials.state()["waiting"]] == facts["waiting"]


def assert_went_on(counts, at_cut, at_end):
    """Every learner had the release's trials since the cut, and few more mistakes, if any."""
    for ours, start, theirs in zip(plain(counts), at_cut, at_end, strict=True):
        for key in ("learner", "trials", "vertices", "edges", "applied"):
            assert ours[key] == theirs[key]
        released = theirs["mistakes"] - start["mistakes"]
        assert ours["mistakes"] - start["mistakes"] <= LEEWAY * released
        if "confirmed" in theirs:  # positive-only has no mistakes, but the places of its cases
            assert ours["confirmed"]["cases"] == theirs["confirmed"]["cases"]
            assert ours["confirmed"]["median_place"] <= theirs["confirmed"]["median_place"] + 0.05


@pytest.mark.parametrize("name", STREAMS)
def test_a_state_file_opens_whole_and_is_saved_again_whole(name):
    facts = frozen(name)["facts"]
    engine = snapshot.load((FOLDER / f"{name}.state").read_bytes())
    assert_whole(engine, "default", facts)
    assert_whole(snapshot.load(snapshot.dump(engine)), "default", facts)


@pytest.mark.parametrize("name", STREAMS)
def test_a_state_file_goes_on_as_well_as_its_release(name):
    stream = frozen(name)
    engine = snapshot.load((FOLDER / f"{name}.state").read_bytes())
    for event in decode(json.dumps(stream["after"]).encode()):
        engine.apply(event)
    assert_went_on(engine.counts("default"), stream["facts"]["counts"], stream["end"])


def test_the_write_log_adds_the_writes_that_its_state_file_lacks(tmp_path):
    for name in ("served.state", "served.state.log"):
        shutil.copy(FOLDER / name, tmp_path)
    engine = files.load(tmp_path / "served.state")
    assert_same_graph(engine.graphs["default"], frozen("served")["facts"])


def test_what_the_release_accepted_is_accepted_again():
    """0.2.0 took a class spelt like the positive one, and ignored a time that it had no use for."""
    engine = Engine()
    engine.apply(Configure(positive="fraud"))
    stored = {"type": "label", "vertex": "a", "label": "Fraud", "time": "soon"}
    engine.apply(msgspec.convert(event_from_0_2(stored), Label))
    assert engine.graphs["default"].graph.label_of("a") == "Fraud"


def test_a_predictor_keeps_ids_and_labels_that_are_not_text():
    ids = [7, (0, "b"), 2**70, b"raw", 2.5, frozenset({1}), np.int32(9), "text"]
    model = Predictor.load(FOLDER / "predictor.state")
    assert {(type(each), each) for each in model.vertices()} == {(type(each), each) for each in ids}
    assert model.labels() == {7: True, "text": False}
    assert model.counts().trials == 2


def checkpoint():
    table = msgspec.msgpack.decode((FOLDER / "changelog.msgpack").read_bytes())
    return Checkpoints(0, 1, table, None).load()


def assert_same_progress(progress, released):
    assert progress.offset == released["offset"]
    assert plain(progress.left_out) == released["left_out"] != []
    assert progress.marks.sources.keys() == released["marks"]["sources"].keys()
    positions = progress.marks.positions.of("payments")
    reached = {f"{topic}/{number}/payments": at.until for (topic, number), at in positions.items()}
    assert reached == {key: at[1] for key, at in released["marks"]["positions"]["reached"].items()}


def test_a_checkpoint_opens_whole():
    cut = frozen("cluster")["cut"]
    state = checkpoint()
    assert state.engine.graphs.keys() == cut["graphs"].keys() == {"default", "payments"}
    assert state.engine.deleted == cut["deleted"] != {}
    assert_same_progress(state.progress, cut["progress"])
    for name, facts in cut["graphs"].items():
        assert_whole(state.engine, name, facts)


@pytest.mark.parametrize(
    "start", [checkpoint, lambda: PartitionState.empty(0, 1)], ids=["tail", "all"]
)
def test_the_journal_gives_the_graphs_that_it_gave_its_release(start):
    end = frozen("cluster")["end"]
    records = msgspec.msgpack.decode((FOLDER / "journal.msgpack").read_bytes())
    state = start()
    for offset in range(state.progress.offset, len(records)):
        state.read(offset, records[offset])
    while state.pending:
        state.step()
    assert state.engine.graphs.keys() == end["graphs"].keys() == {"default", "payments", "imported"}
    assert_same_progress(state.progress, end["progress"])
    for name, facts in end["graphs"].items():
        assert_same_graph(state.engine.graphs[name], facts)
        assert state.engine.counts(name)[0].trials == facts["counts"][0]["trials"]


def test_all_that_the_release_offered_is_still_there():
    offered = json.loads((FOLDER / "surface.json").read_text())
    today = runpy.run_path(str(FOLDER.parent / "surface.py"))["surface"]()
    assert len(offered) > 400
    assert [each for each in set(offered) - set(today) if not GONE.search(each)] == []
