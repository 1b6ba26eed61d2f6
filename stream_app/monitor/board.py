"""What the views show: the latest state of each graph, in bounded memory."""

from collections import OrderedDict

from stream_app.events import Mistakes, Output, Rejected
from stream_app.monitor.panel import Panel
from stream_app.monitor.rejections import Rejections

MAX_GRAPHS = 200
_MAX_ENDINGS = 100_000


class Board:
    """The `MAX_GRAPHS` graphs heard from most recently, and the rejections under as many names.

    `trouble` says why news may be missing. `wanted` are the names that the user asked for, if any. `hint` is a command
    that would bring the first output.
    """

    def __init__(self, source: str = "", wanted: tuple[str, ...] = (), hint: str | None = None) -> None:
        self.source, self.wanted, self.hint = source, wanted, hint
        self.trouble: str | None = None
        self.clear()

    def clear(self) -> None:
        """Forget every output."""
        self.panels: dict[str, Panel] = {}
        self.rejections = Rejections()
        self.rejections_of: OrderedDict[str | None, Rejections] = OrderedDict()
        self._ended: OrderedDict[int, int] = OrderedDict()  # by a name's hash: its `applied` when it was last deleted

    def add(self, output: Output, at: float) -> None:
        """Take an output that is no repeat, and was made at some time."""
        if type(output) is Rejected:
            self._reject(output, at)
            return
        assert not isinstance(output, Rejected)
        if type(output) is Mistakes:
            self._end(output.graph, output.applied if output.deleted else output.since)
        if output.applied <= self._ended.get(hash(output.graph), -1):
            return
        if (panel := self.panels.get(output.graph)) is None:
            panel = self.panels[output.graph] = Panel(output.graph)
        panel.add(output, at)
        if len(self.panels) > MAX_GRAPHS:
            del self.panels[min(self.panels.values(), key=lambda panel: (panel.is_graph, panel.heard)).name]

    def drop(self, graph: str) -> None:
        """Forget a graph, whose numbering may start again."""
        self.panels.pop(graph, None)
        self._ended.pop(hash(graph), None)

    def graphs(self) -> list[Panel]:
        """The panels that are of real graphs, the one heard from last first."""
        return sorted((panel for panel in self.panels.values() if panel.is_graph), key=lambda panel: -panel.heard)

    def was_deleted(self, graph: str) -> bool:
        return graph not in self.panels and hash(graph) in self._ended

    def unheard(self) -> list[str]:
        """The names that were asked for, of which nothing has come."""
        return [name for name in self.wanted if name not in self.panels and not self.was_deleted(name)]

    def _end(self, graph: str, applied: int) -> None:
        if applied <= self._ended.get(hash(graph), 0):
            return
        self._ended[hash(graph)] = applied
        if len(self._ended) > _MAX_ENDINGS:
            self._ended.popitem(last=False)
        if panel := self.panels.get(graph):
            panel.forget(applied)
            if panel.applied <= applied:
                del self.panels[graph]

    def _reject(self, rejected: Rejected, at: float) -> None:
        self.rejections.add(rejected, at)
        own = self.rejections_of[rejected.graph] = self.rejections_of.pop(rejected.graph, Rejections())
        own.add(rejected, at)
        if len(self.rejections_of) > MAX_GRAPHS:
            self.rejections_of.popitem(last=False)
