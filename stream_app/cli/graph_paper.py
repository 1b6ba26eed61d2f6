"""Repeat the experiments of Maier, von Luxburg and Hein (2008).

They show that a kNN graph and a radius graph cut the same points differently.
"""

import argparse

from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.results import add_result_arguments, add_seed_argument
from stream_app.cli.terminal import TERMINAL, print_json, print_table
from stream_app.inputs.files.figure import check_plot

EXAMPLE = "spinestream graph paper --plot paper.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--samples",
        type=at_least(2, 200),
        default=20,
        metavar="N",
        help="of each mixture (default: 20)",
    )
    add_seed_argument(parser)
    add_result_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.evaluation.mixture_experiments import reproduce_all
    from stream_app.evaluation.plots import plot_mixture_experiments

    check_plot(args.plot)
    reproductions = reproduce_all(args.samples, args.seed, TERMINAL)
    figures_by_mixture = {
        f"{reproduction.experiment.mixture.dimensions}-d": reproduction.figures()
        for reproduction in reproductions
    }
    if args.json:
        print_json(figures_by_mixture)
    else:
        _print_figures(figures_by_mixture, args.samples)
    if args.plot:
        plot_mixture_experiments(reproductions, args.plot)


def _print_figures(figures_by_mixture: dict[str, dict[str, float]], samples: int) -> None:
    """A column for each mixture, and a row for each figure."""
    columns = list(figures_by_mixture.values())
    rows = []
    for name in columns[0]:
        cells = [f"{column[name]:.3f}" for column in columns]
        rows.append([name.replace("_", " "), *cells])
    title = f"{samples} samples of each mixture; distances are between clusterings"
    print_table(["", *figures_by_mixture], rows, title)
