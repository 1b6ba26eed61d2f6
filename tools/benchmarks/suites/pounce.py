"""Pounce on whole graphs, against the sparse solves that it cannot do without."""

from benchmarks.graphs import applying, loaded, real, trials
from benchmarks.measure import DATA, process, ratio, seconds
from stream_app.events import DEFAULT_GRAPH
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.resistance import network


def whole_run(name: str) -> tuple[float, int, float]:
    """The seconds of all trials, with the factoring; the mistakes; and the seconds of one solve."""
    dataset = real(name)
    graph = LabelledGraph.of(dataset)
    _, laplacian = network(graph, max(graph.spine.all_components(), key=graph.spine.size), with_tree=True)
    laplacian.potentials(0)

    def solve() -> float:
        return seconds(lambda: [laplacian.potentials(100 * vertex) for vertex in range(100)]) / 100

    engine, before = loaded(dataset, "pounce"), solve()
    elapsed = applying(engine, trials(dataset.labels))
    return elapsed, engine.counts(DEFAULT_GRAPH)[0].mistakes, (before + solve()) / 2


def run() -> None:
    for name in ("road_newyork", "pubmed", "tolokers"):
        elapsed, mistakes, solve = whole_run(name)
        what = f"{name}, {mistakes:,} mistakes in {elapsed:.0f} s: a mistake to a solve"
        ratio(what, elapsed / mistakes * 1000, solve * 1000, "ms", at_most=3.5 if name == "road_newyork" else None)
    roads = DATA / "graphs" / "road_newyork"
    files = "--edges", roads / "edges.csv", "--labels", roads / "labels.csv"
    _, peak = process("-m", "stream_app", "replay", *files, "--learner", "pounce")
    ratio("peak memory on road_newyork", peak, 2000, "MB", at_most=1)
