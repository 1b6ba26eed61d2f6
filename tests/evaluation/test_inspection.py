import pytest

from stream_app.evaluation.inspection import inspect
from stream_app.graph import generators


def test_a_path_with_one_change_of_label_has_a_cut_far_below_chance():
    inspection = inspect(generators.path(100))
    assert inspection.diameter == 99
    assert inspection.labels.cut == 1
    assert inspection.labels.chance_cut == pytest.approx(50)
    assert "real guarantee" in inspection.advice


def test_alternating_labels_are_called_no_better_than_chance():
    assert "by chance" in inspect(generators.path(100, runs=100)).advice
