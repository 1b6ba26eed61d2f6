import pytest

from driving import Driven
from stream_app.engine.applying import replay
from stream_app.errors import ConflictError, EventError
from stream_app.events import Configure, Label, Query, decode


def test_a_label_is_accepted_only_if_its_vertex_is_as_expected():
    model = Driven("a-b")
    model.engine.apply(Label("a", "fraud", expect=None))
    for expected in (None, "ok"):
        with pytest.raises(ConflictError, match="vertex a has the label 'fraud'"):
            model.engine.apply(Label("a", "ok", expect=expected))
    model.engine.apply(Label("a", "ok", expect="fraud"))
    assert model.graph.label_of("a") == "ok"


def test_a_label_that_expects_anything_creates_no_vertex():
    model = Driven("a-b")
    with pytest.raises(ConflictError, match="there is no vertex z"):
        model.engine.apply(Label("z", "ok", expect=None))
    assert model.graph.vertices == 2


def test_a_conflict_in_a_long_run_of_labels_is_rejected():
    model = Driven("a-b b-c c-d")
    model.tell(a="x", d="y")
    events = [Query("b")] * 50 + decode(
        b'{"type": "label", "vertex": "b", "label": "x", "expect": "y"}'
    )
    outputs = []
    replay(model.engine, [(event, "") for event in events], outputs.append)
    assert (outputs[-1].conflict, model.graph.label_of("b")) == (True, None)


@pytest.mark.parametrize("label", ["Fraud", " fraud", "FRAUD\t", "OK", "ok "])
def test_where_a_class_is_positive_a_lookalike_is_refused(label):
    model = Driven("a-b b-c", positive="fraud")
    model.tell(a="ok")
    with pytest.raises(EventError, match="only by letter case or surrounding space"):
        model.tell(b=label)
    assert model.graph.label_of("b") is None
    model.engine.apply(Label("b", label, new_class=True))
    model.tell(c=label)
    assert model.graph.label_of("c") == label


def test_a_misspelt_class_can_be_corrected():
    model = Driven("a-b", positive="fraud")
    model.tell(a="OK")
    model.tell(a="ok")
    assert model.graph.label_of("a") == "ok"


def test_without_a_positive_class_case_tells_classes_apart():
    model = Driven("a-b")
    model.tell(a="x", b="X")
    assert model.graph.classes == ["x", "X"]


def test_positive_cannot_be_set_to_a_lookalike():
    model = Driven("a-b")
    model.tell(a="fraud")
    with pytest.raises(EventError, match="positive 'Fraud' differs from the class 'fraud'"):
        model.engine.apply(Configure(positive="Fraud"))
