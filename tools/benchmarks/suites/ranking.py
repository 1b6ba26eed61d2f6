"""A ranking and the alerts, against scans of every vertex."""

from functools import partial

import numpy as np

from benchmarks.graphs import (
    florida_roads,
    hub_heavy,
    in_regions,
    loaded_engine,
    real,
    trained_auto,
)
from benchmarks.measure import print_ratio, timed
from stream_app.engine import Engine, answers, ranking
from stream_app.events import DEFAULT_GRAPH, Alert, Label, Rank
from stream_app.graph.edges import Dataset

THRESHOLD = 0.8


def scan(engine: Engine, label: str) -> tuple[np.ndarray, np.ndarray]:
    """The unlabelled vertices, and their scores."""
    state = engine.graphs[DEFAULT_GRAPH]
    graph = state.graph
    vertices = answers.open_vertices(graph)
    scores = answers.scores(graph, state.trials.served, vertices, graph.class_index[label])
    return vertices, scores


def against_a_scan(what: str, engine: Engine, label: str) -> None:
    graph = engine.graphs[DEFAULT_GRAPH].graph
    request = Rank(100, label)
    engine.look_up(request)  # so that compiling is not timed
    ranked, our_seconds = timed(lambda: engine.look_up(request).vertices)
    true_top, scan_seconds = timed(lambda: ranking.best(graph, *scan(engine, label), 100))
    _, lowest_top_score = true_top[-1]
    found = sum(score >= lowest_top_score for _, score in ranked)
    print_ratio(f"{what}: of the scan's top 100", found, 100, at_least=0.95)
    target = 0.1 if graph.vertices >= 1_000_000 else None
    print_ratio("  its time", our_seconds, scan_seconds, "s", at_most=target)


def crossings(name: str, positive: str) -> None:
    """Compare the alerts with a full scan after each of 300 labels.

    A crossing is found late if its alert comes with a later label, before the score falls back.
    """
    dataset = real(name)
    engine = loaded_engine(dataset, "auto", positive=positive, alert_above=THRESHOLD)
    start = len(dataset.labels) // 10
    for vertex, label in dataset.labels[:start]:
        engine.apply(Label(vertex, label))
    names = engine.graphs[DEFAULT_GRAPH].graph.names
    above_before = None
    not_yet_alerted = set()
    crossed = 0
    found_at_once = 0
    found_late = 0
    total_seconds = 0.0
    for vertex, label in dataset.labels[start : start + 300]:
        outputs, seconds = timed(partial(engine.apply, Label(vertex, label)))
        total_seconds += seconds
        alerted = {output.vertex for output in outputs if type(output) is Alert}
        vertices, scores = scan(engine, positive)
        above = {names[each] for each in vertices[scores > THRESHOLD].tolist()}
        new = set() if above_before is None else above - above_before
        crossed += len(new)
        found_at_once += len(new & alerted)
        found_late += len(not_yet_alerted & alerted)
        not_yet_alerted = ((not_yet_alerted | new) & above) - alerted
        above_before = above
    print(
        f"{name}: {crossed:,} crossings, {found_at_once / crossed:.0%} found at once, "
        f"{(found_at_once + found_late) / crossed:.0%} in the end; "
        f"{total_seconds / 300 * 1000:.1f} ms a label"
    )


def on_a_real_graph(name: str, label: str | None = None) -> None:
    """Rank with a twentieth of the labels known, by default for the first label's class."""
    dataset = real(name)
    known = dataset.labels[: len(dataset.labels) // 20]
    _, first_label = known[0]
    against_a_scan(name, trained_auto(dataset, known, scored=True), label or first_label)


def on_a_large_graph(name: str, dataset: Dataset) -> None:
    """Rank with all the classes known, and then with one alone."""
    _, positive = dataset.labels[0]
    against_a_scan(name, trained_auto(dataset, dataset.labels, scored=True), positive)
    cases = [(vertex, label) for vertex, label in dataset.labels if label == positive]
    engine = trained_auto(dataset, cases, labelling="positive-only", positive=positive)
    against_a_scan(f"{name}, positives alone", engine, positive)


def run() -> None:
    on_a_real_graph("road_newyork")
    on_a_real_graph("amlsim_synthetic", "1")
    on_a_large_graph("FLA", in_regions(florida_roads(), 20, 50_000))
    on_a_large_graph("hub-heavy", hub_heavy(1_000_000, 50_000))
    crossings("cora", "Theory")
    crossings("lastfm_asia", "15")
    crossings("us_counties_vote2016", "dem")
    crossings("polblogs", "1")
