"""No ranking of a backtest depends on anything that came after it."""

import numpy as np
import pandas as pd
import pytest

from spinestream import backtest
from stream_app.evaluation import sample_data

pytestmark = pytest.mark.slow

CUT = "2026-03-27"  # just after the sixth step, when enough cases are known for amounts to matter
END = "2026-04-03"  # before the seventh

TABLES = {
    name: pd.DataFrame(rows, columns=header)
    for name, (header, *rows) in sample_data.payments().items()
}
PAYMENTS = TABLES["payments.csv"].query("time < @END")
CHARGEBACKS = TABLES["chargebacks.csv"].query("time < @END")
REVIEWED = TABLES["reviewed.csv"]


def in_the_future(table, column, values):
    """The table with other values in a column from the cut on."""
    return table.assign(**{column: table[column].where(table.time < CUT, values)})


def own_scores():
    accounts = sorted({*PAYMENTS.source, *PAYMENTS.target})
    times = ["2026-01-20"] * len(accounts) + ["2026-03-29"] * len(accounts)
    scores = np.random.default_rng(0).random(len(times))
    return pd.DataFrame({"vertex": accounts * 2, "time": times, "own": scores})


def every_score(path, edges=PAYMENTS, labels=CHARGEBACKS, features=None, cut=CUT, **options):
    """Each ranker's score for each open vertex, at the steps before the cut and at those after."""
    features = own_scores() if features is None else features
    options |= {"positive": "fraud", "score_feature": "own", "every": "14d", "scores": path}
    backtest(edges, labels, features, **options)
    scores = pd.read_csv(path, dtype=str).drop(columns="case").fillna("")
    is_past = scores.time.astype(int) < pd.Timestamp(cut, tz="UTC").timestamp()
    return scores[is_past].to_numpy().tolist(), scores[~is_past].to_numpy().tolist()


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    return every_score(tmp_path_factory.mktemp("unchanged") / "scores.csv")


def with_other_interactions():
    """From the cut on, the payments have a new target, of a new kind, and a new relation."""
    edges = in_the_future(PAYMENTS, "target", "0 stranger")
    edges = in_the_future(edges.assign(target_kind=""), "target_kind", "card")
    return in_the_future(edges, "relation", "refund")


FUTURES = {
    "interactions": {"edges": with_other_interactions()},
    "amounts": {"edges": in_the_future(PAYMENTS, "amount", 1e9)},
    "labels": {
        "labels": in_the_future(CHARGEBACKS, "label", np.resize(["ok", "fraud"], len(CHARGEBACKS)))
    },
    "features": {"features": in_the_future(own_scores(), "own", 0.5)},
}


@pytest.mark.parametrize("changed", FUTURES)
def test_changing_the_future_leaves_every_earlier_score_alone(changed, unchanged, tmp_path):
    past, future = unchanged
    changed_past, changed_future = every_score(tmp_path / "scores.csv", **FUTURES[changed])
    assert len({time for time, *_ in past}) == 6
    assert changed_past == past
    assert changed_future != future


def test_a_label_without_a_time_changes_no_score_until_its_delay_is_over(tmp_path):
    edges = PAYMENTS[PAYMENTS.time < "2026-02-06"]
    options = {"edges": edges, "cut": "2026-01-30", "label_delay": "20d"}
    early = edges[edges.time < "2026-01-10"]  # 20 days before the cut
    is_revealed_early = REVIEWED.vertex.isin({*early.source, *early.target})
    changed = REVIEWED.assign(label=REVIEWED.label.where(is_revealed_early, "fraud"))
    past, future = every_score(tmp_path / "a.csv", labels=REVIEWED, **options)
    changed_past, changed_future = every_score(tmp_path / "b.csv", labels=changed, **options)
    assert any(auto for _, _, auto, *_ in past)
    assert changed_past == past
    assert changed_future != future
