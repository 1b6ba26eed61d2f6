"""The fault runs notice each kind of damage."""

import json

import pytest

from faults.outputs import is_valid_repeat, key_of
from faults.verdict import (
    against_the_conflicts,
    against_the_journal,
    against_the_replay,
    events_after,
    paths_in,
)
from stream_app.events import MAX_K, Defaults, Interaction, Label, Query, Rejected, Sweep, encode


def prediction(applied, label, **fields):
    output = {"type": "prediction", "graph": "g", "applied": applied, "label": label, **fields}
    return json.dumps(output).encode()


def alert(applied, graph="g", **fields):
    output = {"type": "alert", "graph": graph, "applied": applied, "vertex": "a", **fields}
    return json.dumps(output).encode()


def conflict(reason, where):
    return encode(Rejected(reason, where, "g", conflict=True))


def by_key(*lines):
    return {key_of(json.loads(line)): line for line in lines}


def counts(verdict):
    return list(verdict.values())


def test_lost_doubled_and_reordered_inputs_are_counted():
    a, b, c = (encode(Query(vertex, graph="ordered")) for vertex in "abc")
    sent = {"ordered": [a, b, c]}
    assert counts(against_the_journal(sent, [a, b, c])) == [0, 0, 0]
    assert counts(against_the_journal(sent, [a, a, a])) == [2, 2, 1]
    assert counts(against_the_journal(sent, [b, a, c])) == [0, 0, 1]


def test_lost_wrong_and_surplus_outputs_are_counted():
    replayed = [prediction(1, "x"), prediction(2, "x")]
    assert counts(against_the_replay(by_key(*replayed), [], replayed, set())) == [0, 0, 0]
    written = by_key(prediction(1, "y"), prediction(3, "x"))
    assert counts(against_the_replay(written, [], replayed, {"bad"})) == [2, 1, 1]


def test_before_the_upgrade_an_answer_may_differ_but_not_its_facts():
    replayed = [prediction(1, "x", seq=1)]
    other_label = by_key(prediction(1, "y", seq=1))
    other_count = by_key(prediction(1, "x", seq=2))
    assert counts(against_the_replay(other_label, replayed, [], set())) == [0, 0, 0]
    assert counts(against_the_replay(other_count, replayed, [], set())) == [0, 1, 0]
    assert counts(against_the_replay({}, replayed, [], set())) == [1, 0, 0]


def test_alerts_are_free_only_up_to_the_upgrade():
    answer = prediction(5, "x")
    early = [alert(2), answer]
    assert counts(against_the_replay(by_key(alert(5), answer), early, [], set())) == [0, 0, 0]
    assert counts(against_the_replay(by_key(alert(6), answer), early, [], set())) == [0, 0, 1]
    assert counts(against_the_replay(by_key(answer), early, [alert(6)], set())) == [1, 0, 0]


def test_conflicts_must_be_the_replays_wherever_they_are_placed():
    replayed = [conflict("a has no label", "line 1"), conflict("a has no label", "line 2")]
    same = [conflict("a has no label", "offset 7"), conflict("a has no label", "offset 9")]
    other = [same[0], conflict("b has no label", "offset 9")]
    assert counts(against_the_conflicts(same, replayed)) == [0, 0]
    assert counts(against_the_conflicts(other, replayed)) == [1, 1]
    assert counts(against_the_replay(by_key(*same), [], replayed, set())) == [0, 0, 0]


def test_a_path_counts_only_if_todays_workers_took_it():
    plain = map(encode, (Label("a", None), Sweep(MAX_K)))
    assert not any(counts(paths_in(plain, [alert(1, "accounts"), alert(1, revision=3)])))
    rich = map(encode, (Interaction("a", "b"), Label("a", None, expect="x"), Sweep()))
    assert all(counts(paths_in(rich, [alert(1, "accounts", revision=3), conflict("", "")])))


@pytest.mark.parametrize(
    ("label", "revision", "valid"),
    [("x", 2, True), ("y", 3, True), ("y", 2, False), ("x", 1, False)],
)
def test_a_repeat_may_differ_only_with_a_higher_revision(label, revision, valid):
    repeat = prediction(1, label, revision=revision)
    assert is_valid_repeat(prediction(1, "x", revision=2), repeat) == valid


def test_the_events_after_an_export_are_found_graph_by_graph():
    defaults = encode(Defaults())
    a1, a2, b1, b2 = (encode(Query(vertex, graph=graph)) for graph in "ab" for vertex in "12")
    later = events_after([defaults, a1, a2, b1, b2], earlier=[defaults, a1, b1])
    assert list(later) == [defaults, a2, b2]
