"""`predict` on a million vertices, a tenth labelled.

The baselines are the last release and scikit-network's label propagation.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from sknetwork.classification import DiffusionClassifier

import local_release
from benchmarks import time_predict
from benchmarks.graphs import Rows, adjacency_matrix, florida_roads, hub_heavy, in_regions, real
from benchmarks.measure import print_ratio, timed
from stream_app.graph import cores
from stream_app.graph.edges import Dataset, EdgeList

CHECKED = 20_000

PARTS = {
    "roads": lambda: in_regions(florida_roads(), 20, 100_000 + CHECKED),
    "hubs": lambda: hub_heavy(1_000_000, 100_000 + CHECKED),
    "small-roads": lambda: in_regions(real("road_newyork").edges, 20, 26_000 + CHECKED),
    "small-hubs": lambda: hub_heavy(100_000, 10_000 + CHECKED),
}


class Result(NamedTuple):
    seconds: float
    cpu_seconds: float
    error: float


def write_files(edges: EdgeList, known: Rows, folder: Path) -> None:
    ids = pa.array(edges.ids)
    ends = {"source": ids.take(edges.sources), "target": ids.take(edges.targets)}
    parquet.write_table(pa.table(ends | {"weight": edges.weights}), folder / "edges.parquet")
    vertices, labels = zip(*known, strict=True)
    parquet.write_table(pa.table({"vertex": vertices, "label": labels}), folder / "known.parquet")


def error(predicted: Mapping[str, str], checked: Rows) -> float:
    return np.mean([predicted.get(vertex) != label for vertex, label in checked])


def predict(env: Mapping[str, str], folder: Path, checked: Rows) -> Result:
    """Predict with the release that `env` names."""
    command = [sys.executable, "-P", time_predict.__file__, folder]
    seconds, cpu_seconds = map(float, subprocess.check_output(command, env=env).split())
    columns = parquet.read_table(folder / "predicted.parquet").to_pydict()
    predicted = dict(zip(columns["vertex"], columns["label"], strict=True))
    return Result(seconds, cpu_seconds, error(predicted, checked))


def refit(edges: EdgeList, known: Rows, checked: Rows) -> tuple[float, float]:
    """The seconds and the error of label propagation."""
    row_of = {vertex: row for row, vertex in enumerate(edges.ids)}
    classes = sorted({label for _, label in known})
    adjacency = adjacency_matrix(edges)
    seeds = np.full(len(edges.ids), -1)
    for vertex, label in known:
        seeds[row_of[vertex]] = classes.index(label)
    found, seconds = timed(lambda: DiffusionClassifier().fit_predict(adjacency, seeds))
    labels = np.array([*classes, None], object)[found]
    return seconds, error(dict(zip(edges.ids, labels, strict=True)), checked)


def measure(name: str, dataset: Dataset) -> None:
    known = dataset.labels[:-CHECKED]
    checked = dataset.labels[-CHECKED:]
    with tempfile.TemporaryDirectory() as folder:
        write_files(dataset.edges, known, Path(folder))
        ours = predict(os.environ, Path(folder), checked)
        released = predict(local_release.environment(local_release.LATEST), Path(folder), checked)
    refit_seconds, refit_error = refit(dataset.edges, known, checked)

    what = f"{name} on {cores.usable()} cores, against {local_release.LATEST}"
    print_ratio(what, ours.seconds, released.seconds, "s", at_most=0.5)
    print_ratio("  in processor time", ours.cpu_seconds, released.cpu_seconds, "s")
    print_ratio("  against a refit", ours.seconds, refit_seconds, "s")
    print(f"  error: {ours.error:.2%}; released, {released.error:.2%}; refit, {refit_error:.2%}")


def run(parts: Iterable[str] = ("roads", "hubs")) -> None:
    for name in parts:
        measure(name, PARTS[name]())
