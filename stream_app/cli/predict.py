"""Given a graph and some labels, write a label and a confidence for every other vertex.

The output is CSV with the columns vertex, label and confidence, and with --positive also score. A vertex with nothing
to go on has empty cells. Under --labelling changing, every vertex is predicted, as of the latest time.
"""

import argparse
from collections.abc import Iterator
from math import isnan
from typing import TYPE_CHECKING

from stream_app.cli.history import learn
from stream_app.cli.inputs import add_graph_arguments, load_dataset
from stream_app.cli.settings import (
    LEARNERS,
    add_limit_argument,
    add_setting_arguments,
    at_least,
    local_limits,
    settings,
)
from stream_app.cli.terminal import progress, say
from stream_app.errors import InputError, brief
from stream_app.events import DEFAULT_GRAPH, Defaults
from stream_app.formats.output import write_csv
from stream_app.formats.summary import count

if TYPE_CHECKING:
    from stream_app.engine.graph_state import GraphState

EXAMPLE = "spinestream predict --edges edges.csv --labels known.csv --out predicted.csv"

_BLOCK = 5000  # vertices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", default="-", help="default: standard output")
    parser.add_argument(
        "--learner", metavar="NAME", default="auto", help=f"{LEARNERS}, or your own as FILE.py:CLASS (default: auto)"
    )
    parser.add_argument(
        "--shuffle", type=at_least(0), default=0, metavar="SEED", help="for the order of learning (default: 0)"
    )
    add_limit_argument(parser)
    add_setting_arguments(parser)
    add_graph_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.engine import Engine
    from stream_app.replay.plugins import resolve

    learners, chosen = resolve([args.learner]), settings(args)
    (engine := Engine(learners)).apply(Defaults(learners=list(learners), limits=local_limits(args), settings=chosen))
    dataset = load_dataset(args)
    _check(
        dataset.labels, chosen.positive, may_differ=chosen.labelling == "changing" or dataset.label_times is not None
    )
    learn(engine, dataset, DEFAULT_GRAPH, args.shuffle, lambda _: None)
    del dataset
    header = "vertex", "label", "confidence", *["score"] * (chosen.positive is not None)
    write_csv(args.out, header, _rows(engine.graphs[DEFAULT_GRAPH]))


def _check(rows: list[tuple[str, str]], positive: str | None, may_differ: bool) -> None:
    """Letting a vertex's last row win would make the result depend on the order of the rows."""
    if not rows:
        raise InputError("there is no label to predict from; pass --labels FILE or --label-attribute NAME")
    if positive is not None and positive not in (classes := dict.fromkeys(label for _, label in rows)):
        raise InputError(f"no label is {brief(positive)}; the classes are {brief(', '.join(classes), 200)}")
    known: dict[str, str] = {}
    for vertex, label in () if may_differ else rows:
        if known.setdefault(vertex, label) != label:
            raise InputError(
                f"vertex {brief(vertex)} is labelled both {brief(known[vertex])} and {brief(label)}; keep one"
            )


def _numbers_by_size(vertex: str) -> tuple[float, str]:
    return len(vertex) if vertex.isdecimal() else float("inf"), vertex


def _rows(state: "GraphState") -> Iterator[tuple[str | None, ...]]:
    from stream_app.engine.answers import open_vertices
    from stream_app.engine.predictions import predict_all

    graph, empty = state.graph, 0
    vertices = graph.present() if graph.settings.labelling == "changing" else open_vertices(graph)
    names = sorted(map(graph.name, vertices.tolist()), key=_numbers_by_size)
    with progress("predicting", len(names)) as advance:
        for start in range(0, len(names), _BLOCK):
            labels, *numbers = predict_all(graph, state.trials.served, block := names[start : start + _BLOCK])
            cells = [
                [None if isnan(x) else f"{x:.{digits}}" for x in column.tolist()]
                for column, digits in zip(numbers, ("4f", "6g"), strict=False)
            ]
            empty += (cells[1] if len(cells) > 1 else labels).count(None)
            yield from zip(block, labels, *cells, strict=True)
            advance(len(block))
    left = f"; left {count(empty, 'vertex')} empty, with no label in reach" if empty else ""
    say(f"learned {count(graph.labelled_count, 'label')}, and predicted {count(len(names) - empty, 'vertex')}{left}")
