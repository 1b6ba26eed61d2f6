"""A caller's rows, frame or networkx graph, as edges or as interactions.

As in a file, interactions keep their direction and their repeats, and come in time order. Other
edges lose their direction, and a repeated one keeps its largest weight.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress, repeat
from typing import Any

import numpy as np

from stream_app.api import edge_lists
from stream_app.api.arguments import is_missing, shown
from stream_app.api.edge_lists import EdgesLike, WeightedEdge
from stream_app.api.frame_columns import columns_of, columns_of_lists
from stream_app.api.table_keywords import errors_naming_keywords, warn
from stream_app.api.value_texts import ValueTexts, with_kind
from stream_app.errors import InputError
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList
from stream_app.inputs.edge_rows import as_interactions, select
from stream_app.inputs.files import edge_warnings
from stream_app.inputs.files.arrow import joined
from stream_app.inputs.files.columns_in_memory import Columns
from stream_app.inputs.files.details import Details
from stream_app.inputs.files.edge_columns import end_keys, find_edge_columns
from stream_app.inputs.files.edge_table import with_both_ends
from stream_app.inputs.files.listing import GraphOptions, RowKinds
from stream_app.inputs.files.summary import count
from stream_app.inputs.files.table import open_table
from stream_app.inputs.files.times import time_order
from stream_app.inputs.files.weights import merged


@dataclass
class GivenEdges:
    """Rows, which can be read once, and their details.

    An end that has a kind is already `KIND:ID`, and `kinds` lists those ends. `renamed` gives that
    id for each of the caller's vertices that never comes without a kind.
    """

    rows: Iterable[WeightedEdge]
    details: Details
    are_interactions: bool
    kinds: dict[str, list[Hashable]] = field(default_factory=dict)
    renamed: dict[Hashable, Hashable] = field(default_factory=dict)

    @property
    def come_one_by_one(self) -> bool:
        """Whether each row is an event of its own, as when edges expire."""
        return self.details.times is not None

    def edge_list(
        self, vertices: Iterable[Hashable], texts: ValueTexts, summed: bool
    ) -> tuple[EdgeList, Floats | None]:
        """The rows with any further vertices, and their times if they have any.

        `summed` adds up repeated edges.
        """
        edges = edge_lists.numbered(self.rows, vertices, texts)
        if self.kinds:
            places = {text: place for place, text in enumerate(edges.ids)}
            kinds = {
                kind: np.array([places[texts.text(end)] for end in ends], np.int32)
                for kind, ends in self.kinds.items()
            }
            edges = replace(edges, kinds=kinds)
        times = self.details.times
        if self.are_interactions:
            interactions = self.details.interactions or as_interactions(edges)
            edges = replace(edges, interactions=interactions)
            times = interactions.times
        elif times is None:
            return merged(edges, summed), None
        if times is None:
            return select(edges, np.arange(len(edges.sources))), None  # drops the unused names
        order = time_order(times)
        return select(edges, order), times[order]


def from_rows(edges: EdgesLike, options: GraphOptions) -> GivenEdges:
    """Read a frame, or plain rows."""
    return _given(*rows_and_details(edges, options), options)


def rows_and_details(edges: EdgesLike, options: GraphOptions) -> tuple[EdgesLike, Details]:
    """Plain rows of the caller's own ends and any weight, and what else a frame says of them."""
    columns = columns_of(edges, "edges")
    if columns is not None:
        return _read_columns(columns, options)
    chosen = (options.source_column, options.target_column, options.weight_column)
    if options.describes_interactions or any(chosen) or options.time_column not in (None, "none"):
        raise InputError(
            "relation_column, edge_features and the like name columns, "
            "so give the edges as a data frame"
        )
    return edges, Details()


def _read_columns(
    columns: Columns, options: GraphOptions, declared: bool | None = None
) -> tuple[Iterable[tuple[Any, ...]], Details]:
    table = open_table(columns, options.layout, end_keys(options))
    messages: list[str] = []
    with errors_naming_keywords():
        roles = find_edge_columns(table, options, messages)
        rows = table.read(roles.source, roles.target, *roles.of_details)
        rows = with_both_ends(rows, roles.source, roles.target, options)
        details = roles.details(rows, options, declared)
    skipped = len(columns.values[0]) - len(rows)
    if skipped:
        messages.append(f"skipped {count(skipped, 'row')} with an empty end")
    ids = joined([rows.cells[roles.source], rows.cells[roles.target]]).unique()
    for message in (*messages, *details.warnings, *edge_warnings.about_ids(ids)):
        warn(f"warning: {table.name}: {message}")
    if options.weights == "lengths" and roles.weight is None:
        raise InputError("the edges have no weights to take as lengths; pass weight_column")
    places = [at for at in (roles.source, roles.target, roles.weight) if at is not None]
    values = zip(*(columns.values[at].to_list() for at in places), strict=True)
    is_kept = np.zeros(len(columns.values[0]), bool)
    is_kept[rows.lines] = True
    return compress(values, is_kept.tolist()), details


def weighted(edges: EdgesLike, options: GraphOptions, above_zero: bool) -> Iterator[WeightedEdge]:
    """Check plain rows, and give each the weight that the options make of its own."""
    is_ignored = options.weights == "ignored"
    for source, target, weight in edge_lists.weighted_edges(edges, above_zero and not is_ignored):
        if is_ignored:
            yield source, target, 1.0
        else:
            is_length = options.weights == "lengths" and weight != 0
            yield source, target, 1 / weight if is_length else weight


def from_networkx(graph: Any, weight: str | None, options: GraphOptions) -> GivenEdges:
    """Read a networkx graph. `weight` names an edge attribute."""
    if not hasattr(graph, "adj"):
        raise InputError(f"{shown(graph)} is not a networkx graph")
    edges = list(graph.edges(data=True))
    if weight not in (None, "weight"):
        edge_lists.check_attributes([weight], [data for _, _, data in edges], "edge")
    has_kinds = options.source_kind or options.target_kind
    if not (options.is_directed(graph.is_directed()) or has_kinds):
        edges = [(source, target, data) for source, target, data in edges if source != target]
    rows = [
        (source, target, 1 if weight is None else data.get(weight, 1))
        for source, target, data in edges
    ]
    if not edges:
        return _given(rows, Details(), options)
    # The ends are given as row numbers, since any vertex of a graph is a valid one.
    numbered = [(row, row, data) for row, (_, _, data) in enumerate(edges)]
    by_place = replace(options, source_column="1", target_column="2", weights="ignored")
    _, details = _read_columns(networkx_columns(numbered), by_place, graph.is_directed())
    return _given(rows, details, options)


def networkx_columns(edges: list[tuple[Any, Any, dict[Any, Any]]]) -> Columns:
    """A networkx graph's edges as a table: their ends, their weights and their other attributes."""
    lists = {
        "source": [source for source, _, _ in edges],
        "target": [target for _, target, _ in edges],
        "weight": [data.get("weight", 1) for _, _, data in edges],
    }
    for name in dict.fromkeys(name for _, _, data in edges for name in data):
        if isinstance(name, str) and name not in lists:
            lists[name] = [data.get(name) for _, _, data in edges]
    return columns_of_lists(lists, "edges")


def _given(edges: EdgesLike, details: Details, options: GraphOptions) -> GivenEdges:
    are_interactions = details.interactions is not None or bool(options.directed)
    rows = weighted(edges, options, above_zero=not are_interactions)
    given = GivenEdges(rows, details, are_interactions)
    if details.source_kinds or details.target_kinds or options.source_kind or options.target_kind:
        return _with_kinds(given, options)
    return given


def _with_kinds(given: GivenEdges, options: GraphOptions) -> GivenEdges:
    kinds: dict[str, dict[Hashable, None]] = {}
    renamed: dict[Hashable, Hashable] = {}
    without_kind: list[Hashable] = []

    def end(vertex: Hashable, kind: str | None) -> Hashable:
        if not kind or not isinstance(vertex, Hashable) or is_missing(vertex):
            without_kind.append(vertex)  # one that cannot be a vertex is refused later
            return vertex
        whole_id = with_kind(vertex, kind)
        kinds.setdefault(kind, {})[whole_id] = None
        renamed.setdefault(vertex, whole_id)
        return whole_id

    source_kinds = _kind_of_each_row(given.details.source_kinds, options.source_kind)
    target_kinds = _kind_of_each_row(given.details.target_kinds, options.target_kind)
    rows = [
        (end(source, next(source_kinds)), end(target, next(target_kinds)), weight)
        for source, target, weight in given.rows
    ]
    for vertex in without_kind:
        if isinstance(vertex, Hashable):
            renamed.pop(vertex, None)
    members = {kind: list(ends) for kind, ends in kinds.items()}
    return replace(given, rows=rows, kinds=members, renamed=renamed)


def _kind_of_each_row(column: RowKinds | None, chosen: str | None) -> Iterator[str | None]:
    if column is None:
        return repeat(chosen)
    return (column.names[code] for code in column.codes.tolist())
