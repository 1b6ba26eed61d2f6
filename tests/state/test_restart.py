"""A server's writes and restarts. Its backend and its engine host both run in this process."""

import argparse
import asyncio
import errno
import json
import os
import struct
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from stream_app import Predictor
from stream_app.cli import replay, serve
from stream_app.engine import snapshot
from stream_app.events import DeleteGraph, Edge, Features, GraphUpdate, Interaction, Label, Rank
from stream_app.state import files, intake, log, server_inputs
from stream_app.web.backends.local import LocalBackend
from stream_app.web.errors import HttpError
from stream_app.web.host import base
from stream_app.web.host.local import LocalHost


class Server:
    """Starts at once, and is killed at the end of its block."""

    def __init__(self, *flags):
        parser = argparse.ArgumentParser()
        serve.add_arguments(parser)
        args = parser.parse_args(["--allow-writes", "--learner", "spine", *flags])
        scheduler = SimpleNamespace(
            fork_answers_reads=nullcontext, answer_waiting_reads=lambda: None
        )
        self.host = LocalHost(scheduler, serve.server_inputs(args))
        process = SimpleNamespace(change=self._call, read_in_fork=self._call)
        self.backend = LocalBackend(process, serve.state_paths(args))
        asyncio.run(self.backend.open())

    async def _call(self, method, *arguments):
        if method.startswith("prepare"):  # it only loads compiled loops early
            return None
        return getattr(self.host, method)(*arguments)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.backend._store.close()  # releases the lock, and saves nothing

    def post(self, *events):
        """Return the status, and how many events were accepted."""
        reply = asyncio.run(self.backend.write("default", list(events)))
        return reply.status, json.loads(reply.body)["accepted"]

    def dump(self):
        return snapshot.dump(self.host.engine_for("default"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target,weight\na,b,2\nb,c,1\nc,d,1\nd,e,1\na,b,1\n")
    (tmp_path / "labels.csv").write_text("vertex,label\na,fraud\nb,fraud\ne,ok\n")
    (tmp_path / "features.csv").write_text("vertex,age,town\na,30,Ely\nb,40,Rye\n")
    return tmp_path


FILES = "--edges", "edges.csv", "--labels", "labels.csv", "--repeated-edges", "sum"


def add(file, text):
    file.write_text(file.read_text() + text)


def labels():
    return Predictor.load("kept").labels()


def weights(vertex):
    graph = files.load("kept").graphs["default"].graph
    others, found = graph.neighbours(graph.index[vertex])
    return dict(zip(map(graph.name, others.tolist()), found.tolist(), strict=True))


@pytest.mark.parametrize("flag", ["--load-state", "--save-state"])
def test_a_restart_undoes_nothing_and_takes_what_is_new(folder, flag):
    if flag == "--load-state":
        Predictor([("e", "f")]).save("kept")
    flags = flag, "kept", *FILES, "--features", "features.csv"
    with Server(*flags) as server:
        server.post(Label("a", "ok"), Label("b", None), Features("a", {"age": 31.0}))
        server.post(GraphUpdate(remove_vertices=["e"], remove_edges=[Edge("b", "c")]))
        before = server.dump()
    for _ in range(2):
        with Server(*flags) as server:
            assert server.dump() == before

    Predictor.load("kept").save("kept")
    add(folder / "labels.csv", "c,fraud\n")
    add(folder / "edges.csv", "b,a,4\na,z,1\n")
    for _ in range(2):
        with Server(*flags):
            assert labels() == {"a": "ok", "c": "fraud"}
            assert weights("a") == {"b": 7, "z": 1}
            assert "e" not in Predictor.load("kept").vertices()


def test_a_label_that_changes_in_the_file_arrives_each_time(folder):
    for label in ("fraud", "ok", "fraud"):
        (folder / "labels.csv").write_text(f"vertex,label\na,{label}\n")
        with Server("--save-state", "kept", *FILES):
            assert labels() == {"a": label}


def test_labels_that_gain_times_are_not_new(folder):
    with Server("--save-state", "kept", *FILES) as server:
        server.post(Label("a", "ok"), Label("b", None))
    for time in ("", "2026-03-01"):
        rows = f"a,fraud,2026-03-01\nb,fraud,{time}\nc,ok,2026-03-02\n"
        (folder / "labels.csv").write_text(f"vertex,label,time\n{rows}")
        with Server("--save-state", "kept", *FILES):
            assert labels() == {"a": "ok", "c": "ok", "e": "ok"}


def test_only_the_feature_that_changed_is_taken(folder, monkeypatch):
    flags = "--save-state", "kept", *FILES, "--features", "features.csv"
    with Server(*flags):
        (folder / "features.csv").write_text("vertex,age,town\nb,40,Rye\na,30,Hay\n")
    given = []

    def note_features(engine, dataset, *_, **__):
        given.extend(dataset.features)

    monkeypatch.setattr(server_inputs, "learn_dataset", note_features)
    with Server(*flags):
        assert [(row.vertex, row.values) for row in given] == [("a", {"town": "Hay"})]


def test_rows_with_times_count_once_even_when_two_are_equal(folder):
    (folder / "edges.csv").write_text("source,target,time\na,b,2026-03-01\nb,c,2026-03-02\n")
    (folder / "labels.csv").write_text("vertex,label,time\na,x,2026-03-01\na,y,2026-03-02\n")
    flags = "--save-state", "kept", *FILES, "--edge-lifetime", "30d", "--labelling", "changing"
    with Server(*flags) as server:
        before = server.dump()
    with Server(*flags) as server:
        assert server.dump() == before
    add(folder / "edges.csv", "a,b,2026-03-01\n")
    add(folder / "labels.csv", "a,x,2026-03-03\n")
    with Server(*flags):
        assert weights("b") == {"a": 2, "c": 1}
        assert labels() == {"a": "x"}


@pytest.mark.parametrize("time", ["", "2026-03-01"])
def test_a_first_labels_file_corrects_a_trained_state_but_not_a_servers(folder, time):
    rows = f"a,fraud,{time}\nb,fraud,{time}\ne,ok,2026-03-01\n"
    (folder / "labels.csv").write_text(f"vertex,label,time\n{rows}")
    Predictor([("a", "b")], labels={"a": "ok"}).save("kept")
    with Server("--load-state", "kept", "--labels", "labels.csv"):
        assert labels()["a"] == "fraud"
    Predictor([("a", "b")]).save("kept")
    with Server("--load-state", "kept") as server:
        server.post(Label("a", "ok"))
    with Server("--load-state", "kept", "--labels", "labels.csv"):
        assert labels() == {"a": "ok", "b": "fraud", "e": "ok"}


@pytest.mark.parametrize("flag", ["--load-state", "--save-state"])
def test_the_files_of_a_server_that_noted_no_rows_are_not_taken_twice(folder, flag):
    with Server("--save-state", "kept", *FILES) as server:
        server.post(Label("a", "ok"))
        (folder / "kept").write_bytes(server.dump())
    sealed = log.FORMAT._replace(version=1).seal(b"M" + bytes(32))
    (folder / "kept.log").write_bytes(struct.pack(">I", len(sealed)) + sealed)
    for _ in range(2):
        with Server(flag, "kept", *FILES):
            assert labels()["a"] == "ok"
            assert weights("a") == {"b": 3}


def test_a_deleted_graph_stays_deleted():
    with Server("--save-state", "kept", *FILES) as server:
        server.post(DeleteGraph())
    with Server("--save-state", "kept", *FILES):
        assert files.load("kept").graphs == {}


def test_rows_that_have_left_the_files_are_remembered_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(intake, "SPARE_ROWS", 10)
    taken = intake.TakenRows()
    sizes = []
    for day in range(6):
        taken = taken.updated(np.arange(5 * day, 5 * day + 5, dtype=np.uint64), np.ones(5))
        sizes.append(len(taken.keys))
    assert sizes == [5, 10, 15, 20, 5, 10]


def test_the_log_holds_only_accepted_events(folder):
    with Server("--save-state", "kept", *FILES) as server:
        assert server.post(Rank(), Label("c", "ok")) == (422, 1)
        assert b"rank" not in (folder / "kept.log").read_bytes()
        assert snapshot.dump(files.load("kept")) == server.dump()


def test_a_verdict_whose_expectation_failed_is_never_applied():
    with Server("--save-state", "kept", *FILES) as server:
        assert server.post(Label("a", "ok", expect=None)) == (409, 0)
        assert server.post(Label("c", "ok", expect=None)) == (200, 1)
    assert labels() == {"a": "fraud", "b": "fraud", "c": "ok", "e": "ok"}


def test_an_update_with_a_rejected_piece_stays_rejected():
    def piece(nth, more=True):
        return GraphUpdate([Edge("a", f"new {nth}")], more=more, nth_piece=nth)

    with Server("--save-state", "kept", *FILES) as server:
        for event in (piece(1), piece(3), piece(2, more=False), piece(1), piece(2, more=False)):
            server.post(event)
            assert snapshot.dump(files.load("kept")) == server.dump()
    assert weights("a") == {"b": 3, "new 1": 1, "new 2": 1}


def test_a_write_that_cannot_be_logged_is_not_made(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with Server("--save-state", "kept", *FILES) as server:
        server.post(Label("c", "ok"))
        before = server.dump()
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", full)
            with pytest.raises(HttpError, match="was not made"):
                server.post(Label("d", "ok"))
        assert server.dump() == before
        assert server.post(Label("a", None)) == (200, 1)
    assert labels() == {"b": "fraud", "c": "ok", "e": "ok"}


@pytest.mark.parametrize(
    ("time", "lifetime"), [("", ()), ("1772352300", ()), ("1772352300", ("--edge-lifetime", "9d"))]
)
def test_a_restart_counts_each_interaction_once(folder, time, lifetime):
    def row(text):
        return f"{text},{time}\n"

    def totals():
        graph = files.load("kept").graphs["default"].graph
        kinds = {name: graph.kinds.of(slot) for name, slot in graph.index.items()}
        return graph.activity.interactions, [name for name in kinds if kinds[name]]

    paid = folder / "paid.csv"
    header = "source,target,target_kind,relation,amount,time\n"
    paid.write_text(header + row("a,b,,pays,5") + row("a,b,,pays,5") + row("a,7,device,uses,"))
    flags = "--save-state", "kept", "--edges", "paid.csv", *lifetime
    with Server(*flags) as server:
        server.post(Interaction("a", "b", "pays", {"amount": 5.0}))
    with Server(*flags):
        assert totals() == (4, ["device:7"])

    add(paid, row("a,b,,pays,5") + row("b,a,,pays,5") + row("b,8,device,uses,"))
    for _ in range(2):
        with Server(*flags):
            assert totals() == (7, ["device:7", "device:8"])


PAYMENTS = "source,target,amount,time\n1,2,5,2026-03-01\n1,2,5,2026-03-01\n2,3,7,2026-03-02\n"


def replay_and_save(*flags):
    parser = argparse.ArgumentParser()
    replay.add_arguments(parser)
    replay.run(parser.parse_args(["--learner", "spine", "--save-state", "kept", *flags]))


def interactions():
    return files.load("kept").graphs["default"].graph.interactions


@pytest.mark.parametrize("flags", [(), ("--timed",), ("--edge-lifetime", "30d")])
def test_a_server_does_not_count_again_what_a_replay_took(folder, flags):
    (folder / "paid.csv").write_text(PAYMENTS)
    replay_and_save("--edges", "paid.csv", *flags)
    with Server("--load-state", "kept", "--edges", "paid.csv"):
        assert interactions() == 3

    (folder / "later.csv").write_text("source,target,amount,time\n3,4,1,2026-03-03\n")
    replay_and_save("--load-state", "kept", "--edges", "later.csv")
    add(folder / "paid.csv", "3,4,1,2026-03-03\n4,5,1,2026-03-04\n")
    with Server("--load-state", "kept", "--edges", "paid.csv"):
        assert interactions() == 5


def test_a_server_takes_the_rows_that_a_replay_rejected(folder):
    (folder / "paid.csv").write_text(PAYMENTS)
    replay_and_save("--edges", "paid.csv", "--edge-lifetime", "30d", "--limit", "vertices=2")
    assert interactions() == 2
    with Server("--load-state", "kept", "--edges", "paid.csv", "--limit", "vertices=3"):
        assert interactions() == 3


@pytest.mark.parametrize("lifetime", [None, "30d"])
def test_a_server_does_not_count_again_what_python_took_in_batches(folder, lifetime):
    (folder / "paid.csv").write_text(PAYMENTS)
    frame = pd.read_csv("paid.csv")
    model = Predictor(frame[:1], learners=["spine"], edge_lifetime=lifetime)
    model.save("kept")
    model.interact_many(frame[1:])
    model.save("kept")
    add(folder / "paid.csv", "1,2,5,2026-03-01\n")
    with Server("--load-state", "kept", "--edges", "paid.csv"):
        assert interactions() == 4


@pytest.mark.parametrize("by_python", [False, True])
def test_summed_weights_and_changing_labels_in_a_state_are_not_taken_again(folder, by_python):
    (folder / "labels.csv").write_text("vertex,label,time\na,wet,2026-03-01\na,dry,2026-03-02\n")
    if by_python:
        settings = {"repeated_edges": "sum", "labelling": "changing", "learners": ["spine"]}
        Predictor(pd.read_csv("edges.csv"), labels=pd.read_csv("labels.csv"), **settings).save(
            "kept"
        )
    else:
        replay_and_save(*FILES, "--labelling", "changing")
    applied = files.load("kept").graphs["default"].applied
    with Server("--load-state", "kept", *FILES):
        assert weights("a") == {"b": 3}
        assert files.load("kept").graphs["default"].applied == applied


def test_a_first_labels_file_replaces_labels_that_no_server_took():
    Predictor([("a", "b")], labels={"a": "ok"}, directed=True, learners=["spine"]).save("kept")
    with Server("--load-state", "kept", *FILES):
        assert labels()["a"] == "fraud"


@pytest.mark.parametrize("may_change", [True, False])
def test_a_server_loads_the_loops_that_its_graph_may_need(monkeypatch, may_change):
    asked = []
    monkeypatch.setattr(base, "warm_up_auto", lambda mode, **needs: asked.append((mode, needs)))
    flags = "--learner", "auto", "--labelling", "changing", "--edges", "edges.csv"
    with Server("--save-state", "kept", *flags) as server:
        server.host.prepare_for_graphs(may_change)
    assert asked == [("changing", {"asking": True, "features": False, "interactions": may_change})]
