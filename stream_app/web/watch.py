"""`spinestream watch`: follow the workers' outputs, as the page, a live table or JSON Lines."""

import asyncio
import json
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from time import monotonic, time

import msgspec

from stream_app.errors import InputError, brief
from stream_app.events import Output, encode
from stream_app.kafka.client.connection import Connection
from stream_app.kafka.client.followed_topics import Missing
from stream_app.kafka.client.output_reader import Heard
from stream_app.kafka.client.topics import Topics
from stream_app.kafka.client.watch import Viewer, watch_forever, watch_once
from stream_app.web.access import Access
from stream_app.web.dashboard.dashboard import Dashboard
from stream_app.web.dashboard.duplicates import DuplicateFilter
from stream_app.web.dashboard.page_state import describe
from stream_app.web.dashboard.terminal import live_table
from stream_app.web.server import listening

_SECONDS_BEFORE_MISSING_GRAPH_WARNING = 5


@dataclass(frozen=True)
class WatchOptions:
    """What to follow, and how to show it.

    With no `graphs`, all are shown. Reading begins `records_back` records before the end of each
    partition, or with None at its start. With `once`, it stops at what the topics hold now. With
    `page`, the page is served there. `hint` is a command that would make a first graph.
    """

    graphs: Sequence[str] = ()
    records_back: int | None = None
    once: bool = False
    page: Access | None = None
    hint: str | None = None


def watch(cluster: Connection, options: WatchOptions, say: Callable[[str], None]) -> None:
    """Show the outputs until SIGINT or SIGTERM, both of which raise `KeyboardInterrupt`.

    Standard output gets the page's URL if there is a page. Otherwise it gets the table if it is a
    terminal, and JSON Lines if it is not. `say` is given warnings.
    """
    # Unwinding gives the terminal its cursor back. A script's background job ignores SIGINT, so
    # SIGTERM has to do the same.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        asyncio.run(_Watcher(cluster, options, say).run())
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


class _Watcher:
    """Receives the outputs from Kafka, and passes the new and wanted ones to one of the views."""

    def __init__(
        self, cluster: Connection, options: WatchOptions, say: Callable[[str], None]
    ) -> None:
        self._cluster = cluster
        self._options = options
        self._say = say
        self._shows_table = options.page is None and sys.stdout.isatty()
        self._writes_lines = options.page is None and not self._shows_table
        self._dashboard = Dashboard(
            source=f"{cluster.prefix} on {cluster.broker}",
            wanted=tuple(options.graphs),
            hint=None if options.graphs else options.hint,  # its graph would not be shown
        )
        self._duplicates = DuplicateFilter()
        self._redraw_table: Callable[[], None] | None = None
        # The wanted graphs that have had no output, and no warning about that.
        self._missing_graphs = set(options.graphs)
        self._warn_at = monotonic() + _SECONDS_BEFORE_MISSING_GRAPH_WARNING

    async def run(self) -> None:
        await self._cluster.check()
        async with AsyncExitStack() as views:
            if self._options.page is not None:
                server = listening(self._options.page, self._page_state)
                print(await views.enter_async_context(server), flush=True)
            elif self._shows_table:
                self._redraw_table = views.enter_context(live_table(self._dashboard))
            await self._follow()
        if self._writes_lines:
            self._warn_of_missing_graphs()

    async def _follow(self) -> None:
        viewer = Viewer(
            self._on_outputs,
            self._on_trouble,
            self._on_topics_recreated,
            self._on_skipped,
            earlier_counts=not self._writes_lines,
        )
        follow = watch_once if self._options.once else watch_forever
        try:
            await follow(self._cluster, self._options.records_back, viewer)
        except Missing as error:
            raise InputError(f"{error}; start a worker, or check --prefix") from error

    async def _page_state(self, graph: str | None) -> bytes:
        self._dashboard.viewed = graph
        return encode(describe(self._dashboard, graph))

    def _on_outputs(self, batch: Heard) -> None:
        """Called often, with an empty batch if there is nothing new."""
        shown = [(output, at) for output, at in batch if self._should_show(output)]
        self._missing_graphs.difference_update(output.graph for output, _ in shown)
        if self._writes_lines:
            _write_json_lines([output for output, _ in shown])
        else:
            for output, at in shown:
                self._dashboard.add(output, at)

        if self._redraw_table:
            self._redraw_table()  # the table names the missing graphs itself
        elif not self._options.once and monotonic() >= self._warn_at:
            self._warn_of_missing_graphs()

    def _should_show(self, output: Output) -> bool:
        wanted = self._options.graphs
        return (not wanted or output.graph in wanted) and self._duplicates.is_new(output)

    def _on_trouble(self, reason: str | None) -> None:
        if reason != self._dashboard.trouble and not self._shows_table:
            self._say(reason or "connected")
        self._dashboard.trouble = reason
        if reason is None:
            self._dashboard.current_at = time()

    def _on_skipped(self, topic: str, until: float) -> None:
        topics = Topics(self._cluster.prefix)
        lists = {
            topics.predictions: "predictions",
            topics.spines: "spines",
            topics.alerts: "alerts",
        }
        if topic in lists:
            self._dashboard.count_from(until, [lists[topic]])
        elif topic == topics.rejected:
            rejections = self._dashboard.rejections
            rejections.since = max(rejections.since, until)

    def _on_topics_recreated(self) -> None:
        self._dashboard.clear()
        self._duplicates.clear()

    def _warn_of_missing_graphs(self) -> None:
        for name in sorted(self._missing_graphs):
            self._say(
                f"nothing has come from a graph named {brief(name)}; "
                "check --graph, or try --from start"
            )
        self._missing_graphs.clear()


def _write_json_lines(outputs: list[Output]) -> None:
    # `json` escapes all but ASCII, which matters because a pipe often ends in a terminal.
    for output in msgspec.to_builtins(outputs):
        sys.stdout.write(json.dumps(output, separators=(",", ":")) + "\n")
    sys.stdout.flush()
