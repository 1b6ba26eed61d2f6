"""Given a graph and some labels, write a label and a confidence for every other vertex.

The output is CSV with the columns vertex, label and confidence, and with --positive also score.
Standard error says whether that is a probability. A vertex with nothing to go on has empty cells,
and one whose label is withheld has only a score. Under --labelling changing, every vertex is
predicted, as of the latest time.
"""

import argparse

from stream_app.cli.flags.dataset import add_dataset_arguments, dataset_files
from stream_app.cli.flags.learners import (
    ANY_LEARNER,
    add_limit_argument,
    add_setting_arguments,
    overrides,
)
from stream_app.cli.flags.listing import add_kind_argument
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.terminal import TERMINAL, formatted, say_what_scores_are
from stream_app.inputs.files.output import write_csv

EXAMPLE = "spinestream predict --edges edges.csv --labels known.csv --out predicted.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", default="-", help="default: standard output")
    parser.add_argument(
        "--learner",
        metavar="NAME",
        default="auto",
        help=f"{ANY_LEARNER} (default: auto)",
    )
    parser.add_argument(
        "--shuffle",
        type=at_least(0),
        default=0,
        metavar="SEED",
        help="for the order of learning (default: 0)",
    )
    add_kind_argument(parser)
    add_limit_argument(parser)
    add_setting_arguments(parser)
    add_dataset_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.api.batch import check_kind, learn_for_prediction, prediction_rows
    from stream_app.evaluation.plugins import resolve

    learners = resolve([args.learner])
    state = learn_for_prediction(
        dataset_files(args), learners, overrides(args), TERMINAL, seed=args.shuffle
    )
    check_kind(state.graph, args.kind)
    positive = state.graph.settings.positive
    header = ["vertex", "label", "confidence"]
    if positive is not None:
        header.append("score")
    rows = (
        (row.vertex, row.label, formatted(row.confidence, ".4f"), formatted(row.score, ".6g"))
        for row in prediction_rows(state, TERMINAL, args.kind)
    )
    write_csv(args.out, header, (row[: len(header)] for row in rows))
    if positive is not None:
        say_what_scores_are(positive, state.score_is_probability)
