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
from stream_app.cli.stream import (
    Stream,
    add_learner_arguments,
    add_stream_arguments,
    at_least,
    defaults,
    local_limits,
    read_stream,
    warn_if_slow,
)
from stream_app.cli.terminal import print_json, print_table, progress, say
from stream_app.errors import InputError, SnapshotError
from stream_app.events import Configure, Mistakes, Output, Rejected, SpineRecord, encode
from stream_app.formats.output import atomic, refuse_overwrite

if TYPE_CHECKING:
    from stream_app.engine import Engine
    from stream_app.replay.steps import Step

EXAMPLE = "spinestream replay --edges edges.csv --labels labels.csv --learner auto --learner spine"

_REJECTIONS_SHOWN = 10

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
    add_learner_arguments(parser, plugins=True)
    add_stream_arguments(parser)
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    _check(args)
    rejected = 0
    with ExitStack() as stack:
        out = stack.enter_context(atomic(args.out)) if args.out else None
        live = args.out == "-" and args.events == "-"

        def emit(output: Output) -> None:
            nonlocal rejected
            if type(output) is Rejected:
                rejected += 1
                if rejected <= _REJECTIONS_SHOWN:
                    say(f"rejected {output.where}: {output.reason}")
            if out is not None:
                out.write(encode(output) + b"\n")
                if live:
                    out.flush()

        counts, bounds, seconds = (_through_kafka if args.broker else _here)(args, emit, stack)
    if rejected > _REJECTIONS_SHOWN:
        say(f"{rejected:,} events were rejected in all; --out writes each with its reason")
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
    inputs = args.edges, args.points, args.labels, args.events
    refuse_overwrite(args.out, *inputs, args.load_state)
    refuse_overwrite(args.save_state, *inputs)


def _here(args: argparse.Namespace, emit: Emit, stack: ExitStack) -> Outcome:
    from stream_app.engine import Engine, snapshot, warm_up
    from stream_app.engine.capacity import check_capacity
    from stream_app.learners import BUILT_IN
    from stream_app.replay.plugins import resolve
    from stream_app.replay.run import replay
    from stream_app.scoring.bounds import mistake_bounds

    settings = defaults(args)
    learners = resolve(settings.learners)
    settings.learners, settings.limits = list(learners), local_limits(args)
    saved = stack.enter_context(atomic(args.save_state)) if args.save_state else None
    if args.load_state:
        try:
            engine = snapshot.load(Path(args.load_state).read_bytes(), learners)
        except SnapshotError as error:
            raise SnapshotError(f"{args.load_state}: {error}") from error
        _resume(engine, args, settings.learners)
    else:
        engine = Engine(learners)
    if not args.load_state or args.learner or args.window or args.limit:
        engine.apply(settings)

    stream = read_stream(args, needs_graph=not args.load_state)
    check_capacity(settings.limits, learners, *stream.size)
    warned = warn_if_slow(learners, stream.size[0])

    def watch(output: Output) -> None:
        nonlocal warned
        if type(output) is SpineRecord and not warned:
            warned = warn_if_slow(engine.graphs[output.graph].trials.learners, output.vertices)
        emit(output)

    warm_up([name for name in learners if name in BUILT_IN] or ["spine"])
    seconds = replay(engine, _with_progress(stream), watch, args.counts_every if args.out else 0)
    if saved is not None:
        saved.write(snapshot.dump(engine))
    bounds = {name: mistake_bounds(state.graph) for name, state in engine.graphs.items() if state.bounds_apply}
    return [counts for graph in engine.graphs for counts in engine.counts(graph)], bounds, seconds


def _resume(engine: "Engine", args: argparse.Namespace, learners: list[str]) -> None:
    """Give the saved graphs the learners and the window that the flags ask for."""
    for name, state in engine.graphs.items():
        wanted = learners if args.learner else list(state.trials.learners), args.window or state.trials.window
        if wanted != (list(state.trials.learners), state.trials.window):
            engine.apply(Configure(*wanted, graph=name))


def _through_kafka(args: argparse.Namespace, emit: Emit, _: ExitStack) -> Outcome:
    from stream_app.kafka import remote

    settings, cluster, stream = defaults(args), connection(args), read_stream(args)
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
        known = bounds.get(graph, {})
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
                    int(known[row.learner]) if row.learner in known else None,
                )
                for row in rows
            ],
            f"graph {graph}: {rows[0].vertices:,} vertices, {rows[0].edges:,} edges, {rows[0].components:,} components",
        )
    say(
        f"queries and labels took {seconds:.3g} s" if counts else "no event named a graph, so there is nothing to count"
    )
