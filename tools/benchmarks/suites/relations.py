"""`auto` on graphs with direction, relations and numbers on the edges, against batch models."""

import json
from collections.abc import Sequence
from statistics import geometric_mean

from benchmarks.measure import DATA, print_figure, print_rows
from stream_app.evaluation.comparison import LearnerResult, compare
from stream_app.graph.edges import Dataset
from stream_app.inputs.files.datasets import read_dataset

PARTS = (
    "travian",
    "bitcoin_otc_reported",
    "ethereum_phishing",
    "telegram",
    "squirrel_directed",
    "cora_directed",
    "acm",
    "aifb",
)
EDGE_FEATURES = {
    "bitcoin_otc_reported": ("rating",),
    "ethereum_phishing": ("amount", "count"),
    "telegram": ("amount",),
}


def best_mistakes() -> dict[str, int]:
    """The fewest mistakes of any reference, for each set."""
    return json.loads((DATA / "best_relations.json").read_text())


def dataset(name: str) -> Dataset:
    """A set's rows as interactions, with any features of its vertices."""
    folder = DATA / "relations" / name
    features = folder / "features.csv.xz"
    return read_dataset(
        folder / "edges.csv.xz",
        folder / "labels.csv",
        features if features.exists() else None,
        directed=True,
        edge_features=EDGE_FEATURES.get(name, ()),
    )


def result(name: str, learner: str = "auto") -> LearnerResult:
    """The trials in the label file's order, on the whole graph."""
    return compare(dataset(name), [learner], order="file").learners[learner]


def run(parts: Sequence[str] = PARTS) -> None:
    rows = []
    for name in parts:
        best = best_mistakes()[name]
        auto = result(name)
        rows.append(
            {
                "set": name,
                "trials": auto.trials,
                "best": best,
                "auto": auto.mistakes,
                "ratio": auto.mistakes / best,
                "µs a trial": auto.seconds_per_trial * 1e6,
            }
        )
    print_rows(rows)
    ratios = [row["ratio"] for row in rows]
    print_figure("geometric mean", geometric_mean(ratios), at_most=1.0)
    print_figure("the largest", max(ratios), at_most=1.2)
