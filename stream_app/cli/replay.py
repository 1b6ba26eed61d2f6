"""Run a graph and its labels, or a file of events, through the learners, and count mistakes.

Each label row is one query and then one label. No broker is needed; with --broker, a running worker
does the work.
"""

import argparse
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.flags.learners import add_learner_arguments, overrides
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.results import check_standard_output
from stream_app.cli.flags.stream import add_stream_arguments, stream_files
from stream_app.cli.terminal import TERMINAL, formatted, print_json, print_table, say, shown_bound
from stream_app.errors import InputError, brief
from stream_app.events import (
    Alert,
    Confirmed,
    Mistakes,
    Output,
    Rejected,
    encode,
)
from stream_app.inputs.files.output import atomic, refuse_overwrite
from stream_app.inputs.reporting import Reporter, no_progress
from stream_app.inputs.run_warnings import say_engine_warnings

if TYPE_CHECKING:
    from stream_app.evaluation.replaying import ReplayResult

EXAMPLE = "spinestream replay --edges edges.csv --labels labels.csv --learner auto --learner spine"

_MOST_SHOWN = 10  # of the rejections, and of the alerts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="FILE", help="write output events as JSON Lines (- for standard output)"
    )
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")
    parser.add_argument(
        "--counts-every",
        type=at_least(1),
        default=100,
        metavar="N",
        help="with --out: write a graph's counts after every N labels (default: 100), "
        "and at the end",
    )
    parser.add_argument(
        "--save-state", metavar="FILE", help="save graphs, labels, learners and counts at the end"
    )
    parser.add_argument("--load-state", metavar="FILE", help="go on from a saved state")
    parser.add_argument(
        "--history", action="store_true", help="learn from the label rows without scoring them"
    )
    add_learner_arguments(parser, plugins=True)
    add_stream_arguments(parser)
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    _check_flags(args)
    with atomic(args.out) if args.out else nullcontext() as out:
        writer = _OutputWriter(
            out, show_alerts=args.out != "-", flush=args.out == "-" and args.events == "-"
        )
        result = _replay(args, writer.write)
    writer.say_totals()
    warnings = (warning for row in result.counts for warning in row.warnings)
    say_engine_warnings(warnings, say, leaks_reported=args.features is not None)
    if args.json:
        print_json(result.totals() | {"rejected": writer.rejected, "counts": result.counts})
    elif args.out != "-":
        _print_tables(result)


class _OutputWriter:
    """Writes each output to --out, and shows the first few alerts and rejections."""

    def __init__(self, out: BinaryIO | None, show_alerts: bool, flush: bool) -> None:
        self._out = out
        self._show_alerts = show_alerts
        self._flush = flush
        self.alerts = 0
        self.rejected = 0

    def write(self, output: Output) -> None:
        if type(output) is Alert:
            self.alerts += 1
            if self._show_alerts and self.alerts <= _MOST_SHOWN:
                say(f"alert: {brief(output.vertex)} has risen to {output.score:.3f}")
        elif type(output) is Rejected:
            self.rejected += 1
            if self.rejected <= _MOST_SHOWN:
                say(f"rejected {output.where}: {output.reason}")
        if self._out is not None:
            self._out.write(encode(output) + b"\n")
            if self._flush:
                self._out.flush()

    def say_totals(self) -> None:
        if self.rejected > _MOST_SHOWN:
            say(f"{self.rejected:,} events were rejected in all; --out writes each with its reason")
        if self.alerts > _MOST_SHOWN:
            say(f"{self.alerts:,} alerts were raised in all; --out writes each")


def _check_flags(args: argparse.Namespace) -> None:
    check_standard_output(args)
    if args.broker and (args.save_state or args.load_state or args.limit):
        raise InputError(
            "--save-state, --load-state and --limit do not go with --broker: "
            "the worker keeps the state"
        )
    shares_a_file = args.save_state and args.out and Path(args.save_state) == Path(args.out)
    if args.save_state == "-" or shares_a_file:
        raise InputError("--save-state needs a file of its own")
    inputs = [args.edges, args.points, args.labels, args.features, args.events, args.sources]
    inputs += [path for _, path in args.records]
    refuse_overwrite(args.out, *inputs, args.load_state)
    refuse_overwrite(args.save_state, *inputs)


def _replay(args: argparse.Namespace, emit: Callable[[Output], None]) -> "ReplayResult":
    from stream_app.evaluation.replaying import replay_here, replay_on_cluster

    files = stream_files(args)
    reporter = _reporter(args)
    if args.broker:
        cluster = connection(args)
        return replay_on_cluster(
            cluster, files, overrides(args), emit, reporter, history=args.history
        )
    return replay_here(
        files,
        overrides(args),
        emit,
        reporter,
        history=args.history,
        load_state=args.load_state,
        save_state=args.save_state,
        counts_every=args.counts_every if args.out else 0,
        emit_predictions=bool(args.out),
    )


def _reporter(args: argparse.Namespace) -> Reporter:
    """At a terminal, events may be typed in, and a line of progress would overwrite them."""
    has_events = args.events is not None or args.records
    if has_events and sys.stdin.isatty():
        return replace(TERMINAL, progress=no_progress)
    return TERMINAL


def _print_tables(result: "ReplayResult") -> None:
    for graph, rows in result.by_graph().items():
        served = rows[0]
        title = (
            f"graph {graph}: {served.vertices:,} vertices, {served.edges:,} edges, "
            f"{served.components:,} components"
        )
        if served.confirmed is not None:
            _print_cases(served.learner, served.confirmed, title)
        # Cases alone have no mistakes to count.
        classes_tried = sum(score.trials > 0 for score in served.classes)
        if served.confirmed is None or classes_tried >= 2:
            _print_mistakes(result, rows, title)
    if result.counts:
        say(f"queries and labels took {result.seconds:.3g} s")
    else:
        say("no event named a graph, so there is nothing to count")


def _print_cases(learner: str, confirmed: Confirmed, title: str) -> None:
    header = ("learner", "confirmed cases", "median share ranked above", "in the top tenth")
    row = (
        learner,
        confirmed.cases,
        formatted(confirmed.median_place, ".1%"),
        formatted(confirmed.in_top_tenth, ".1%"),
    )
    print_table(header, [row], title)


def _print_mistakes(result: "ReplayResult", counts: list[Mistakes], title: str) -> None:
    header = ("learner", "trials", "mistakes", "error", "abstained", "corrections", "bound")
    rows = [
        (
            row.learner,
            row.trials,
            row.mistakes,
            f"{row.mistakes / row.trials:.1%}" if row.trials else None,
            row.abstained,
            row.corrections,
            shown_bound(result.bound(row), row.trials),
        )
        for row in counts
    ]
    print_table(header, rows, title)
