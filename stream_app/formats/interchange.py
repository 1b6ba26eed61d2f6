"""Read GraphML, GML and Pajek files through networkx."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import networkx as nx

from stream_app.errors import EventError, InputError, brief
from stream_app.events.values import as_text
from stream_app.formats.cells import is_number, to_number
from stream_app.formats.columns import WEIGHT
from stream_app.formats.listing import GraphOptions, Listing, check_size
from stream_app.formats.source import File, name_of, open_bytes, text_lines
from stream_app.formats.weights import bad_weight
from stream_app.graph.edges import EdgeList

_Attributes = Mapping[str, Any]


def read_graphml(path: File, options: GraphOptions) -> Listing:
    """Vertices go by their `id`."""
    with _parsing(path, "GraphML"), open_bytes(path) as stream:
        graph = nx.read_graphml(stream, force_multigraph=True)
    return _listing(name_of(path), "GraphML", graph, {node: node for node in graph}, options)


def read_gml(path: File, options: GraphOptions) -> Listing:
    """Vertices go by their `label` if each has its own, and else by their `id`."""
    text = "\n".join(line.rstrip() for _, line in text_lines(path))
    # networkx refuses a repeated edge unless the file says that it may have some.
    text = re.sub(r"(?m)^((?:[^#\"\n]|\"[^\"\n]*\")*?\bgraph\s*\[)", r"\1 multigraph 1 ", text, count=1)
    with _parsing(path, "GML"):
        graph = nx.parse_gml(text, label=None)
    names = {node: str(label) for node, label in graph.nodes(data="label") if label not in (None, "")}
    if len(set(names.values())) == len(graph) and options.label_attribute != "label":
        return _listing(name_of(path), "GML, vertices named by label", graph, names, options)
    return _listing(name_of(path), "GML, vertices named by id", graph, {node: node for node in graph}, options)


def read_pajek(path: File, options: GraphOptions) -> Listing:
    """Vertices go by their names, or by their numbers where they have none."""
    name = name_of(path)
    size, lines = _plain_pajek(path)
    with _parsing(path, "Pajek"):
        graph = nx.parse_pajek(lines)
    if len(graph) != size:
        raise InputError(f"{name} declares {size:,} vertices but has {len(graph):,} names; give each vertex its own")
    return _listing(name, "Pajek", graph, {node: node for node in graph}, options)


def _plain_pajek(path: File) -> tuple[int, list[str]]:
    """Rewrite a Pajek file as one full vertex list and one edge list, since networkx passes over anything else."""
    size, section = -1, ""
    vertices: dict[int, str] = {}
    edges = ["*arcs"]
    for number, line in text_lines(path):
        cells, where = line.split(), f"{name_of(path)} line {number}"
        if not cells or cells[0].startswith(("%", "#")) or cells[0].lower() == "*network":
            continue
        numbers = [int(cell) for cell in cells[:2] if re.fullmatch("[0-9]{1,99}", cell)]
        if cells[0].lower() == "*vertices" and numbers and size < 0:
            size, section = numbers[0], "vertices"
            check_size(where, size, 0)
        elif cells[0].lower() in ("*edges", "*arcs") and size >= 0:
            section = "edges"
        elif cells[0].startswith("*") or not section:
            raise InputError(f"{where}: expected *Vertices N, then *Edges or *Arcs, but found {brief(line.strip())}")
        elif (
            section == "vertices" and cells[0].isascii() and cells[0].isdigit() and numbers and 1 <= numbers[0] <= size
        ):
            vertices[numbers[0]] = f"{numbers[0]} {line.split(None, 1)[-1].strip()}"
        elif section == "edges" and len(numbers) == 2 and all(1 <= end <= size for end in numbers):
            # As an attribute, a weight that is not a number reaches our check; networkx would drop it.
            weight = cells[2:3] if cells[2:] and (is_number(cells[2]) or len(cells) % 2) else []
            edges.append(" ".join([*map(str, numbers), *(["1", "weight", *weight] if weight else [])]))
        else:
            raise InputError(f"{where}: {brief(line.strip())} does not begin with vertex numbers from 1 to {size}")
    if size < 0:
        raise InputError(f"{name_of(path)} has no *Vertices line; for a plain edge list, pass --format table")
    return size, [f"*vertices {size}", *(vertices.get(i, f"{i} {i}") for i in range(1, size + 1)), *edges]


@contextmanager
def _parsing(path: File, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, OSError):
        raise
    except Exception as error:  # networkx lets many kinds of error out of a malformed file
        raise InputError(f"{name_of(path)} is not valid {kind}: {brief(str(error), 200)}") from error


def _listing(name: str, how: str, graph: Any, names: Mapping[Any, object], options: GraphOptions) -> Listing:
    node_default, edge_default = (_defaults(graph, kind) for kind in ("node", "edge"))
    ids = {node: _text(name, value, "vertex") for node, value in names.items()}
    if len(set(ids.values())) < len(ids):
        raise InputError(f"{name}: two vertices have the same id, once as a number and once as text; rename one")
    on_vertices = _attribute_names([node_default, *(data for _, data in graph.nodes(data=True))])
    on_edges = _attribute_names([edge_default, *(data for _, _, data in graph.edges(data=True))])

    labels = []
    if (attribute := options.label_attribute) is not None:
        if attribute not in on_vertices:
            raise InputError(f"{name}: no vertex has the attribute {brief(attribute)}; they have {_all(on_vertices)}")
        values = graph.nodes(data=attribute, default=node_default.get(attribute))
        labels = [(ids[node], _text(name, value, "label")) for node, value in values if value not in (None, "")]
    if on_vertices:
        how += f"; vertex attributes {_all(on_vertices)}"

    found = [] if options.weights == "ignored" else WEIGHT.choose(options.weight_column).matches(on_edges)
    if not found and options.weight_column is not None and options.weights != "ignored":
        raise InputError(f"{name}: no edge has the attribute {brief(options.weight_column)}, only {_all(on_edges)}")
    key = on_edges[found[0]] if found else None
    if on_edges:
        how += f"; edge attributes {_all(on_edges)}" + (f", weight = {brief(key)}" if key else "")

    def rows() -> Iterator[tuple[str, str, float]]:
        for a, b, data in graph.edges(data=True):
            weight = str(data.get(key, edge_default.get(key, 1)) if key else 1)
            try:
                yield ids[a], ids[b], to_number(weight, among_decimal_commas=False)
            except ValueError as fault:
                raise InputError(f"{name}: {bad_weight(ids[a], ids[b], weight, str(fault))}") from None

    edges = EdgeList.of(rows(), ids.values())
    return Listing(edges, how, lambda _: name, "similarities" if key else "ignored", labels)


def _defaults(graph: Any, kind: str) -> _Attributes:
    found = graph.graph.get(f"{kind}_default")
    return found if isinstance(found, dict) else {}


def _attribute_names(attributes: list[_Attributes]) -> list[str]:
    return list(dict.fromkeys(str(key) for data in attributes for key in data))


def _all(attributes: list[str]) -> str:
    return brief(", ".join(attributes), 120) or "none"


def _text(name: str, value: object, what: str) -> str:
    try:
        text = as_text(value if isinstance(value, str | int) else str(value), what)
        text.encode()
    except EventError as error:
        raise InputError(f"{name}: {error}") from error
    except UnicodeEncodeError as error:
        raise InputError(f"{name}: {what} {brief(str(value))} is not valid text") from error
    return text
