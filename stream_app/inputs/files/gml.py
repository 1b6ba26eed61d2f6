"""Read GML: keys with values, of which some are lists in square brackets."""

import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from stream_app.errors import InputError, brief
from stream_app.inputs.files.attributed import AttributedGraph
from stream_app.inputs.files.lines import whole_text
from stream_app.inputs.files.listing import GraphOptions, Listing
from stream_app.inputs.files.source import File, name_of

MAX_DEPTH = 200
_TOKEN = re.compile(r'#[^\r\n]*|"[^"]*"|[^\s\[\]"]+|\S')
_ENTITY = re.compile(r"&(?:[0-9A-Za-z]{1,32}|#[0-9]{1,8}|#x[0-9A-Fa-f]{1,8});")
_is_key = re.compile(r"[^\W\d][\w.:-]*").fullmatch


def read_gml(path: File, options: GraphOptions) -> Listing:
    """Vertices go by their `label` if each has its own, and else by their `id`."""
    name = name_of(path)
    graph = AttributedGraph(name, options, display="label")
    declared = set()
    for kind, entries, line in _elements(name, whole_text(path)):
        if kind == "graph":
            graph.directed = entries.get("directed") == 1
            continue
        needed = ("id",) if kind == "node" else ("source", "target")
        ends = [entries.pop(key, None) for key in needed]
        if not all(isinstance(end, str | int | float) for end in ends):
            raise InputError(f"{name} line {line}: this {kind} has no {' or '.join(needed)}")
        if kind == "edge":
            graph.edge(ends[0], ends[1], entries, line)
        elif ends[0] in declared:
            raise InputError(f"{name} line {line}: node id {brief(str(ends[0]))} is used twice")
        else:
            declared.add(ends[0])
            graph.vertex(ends[0], entries)
    for vertex in graph.slots:
        if vertex not in declared:
            raise InputError(f"{name}: an edge ends at {brief(str(vertex))}, which is no node's id")
    return graph.listing("GML")


def _elements(name: str, text: str) -> Iterator[tuple[str, dict[str, Any], int]]:
    """Yield the nodes and edges and then the graph, each with its entries and its last line."""
    keys: list[str] = []  # of the lists that are open
    lists: list[dict[str, Any]] = [{}]  # their entries so far
    key = None  # the key that awaits its value
    graphs = 0
    line = 1
    counted = 0  # the position up to which lines have been counted
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token[0] == "#":
            continue
        if key is None and token == "]" and keys:
            closed = keys.pop()
            entries = lists.pop()
            if [*keys, closed] in (["graph"], ["graph", "node"], ["graph", "edge"]):
                line += text.count("\n", counted, match.start())
                counted = match.start()
                yield closed, entries, line
        elif key is None and _is_key(token):
            key = token
        elif key is not None and token == "[" and len(keys) < MAX_DEPTH:
            if not keys and key == "graph":
                graphs += 1
            keys.append(key)
            lists.append({})
            key = None
        elif key is not None and token not in ("[", "]", '"'):
            lists[-1][key] = _value(token)
            key = None
        else:
            line += text.count("\n", counted, match.start())
            raise InputError(
                f"{name} line {line}: not valid GML, which cannot have {brief(token)} here"
            )
    if keys or key is not None or graphs != 1:
        fault = (
            "a list is never closed; is it cut short?"
            if keys
            else f"it holds {graphs} graphs, not one"
        )
        raise InputError(f"{name} is not valid GML: {fault}")


def _value(token: str) -> object:
    if token[0] == '"':
        text = " ".join(line.strip() for line in token.splitlines()) if "\n" in token else token
        return _ENTITY.sub(lambda entity: unescape(entity[0]), text[1:-1])
    try:
        return int(token) if token.lstrip("+-").isdigit() else float(token)
    except ValueError:
        return None if token == "NA" else token
