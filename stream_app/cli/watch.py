"""Follow predictions and mistake counts as workers publish them.

Shows a live table in a terminal, writes JSON Lines to a pipe, or serves a page with --web.
"""

import argparse
import json
import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from math import inf
from time import monotonic
from typing import TYPE_CHECKING

import msgspec

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.terminal import say
from stream_app.errors import InputError, brief
from stream_app.events import Edge, GraphUpdate, Label, Output, Query, encode

if TYPE_CHECKING:
    from stream_app.kafka.connection import Connection

EXAMPLE = "spinestream watch --broker 127.0.0.1:9092 --web 8080"

_RECORDS_BACK = {"start": None, "recent": 1000, "now": 0}
_PATIENCE_SECONDS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--graph", action="append", metavar="NAME", help="show only this graph (repeatable)")
    parser.add_argument(
        "--from",
        dest="start",
        choices=_RECORDS_BACK,
        default="recent",
        help="where to begin; recent, the default, is the last 1,000 records of each partition",
    )
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--once", action="store_true", help="show what the topics hold now, and exit")
    mode.add_argument("--web", type=int, metavar="PORT", help="serve a read-only page; 0 takes a free port")
    parser.add_argument(
        "--web-host",
        default="127.0.0.1",
        metavar="ADDRESS",
        help="the address to serve it on (default: %(default)s); the page has no login",
    )
    add_broker_arguments(parser)


def run(args: argparse.Namespace) -> None:
    import asyncio

    if args.web is not None and not 0 <= args.web < 65536:
        raise InputError(f"--web {args.web} is not a port; give a number from 0 to 65535")
    # Stop as for Ctrl-C, which gives the terminal its cursor back. A script's background job ignores SIGINT itself.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(_watch(connection(args), args))
    finally:
        signal.signal(signal.SIGTERM, previous)


async def _watch(cluster: "Connection", args: argparse.Namespace) -> None:
    from stream_app.kafka.tail import Missing
    from stream_app.kafka.watching import Heard, Viewer, watch_forever, watch_once
    from stream_app.monitor.board import Board
    from stream_app.monitor.repeats import Repeats
    from stream_app.monitor.table import live_table
    from stream_app.monitor.web import serve

    wanted = tuple(args.graph or ())
    board, repeats = (
        Board(f"{cluster.prefix} on {cluster.broker}", wanted, None if wanted else send_hint(args)),
        Repeats(),
    )
    in_table = args.web is None and sys.stdout.isatty()
    in_lines = args.web is None and not in_table
    unheard, advice_due = set(wanted), monotonic() + _PATIENCE_SECONDS
    redraw: Callable[[], None] | None = None

    def hear(heard: Heard) -> None:
        nonlocal advice_due
        heard = [(out, at) for out, at in heard if (not wanted or out.graph in wanted) and repeats.is_new(out)]
        unheard.difference_update(output.graph for output, _ in heard)
        if in_lines:
            _write_lines([output for output, _ in heard])
        else:
            for output, at in heard:
                board.add(output, at)
        if redraw:
            redraw()
        elif monotonic() >= advice_due and not args.once:
            advice_due = inf
            _mention(unheard)

    def trouble(why: str | None) -> None:
        if why != board.trouble and not in_table:
            say(why or "connected")
        board.trouble = why

    def reset() -> None:
        board.clear()
        repeats.clear()

    await cluster.check()
    async with AsyncExitStack() as stack:
        if args.web is not None:
            print(await stack.enter_async_context(serve(board, args.web_host, args.web)), flush=True)
        elif in_table:
            redraw = stack.enter_context(live_table(board))
        viewer = Viewer(hear, trouble, reset, earlier_counts=not in_lines)
        try:
            await (watch_once if args.once else watch_forever)(cluster, _RECORDS_BACK[args.start], viewer)
        except Missing as error:
            raise InputError(f"{error}; start a worker, or check --prefix") from error
    if in_lines:
        _mention(unheard)


def send_hint(args: argparse.Namespace) -> str:
    """A command that works as it stands, and gives the workers on this cluster a small graph."""
    flags = [*("--broker", args.broker, "--prefix", args.prefix), *["--tls"] * args.tls]
    for name, value in vars(args).items():
        if name.startswith(("tls_", "sasl_")) and isinstance(value, str):
            flags += ["--" + name.replace("_", "-"), value]
    events = [GraphUpdate([Edge("a", "b")], graph="hello"), Label("a", "x", graph="hello"), Query("b", graph="hello")]
    return f"echo {shlex.quote(encode(events).decode())} | spinestream send {shlex.join(flags)} --events -"


def _mention(unheard: set[str]) -> None:
    for name in sorted(unheard):
        say(f"nothing has come from a graph named {brief(name)}; check --graph, or try --from start")


def _write_lines(outputs: list[Output]) -> None:
    # ASCII only, since a pipe often ends in a terminal.
    sys.stdout.writelines(json.dumps(output, separators=(",", ":")) + "\n" for output in msgspec.to_builtins(outputs))
    sys.stdout.flush()
