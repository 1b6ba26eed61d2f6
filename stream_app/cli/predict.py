"""Given a graph and some labels, write a label and a confidence for every other vertex.

The output is CSV with the columns vertex, label and confidence. A vertex with no label in reach has empty cells.
"""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from stream_app.cli.inputs import add_graph_arguments, load_dataset
from stream_app.cli.stream import LEARNERS, add_limit_argument, at_least, local_limits, warn_if_slow
from stream_app.cli.terminal import progress, say
from stream_app.errors import InputError, brief
from stream_app.events import DEFAULT_GRAPH, Defaults, Label, Prediction, Query
from stream_app.formats.output import write_csv
from stream_app.formats.summary import count

if TYPE_CHECKING:
    from stream_app.engine import Engine

EXAMPLE = "spinestream predict --edges edges.csv --labels known.csv --out predicted.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", default="-", help="default: standard output")
    parser.add_argument(
        "--learner", metavar="NAME", default="auto", help=f"{LEARNERS}, or your own as FILE.py:CLASS (default: auto)"
    )
    parser.add_argument(
        "--shuffle", type=at_least(0), default=0, metavar="SEED", help="for the order of learning (default: 0)"
    )
    add_limit_argument(parser)
    add_graph_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.engine import Engine
    from stream_app.engine.capacity import check_capacity
    from stream_app.graph.edges import Load
    from stream_app.replay.orders import shuffled
    from stream_app.replay.plugins import resolve

    learners = resolve([args.learner])
    dataset = load_dataset(args)
    known = _known(dataset.labels)
    others = sorted((vertex for vertex in dataset.edges.ids if vertex not in known), key=_numbers_by_size)
    limits = msgspec.structs.replace(local_limits(args), unanswered=0)  # no label follows these queries
    check_capacity(limits, learners, len(dataset.edges.ids), len(dataset.edges.sources), len(set(known.values())))
    warn_if_slow(learners, len(dataset.edges.ids))

    engine = Engine(learners)
    engine.apply(Defaults(learners=list(learners), limits=limits))
    engine.apply(Load(DEFAULT_GRAPH, dataset.edges))
    del dataset
    # A learner may calibrate itself on its trials, so they should be a fair sample and not, say, one class at a time.
    trials = shuffled(list(known.items()), args.shuffle)
    write_csv(args.out, ("vertex", "label", "confidence"), _predictions(engine, trials, others))


def _known(rows: list[tuple[str, str]]) -> dict[str, str]:
    """One label for each vertex. Letting the last row win would make the result depend on the order of the rows."""
    if not rows:
        raise InputError("there is no label to predict from; pass --labels FILE or --label-attribute NAME")
    known: dict[str, str] = {}
    for vertex, label in rows:
        if known.setdefault(vertex, label) != label:
            raise InputError(
                f"vertex {brief(vertex)} is labelled both {brief(known[vertex])} and {brief(label)}; keep one"
            )
    return known


def _numbers_by_size(vertex: str) -> tuple[float, str]:
    return len(vertex) if vertex.isdecimal() else float("inf"), vertex


def _predictions(
    engine: "Engine", trials: list[tuple[str, str]], others: list[str]
) -> Iterator[tuple[str, str | None, str | None]]:
    with progress("learning", len(trials)) as advance:
        for vertex, label in trials:
            engine.apply(Label(vertex, label))
            advance(1)
    abstained = 0
    with progress("predicting", len(others)) as advance:
        for vertex in others:
            [answer] = engine.apply(Query(vertex))
            assert isinstance(answer, Prediction)
            abstained += answer.label is None
            yield vertex, answer.label, None if answer.confidence is None else f"{answer.confidence:.4f}"
            advance(1)
    [counts] = engine.counts(DEFAULT_GRAPH)
    say(f"{counts.learner} made {count(counts.mistakes, 'mistake')} while learning {count(counts.trials, 'label')}")
    left = f"; left {count(abstained, 'vertex')} empty, with no label in reach" if abstained else ""
    say(f"predicted {count(len(others) - abstained, 'vertex')}{left}")
