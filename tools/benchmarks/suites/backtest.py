"""Backtests on the timed sets, and on one with its labels shuffled."""

import random
import time

from benchmarks.graphs import real
from benchmarks.measure import DATA, ratio
from stream_app import backtest
from stream_app.cli.terminal import print_table

TASKS = {  # edges, the class to find, the delay and the step
    "amlsim_synthetic": (DATA / "timed/amlsim_synthetic/edges.csv.xz", "1", "30d", "7d"),
    "bitcoin_otc": (DATA / "graphs/bitcoin_otc/ratings.csv", "fraud", "30d", "7d"),
    "hospital_ward": (DATA / "timed/hospital_ward/edges.csv.xz", "PAT", "12h", "2h"),
}


def result(name: str, shuffled: bool = False) -> dict:
    edges, positive, delay, every = TASKS[name]
    vertices, labels = zip(*real(name).labels, strict=True)
    labels = random.Random(0).sample(labels, len(labels)) if shuffled else labels
    return backtest(edges, dict(zip(vertices, labels, strict=True)), positive=positive, label_delay=delay, every=every)


def run() -> None:
    rows = []
    for name in TASKS:
        start, found = time.perf_counter(), result(name)
        precisions = [found["rankers"][ranker]["average_precision"] for ranker in ("auto", "pagerank", "degree")]
        rows.append([name, found["base_rate"], *precisions, time.perf_counter() - start])
    print_table(["set", "base rate", "auto", "PageRank", "degree", "seconds"], rows)
    ratio("amlsim_synthetic: auto, to the better baseline", rows[0][2], max(rows[0][3:5]), "", at_least=1)
    ratio(
        "its lift with shuffled labels", result("amlsim_synthetic", True)["rankers"]["auto"]["lift"], 1, "", at_most=1.3
    )
