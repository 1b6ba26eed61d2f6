"""A vertex among cases ranks high, though the ranker has only seen such vertices as controls."""

import random

import pytest
from scipy.special import rel_entr

from spinestream import Predictor
from stream_app.learners.auto.surrounding import LEAST_SURPRISE, is_surrounded


@pytest.mark.parametrize("directed", [False, True])
def test_the_account_that_twenty_unlinked_cases_pay_is_at_the_top(directed):
    draw = random.Random(0)
    accounts = [f"a{k}" for k in range(2000)]
    cases = draw.sample(accounts, 100)
    edges = [draw.sample(accounts, 2) for _ in range(4000)]
    edges += [(case, "mule") for case in cases[:20]]
    model = Predictor(edges, positive="fraud", directed=directed)
    model.learn_many(dict.fromkeys(cases, "fraud"))

    assert dict(model.rank(3))["mule"] >= 20 / 22 - 1e-9
    explanation = model.explain_one("mule")
    assert sum(explanation.parts.values()) == pytest.approx(explanation.score)


@pytest.mark.parametrize("case_rate", [1e-7, 0.001, 0.05, 0.5, 1.0])
def test_surprise_is_chernoffs_exponent(case_rate):
    for near in range(1, 60):
        for cases in range(near + 1):
            share = cases / near
            surprise = near * (rel_entr(share, case_rate) + rel_entr(1 - share, 1 - case_rate))
            expected = cases > 1 and share > case_rate and surprise >= LEAST_SURPRISE
            assert is_surrounded(float(cases), float(near), case_rate) == expected
