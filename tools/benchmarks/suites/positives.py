"""Average precision from positives alone, against the better of two PageRanks."""

from statistics import geometric_mean

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.graphs import halves, real, trained_auto
from benchmarks.measure import DATA, print_figure, print_rows
from stream_app.engine.answers import scores
from stream_app.evaluation.baselines import degree, pagerank
from stream_app.events import DEFAULT_GRAPH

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


def precisions(name: str, features: bool = False) -> dict[str, float]:
    """The average precision of `auto` and of each PageRank.

    The positives in the first half of the file are known, and the second half is ranked.
    """
    dataset = real(name, features)
    positive = TASKS[name]
    known, rest = halves(dataset.labels)
    cases = [(vertex, label) for vertex, label in known if label == positive]
    engine = trained_auto(dataset, cases, labelling="positive-only", positive=positive)
    state = engine.graphs[DEFAULT_GRAPH]
    graph = state.graph
    truth = [label == positive for _, label in rest]
    vertices = np.array([graph.index[vertex] for vertex, _ in rest])
    positive_class = graph.class_index[positive]
    pageranks = pagerank(graph, positive_class)[vertices]
    rankers = {
        "PageRank": pageranks,
        "over degree": pageranks / np.maximum(1, degree(graph)[vertices]),
        "auto": scores(graph, state.trials.served, vertices, positive_class),
    }
    return {ranker: average_precision_score(truth, found) for ranker, found in rankers.items()}


def run() -> None:
    rows = []
    for name in TASKS:
        found = precisions(name)
        ratio = found["auto"] / max(found["PageRank"], found["over degree"])
        has_features = (DATA / "graphs" / name / "features.csv.xz").exists()
        with_features = precisions(name, features=True)["auto"] if has_features else None
        rows.append({"task": name, **found, "ratio": ratio, "auto with features": with_features})
    print_rows(rows)
    ratios = [row["ratio"] for row in rows]
    print_figure("geometric mean", geometric_mean(ratios), at_least=1.1)
    print_figure("the least", min(ratios), at_least=0.95)
