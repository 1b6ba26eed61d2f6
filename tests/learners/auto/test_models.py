"""The optimiser and the network, against plain formulas."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize

from oracles.features import network_loss
from stream_app.learners.auto.features.inputs import Inputs
from stream_app.learners.auto.models import linear, logistic, network
from stream_app.learners.auto.models.linear import Drift, LinearModel
from stream_app.learners.auto.table import empty_table


@pytest.mark.parametrize("seed", range(5))
def test_the_filters_update_equals_the_plain_formula(seed):
    draw = np.random.default_rng(seed)
    evidence = draw.normal(size=(4, 6))
    classes = np.array([5, 2, 7, -3])
    weights = draw.normal(size=6) / 3
    root = draw.normal(size=(6, 6)) / 3
    covariance = root @ root.T

    odds = np.exp(evidence @ weights) * (1, 1, 1, 3)
    probabilities = odds / odds.sum()
    centred = evidence - probabilities @ evidence
    curvature = centred.T * probabilities @ centred
    posterior = np.linalg.inv(np.linalg.inv(covariance) + curvature)
    gradient = 0.7 * centred[1]
    expected = weights + posterior @ gradient / (1 + gradient @ posterior @ gradient)
    drifted = posterior + np.diag(0.01 * (np.diag(posterior) < 0.3))

    table = empty_table()._replace(
        classes=classes, evidence=evidence, linear_probabilities=np.zeros(4)
    )
    linear.softmax(weights, evidence, classes, table.linear_probabilities)
    linear.update(weights, covariance, Drift(0.3, 0.01), table, 1, 0.7)
    assert table.linear_probabilities == pytest.approx(probabilities)
    assert weights == pytest.approx(expected)
    assert covariance == pytest.approx(drifted)


def test_a_fit_finds_the_most_probable_weights():
    draw = np.random.default_rng(0)
    rows = draw.normal(size=(300, 5))
    is_positive = (rows @ np.arange(5) + draw.logistic(size=300) > 2).astype(np.int64)
    first = draw.normal(size=5)
    offsets = draw.normal(size=300)
    variances = np.array([100, 0.1, 0.1, 1, 1])

    def loss(weights):
        log_odds = offsets + rows @ weights
        misfit = np.logaddexp(0, log_odds) - is_positive * log_odds
        return misfit.sum() + np.sum((weights - first) ** 2 / variances) / 2

    found = first.copy()
    for _ in range(25):
        linear.newton_step(found, rows, is_positive, offsets, first, variances)
    assert found == pytest.approx(minimize(loss, first).x, abs=1e-4)


def test_a_fit_settles_where_a_few_rows_lie_far_out():
    draw = np.random.default_rng(0)
    is_far = np.arange(4000) < 40
    rows = 30 * is_far[:, None] + draw.normal(0, 0.1, (4000, 6))
    is_positive = (draw.random(4000) < np.where(is_far, 0.7, 0.01)).astype(np.int64)
    steps = logistic.fit(rows, is_positive, np.full(4000, -4.0), np.array([1.5, 0, 0, 0, 0, 0]))
    with pytest.raises(StopIteration) as end:
        while True:
            next(steps)
    scores = logistic.sigmoid(end.value.value.log_odds(rows) - 4)
    assert scores[is_far].mean() == pytest.approx(is_positive[is_far].mean(), abs=0.05)


def test_weights_are_restored_by_name_whatever_columns_have_come_or_gone():
    stored = LinearModel(["a", "gone", "b"], np.array([[1.0, 2, 3]]), Drift(0.5, 0))
    stored.covariance[0] = [[0.3, 0.1, 0.2], [0.1, 0.4, 0], [0.2, 0, 0.4]]
    model = LinearModel(["b", "new", "a"], np.array([[7.0, 8, 9]]), Drift(0.5, 0))
    model.restore(stored.state())
    assert model.weights.tolist() == [[3, 8, 1]]
    assert model.covariance[0].tolist() == [[0.4, 0, 0.2], [0, 0.5, 0], [0.2, 0, 0.3]]


@pytest.mark.parametrize("seed", range(3))
def test_a_network_steps_along_the_gradient_of_its_loss(seed):
    draw = np.random.default_rng(seed)
    values = draw.normal(size=5).astype(np.float32)
    weights = network.NetworkWeights(
        row_of=np.arange(1, 6, dtype=np.int32),
        input_weights=draw.normal(0, 0.3, (6, network.WIDTH)).astype(np.float32),
        input_squared_gradients=np.zeros(6, np.float32),
        output_weights=draw.normal(0, 0.3, (3, network.WIDTH)).astype(np.float32),
        output_squared_gradients=np.zeros(3, np.float32),
        class_counts=np.array([5.0, 9, 2]),
        counters=np.array([6, 0]),
    )
    into = weights.input_weights[1:].astype(float)
    out_of = weights.output_weights.astype(float)
    network.train(weights, Inputs(5, np.arange(5, dtype=np.int32), values), 1, 2)

    def loss(input_weights, output_weights):
        shaped = input_weights.reshape(into.shape), output_weights.reshape(out_of.shape)
        return network_loss(*shaped, values, weights.class_counts, label=1, held_out=2)

    into_gradient = approx_fprime(into.ravel(), lambda w: loss(w, out_of)).reshape(into.shape)
    out_gradient = approx_fprime(out_of.ravel(), lambda w: loss(into, w)).reshape(out_of.shape)
    squared = (into_gradient**2).sum(axis=1)
    assert weights.input_squared_gradients[1:] == pytest.approx(squared, rel=1e-3)
    into_rates = network.INPUT_RATE / np.sqrt(squared + 1)[:, None]
    out_rates = network.OUTPUT_RATE / np.sqrt(weights.output_squared_gradients + 1)[:, None]
    stepped = into - into_rates * (into_gradient + network.WEIGHT_DECAY * into)
    assert weights.input_weights[1:] == pytest.approx(stepped, abs=1e-5)
    assert weights.output_weights == pytest.approx(out_of - out_rates * out_gradient, abs=1e-5)
    assert np.abs(into_gradient).max() > 0.1
