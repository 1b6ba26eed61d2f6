"""A ranking and the alerts, against scans of every vertex."""

from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import payment_stream
from benchmarks.graphs import (
    florida_roads,
    hub_heavy,
    in_regions,
    loaded_engine,
    real,
    trained_auto,
)
from benchmarks.measure import print_figure, print_ratio, run_python, timed
from stream_app.engine import Engine, answers, ranking
from stream_app.engine.alerting import most_events_until_told
from stream_app.events import DEFAULT_GRAPH, Alert, Event, Label, Rank, Sweep, decode_output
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


def alerted_by(engine: Engine, event: Event) -> set[str]:
    return {output.vertex for output in engine.apply(event) if type(output) is Alert}


def alerted_by_sweeps(engine: Engine) -> set[str]:
    alerted = set()
    while engine.needs_sweep(DEFAULT_GRAPH):
        alerted |= alerted_by(engine, Sweep())
    return alerted


def crossings(name: str, positive: str) -> None:
    """Compare the alerts with a full scan after each of 300 labels, and then after a sweep.

    A crossing is a score that has risen above the threshold, at a vertex whose alert is armed.
    """
    dataset = real(name)
    engine = loaded_engine(dataset, "auto", positive=positive, alert_above=THRESHOLD)
    state = engine.graphs[DEFAULT_GRAPH]
    graph = state.graph
    start = len(dataset.labels) // 10
    for vertex, label in dataset.labels[:start]:
        engine.apply(Label(vertex, label))
    alerted_by_sweeps(engine)

    outcomes = Counter[str]()
    crossed_at: dict[str, int] = {}  # the vertices that are above the threshold, and not told of
    longest_wait = 0
    total_seconds = 0.0
    for step, (vertex, label) in enumerate(dataset.labels[start : start + 300]):
        told = set(map(graph.name, np.flatnonzero(state.alerts.raised).tolist()))
        alerted, seconds = timed(partial(alerted_by, engine, Label(vertex, label)))
        total_seconds += seconds
        vertices, scores = scan(engine, positive)
        untold = set(map(graph.name, vertices[scores > THRESHOLD].tolist())) - told
        outcomes["fell back or were labelled first"] += len(crossed_at.keys() - untold)
        crossed_at = {each: crossed_at.get(each, step) for each in untold}
        longest_wait = max(longest_wait, step - min(crossed_at.values(), default=step))
        for each in untold & alerted:
            outcomes["told at once" if crossed_at.pop(each) == step else "told later"] += 1
    missed = crossed_at.keys() - alerted_by_sweeps(engine)
    outcomes["told by the sweep"] = len(crossed_at) - len(missed)

    total = outcomes.total() + len(missed)
    shares = ", ".join(f"{count / total:.0%} {what}" for what, count in sorted(outcomes.items()))
    print(f"{name}: {total:,} crossings; {shares}; {total_seconds / 300 * 1000:.1f} ms a label")
    print_figure("  above the threshold at the end, and never told", len(missed), at_most=0)
    bound = most_events_until_told(graph.vertices)
    print_ratio("  the longest wait, and its bound", longest_wait, bound, "events", at_most=1)


def repeats_on_payments(count: int) -> None:
    """How often one account is told of, on a stream in which scores move with every payment."""
    with TemporaryDirectory() as folder:
        out = Path(folder) / "out.jsonl"
        flags = payment_stream.write(payment_stream.generate(count), Path(folder))
        flags += [*payment_stream.FLAGS, "--alert-above", str(THRESHOLD), "--out", str(out)]
        run_python("-m", "stream_app", "replay", *flags)
        outputs = map(decode_output, out.read_bytes().splitlines())
        alerts = Counter(output.vertex for output in outputs if type(output) is Alert)
    print(
        f"{count:,} payments: {alerts.total():,} alerts for {len(alerts):,} accounts, "
        f"and at most {max(alerts.values())} for one"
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
    repeats_on_payments(20_000)
