"""Backtests on the timed sets, and on one with its labels shuffled."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from benchmarks.measure import DATA, print_figure, print_ratio, timed
from stream_app import backtest

Result = dict[str, Any]

AMLSIM = DATA / "timed" / "amlsim_synthetic"
AMLSIM_DELAY_DAYS = 30
AMLSIM_STEP_DAYS = 7


def amlsim_payments() -> pd.DataFrame:
    """The payments without their amounts, since every one under 100 joins two frauds."""
    return pd.read_csv(AMLSIM / "edges.csv.xz", usecols=["source", "target", "time"])


def amlsim_labels() -> pd.DataFrame:
    return pd.read_csv(AMLSIM / "labels.csv")


def amlsim(shuffled: bool = False, **options: Any) -> Result:
    """The backtest of amlsim_synthetic. Here and below, `options` go to `backtest`."""
    labels = amlsim_labels()
    if shuffled:
        labels["label"] = random.Random(0).sample(labels["label"].tolist(), len(labels))
    return backtest(
        amlsim_payments(),
        labels,
        positive="1",
        label_delay=f"{AMLSIM_DELAY_DAYS}d",
        every=f"{AMLSIM_STEP_DAYS}d",
        **options,
    )


def bitcoin_reported(**options: Any) -> Result:
    """Real reports of fraud, each at its own time. The rating is an edge feature."""
    folder = DATA / "relations" / "bitcoin_otc_reported"
    return backtest(
        folder / "edges.csv.xz",
        folder / "cases.csv",
        positive="fraud",
        every="30d",
        edge_features=["rating"],
        **options,
    )


def bitcoin_sampled(**options: Any) -> Result:
    """Only some of these accounts were ever judged, fraud or not."""
    folder = DATA / "graphs" / "bitcoin_otc"
    return backtest(
        folder / "ratings.csv",
        folder / "labels.csv",
        positive="fraud",
        label_delay="30d",
        judge="labelled",
        **options,
    )


def hospital_ward(**options: Any) -> Result:
    folder = DATA / "timed" / "hospital_ward"
    return backtest(
        folder / "edges.csv.xz",
        folder / "labels.csv",
        positive="PAT",
        label_delay="12h",
        every="2h",
        **options,
    )


BACKTESTS = {
    "reported": bitcoin_reported,
    "reported_90d": partial(bitcoin_reported, horizon="90d"),
    "amlsim": amlsim,
    "amlsim_shuffled": partial(amlsim, shuffled=True),
    "bitcoin_sampled": bitcoin_sampled,
    "hospital_ward": hospital_ward,
}
PARTS = tuple(BACKTESTS)


def print_against_target(name: str, result: Result) -> None:
    auto = result["rankers"]["auto"]
    precision = auto["average_precision"]
    match name:
        case "reported":
            print_figure("  auto", precision, at_least=0.125)
        case "reported_90d":
            recent = result["rankers"]["recent"]["average_precision"]
            print_ratio("  auto, to recent", precision, recent, at_least=1)
        case "amlsim":
            print_figure("  auto", precision, at_least=0.225)
        case "amlsim_shuffled":
            print_figure("  auto's lift", auto["lift"], at_most=1.3)


def run(parts: Sequence[str] = PARTS) -> None:
    for name in parts:
        result, seconds = timed(BACKTESTS[name])
        precisions = ", ".join(
            f"{ranker} {measures['average_precision']:.3f}"
            for ranker, measures in result["rankers"].items()
        )
        print(f"{name}, in {seconds:.0f} s: base rate {result['base_rate']:.3f}, {precisions}")
        print_against_target(name, result)
