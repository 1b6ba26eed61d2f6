import json

import pytest

# For each mixture: the best kNN cut, the best radius cut, and the distance between clusterings.
EXPECTED = {"1-d": (0.286, 0.766, 0.32), "2-d": (-0.668, 1.012, 0.48)}


@pytest.mark.slow
def test_the_paper_reproduces(cli, tmp_path):
    done = cli("graph", "paper", "--samples", 10, "--json", "--plot", tmp_path / "paper.png")
    figures_by_mixture = json.loads(done.out)
    for mixture, (knn, radius, across) in EXPECTED.items():
        figures = figures_by_mixture[mixture]
        assert figures["best_knn_cut_in_the_limit"] == pytest.approx(knn, abs=0.01)
        assert figures["best_radius_cut_in_the_limit"] == pytest.approx(radius, abs=0.01)
        assert figures["distance_across"] == pytest.approx(across, abs=0.03)
        assert max(figures["distance_within_knn"], figures["distance_within_radius"]) < 0.03
    assert (tmp_path / "paper.png").read_bytes().startswith(b"\x89PNG")
