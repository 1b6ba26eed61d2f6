"""Source positions in a state file: what an export saves, and what an import makes of that."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from stream_app.engine import Engine, snapshot
from stream_app.engine.graph_state import GraphState
from stream_app.errors import InputError, SnapshotError, brief
from stream_app.events import Configure, DeleteGraph, Restore
from stream_app.kafka.protocol.partition import PartitionState
from stream_app.kafka.protocol.progress import ImportedGraph
from stream_app.kafka.protocol.resumption import Resumption, SourcePosition, Start
from stream_app.stored import require

Choice = Start | Literal["keep"]


class _Saved(msgspec.Struct):
    """What `GraphState.positions` holds."""

    positions: list[SourcePosition]
    placeholder_at: int | None = None  # the `applied` of a graph made only to hold this


def with_positions(state: PartitionState) -> Iterator[GraphState]:
    """A partition's graphs, each given its positions.

    A name may have positions and no graph: it was deleted, or no record has given it an event yet.
    It gets an empty graph as a placeholder, so that its sources are neither read again nor skipped.
    """
    positions = state.progress.marks.positions
    readers = {graph for graph, _ in positions.read()}
    for name in [*state.engine.graphs, *sorted(readers - state.engine.graphs.keys())]:
        places = positions.of(name) if name in readers else {}
        saved = _Saved([SourcePosition(*place, places[place]) for place in sorted(places)])
        graph = state.engine.graphs.get(name)
        if graph is None:
            graph = _empty_graph(name)
            saved.placeholder_at = graph.applied
        graph.positions = msgspec.to_builtins(saved, builtin_types=(bytes,))
        graph.positions_known = True
        yield graph


def is_placeholder(graph: GraphState) -> bool:
    """Whether a graph was made only to hold positions, and has taken no event since."""
    return graph.positions is not None and _saved(graph).placeholder_at == graph.applied


def imported(
    engine: Engine,
    name: str,
    new_name: str,
    replace: bool,
    choice: Choice | None,
) -> ImportedGraph:
    """One graph of a state file, ready to import. Raises `InputError` if the user has to choose.

    The positions are taken off the graph: in a cluster the journal has them, and a copy goes stale.
    """
    graph = engine.graphs[name]
    resumption = _resumption(graph, choice)
    if is_placeholder(graph):
        return ImportedGraph(DeleteGraph(graph=new_name), replace, resumption)
    graph.positions = None
    graph.positions_known = True
    event = Restore(snapshot.dump(engine, [name]), replace, graph=new_name)
    return ImportedGraph(event, replace, resumption)


def _resumption(graph: GraphState, choice: Choice | None) -> Resumption | None:
    """Where the graph resumes its sources. None keeps the cluster's positions for its name."""
    if choice == "keep":
        return None
    if choice is not None:
        return Resumption(start=choice)
    if graph.positions is not None:
        return Resumption(_saved(graph).positions)
    if graph.positions_known:
        return None  # it never was in a cluster
    raise InputError(
        f"graph {brief(graph.name)} comes from release 0.2.0 or earlier, whose files do not say "
        "how far a graph has read its source topics, so nothing was imported. If its cluster is "
        "still there, export it again with this release. Otherwise choose:\n"
        "  --source-start keep       if it has read none, or should go on where this cluster is\n"
        "  --source-start end        to skip all that they hold when a worker first reads them\n"
        "  --source-start beginning  to read all that they hold; what it has had counts twice"
    )


def _saved(graph: GraphState) -> _Saved:
    """A graph's saved positions, validated. Raises `SnapshotError`."""
    what = f"the source positions of graph {brief(graph.name)}"
    try:
        saved = msgspec.convert(graph.positions, _Saved)
    except msgspec.ValidationError as error:
        reason = brief(str(error), 200)
        raise SnapshotError(f"the saved state is damaged, in {what}: {reason}") from error
    require(all(0 <= each.position.until < 2**63 for each in saved.positions), what)
    return saved


def _empty_graph(name: str) -> GraphState:
    engine = Engine()
    engine.apply(Configure(graph=name))
    return engine.graphs[name]
