"""Give an engine, new or restored, the learners, settings and limits that a user asks for."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from msgspec import structs

from stream_app.errors import InputError, brief
from stream_app.events import DEFAULT_GRAPH, REVISION, Configure, Defaults, Limits, Settings
from stream_app.events.settings import SHARED_LIMITS
from stream_app.inputs.graph_context import GraphContext

if TYPE_CHECKING:
    from stream_app.engine import Engine
    from stream_app.engine.graph_state import GraphState


@dataclass(frozen=True)
class Overrides:
    """What a user asks for. Whatever is left out keeps its saved value, or else its default.

    `limits` is keyed by the fields of `Limits`, and `settings` by those of `Settings`.

    >>> Overrides(window=50, settings={"positive": "fraud"}).as_defaults().settings.positive
    'fraud'
    """

    learners: Sequence[str] = ()
    window: int | None = None
    limits: Mapping[str, int] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.learners or self.window or self.limits or self.settings)

    def with_positive(self, positive: str | None) -> "Overrides":
        """A copy with this positive class, unless it is None or one was asked for already."""
        if positive is None:
            return self
        return replace(self, settings={"positive": positive, **self.settings})

    def as_settings(self) -> Settings:
        """The settings of a new graph. Raises `EventError` if they do not go together."""
        return Settings(**self.settings)

    def as_context(self) -> GraphContext:
        """How the files of a new graph are to be read."""
        return GraphContext(
            labelling=self.settings.get("labelling"),
            positive=self.settings.get("positive"),
            repeated_edges=self.settings.get("repeated_edges"),
            edge_lifetime=self.settings.get("edge_lifetime"),
        )

    def as_defaults(self) -> Defaults:
        """The event that applies these to every new graph."""
        usual = Defaults()
        return Defaults(
            learners=list(dict.fromkeys(self.learners or usual.learners)),
            window=self.window or usual.window,
            limits=Limits(**self.limits),
            settings=self.as_settings(),
        )

    def as_configure(self, graph: str) -> Configure:
        """The event that applies these to one graph. A limit that graphs share is refused."""
        return Configure(
            learners=list(dict.fromkeys(self.learners)) or None,
            window=self.window,
            limits=dict(self.limits) or None,
            graph=graph,
            **self.settings,
        )

    def local_limits(self) -> Limits:
        """The limits on this machine, where by default a graph may take 3/4 of the memory."""
        machine_bytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        memory_mb = machine_bytes * 3 // 4 // 2**20
        return Limits(**{"memory_mb": memory_mb, **self.limits})


def set_up(
    engine: "Engine", overrides: Overrides, *, restored: bool, graph: str = DEFAULT_GRAPH
) -> None:
    """Apply the overrides to an engine on this machine.

    In a `restored` engine they apply to every graph, and new graphs take after `graph`. No event is
    sent to a graph that it would leave unchanged.
    """
    if not restored:
        engine.apply(structs.replace(overrides.as_defaults(), limits=overrides.local_limits()))
        return
    if overrides.is_empty:
        engine.apply(structs.replace(engine.defaults, revision=REVISION))
        return
    own_limits = {
        name: limit for name, limit in overrides.limits.items() if name not in SHARED_LIMITS
    }
    configure = replace(overrides, limits=own_limits).as_configure(graph)
    defaults = Defaults(
        learners=configure.learners or engine.defaults.learners,
        window=configure.window or engine.defaults.window,
        limits=overrides.local_limits(),
        settings=configure.over(settings_of(engine, graph)),
    )
    engine.apply(defaults)
    for name, state in engine.graphs.items():
        if _would_change(configure, state):
            engine.apply(structs.replace(configure, graph=name))


def settings_of(engine: "Engine", graph: str) -> Settings:
    """A graph's settings, or those that it would begin with."""
    state = engine.graphs.get(graph)
    return engine.defaults.settings if state is None else state.graph.settings


def context_of(engine: "Engine", graph: str) -> GraphContext:
    """How files for one of an engine's graphs are to be read. The graph need not exist yet."""
    state = engine.graphs.get(graph)
    classes = [] if state is None else list(state.graph.classes)
    return GraphContext.of(settings_of(engine, graph), classes)


def choose_graph(engine: "Engine", name: str | None) -> str:
    """The graph that is named. With no name, the only graph, or else the default one."""
    if name is None:
        name = next(iter(engine.graphs)) if len(engine.graphs) == 1 else DEFAULT_GRAPH
    if name not in engine.graphs:
        names = brief(", ".join(engine.graphs), 200) or "none"
        raise InputError(
            f"there is no graph named {brief(name)}; "
            f"pass --graph with one of those there are: {names}"
        )
    return name


def _would_change(configure: Configure, state: "GraphState") -> bool:
    settings = state.graph.settings
    limits = structs.replace(state.limits, **(configure.limits or {}))
    return (
        configure.over(settings) != settings
        or limits != state.limits
        or configure.learners not in (None, list(state.trials.learners))
        or configure.window not in (None, state.trials.window)
    )
