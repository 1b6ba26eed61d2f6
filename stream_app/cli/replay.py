"""Run a graph and its labels, or a file of events, through the learners, and count their mistakes.

Each label row is one query and then one label. No broker is needed; with --broker, a running worker does the work.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.history import set_up
from stream_app.cli.settings import add_learner_arguments, at_least, defaults, local_limits
from stream_app.cli.stream import Stream, add_stream_arguments, read_stream, say_warnings, warn_if_slow
from stream_app.cli.terminal import print_json, print_table, progress, say, shown_bound
from stream_app.errors import InputError, brief
from stream_app.events import Alert, Defaults, Mistakes, Output, Rejected, SpineRecord, encode
from stream_app.formats.output import atomic, refuse_overwrite

if TYPE_CHECKING:
    from stream_app.replay.steps import Step

EXAMPLE = "spinestream replay --edges edges.csv --labels labels.csv --learner auto --learner spine"

_SHOWN = 10  # rejections, and alerts

Emit = Callable[[Output], None]
Outcome = tuple[list[Mistakes], dict[str, dict[str, float]], float]  # final counts, bounds by graph, and seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="FILE", help="write output events as JSON Lines (- for standard output)")
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")
    parser.add_argument(
        "--counts-every",
        type=at_least(1),
        default=100,
        metavar="N",
        help="with --out: write a graph's counts after every N labels (default: 100), and at the end",
    )
    parser.add_argument("--save-state", metavar="FILE", help="save graphs, labels, learners and counts at the end")
    parser.add_argument("--load-state", metavar="FILE", help="go on from a saved state")
    parser.add_argument("--history", action="store_true", help="learn from the label rows without scoring them")
    add_learner_arguments(parser, plugins=True)
    add_stream_arguments(parser)
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    _check(args)
    rejected = alerts = 0
    with ExitStack() as stack:
        out = stack.enter_context(atomic(args.out)) if args.out else None
        live = args.out == "-" and args.events == "-"

        def emit(output: Output) -> None:
            nonlocal rejected, alerts
            if type(output) is Alert and (alerts := alerts + 1) <= _SHOWN and args.out != "-":
                say(f"alert: {brief(output.vertex)} has risen to {output.score:.3f}")
            if type(output) is Rejected:
                rejected += 1
                if rejected <= _SHOWN:
                    say(f"rejected {output.where}: {output.reason}")
            if out is not None:
                out.write(encode(output) + b"\n")
                if live:
                    out.flush()

        counts, bounds, seconds = (_through_kafka if args.broker else _here)(args, emit, stack)
    if rejected > _SHOWN:
        say(f"{rejected:,} events were rejected in all; --out writes each with its reason")
    if alerts > _SHOWN:
        say(f"{alerts:,} alerts were raised in all; --out writes each")
    say_warnings((warning for row in counts for warning in row.warnings), args.features is not None)
    if args.json:
        print_json(_totals(counts, bounds, seconds, rejected))
    elif args.out != "-":
        _print_tables(counts, bounds, seconds)


def _check(args: argparse.Namespace) -> None:
    if args.json and args.out == "-":
        raise InputError("--json and --out - both write to standard output; give --out a file")
    if args.broker and (args.save_state or args.load_state or args.limit):
        raise InputError("--save-state, --load-state and --limit do not go with --broker: the worker keeps the state")
    if args.save_state == "-" or (args.save_state and args.out and Path(args.save_state) == Path(args.out)):
        raise InputError("--save-state needs a file of its own")
    inputs = (
        args.edges,
        args.points,
        args.labels,
        args.features,
        args.events,
        args.sources,
        *(path for _, path in args.records),
    )
    refuse_overwrite(args.out, *inputs, args.load_state)
    refuse_overwrite(args.save_state, *inputs)


def _here(args: argparse.Namespace, emit: Emit, stack: ExitStack) -> Outcome:
    from stream_app.engine import Engine, snapshot, warm_up
    from stream_app.engine.capacity import check_capacity
    from stream_app.learners import ALIASES, BUILT_IN
    from stream_app.replay.plugins import resolve
    from stream_app.replay.run import replay
    from stream_app.replay.states import load_state
    from stream_app.scoring.bounds import mistake_bounds

    learners = resolve(args.learner or Defaults().learners)
    args.learner = args.learner and list(learners)
    saved = stack.enter_context(atomic(args.save_state)) if args.save_state else None
    engine = load_state(args.load_state, learners) if args.load_state else Engine(learners)
    set_up(engine, args, restored=bool(args.load_state))

    stream = read_stream(args, needs_graph=not args.load_state, history=args.history)
    check_capacity(local_limits(args), learners, *stream.size)
    warned = warn_if_slow(learners, stream.size[0])

    def watch(output: Output) -> None:
        nonlocal warned
        if type(output) is SpineRecord and not warned:
            warned = warn_if_slow(engine.graphs[output.graph].trials.learners, output.vertices)
        emit(output)

    if (args.labelling or "fixed") == "fixed" and args.features is None:  # so that the time given is the trials' own
        warm_up([name for name in learners if name in BUILT_IN | ALIASES] or ["spine"])
    every, written = args.counts_every if args.out else 0, bool(args.out)
    seconds = replay(engine, _with_progress(stream), watch, every, live=args.events == "-", answered=written)
    if saved is not None:
        saved.write(snapshot.dump(engine))
    bounds = {name: mistake_bounds(state.graph) for name, state in engine.graphs.items() if state.bounds_apply}
    return [counts for graph in engine.graphs for counts in engine.counts(graph)], bounds, seconds


def _through_kafka(args: argparse.Namespace, emit: Emit, _: ExitStack) -> Outcome:
    from stream_app.kafka import remote

    settings, cluster, stream = defaults(args), connection(args), read_stream(args, history=args.history)
    warn_if_slow(settings.learners, stream.size[0])
    start = perf_counter()
    counts = remote.replay(cluster, settings, _with_progress(stream), emit)
    return counts, {}, perf_counter() - start


def _with_progress(stream: Stream) -> Iterator["Step"]:
    if stream.total is None and sys.stdin.isatty():
        yield from stream.steps
        return
    with progress("events", stream.total) as advance:
        for step in stream.steps:
            yield step
            advance(1)


def _totals(counts: list[Mistakes], bounds: dict[str, dict[str, float]], seconds: float, rejected: int) -> object:
    """The sums over all graphs, and each graph's own counts."""
    graphs = {row.graph: row for row in counts}.values()
    learners = {
        name: [row for row in counts if row.learner == name] for name in dict.fromkeys(c.learner for c in counts)
    }
    return {
        **{what: sum(getattr(row, what) for row in graphs) for what in ("vertices", "edges", "components")},
        "seconds": seconds,
        "learners": {
            name: {what: sum(getattr(row, what) for row in rows) for what in ("trials", "mistakes", "abstained")}
            for name, rows in learners.items()
        },
        "bounds": {
            name: sum(bounds[row.graph][name] for row in rows)
            for name, rows in learners.items()
            if all(name in bounds.get(row.graph, ()) for row in rows)
        },
        "rejected": rejected,
        "counts": counts,
    }


def _print_tables(counts: list[Mistakes], bounds: dict[str, dict[str, float]], seconds: float) -> None:
    graphs: dict[str, list[Mistakes]] = {}
    for row in counts:
        graphs.setdefault(row.graph, []).append(row)
    for graph, rows in graphs.items():
        known, size = bounds.get(graph, {}), rows[0]
        title = f"graph {graph}: {size.vertices:,} vertices, {size.edges:,} edges, {size.components:,} components"
        if (cases := rows[0].confirmed) is not None:
            shares = (None if share is None else f"{share:.1%}" for share in (cases.median_place, cases.in_top_tenth))
            header = "learner", "confirmed cases", "median share ranked above", "in the top tenth"
            print_table(header, [(rows[0].learner, cases.cases, *shares)], title)
            continue
        print_table(
            ("learner", "trials", "mistakes", "error", "abstained", "corrections", "bound"),
            [
                (
                    row.learner,
                    row.trials,
                    row.mistakes,
                    f"{row.mistakes / row.trials:.1%}" if row.trials else None,
                    row.abstained,
                    row.corrections,
                    shown_bound(known.get(row.learner), row.trials),
                )
                for row in rows
            ],
            title,
        )
    say(
        f"queries and labels took {seconds:.3g} s" if counts else "no event named a graph, so there is nothing to count"
    )
