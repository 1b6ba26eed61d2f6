"""The fault harness notices each kind of damage."""

import json

from faults.verdict import against_the_journal, against_the_replay
from faults.witness import key_of
from stream_app.events import Query, encode


def test_lost_doubled_and_reordered_inputs_are_counted():
    a, b, c = (encode(Query(vertex, graph="ordered")) for vertex in "abc")
    assert list(against_the_journal({"ordered": [a, b, c]}, [a, b, c]).values()) == [0, 0, 0]
    assert list(against_the_journal({"ordered": [a, b, c]}, [a, a, a]).values()) == [2, 2, 1]
    assert list(against_the_journal({"ordered": [a, b, c]}, [b, a, c]).values()) == [0, 0, 1]


def test_lost_wrong_and_surplus_outputs_are_counted(tmp_path):
    def keyed(*answers):
        rows = [{"type": "prediction", "graph": "g", "applied": at, "label": label} for at, label in answers]
        return {key_of(row): json.dumps(row).encode() for row in rows}

    (tmp_path / "replayed").write_bytes(b"\n".join(keyed((1, "x"), (2, "x")).values()))
    assert list(against_the_replay(keyed((1, "x"), (2, "x")), tmp_path / "replayed", set()).values()) == [0, 0, 0]
    assert list(against_the_replay(keyed((1, "y"), (3, "x")), tmp_path / "replayed", {"bad"}).values()) == [2, 1, 1]
