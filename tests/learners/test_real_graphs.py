"""Mistake counts on real graphs, against those measured with other people's code."""

import json
from statistics import geometric_mean

import pytest

from benchmarks.graphs import real
from benchmarks.suites import changing, features, positives, relations
from stream_app.evaluation.comparison import compare

pytestmark = pytest.mark.usefixtures("data")

# trials, abstained, harmonic, spine, Pounce
REFERENCE = {
    "cora": (2708, 78, 512, 808, 645),
    "citeseer": (3312, 438, 1215, 1497, 1401),
    "email_eu_core": (1005, 20, 408, 664, 568),
    "grid_poland2383": (2383, 1, 80, 154, 160),
    "polblogs": (1490, 268, 356, 453, 385),
    "road_minnesota": (2642, 2, 449, 730, 629),
    "squirrel_filtered": (2223, 1, 1819, 1643, 1771),
    "us_counties_vote2012": (3112, 5, 494, 696, 740),
    "us_counties_vote2016": (3112, 5, 419, 580, 675),
}


@pytest.mark.parametrize("name", REFERENCE)
def test_the_papers_learners_are_in_line_with_the_references(name):
    trials, abstained, *mistakes = REFERENCE[name]
    results = compare(real(name), ["harmonic", "spine", "pounce"], order="file").learners.values()
    for result, expected, tolerance in zip(results, mistakes, (0.013, 0.15, 0.15), strict=True):
        assert (result.trials, result.abstained) == (trials, abstained)
        assert result.mistakes == pytest.approx(expected, rel=tolerance)
        assert result.bound is None or result.mistakes <= result.bound


def test_auto_beats_the_best_references(data):
    ratios = [
        compare(real(name), ["auto"], order="file").learners["auto"].mistakes / best
        for name, best in json.loads((data / "best.json").read_text()).items()
    ]
    assert len(ratios) == 14
    assert geometric_mean(ratios) <= 0.95
    assert max(ratios) <= 1.05


@pytest.mark.parametrize("name", ["cora", "pubmed", "tolokers"])
def test_confidence_means_what_it_says(name):
    assert compare(real(name), ["auto"], order="file").learners["auto"].calibration < 0.05


def test_with_features_auto_beats_the_batch_models(data):
    best = json.loads((data / "best_features.json").read_text())
    ratios = [features.result(real(name, features=True)).mistakes / best[name] for name in best]
    assert geometric_mean(ratios) <= 0.965
    assert max(ratios) <= 1.02


@pytest.mark.parametrize("name", ["bitcoin_otc_reported", "ethereum_phishing"])
def test_with_direction_and_numbers_auto_beats_the_batch_models(name):
    assert relations.result(name).mistakes <= relations.best_mistakes()[name]


@pytest.mark.parametrize("as_history", [False, True])
def test_a_users_own_model_is_taken_up_as_a_feature(as_history):
    assert features.error_with_a_model(as_history) <= 0.07


def test_on_labels_that_change_auto_beats_the_best_references():
    ratios = [row["ratio"] for row in changing.measured()]
    assert len(ratios) == 4
    assert geometric_mean(ratios) <= 0.808
    assert max(ratios) <= 0.92


def test_from_positives_alone_auto_beats_pagerank():
    found = [positives.precisions(name) for name in positives.TASKS]
    ratios = [each["auto"] / max(each["PageRank"], each["over degree"]) for each in found]
    assert geometric_mean(ratios) >= 1.208
    assert min(ratios) >= 0.98
