"""Repeat the experiments of Maier, von Luxburg and Hein (2008): a kNN graph and a radius graph cut differently."""

import argparse

from stream_app.cli.compare import add_result_arguments
from stream_app.cli.settings import at_least
from stream_app.cli.terminal import print_json, print_table, progress
from stream_app.formats.figure import check_plot

EXAMPLE = "spinestream graph paper --plot paper.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--samples", type=at_least(2, 200), default=20, metavar="N", help="of each mixture (default: 20)"
    )
    parser.add_argument("--seed", type=at_least(0), default=0, metavar="N", help="default: 0")
    add_result_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from stream_app.studies.paper import EXPERIMENTS, reproduce
    from stream_app.studies.plots import plot_paper

    check_plot(args.plot)
    with progress("samples", args.samples * len(EXPERIMENTS)) as advance:
        done = [reproduce(experiment, args.samples, args.seed, advance) for experiment in EXPERIMENTS]
    figures = {f"{each.experiment.mixture.dimensions}-d": each.figures() for each in done}
    if args.json:
        print_json(figures)
    else:
        names = next(iter(figures.values()))
        rows = [[name.replace("_", " "), *(f"{column[name]:.3f}" for column in figures.values())] for name in names]
        print_table(["", *figures], rows, f"{args.samples} samples of each mixture; distances are between clusterings")
    if args.plot:
        plot_paper(done, args.plot)
