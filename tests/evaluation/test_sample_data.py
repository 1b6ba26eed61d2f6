"""The made-up payments show what the walk-through says, and give nothing away."""

import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from stream_app.evaluation import sample_data
from stream_app.evaluation.sample_payments import ACCOUNTS, PaymentHistory

TABLES = {
    name: pd.DataFrame(rows, columns=header)
    for name, (header, *rows) in sample_data.payments().items()
}
PAYMENTS = TABLES["payments.csv"]
LOGINS = TABLES["logins.csv"]
IDS = [f"a{account}" for account in range(ACCOUNTS)]
IS_CASE = pd.Series(IDS, IDS).isin([f"a{case}" for case in PaymentHistory().confirmed_on])
USERS = LOGINS.groupby("target").source.unique()
KNOWN_LOGINS = LOGINS[LOGINS.target != "unknown"]

SIGNS = {
    "number": pd.Series(range(ACCOUNTS), IDS),
    "payers": PAYMENTS.groupby("target").source.nunique(),
    "payments made": PAYMENTS.groupby("source").size(),
    "largest received": PAYMENTS.groupby("target").amount.max(),
    "sum received": PAYMENTS.groupby("target").amount.sum(),
    "sum paid": PAYMENTS.groupby("source").amount.sum(),
    "devices": KNOWN_LOGINS.groupby("source").target.nunique(),
    "users of a device": KNOWN_LOGINS.target.map(USERS.map(len)).groupby(KNOWN_LOGINS.source).max(),
}


@pytest.mark.parametrize("sign", SIGNS)
def test_no_one_sign_gives_the_cases_away(sign):
    values = SIGNS[sign].reindex(IDS, fill_value=0)
    assert average_precision_score(IS_CASE, values) < 0.4
    assert average_precision_score(IS_CASE, -values) < 0.4


def test_devices_are_shared_by_rings_by_honest_accounts_and_by_very_many():
    share_of_cases = USERS.map(lambda users: IS_CASE[users].mean())
    shared = share_of_cases[USERS.map(len) >= 3]
    assert 10 < (shared == 1).sum() < (shared == 0).sum()
    assert len(USERS["unknown"]) > ACCOUNTS / 3
    assert share_of_cases["unknown"] == pytest.approx(IS_CASE.mean(), abs=0.03)


def test_an_account_does_nothing_once_it_is_confirmed():
    confirmed_at = TABLES["chargebacks.csv"].set_index("vertex").time
    ends = pd.concat([PAYMENTS, LOGINS]).melt("time", ["source", "target"], value_name="vertex")
    last_seen_at = ends.groupby("vertex").time.max()
    assert (last_seen_at[confirmed_at.index] < confirmed_at).all()
