"""The backtest of amlsim_synthetic with a user's own score as a feature, against that score."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.measure import cached, print_ratio
from benchmarks.suites.backtest import (
    AMLSIM_DELAY_DAYS,
    AMLSIM_STEP_DAYS,
    amlsim,
    amlsim_labels,
    amlsim_payments,
)

DAY = 86_400
WINDOWS_IN_DAYS = (7, 30)


def activity_columns(payments: pd.DataFrame, now: int) -> pd.DataFrame:
    """What a user would work out for each account, from the payments up to a time."""
    past = payments[payments["time"] <= now]
    ages = past.assign(days=(now - past["time"]) / DAY)
    columns = {}
    for end, other_end in (("source", "target"), ("target", "source")):
        by_account = ages.groupby(end)
        columns[f"{end}_count"] = by_account.size()
        columns[f"{end}_partners"] = by_account[other_end].nunique()
        columns[f"{end}_days_since_first"] = by_account["days"].max()
        columns[f"{end}_days_since_last"] = by_account["days"].min()
        for days in WINDOWS_IN_DAYS:
            columns[f"{end}_count_{days}d"] = ages[ages["days"] < days].groupby(end).size()
    return pd.DataFrame(columns)


@cached
def lightgbm_scores() -> pd.DataFrame:
    """At each step, the open accounts' scores from a model fitted to the labels known by then.

    The model learns from each labelled account's columns at the last step when it was open. An
    account keeps its last score once it is labelled, so no score has seen its own label.
    """
    from lightgbm import LGBMClassifier

    payments = amlsim_payments()
    is_fraud = amlsim_labels().set_index("vertex")["label"]
    ends = payments.melt("time", value_name="vertex")
    labelled_at = ends.groupby("vertex")["time"].min() + AMLSIM_DELAY_DAYS * DAY
    step = AMLSIM_STEP_DAYS * DAY
    while_open = pd.DataFrame()
    scores = []
    for now in range(payments["time"].min() + step, payments["time"].max() + step, step):
        columns = activity_columns(payments, now)
        open_accounts = columns[labelled_at[columns.index] > now]
        while_open = pd.concat(
            [while_open.drop(open_accounts.index, errors="ignore"), open_accounts]
        )
        known = while_open[labelled_at[while_open.index] <= now]
        if open_accounts.empty or is_fraud[known.index].nunique() < 2:
            continue
        model = LGBMClassifier(verbose=-1, deterministic=True, n_jobs=1, random_state=0)
        model.fit(known, is_fraud[known.index])
        score = model.predict_proba(open_accounts)[:, 1]
        scores.append(pd.DataFrame({"vertex": open_accounts.index, "time": now, "score": score}))
    return pd.concat(scores, ignore_index=True)


def independent_scores(separation: float = 1.0) -> pd.DataFrame:
    """Each account's probability of fraud, given only its label blurred by normal noise.

    The two classes' means are `separation` standard deviations apart.
    """
    labels = amlsim_labels()
    is_fraud = labels["label"].to_numpy()
    signal = separation * is_fraud + np.random.default_rng(0).normal(size=len(labels))
    log_likelihood_ratio = separation * (signal - separation / 2)
    probability = expit(logit(is_fraud.mean()) + log_likelihood_ratio)
    return pd.DataFrame({"vertex": labels["vertex"], "score": probability})


SCORES = {"lightgbm": lightgbm_scores, "independent": independent_scores}
TARGETS = {"lightgbm": 0.98, "independent": 1.05}
PARTS = tuple(SCORES)


def run(parts: Sequence[str] = PARTS) -> None:
    for name in parts:
        rankers = amlsim(features=SCORES[name](), score_feature="score")["rankers"]
        auto = rankers["auto"]
        alone = rankers["feature:score"]
        print_ratio(
            f"average precision with the {name} score, to that score alone",
            auto["average_precision"],
            alone["average_precision"],
            at_least=TARGETS[name],
        )
        print_ratio("  precision at 50", auto["precision_at_k"], alone["precision_at_k"])
