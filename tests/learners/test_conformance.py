import pytest

from driving import Driven
from stream_app import check_learner
from stream_app.learners import BUILT_IN

READERS = [name for name, kind in BUILT_IN.items() if kind.reads_graph]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_learner_keeps_the_rules(name):
    assert check_learner(BUILT_IN[name]) is None


@pytest.mark.parametrize("name", READERS)
def test_new_vertices_joins_and_splits_count_at_once(name):
    model = Driven("a-b b-c x-y y-z", name)
    model.tell(a="fraud")
    assert (model.ask("c").label, model.ask("x").label) == ("fraud", None)
    assert model.add("c-new")[0].how == "patched"
    assert model.ask("new").label == "fraud"
    model.add("new-x")
    assert model.ask("z").label == "fraud"
    model.remove("b-c")
    assert (model.ask("b").label, model.ask("c").label) == ("fraud", None)


@pytest.mark.parametrize("name", READERS)
def test_corrected_and_withdrawn_labels_stop_spreading(name):
    model = Driven("a-b b-c c-d d-e e-f f-g", name)
    model.tell(a="fraud", g="ok")
    # Which lean to the latest label.
    assert model.ask("b").label == "fraud" or name == "specialists"
    model.tell(a="spam")
    assert model.ask("b").label == "spam"
    model.tell(a=None)
    assert [model.ask(vertex).label for vertex in "abc"] == ["ok"] * 3


@pytest.mark.parametrize("name", ["auto", "harmonic", "neighbours"])
def test_an_edge_inside_a_component_counts_at_once_for_those_that_read_neighbours(name):
    model = Driven("a-b b-c c-d d-e e-f f-g g-h", name)
    model.tell(a="fraud", g="ok", h="ok", scored=False)
    assert model.ask("c").label == "fraud"
    model.add("c-g c-h")
    assert model.ask("c").label == "ok"
