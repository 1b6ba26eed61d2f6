"""The one loader and the one lock, on real files."""

import os
import stat
import struct
import threading
from contextlib import closing, contextmanager, suppress
from itertools import count

import pytest

from driving import Driven
from stream_app import InputError, Predictor, SnapshotError
from stream_app.engine import snapshot
from stream_app.events import Label, encode
from stream_app.state import files, log, store
from stream_app.state.store import Store


@pytest.fixture
def path(tmp_path):
    files.save(tmp_path / "kept.state", snapshot.dump(Driven("a-b b-c c-d").engine))
    return tmp_path / "kept.state"


class Writer:
    """What a server does to its files."""

    def __init__(self, path):
        self.store = Store(path)
        self.engine = files.restore(path, self.store.recover())

    def label(self, vertex, label="x"):
        self.engine.apply(Label(vertex, label))
        self.store.append(encode([Label(vertex, label)]))

    def fold(self):
        self.store.fold(snapshot.dump(self.engine))

    def close(self):
        self.store.close()


def serve_and_die(path, *vertices):
    with closing(Writer(path)) as server:
        for vertex in vertices:
            server.label(vertex)


def labelled(path):
    return "".join(sorted(Predictor.load(path).labels()))


def applied(path):
    return files.load(path).graphs["default"].applied


def modes(folder):
    return {stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()}


def test_every_reader_sees_the_logged_writes(path, cli, tmp_path):
    serve_and_die(path, "a", "b")
    (tmp_path / "link").symlink_to(path)
    assert labelled(path) == labelled(tmp_path / "link") == "ab"
    ranked = cli("rank", "--load-state", path, "--positive", "x").out
    assert {line[0] for line in ranked.splitlines()[1:]} == {"c", "d"}
    (tmp_path / "more.csv").write_text("vertex,label\nd,y\n")
    flags = "--load-state", path, "--save-state", path, "--labels", tmp_path / "more.csv"
    assert cli("replay", *flags).status == 0
    assert labelled(path) == "abd"
    assert not log.path_for(path).exists()


def test_a_file_that_a_server_holds_is_refused_before_the_work(path, cli, tmp_path):
    with closing(Writer(path)):
        with pytest.raises(InputError, match="another server or command is writing"):
            Predictor.load(path).save(path)
        refusal = cli("replay", "--edges", tmp_path / "absent.csv", "--save-state", path)
        assert "another server or command is writing" in refusal.err
    with files.reserved(path), pytest.raises(InputError, match="another server"):
        Store(path)


@pytest.mark.parametrize("folded", [False, True])
def test_a_save_never_drops_the_verdicts_taken_since_its_load(path, folded):
    model = Predictor.load(path)
    with closing(Writer(path)) as server:
        server.label("a")
        if folded:
            server.fold()
    later = Predictor.load(path)
    with pytest.raises(InputError, match="its writes would be lost"):
        model.save(path)
    later.learn_one("d", "y")
    later.save(path)
    assert labelled(path) == "ad"


def test_an_unrelated_state_does_not_replace_logged_writes(path):
    serve_and_die(path, "a")
    with pytest.raises(InputError, match="holds writes that a server acknowledged"):
        Predictor([("p", "q")]).save(path)
    assert labelled(path) == "a"
    with closing(Writer(path)) as server:
        server.fold()
    Predictor([("p", "q")]).save(path)
    assert list(path.parent.iterdir()) == [path]


def test_saving_one_graph_back_keeps_the_writes_to_the_others(path):
    with closing(Store(path)) as held:
        held.recover()
        held.append(encode([Label("p", "x", graph="other")]))
    Predictor.load(path, graph="default").save(path)
    assert Predictor.load(path, graph="other").labels() == {"p": "x"}


class Crash(BaseException):
    pass


@contextmanager
def crashing(step):
    """Let that many changes reach the disk, half of the next write, and nothing after."""
    steps = count()

    def guarded(name, real):
        def call(*arguments, **options):
            now = next(steps)
            if now < step:
                return real(*arguments, **options)
            if now == step and name == "write":
                real(arguments[0], arguments[1][: len(arguments[1]) // 2])
            raise Crash

        return call

    with pytest.MonkeyPatch.context() as patch, suppress(Crash):
        for name in ("write", "fsync", "ftruncate", "replace", "unlink"):
            patch.setattr(os, name, guarded(name, getattr(os, name)))
        yield


def test_a_crash_at_any_step_loses_no_acknowledged_write_and_repeats_none(path):
    start = path.read_bytes()
    before = applied(path)
    for step in count():
        path.write_bytes(start)
        log.path_for(path).unlink(missing_ok=True)
        acknowledged = ""
        finished = False
        with crashing(step):
            with closing(Store(path)) as held:
                engine = files.restore(path, held.recover())
                for vertex in "abc":
                    engine.apply(Label(vertex, "x"))
                    held.append(encode([Label(vertex, "x")]))
                    acknowledged += vertex
                    if vertex == "b":
                        held.fold(snapshot.dump(engine))
            Predictor.load(path).save(path)
            finished = True
        found = labelled(path)
        assert found in (acknowledged, "abc"[: len(acknowledged) + 1])
        assert applied(path) == before + len(found)
        assert modes(path.parent) == {0o600}
        serve_and_die(path, "d")
        assert labelled(path) == found + "d"
        if finished:
            break
    assert step > 25


@pytest.mark.parametrize("filler", [b"", bytes(200)])
def test_a_record_torn_at_any_byte_is_dropped_and_the_log_goes_on(path, filler):
    serve_and_die(path, "a")
    log_path = log.path_for(path)
    first_write_ends = log_path.stat().st_size
    serve_and_die(path, "b")
    whole = log_path.read_bytes()
    for size in range(len(whole)):
        log_path.write_bytes(whole[:size] + filler)
        serve_and_die(path, "c")
        assert labelled(path) == ("ac" if size >= first_write_ends else "c")


@pytest.mark.parametrize("place", [2, 6, 30, 52, 75])
def test_damage_before_the_last_record_is_an_error_and_nothing_is_removed(path, place):
    serve_and_die(path, "a", "b")
    damaged = bytearray(log.path_for(path).read_bytes())
    damaged[place] ^= 0xFF
    log.path_for(path).write_bytes(damaged)
    with pytest.raises(SnapshotError, match="at byte"):
        files.load(path)
    with pytest.raises(SnapshotError, match="at byte"):
        Predictor().save(path)
    assert log.path_for(path).read_bytes() == damaged


def test_a_load_sees_every_write_wherever_a_fold_falls(path, monkeypatch):
    real = store._read_log
    with closing(Writer(path)) as server:
        for fold_at, vertex in enumerate("ab"):
            server.label(vertex)
            reads = count()

            def logged(log_path, reads=reads, fold_at=fold_at):
                if next(reads) == fold_at:
                    server.fold()
                return real(log_path)

            monkeypatch.setattr(store, "_read_log", logged)
            assert vertex in labelled(path)


def test_loads_beside_a_busy_server_are_never_behind(path):
    acknowledged = [applied(path)]
    with closing(Writer(path)) as server:

        def work():
            for number in range(150):
                server.label("a", f"class {number % 2}")
                acknowledged.append(acknowledged[-1] + 1)
                if number % 2:
                    server.fold()

        thread = threading.Thread(target=work)
        thread.start()
        try:
            while thread.is_alive():
                least = acknowledged[-1]
                assert least <= applied(path) <= acknowledged[-1] + 1
        finally:
            thread.join()
    assert len(acknowledged) == 151


def test_only_a_log_of_version_1_may_hold_rejected_events(path):
    serve_and_die(path)
    marked = log.path_for(path).read_bytes()
    events = b'[{"type":"rank"},{"type":"label","vertex":"a","label":"x"}]'
    sealed = log.FORMAT._replace(version=1).seal(b"E" + events)
    log.path_for(path).write_bytes(marked + struct.pack(">I", len(sealed)) + sealed)
    assert labelled(path) == "a"
    log.path_for(path).write_bytes(marked + log.write_record(events))
    with pytest.raises(SnapshotError, match="acknowledged event that is now refused"):
        files.load(path)


@pytest.mark.parametrize("text", ["", "ok\n", "epoch 1: loss 0.3\n"])
def test_another_programs_log_is_left_alone(path, text):
    log.path_for(path).write_text(text)
    Predictor.load(path).save(path)
    assert log.path_for(path).read_text() == text


@pytest.mark.parametrize(("before", "after"), [(0o644, 0o600), (0o640, 0o640), (0o400, 0o600)])
def test_files_are_private_unless_shared_with_a_group_alone(path, before, after):
    assert modes(path.parent) == {0o600}
    path.chmod(before)
    with closing(Writer(path)) as server:
        server.fold()
    assert modes(path.parent) == {after}
    Predictor.load(path).save(path)
    assert modes(path.parent) == {after}


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
def test_a_compressed_state_has_a_log_too(path, suffix):
    packed = path.with_suffix(suffix)
    Predictor.load(path).save(packed)
    with closing(Writer(packed)) as server:
        server.label("a")
        server.fold()
        server.label("b")
    assert not packed.read_bytes().startswith(b"SPINE")
    assert labelled(packed) == "ab"
