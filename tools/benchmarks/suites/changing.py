"""Mistakes on labels that change, against the best reference."""

import json
from statistics import geometric_mean
from typing import Any

from benchmarks.measure import DATA, print_figure, print_rows
from stream_app.evaluation.comparison import compare
from stream_app.events import Settings
from stream_app.inputs.files.datasets import read_dataset


def measured() -> list[dict[str, Any]]:
    """A row of figures for each set."""
    rows = []
    settings = Settings(labelling="changing")
    for name, best in json.loads((DATA / "best_changing.json").read_text()).items():
        folder = DATA / "changing" / name
        dataset = read_dataset(
            folder / "edges.csv", folder / "observations.csv.xz", label_times=True
        )
        results = compare(dataset, ["auto", "specialists"], settings=settings).learners
        auto = results["auto"]
        rows.append(
            {
                "set": name,
                "trials": auto.trials,
                "best": best,
                "specialists": results["specialists"].mistakes,
                "auto": auto.mistakes,
                "ratio": auto.mistakes / best,
                "µs a trial": auto.seconds_per_trial * 1e6,
            }
        )
    return rows


def run() -> None:
    rows = measured()
    print_rows(rows)
    ratios = [row["ratio"] for row in rows]
    print_figure("geometric mean", geometric_mean(ratios), at_most=0.85)
    print_figure("the largest", max(ratios), at_most=1)
