"""A ranking and the alerts, against scans of every vertex."""

from functools import partial

import numpy as np

from benchmarks.graphs import hub_heavy, in_regions, loaded, real, taught
from benchmarks.measure import DATA, ratio, seconds
from stream_app.engine import Engine, answers, ranking
from stream_app.events import DEFAULT_GRAPH, Alert, Label, Rank
from stream_app.formats.datasets import read_dataset

LINE = 0.8


def scan(engine: Engine, label: str) -> tuple[np.ndarray, np.ndarray]:
    """The open vertices, and their scores."""
    state = engine.graphs[DEFAULT_GRAPH]
    vertices = answers.open_vertices(state.graph)
    return vertices, answers.scores(state.graph, state.trials.served, vertices, state.graph.class_index[label])


def against_a_scan(what: str, engine: Engine, label: str) -> None:
    graph, scans = engine.graphs[DEFAULT_GRAPH].graph, []
    found = engine.look_up(Rank(100, label)).vertices
    ours = seconds(partial(engine.look_up, Rank(100, label)))
    theirs = seconds(lambda: scans.append(ranking.best(graph, *scan(engine, label), 100)))
    ratio(f"{what}: of the scan's top 100", sum(score >= scans[0][-1][1] for _, score in found), 100, "", at_least=0.95)
    ratio("  its time", ours, theirs, "s", at_most=0.1 if graph.vertices >= 1_000_000 else None)


def crossings(name: str, positive: str) -> None:
    """Over 300 labels, with a scan after each. A crossing is found late if its alert comes before it falls back."""
    dataset = real(name)
    engine, start = loaded(dataset, "auto", positive=positive, alert_above=LINE), len(dataset.labels) // 10
    for vertex, label in dataset.labels[:start]:
        engine.apply(Label(vertex, label))
    names, above, owed, crossed, prompt, late, took = (
        engine.graphs[DEFAULT_GRAPH].graph.names,
        None,
        set(),
        0,
        0,
        0,
        0.0,
    )
    for vertex, label in dataset.labels[start : start + 300]:
        outputs = []
        took += seconds(lambda: outputs.extend(engine.apply(Label(vertex, label))))  # noqa: B023
        alerted, (vertices, scores) = {out.vertex for out in outputs if type(out) is Alert}, scan(engine, positive)
        before, above = above, {names[each] for each in vertices[scores > LINE].tolist()}
        new = set() if before is None else above - before
        crossed, prompt, late = crossed + len(new), prompt + len(new & alerted), late + len(owed & alerted)
        owed = ((owed | new) & above) - alerted
    shares = f"{prompt / crossed:.0%} found at once, {(prompt + late) / crossed:.0%} in the end"
    print(f"{name}: {crossed:,} crossings, {shares}; {took / 300 * 1000:.1f} ms a label")


def run() -> None:
    for name, label in (("road_newyork", None), ("amlsim_synthetic", "1")):
        dataset = real(name)
        engine = taught(loaded(dataset, "auto"), dataset.labels[: len(dataset.labels) // 20], scored=True)
        against_a_scan(name, engine, label or dataset.labels[0][1])
    florida = in_regions(read_dataset(DATA / "raw" / "FLA.gr.xz").edges, 20, 50_000)
    for name, dataset in (("FLA", florida), ("hub-heavy", hub_heavy(1_000_000, 50_000))):
        label = dataset.labels[0][1]
        against_a_scan(name, taught(loaded(dataset, "auto"), dataset.labels, scored=True), label)
        engine = loaded(dataset, "auto", labelling="positive-only", positive=label)
        against_a_scan(f"{name}, positives alone", taught(engine, [r for r in dataset.labels if r[1] == label]), label)
    for task in (("cora", "Theory"), ("lastfm_asia", "15"), ("us_counties_vote2016", "dem"), ("polblogs", "1")):
        crossings(*task)
