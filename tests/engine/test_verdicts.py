"""A vertex's history of labels, and taking a verdict back."""

import msgspec
import pytest

from stream_app import Predictor
from stream_app.engine import Engine, snapshot
from stream_app.engine.label_records import MOST_FOR_A_VERTEX
from stream_app.errors import EventError
from stream_app.events import (
    Configure,
    Defaults,
    Edge,
    GraphUpdate,
    Label,
    LabelRecord,
    Limits,
    Query,
)
from stream_app.events.migrations import event_from_0_2


def ring(defaults=None, **settings):
    engine = Engine()
    engine.apply(defaults or Defaults())
    engine.apply(Configure(**settings))
    engine.apply(GraphUpdate(add_edges=[Edge(f"v{k}", f"v{(k + 1) % 60}") for k in range(60)]))
    return engine


def history(engine, vertex):
    return engine.label_history("default", vertex)


def counted(engine):
    return [msgspec.structs.replace(row, applied=0) for row in engine.counts("default")]


@pytest.mark.parametrize("labelling", [None, "fixed", "changing", "positive-only"])
def test_a_history_has_who_why_when_and_the_score_before(labelling):
    engine = ring(positive="fraud", labelling=labelling)
    engine.apply(Label("v0", "fraud"))
    engine.apply(Label("v30", "ok"))
    expected = []
    for time, label, by, note in [
        (10, "ok", None, None),
        (20, None, "desk 1", None),
        (30, "fraud", "desk 2", "a chargeback"),
    ]:
        engine.apply(Query("v1", time=time))
        score = engine.look_up(Query("v1")).score
        engine.apply(Label("v1", label, time=time, by=by, note=note))
        expected.append(LabelRecord(label, by, note, time, score))
        assert score is not None
        assert history(engine, "v1") == expected
        assert history(snapshot.load(snapshot.dump(engine)), "v1") == expected


def test_a_history_is_bounded_and_goes_with_its_vertex():
    engine = ring()
    empty = engine.memory()
    for k in range(MOST_FOR_A_VERTEX + 5):
        engine.apply(Label("v1", "x", note=str(k)))
    assert [int(record.note) for record in history(engine, "v1")] == list(range(5, 25))
    assert engine.memory() > empty + 10_000
    engine.apply(GraphUpdate(remove_vertices=["v1"]))
    engine.apply(GraphUpdate(add_vertices=["v1"]))
    assert history(engine, "v1") == history(engine, "unknown") == []
    assert engine.memory() < empty + 1000


def test_a_late_verdict_takes_its_place_and_one_sent_again_is_kept_once():
    engine = ring()
    for _ in range(2):
        engine.apply(Label("v1", "x", time=20, by="desk 1"))
        engine.apply(Label("v1", "y", time=10, by="desk 2"))
    assert [record.label for record in history(engine, "v1")] == ["y", "x"]


def test_a_plain_label_has_a_history_and_stores_nothing():
    engine = ring()
    engine.apply(Label("v1", "x", time=5))
    assert history(engine, "v1") == [LabelRecord("x", None, None, 5, None)]
    assert "records" not in snapshot.dump_graph(engine, "default")


def test_notes_are_refused_past_the_limit_and_an_older_graph_pays_for_nothing_else():
    engine = ring(Defaults(revision=2, limits=Limits(memory_mb=1)))
    engine.apply(Label("v0", "x"))
    engine.apply(Label("v1", "y"))
    before = engine.memory()
    for label in "xy" * 10:
        engine.apply(Label("v1", label))
    assert engine.memory() == before
    with pytest.raises(EventError, match="limit is 1 MB"):
        for k in range(120):
            engine.apply(Label(f"v{k % 60}", "x", note="n" * 4000))
    with pytest.raises(EventError, match="over 256"):
        Label("v1", "x", by="b" * 257)


@pytest.mark.parametrize(
    "settings", [{}, {"positive": "x"}, {"positive": "x", "labelling": "positive-only"}]
)
def test_an_undone_verdict_leaves_the_counts(settings):
    engine = ring(**settings)
    for k in range(9):
        engine.apply(Label(f"v{5 * k}", "xy"[k % 2]))
    nine = counted(engine)
    engine.apply(Label("v51", "x"))
    assert counted(engine) != nine
    engine = snapshot.load(snapshot.dump(engine))
    engine.apply(Label("v51", None, scored=False))
    assert counted(engine) == nine

    engine.apply(Label("v51", "x"))
    engine.apply(Label("v10", None))
    engine.apply(Label("v10", "x"))
    row = engine.counts("default")[0]
    assert row.confirmed.cases == 6 if "labelling" in settings else row.trials == 10
    assert row.window_mistakes == row.mistakes


def test_a_withdrawal_that_0_2_0_stored_keeps_its_trial_and_has_no_condition():
    engine = ring()
    engine.apply(Label("v1", "x"))
    stored = {"type": "label", "vertex": "v1", "label": None, "expect": "y", "by": {}}
    engine.apply(msgspec.convert(event_from_0_2(stored), Label))
    assert engine.counts("default")[0].trials == 1


def test_a_predictor_gives_a_history_in_its_callers_values():
    model = Predictor([(1, 2)])
    model.learn_one(1, 7, by="desk 2", note="called")
    model.learn_one(1, None)
    found = [(past.label, past.by, past.note) for past in model.history(1)]
    assert found == [(7, "desk 2", "called"), (None, None, None)]
