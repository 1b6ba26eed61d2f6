"""Average precision from positives alone, against the better of two PageRanks."""

from statistics import geometric_mean

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.graphs import loaded, real, taught
from benchmarks.measure import DATA, ratio
from stream_app.cli.terminal import print_table
from stream_app.engine.answers import scores
from stream_app.events import DEFAULT_GRAPH
from stream_app.studies.baselines import degree, pagerank

TASKS = {
    "amlsim_synthetic": "1",
    "bitcoin_otc": "fraud",
    "cora": "Theory",
    "lastfm_asia": "15",
    "pubmed": "1",
    "reddit_anomaly": "1",
    "tolokers": "1",
    "us_counties_vote2016": "dem",
}


def precisions(name: str, features: bool = False) -> list[float]:
    """Of `auto` and each PageRank. The positives in the first half of the file are known, and the rest is ranked."""
    dataset, positive = real(name, features), TASKS[name]
    known, rest = dataset.labels[: len(dataset.labels) // 2], dataset.labels[len(dataset.labels) // 2 :]
    engine = loaded(dataset, "auto", labelling="positive-only", positive=positive)
    state = taught(engine, [row for row in known if row[1] == positive]).graphs[DEFAULT_GRAPH]
    graph, truth = state.graph, [label == positive for _, label in rest]
    vertices, label = np.array([graph.index[vertex] for vertex, _ in rest]), graph.class_index[positive]
    plain = pagerank(graph, label)
    found = scores(graph, state.trials.served, vertices, label), plain[vertices]
    over_degree = (plain / np.maximum(1, degree(graph)))[vertices]
    return [average_precision_score(truth, each) for each in (*found, over_degree)]


def run() -> None:
    rows = []
    for name in TASKS:
        ours, *theirs = precisions(name)
        described = (DATA / "graphs" / name / "features.csv.xz").exists()
        rows.append([name, *theirs, ours, ours / max(theirs), precisions(name, True)[0] if described else None])
    print_table(["task", "PageRank", "over degree", "auto", "ratio", "auto with features"], rows)
    ratio("geometric mean", geometric_mean(row[4] for row in rows), 1, "", at_least=1.1)
    ratio("the least", min(row[4] for row in rows), 1, "", at_least=0.95)
