"""Follow predictions and mistake counts as workers publish them.

Shows a live table in a terminal, writes JSON Lines to a pipe, or serves a page with --web.
"""

import argparse
import json
import signal
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

import msgspec

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.terminal import say
from stream_app.errors import InputError

if TYPE_CHECKING:
    from stream_app.events import Output
    from stream_app.kafka.connection import Connection
    from stream_app.monitor.board import Board

EXAMPLE = "spinestream watch --broker 127.0.0.1:9092 --web 8080"

_RECORDS_BACK = {"start": None, "recent": 1000, "now": 0}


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
    # Stop as for Ctrl-C, which gives the terminal its cursor back.
    previous = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        asyncio.run(_watch(connection(args), args))
    finally:
        signal.signal(signal.SIGTERM, previous)


async def _watch(cluster: "Connection", args: argparse.Namespace) -> None:
    from stream_app.kafka.follow import follow
    from stream_app.monitor.board import Board
    from stream_app.monitor.repeats import Repeats

    board, repeats = Board(f"{cluster.prefix} on {cluster.broker}"), Repeats()
    absent = f"the output topics of prefix {cluster.prefix} are missing, or hidden from this user"

    def on_trouble(trouble: str | None) -> None:
        if trouble != board.trouble and (args.web is not None or not sys.stdout.isatty()):
            say(trouble or "connected")
        board.trouble = trouble

    def on_missing() -> None:
        if args.once:
            raise InputError(f"{absent}; start a worker, or check --prefix")
        on_trouble(f"{absent}; waiting for a worker to create them")
        show([])

    await cluster.check()
    async with AsyncExitStack() as stack:
        show = await _open_view(stack, board, args)
        follower = await stack.enter_async_context(follow(cluster, _RECORDS_BACK[args.start], on_missing))
        on_trouble(None)
        async for outputs in follower.backlog() if args.once else follower.forever(on_trouble):
            show([out for out in outputs if (not args.graph or out.graph in args.graph) and repeats.is_new(out)])


async def _open_view(
    stack: AsyncExitStack, board: "Board", args: argparse.Namespace
) -> Callable[[list["Output"]], None]:
    if args.web is not None:
        from stream_app.monitor.web import serve

        print(await stack.enter_async_context(serve(board, args.web_host, args.web)), flush=True)
        return board.extend
    if sys.stdout.isatty():
        from stream_app.monitor.table import live_table

        return stack.enter_context(live_table(board))
    return _write_lines


def _write_lines(outputs: list["Output"]) -> None:
    # ASCII only, since a pipe often ends in a terminal.
    sys.stdout.writelines(json.dumps(output, separators=(",", ":")) + "\n" for output in msgspec.to_builtins(outputs))
    sys.stdout.flush()
