import numpy as np
import pytest
from scipy.stats import percentileofscore

from stream_app.graph.quantiles import KNOTS, SKETCH, SORTED, Quantiles, observe, rank


def knots_after(values):
    quantiles = Quantiles()
    quantiles.grow(1)
    quantiles.make_room(1)
    for value in values:
        observe(quantiles.arrays(), 0, float(value))
    return quantiles.sketches[quantiles.columns[0, SKETCH] - 1, SORTED]


def test_a_rank_interpolates_between_the_knots():
    knots = np.sort(np.random.default_rng(0).normal(size=KNOTS))
    for value in np.linspace(knots[0], knots[-1], 200):
        assert rank(knots, value) == pytest.approx(
            np.interp(value, knots, np.linspace(-1, 1, KNOTS))
        )


def test_equal_values_share_their_middle_rank_and_outliers_stay_in_order():
    knots = np.repeat([0.0, 1.0], [48, 16])
    assert rank(knots, 0.0) == pytest.approx(np.linspace(-1, 1, KNOTS)[:48].mean())
    ranks = [rank(knots, value) for value in (-1e308, -5.0, 0.0, 1.0, 5.0, 1e3, 1e308)]
    assert ranks == sorted(set(ranks))
    assert (ranks[0], ranks[-1]) == pytest.approx((-2, 2))


@pytest.mark.parametrize("order", ["shuffled", "ascending"])
def test_ranks_follow_the_true_percentiles_of_a_heavy_tailed_stream(order):
    values = np.random.default_rng(1).standard_cauchy(2049)
    knots = knots_after(np.sort(values) if order == "ascending" else values)
    for value in np.quantile(values, np.linspace(0.05, 0.95, 19)):
        percentile = percentileofscore(values, value) / 100
        assert (rank(knots, value) + 1) / 2 == pytest.approx(percentile, abs=0.17)


def test_the_first_values_are_all_kept():
    assert np.unique(knots_after([3, 1, 2, 9])).tolist() == [1, 2, 3, 9]
