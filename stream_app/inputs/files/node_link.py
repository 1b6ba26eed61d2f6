"""Read graphs in JSON: the node-link form of networkx, D3 and Cytoscape, and Neo4j's exports."""

import json
import re
from collections.abc import Iterator
from typing import Any

from stream_app.errors import InputError, brief
from stream_app.inputs.files.attributed import AttributedGraph
from stream_app.inputs.files.lines import whole_text
from stream_app.inputs.files.listing import GraphOptions, Listing
from stream_app.inputs.files.source import File, name_of

_EDGES = ("links", "edges", "rels", "relationships")
_ENDS = (("source", "target"), ("start", "end"), ("from", "to"))
_INNER = ("data", "properties", "attributes")
_NOT_SPACE = re.compile(r"\S")

Item = dict[str, Any]


def read_json(path: File, options: GraphOptions) -> Listing:
    """Read an object with lists of nodes and links, or a sequence of nodes and relationships."""
    graph = AttributedGraph(name_of(path), options)
    graph.directed = None
    ends = tuple(
        (options.source_column or source, options.target_column or target)
        for source, target in _ENDS
    )
    for value in json_values(path):
        if isinstance(value, dict) and isinstance(value.get("directed"), bool):
            graph.directed = value["directed"]
        whole = value.get("elements", value) if isinstance(value, dict) else value
        if isinstance(whole, dict) and any(
            isinstance(whole.get(key), list | dict) for key in ("nodes", *_EDGES)
        ):
            _add_lists(graph, whole, ends)
            continue
        for item in _items(graph, _as_list(whole)):
            has_ends = any(source in item and target in item for source, target in ends)
            if has_ends and item.get("type") != "node":
                if item.get("type") == "relationship":  # Neo4j's, whose label is its relation
                    item["type"] = item.get("label", "")
                graph.edge(*_edge(graph, item, ends))
            elif "id" in item and item.get("type", "node") == "node":
                graph.vertex(_id(graph, item.pop("id")), item)
            else:
                fix = (
                    "give events with --events, "
                    "and name other ends with --source-column and --target-column"
                )
                raise InputError(
                    f"{graph.name}: {_shown(item)} is neither a node nor an edge; {fix}"
                )
    return graph.listing("JSON")


def json_values(path: File) -> Iterator[Any]:
    """The JSON values that follow one another in a file."""
    name = name_of(path)
    text = whole_text(path)
    decoder = json.JSONDecoder()
    if not text.strip():
        raise InputError(f"{name} is empty")
    try:
        start = _NOT_SPACE.search(text)
        while start:
            value, end = decoder.raw_decode(text, start.start())
            yield value
            start = _NOT_SPACE.search(text, end)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is not valid JSON: {brief(str(error), 150)}; is it cut short?"
        ) from error


def _add_lists(graph: AttributedGraph, whole: Item, ends: tuple[tuple[str, str], ...]) -> None:
    """Add an object's nodes and links to the graph.

    Links name their ends by id or, as in early D3 and networkx, by position in the list of nodes.
    """
    key = next((key for key in _EDGES if key in whole), None)
    if key is None:
        raise InputError(f"{graph.name} has nodes but no {', '.join(_EDGES[:-1])} or {_EDGES[-1]}")
    ids = []
    for position, node in enumerate(_items(graph, whole.get("nodes", []))):
        given_id = next((node[name] for name in ("id", "key", "name") if name in node), position)
        vertex = _id(graph, given_id)
        ids.append(vertex)
        graph.vertex(vertex, node)
    edges = [_edge(graph, item, ends) for item in _items(graph, whole[key])]
    named = {end for source, target, _ in edges for end in (source, target)}
    if ids and not named <= graph.slots.keys() and named <= set(map(str, range(len(ids)))):
        edges = [(ids[int(source)], ids[int(target)], item) for source, target, item in edges]
    for edge in edges:
        graph.edge(*edge)


def _items(graph: AttributedGraph, listed: Any) -> Iterator[Item]:
    """The objects in a list, or in a map from their ids.

    Each is flattened, so that the attributes under `data` or the like stand beside its own.
    """
    pairs = (
        listed.items() if isinstance(listed, dict) else ((None, item) for item in _as_list(listed))
    )
    for key, item in pairs:
        if not isinstance(item, dict):
            raise InputError(
                f"{graph.name}: expected a node or an edge as an object, but found {_shown(item)}"
            )
        inner: dict[str, Any] = next(
            (item.pop(name) for name in _INNER if isinstance(item.get(name), dict)), {}
        )
        if isinstance(item.get("labels"), list):
            item["labels"] = ":".join(map(str, item["labels"]))
        flat = ({} if key is None else {"id": key}) | inner | item
        if "id" in inner and "id" in item:
            flat["properties.id"] = inner["id"]
        yield {name: value for name, value in flat.items() if value is not None}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _edge(
    graph: AttributedGraph, item: Item, ends: tuple[tuple[str, str], ...]
) -> tuple[str, str, Item]:
    for source, target in ends:
        if source in item and target in item and source != target:
            return _id(graph, item.pop(source)), _id(graph, item.pop(target)), item
    raise InputError(
        f"{graph.name}: {_shown(item)} has no ends; "
        "name them with --source-column and --target-column"
    )


def _id(graph: AttributedGraph, value: Any) -> str:
    """A node's id as text.

    Neo4j and D3 put the whole node in its place, and networkx writes a tuple as a list.
    """
    value = value.get("id", value) if isinstance(value, dict) else value
    if isinstance(value, dict):
        raise InputError(f"{graph.name}: {_shown(value)} is not an id")
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return str(tuple(value))
    return json.dumps(value)


def _shown(value: Any) -> str:
    return brief(json.dumps(value, ensure_ascii=False))
