"""The latest state of each graph, as far as its outputs tell, in bounded memory."""

from collections.abc import Iterable

from stream_app.events import Mistakes, Output, Rejected
from stream_app.web.dashboard.by_name import ByName
from stream_app.web.dashboard.panel import GraphPanel
from stream_app.web.dashboard.rejections import Rejections, ended_at

MAX_GRAPHS = 200
_LISTS = ("predictions", "spines", "alerts")


class Dashboard:
    """Panels for the `MAX_GRAPHS` most recently active graphs, and rejections for as many.

    `source` says where the outputs come from, and `trouble` why some may be missing. `wanted` has
    the graphs that the user asked for, if any. `hint` is a command that would make a first graph.
    `current_at` is when there was last no trouble. The `viewed` graph always keeps its panel.
    """

    def __init__(
        self, source: str = "", wanted: tuple[str, ...] = (), hint: str | None = None
    ) -> None:
        self.source = source
        self.wanted = wanted
        self.hint = hint
        self.trouble: str | None = None
        self.current_at: float | None = None
        self.viewed: str | None = None
        self.clear()

    def clear(self) -> None:
        """Forget every output."""
        self.panels: dict[str, GraphPanel] = {}
        self.rejections = Rejections()
        # For each list of outputs, the time from which it misses none, or 0 if that is always.
        self.since = dict.fromkeys(_LISTS, 0.0)
        # The graphs that lost their panels to more active ones, and when each was last heard.
        self.evicted: ByName[float] = ByName()
        self._deleted_at: ByName[int] = ByName()  # each graph's `applied` when it was last deleted

    def count_from(self, at: float, lists: Iterable[str] = _LISTS) -> None:
        """Note that some lists may lack outputs from before a time."""
        for name in lists:
            self.since[name] = max(self.since[name], at)

    def add(self, output: Output, at: float) -> None:
        """Take an output that was made at time `at`. Duplicates must already be dropped."""
        if isinstance(output, Rejected):
            self.rejections.add(output, at)
            return
        if isinstance(output, Mistakes):
            self._note_deletion(output.graph, ended_at(output))
            self.rejections.note_counts(output, at)
        is_of_deleted_graph = output.applied <= self._deleted_at.get(output.graph, -1)
        if is_of_deleted_graph:
            return
        if output.graph not in self.panels:
            self.panels[output.graph] = GraphPanel(
                output.graph, since=self.evicted.pop(output.graph, 0.0)
            )
        self.panels[output.graph].add(output, at)
        if len(self.panels) > MAX_GRAPHS:
            self._evict_panel()

    def drop(self, graph: str) -> None:
        """Forget a graph, including its deletion, since its `applied` may start again."""
        self.panels.pop(graph, None)
        self.evicted.pop(graph, 0.0)
        self._deleted_at.pop(graph, 0)

    def graphs(self) -> list[GraphPanel]:
        """The panels that have content, the most recently active first."""
        panels = [panel for panel in self.panels.values() if panel.has_content]
        return sorted(panels, key=lambda panel: -panel.last_output_at)

    def panels_to_show(self) -> list[GraphPanel]:
        """The panels that have content, or if none has, all of them."""
        return self.graphs() or list(self.panels.values())

    def default_graph(self) -> str | None:
        """The graph to show when the user names none."""
        panels = self.panels_to_show()
        return panels[0].name if panels else None

    def was_deleted(self, graph: str) -> bool:
        return not self._has_heard(graph) and graph in self._deleted_at

    def missing_graphs(self) -> list[str]:
        """The wanted graphs from which no output has come."""
        return [
            name for name in self.wanted if not self._has_heard(name) and not self.was_deleted(name)
        ]

    def _has_heard(self, graph: str) -> bool:
        return graph in self.panels or graph in self.evicted

    def _evict_panel(self) -> None:
        """Panels without content go first, and then the one that has been quiet longest."""
        others = (panel for panel in self.panels.values() if panel.name != self.viewed)
        evicted = min(others, key=lambda panel: (panel.has_content, panel.last_output_at))
        self.evicted[evicted.name] = evicted.last_output_at
        del self.panels[evicted.name]

    def _note_deletion(self, graph: str, applied: int) -> None:
        if applied <= self._deleted_at.get(graph, 0):
            return
        self._deleted_at[graph] = applied
        self.evicted.pop(graph, 0.0)
        panel = self.panels.get(graph)
        if panel is None:
            return
        if panel.applied <= applied:
            del self.panels[graph]
        else:  # it already has outputs of a new graph of that name
            panel.forget_up_to(applied)
