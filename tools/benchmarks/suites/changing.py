"""Mistakes on labels that change, against the best reference."""

import json
from statistics import geometric_mean

from benchmarks.measure import DATA, ratio
from stream_app.cli.terminal import print_table
from stream_app.events import Settings
from stream_app.formats.datasets import read_dataset
from stream_app.studies.comparison import compare


def run() -> None:
    rows, settings = [], Settings(labelling="changing")
    for name, best in json.loads((DATA / "best_changing.json").read_text()).items():
        folder = DATA / "changing" / name
        dataset = read_dataset(folder / "edges.csv", folder / "observations.csv.xz", label_times=True)
        auto, specialists = compare(dataset, ["auto", "specialists"], settings=settings).learners.values()
        micros = auto.seconds_per_trial * 1e6
        rows.append([name, auto.trials, best, specialists.mistakes, auto.mistakes, auto.mistakes / best, micros])
    print_table(["set", "trials", "best", "specialists", "auto", "ratio", "µs a trial"], rows)
    ratio("geometric mean", geometric_mean(row[5] for row in rows), 1, "", at_most=0.85)
    ratio("the largest", max(row[5] for row in rows), 1, "", at_most=1)
