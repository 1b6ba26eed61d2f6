"""What is served, and what counts."""

import pytest

from driving import Driven
from stream_app.events import ClassScore, Configure, Query, Report
from stream_app.learners import BUILT_IN

EVERY = tuple(BUILT_IN)


def totals(model, place=0):
    counts = model.counts(place)
    return counts.trials, counts.mistakes, counts.abstained, counts.corrections


def test_with_no_label_in_reach_all_abstain_but_majority():
    model = Driven("a-b b-c x-y", *EVERY)
    assert set(model.ask("a").by.values()) == {None}
    model.tell(a="fraud", c="ok")
    for vertex in ("x", "unknown"):
        answer = model.ask(vertex)
        assert (answer.label, answer.basis, answer.confidence) == (None, "none", None)
        assert answer.by == dict.fromkeys(EVERY) | {"majority": "fraud"}
    assert model.graph.vertices == 5


def test_a_late_label_is_scored_against_the_answer_served():
    model = Driven("a-b b-c c-x x-n")
    model.tell(a="ok", scored=False)
    assert model.ask("x").label == "ok"
    model.tell(n="fraud", scored=False)
    model.tell(x="fraud")
    assert totals(model) == (1, 1, 0, 0)


def test_the_latest_answer_is_the_one_scored():
    model = Driven("a-b b-c c-x x-n")
    model.tell(a="ok", scored=False)
    model.ask("x")
    model.tell(n="fraud", scored=False)
    model.trial("x", "fraud")
    assert totals(model) == (1, 0, 0, 0)


def test_abstentions_are_not_hidden():
    model = Driven("a-b b-c c-d")
    for vertex in "abcd":
        model.ask(vertex)
    model.tell(**dict.fromkeys("abcd", "ok"))
    assert totals(model) == (4, 4, 4, 0)


def test_a_label_with_no_query_is_scored_before_it_is_learned():
    model = Driven("a-b", *EVERY)
    model.tell(a="x", b="y")
    assert {totals(model, place) for place in range(len(EVERY))} == {(2, 2, 1, 0)}


def test_asking_changes_no_answer():
    model = Driven("a-b b-c c-d d-e b-d", *EVERY)
    model.tell(a="1", e="2")
    first, *_, again = (model.ask(vertex) for vertex in "cbdc")
    assert (first.by, first.top) == (again.by, again.top)
    assert (first.seq, again.seq) == (1, 4)


def test_a_known_label_is_not_overridden_and_not_kept_for_scoring():
    model = Driven("a-b a-c a-d", *EVERY)
    model.tell(a="1", b="0", c="0", d="0", scored=False)
    answer = model.ask("a")
    assert (answer.label, answer.basis, set(answer.by.values())) == ("1", "known", {"1"})
    model.tell(a=None)
    model.tell(a="1")
    assert totals(model) == (1, 1, 0, 0)


def test_repeats_corrections_and_withdrawals_are_no_trials():
    model = Driven("a-b")
    for label in ("x", "x", "y"):
        model.tell(a=label)
    assert totals(model) == (1, 1, 1, 1)
    for _ in range(2):
        model.tell(a=None)
    assert totals(model) == (0, 0, 0, 1)
    assert model.ask("b").label is None


def test_a_label_creates_its_vertex_and_minus_one_is_a_class():
    model = Driven("")
    model.tell(a=1, b=1, c=-1, d=-1)
    assert (model.graph.vertices, sorted(score.label for score in model.counts().classes)) == (
        4,
        ["-1", "1"],
    )


def test_the_window_rolls_and_classes_are_scored():
    model = Driven("a-b b-c c-d d-e", window=2)
    model.tell(a="x", b="x", c="y", d="y", e="y")
    counts = model.counts()
    assert (counts.mistakes, counts.window_trials, counts.window_mistakes) == (2, 2, 0)
    assert counts.classes == [
        ClassScore("y", 3, 2, 2, 1.0, pytest.approx(2 / 3)),
        ClassScore("x", 2, 2, 1, 0.5, 0.5),
    ]


def test_a_learner_added_later_starts_from_the_known_labels():
    model = Driven("a-b b-c")
    model.tell(a="x")
    model.engine.apply(Configure(["pounce", "spine"]))
    assert model.trial("c", "x").learner == "pounce"
    assert (totals(model, 0), totals(model, 1)) == ((1, 0, 0, 0), (2, 1, 1, 0))


def test_ids_are_echoed_and_counts_with_equal_applied_are_equal():
    model = Driven("a-b")
    assert model.engine.apply(Query("a", 7))[0].id == "7"
    [report] = model.engine.apply(Report("end"))
    assert (report.id, report.applied) == ("end", 4)
    assert model.counts() == report
