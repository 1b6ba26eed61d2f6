"""Read graphs in JSON: the node-link form of networkx, D3 and Cytoscape, and the exports of Neo4j's APOC."""

import json
import re
from collections.abc import Iterator
from typing import Any

from stream_app.errors import InputError, brief
from stream_app.formats.attributed import Attributed
from stream_app.formats.lines import whole_text
from stream_app.formats.listing import GraphOptions, Listing
from stream_app.formats.source import File, name_of

_EDGES = ("links", "edges", "rels", "relationships")
_ENDS = (("source", "target"), ("start", "end"), ("from", "to"))
_INNER = ("data", "properties", "attributes")
_SPACE = re.compile(r"\s*")

Item = dict[str, Any]


def read_json(path: File, options: GraphOptions) -> Listing:
    """Read an object with lists of nodes and links, or a run of nodes and relationships, one after another."""
    graph, chosen = Attributed(name_of(path), options), (options.source_column, options.target_column)
    ends = tuple((chosen[0] or source, chosen[1] or target) for source, target in _ENDS)
    for value in _values(graph.name, whole_text(path)):
        whole = value.get("elements", value) if isinstance(value, dict) else value
        if isinstance(whole, dict) and any(isinstance(whole.get(key), list | dict) for key in ("nodes", *_EDGES)):
            _add_lists(graph, whole, ends)
            continue
        for item in _items(graph, whole if isinstance(whole, list) else [whole]):
            if any(source in item and target in item for source, target in ends) and item.get("type") != "node":
                graph.edge(*_edge(graph, item, ends))
            elif "id" in item and item.get("type", "node") == "node":
                graph.vertex(_id(graph, item.pop("id")), item)
            else:
                fix = "give events with --events, and name other ends with --source-column and --target-column"
                raise InputError(f"{graph.name}: {_shown(item)} is neither a node nor an edge; {fix}")
    return graph.listing("JSON")


def _values(name: str, text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    if not text.strip():
        raise InputError(f"{name} is empty")
    try:
        while (at := _SPACE.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            value, at = decoder.raw_decode(text, at)
            yield value
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not valid JSON: {brief(str(error), 150)}; is it cut short?") from error


def _add_lists(graph: Attributed, whole: Item, ends: tuple[tuple[str, str], ...]) -> None:
    """Links name their ends by id or, as in early D3 and networkx, by position in the list of nodes."""
    key = next((key for key in _EDGES if key in whole), None)
    if key is None:
        raise InputError(f"{graph.name} has nodes but no {', '.join(_EDGES[:-1])} or {_EDGES[-1]}")
    ids = []
    for position, node in enumerate(_items(graph, whole.get("nodes", []))):
        ids.append(_id(graph, next((node[key] for key in ("id", "key", "name") if key in node), position)))
        graph.vertex(ids[-1], node)
    edges = [_edge(graph, item, ends) for item in _items(graph, whole[key])]
    named = {end for source, target, _ in edges for end in (source, target)}
    if ids and not named <= graph.slots.keys() and named <= set(map(str, range(len(ids)))):
        edges = [(ids[int(source)], ids[int(target)], item) for source, target, item in edges]
    for edge in edges:
        graph.edge(*edge)


def _items(graph: Attributed, listed: Any) -> Iterator[Item]:
    """The objects of a list, or of a map from their ids, each with its inner attributes brought up beside its own."""
    pairs = listed.items() if isinstance(listed, dict) else ((None, item) for item in _as_list(listed))
    for key, item in pairs:
        if not isinstance(item, dict):
            raise InputError(f"{graph.name}: expected a node or an edge as an object, but found {_shown(item)}")
        inner: dict[str, Any] = next((item.pop(name) for name in _INNER if isinstance(item.get(name), dict)), {})
        if isinstance(item.get("labels"), list):
            item["labels"] = ":".join(map(str, item["labels"]))
        flat = ({} if key is None else {"id": key}) | inner | item
        if "id" in inner and "id" in item:
            flat["properties.id"] = inner["id"]
        yield {name: value for name, value in flat.items() if value is not None}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _edge(graph: Attributed, item: Item, ends: tuple[tuple[str, str], ...]) -> tuple[str, str, Item]:
    for source, target in ends:
        if source in item and target in item and source != target:
            return _id(graph, item.pop(source)), _id(graph, item.pop(target)), item
    raise InputError(f"{graph.name}: {_shown(item)} has no ends; name them with --source-column and --target-column")


def _id(graph: Attributed, value: Any) -> str:
    """A node's id as text. Neo4j and D3 put the whole node in its place, and networkx writes a tuple as a list."""
    value = value.get("id", value) if isinstance(value, dict) else value
    if isinstance(value, dict):
        raise InputError(f"{graph.name}: {_shown(value)} is not an id")
    return value if isinstance(value, str) else str(tuple(value)) if isinstance(value, list) else json.dumps(value)


def _shown(value: Any) -> str:
    return brief(json.dumps(value, ensure_ascii=False))
