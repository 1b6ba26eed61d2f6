"""Growing and boosting trees, against an oracle that tries every split."""

import numpy as np
import pytest

from oracles import trees
from stream_app.learners.auto.models import boosting, forest, tree_growing
from stream_app.learners.auto.models.tree_growing import BINS, Growth


def fitted(sample, *arguments):
    steps = boosting.fit(sample, *arguments)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        return end.value


def sample_of(count, classes, seed=0):
    """Rows with missing values, whose class no line could tell, and log odds that are noise."""
    draw = np.random.default_rng(seed)
    rows = draw.normal(size=(count, 3)).astype(np.float32)
    rows[draw.random(count) < 0.2, 2] = np.nan
    truth = (np.abs(rows[:, 0]) > 0.7).astype(np.int64)
    if classes == 3:
        truth[np.isnan(rows[:, 2])] = 2
    log_odds = draw.normal(0, 0.3, (count, 1 if classes == 2 else classes))
    return boosting.Sample(rows, truth, np.arange(count) % forest.MEMBERS, log_odds)


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_a_tree_takes_the_best_split_at_every_node(seed, outputs):
    draw = np.random.default_rng(seed)
    bins = draw.integers(0, BINS, (5, 200), np.uint8)
    gradients = draw.normal(size=(200, outputs)) + (bins[1, :, None] > 20)
    curvatures = draw.uniform(0.01, 0.25, (200, outputs))
    rows = np.sort(draw.choice(200, 150, replace=False))
    columns = np.array([0, 1, 3])
    growth = Growth(rate=0.3, ridge=0.5, least_curvature=0.4, least_gain=2.0)

    tree = tree_growing.grow(bins, rows, columns, gradients[rows], curvatures[rows], growth)
    found = tree.leaves[[tree_growing.leaf_of(tree, bins, row) for row in rows]]
    thresholds = dict.fromkeys(columns, range(BINS))
    expected = trees.tree(bins.T, thresholds, rows, gradients, curvatures, growth)
    assert found == pytest.approx(expected[rows], abs=1e-5)
    assert len(np.unique(found[:, 0])) > 5


@pytest.mark.parametrize("classes", [2, 3])
def test_a_forest_serves_what_plain_boosting_adds(classes, monkeypatch):
    growth = Growth(rate=0.3, ridge=1.0, least_curvature=5.0, least_gain=1.0)  # too coarse for ties
    monkeypatch.setattr(boosting, "GROWTH", growth)
    monkeypatch.setattr(boosting, "COLUMN_SHARE", 1.0)
    monkeypatch.setattr(boosting, "MOST_ROUNDS", 3)
    sample = sample_of(300, classes)
    model = fitted(sample, 0.5)
    linear = boosting.LINEAR_RATE, boosting.LINEAR_RIDGE
    expected = trees.boosted(sample, 0.5 * sample.log_odds, 3, boosting._BIN_EDGES, growth, *linear)

    def served_by(member):
        return np.array([forest.corrections(model, row, member) for row in sample.rows])

    for member in range(forest.MEMBERS):
        assert served_by(member) == pytest.approx(expected[member], abs=1e-4)
    assert served_by(forest.EVERY_MEMBER) == pytest.approx(expected.mean(axis=0), abs=1e-4)


def test_trees_that_do_not_help_get_no_say():
    sample = sample_of(600, 2)
    assert fitted(sample) is not None
    shuffled = np.random.default_rng(1).permutation(sample.classes)
    assert fitted(sample._replace(classes=shuffled)) is None


def test_a_forest_is_restored_by_the_names_of_its_columns():
    sample = sample_of(300, 2)
    model = fitted(sample)
    stored = forest.state(model, ["a", "b", "c"])
    moved = forest.restored(stored, ["c", "new", "a", "b"])
    for row in sample.rows[:20]:
        found = forest.corrections(moved, row[[2, 0, 0, 1]], forest.EVERY_MEMBER)
        assert found == pytest.approx(forest.corrections(model, row, forest.EVERY_MEMBER))
    assert forest.restored(stored, ["a", "b"]) is None
