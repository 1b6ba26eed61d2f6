"""An engine as a state file, or as the sections of a checkpoint."""

from collections.abc import Iterable, Mapping

from stream_app.engine import sections
from stream_app.engine.engine import Engine
from stream_app.learners import Learner

Plugins = Mapping[str, type[Learner]] | None


def dump(engine: Engine, graphs: Iterable[str] | None = None) -> bytes:
    """The whole engine, or just some of its graphs."""
    dumped = {
        name: dump_graph(engine, name) for name in (engine.graphs if graphs is None else graphs)
    }
    head = (
        dump_head(engine) if graphs is None else sections.seal(sections.Head(engine.defaults, {}))
    )
    return sections.seal({"head": head, "graphs": dumped})


def load(data: bytes, plugins: Plugins = None) -> Engine:
    """The engine in a state file of any release. Raises `SnapshotError`."""
    return assemble(*sections.split(data), plugins)


def dump_head(engine: Engine) -> bytes:
    """What belongs to no graph."""
    return sections.seal(sections.Head(engine.defaults, engine.deleted))


def dump_graph(engine: Engine, name: str) -> dict[str, bytes]:
    """One graph, in sections. A section that has not changed gives the same bytes."""
    return {section: sections.seal(value) for section, value in engine.graphs[name].state().items()}


def assemble(
    head: bytes, graphs: Mapping[str, sections.Sections], plugins: Plugins = None
) -> Engine:
    """The engine with this head and these graphs. Raises `SnapshotError`."""
    engine = Engine(plugins)
    shared = sections.head(head)
    engine.defaults = shared.defaults
    engine.deleted = shared.deleted
    for name, parts in graphs.items():
        engine.adopt(sections.graph(name, parts, engine.learner_types))
    return engine
