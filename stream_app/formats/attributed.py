"""Gather a graph whose vertices and edges have attributes, keeping only those that are asked for."""

from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_app.errors import EventError, InputError, brief
from stream_app.events.values import as_text
from stream_app.formats.arrow import from_texts
from stream_app.formats.columns import TIME, WEIGHT, Column
from stream_app.formats.listing import GraphOptions, Listing, check_size
from stream_app.formats.rows import BadNumberError, Rows, decimal_commas, numbers
from stream_app.formats.times import read_times
from stream_app.formats.weights import bad_weight
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList, unit_weights

Attributes = Mapping[str, Any]

_CHECK_EVERY = 1 << 16
_MOST_NAMES = 1000  # of attributes, remembered for messages


def is_missing(value: object) -> bool:
    return value is None or value == "" or value != value


class Attributed:
    """A reader adds vertices and edges in any order, sets the defaults if the file has any, and asks for the listing.

    `display` is the attribute that names the vertices if each has its own, as in GML and Pajek.
    """

    def __init__(self, name: str, options: GraphOptions, display: str | None = None) -> None:
        self.name, self._options, self._display = name, options, display
        self.vertex_defaults: dict[str, Any] = {}
        self.edge_defaults: dict[str, Any] = {}
        self.slots: dict[Any, int] = {}
        self._ends, self._lines = array("i"), array("q")
        self._weight, self._time = WEIGHT.choose(options.weight_column), TIME.choose(options.time_column)
        self._on_vertices: dict[str, None] = {}
        self._on_edges: dict[str, dict[int, Any] | None] = {}  # with their values, if they may be weights or times
        kept = (options.label_attribute, options.id_attribute, display)
        self._kept: dict[str, dict[int, Any]] = {key: {} for key in kept if key is not None}

    def vertex(self, vertex: Any, attributes: Attributes) -> None:
        slot = self.slots.setdefault(vertex, len(self.slots))
        for key, value in attributes.items():
            if key in self._kept:
                self._kept[key][slot] = value
            if key in self._kept or len(self._on_vertices) < _MOST_NAMES:
                self._on_vertices[key] = None
        if not slot % _CHECK_EVERY:
            check_size(self.name, slot, 0, self._options, "has over")

    def edge(self, source: Any, target: Any, attributes: Attributes, line: int = 0) -> None:
        """Add an edge, and any end that is new. `line` is where it stands, if that is known."""
        slots, at = self.slots, len(self._lines)
        self._ends.extend((slots.setdefault(source, len(slots)), slots.setdefault(target, len(slots))))
        self._lines.append(line)
        for key, value in attributes.items():
            if (values := self._on_edges[key] if key in self._on_edges else self._note(key)) is not None:
                values[at] = value
        if not at % _CHECK_EVERY:
            check_size(self.name, len(slots), at // 2, self._options, "has over")

    def listing(self, how: str) -> Listing:
        options = self._options
        for key in self.edge_defaults.keys() - self._on_edges.keys():
            self._note(key)
        self._on_vertices |= dict.fromkeys(self.vertex_defaults)
        ids, named_by = self._ids()
        how += f", vertices named by {named_by}" * (self._display is not None or named_by != "id")
        labels = []
        if options.label_attribute is not None:
            values = zip(ids, self._of_vertices(options.label_attribute), strict=True)
            labels = [(vertex, self._text(value, "label")) for vertex, value in values if not is_missing(value)]
        weight = None if options.weights == "ignored" else self._find(self._weight)
        time = None if options.timed is False else self._find(self._time)
        if options.timed and time is None:
            raise InputError(f"{self.name}: no edge attribute is called time, timestamp or date; pass --time-column")
        how += f"; vertex attributes {_all(self._on_vertices)}" * bool(self._on_vertices)
        how += f"; edge attributes {_all(self._on_edges)}" * bool(self._on_edges)
        how += "".join(f", {role} = {brief(key)}" for role, key in (("weight", weight), ("time", time)) if key)
        ends = np.asarray(self._ends, np.int32)
        weights = unit_weights(len(self._lines)) if weight is None else self._weights(weight, ids)
        return Listing(
            EdgeList(ids, ends[0::2].copy(), ends[1::2].copy(), weights),
            how,
            lambda at: self._locate(self._lines[at]),
            "ignored" if weight is None else "similarities",
            labels,
            None if time is None else read_times(self._of_edges(time, ""), 0, options.date_order),
        )

    def _note(self, key: str) -> dict[int, Any] | None:
        values: dict[int, Any] | None = None
        if self._weight.matches([key]) or (self._options.timed is not False and self._time.matches([key])):
            values = {}
        if values is not None or len(self._on_edges) < _MOST_NAMES:
            self._on_edges[key] = values
        return values

    def _ids(self) -> tuple[list[str], str]:
        chosen = self._options.id_attribute
        key = chosen or self._display
        if (
            key is not None
            and key != "id"
            and (chosen or (key in self._on_vertices and key != self._options.label_attribute))
        ):
            values = self._of_vertices(key)
            names = [self._text(value, "vertex") for value in values if not is_missing(value)]
            if len(set(names)) == len(values):
                return names, key
            if chosen:
                found = f"{len(values):,} vertices have {len(set(names)):,} different values of {brief(key)}"
                raise InputError(f"{self.name}: {found}; --id-attribute needs one of its own for each")
        ids = [self._text(vertex, "vertex") for vertex in self.slots]
        if len(set(ids)) < len(ids):
            raise InputError(
                f"{self.name}: two vertices have the same id, once as a number and once as text; rename one"
            )
        return ids, "id"

    def _of_vertices(self, key: str) -> list[Any]:
        if key not in self._on_vertices:
            raise InputError(
                f"{self.name}: no vertex has the attribute {brief(key)}; they have {_all(self._on_vertices)}"
            )
        values, default = self._kept[key], self.vertex_defaults.get(key)
        return [values.get(slot, default) for slot in range(len(self.slots))]

    def _find(self, column: Column) -> str | None:
        keys = list(self._on_edges)
        found = column.matches(keys)
        if not found and column.chosen is not None:
            raise InputError(
                f"{self.name}: no edge has the attribute {brief(column.chosen)}, only {_all(self._on_edges)}"
            )
        return keys[found[0]] if found else None

    def _of_edges(self, key: str, otherwise: str) -> Rows:
        values, default = self._on_edges[key] or {}, self.edge_defaults.get(key, otherwise)
        texts = [str(values.get(at, default)).encode(errors="replace").decode() for at in range(len(self._lines))]
        return Rows(self._locate, np.asarray(self._lines), {0: from_texts(texts)})

    def _weights(self, key: str, ids: list[str]) -> Floats:
        rows = self._of_edges(key, "1")
        try:
            return numbers(rows.cells[0], decimal_commas(rows.cells.values()))
        except BadNumberError as fault:
            source, target = (ids[slot] for slot in self._ends[2 * fault.at : 2 * fault.at + 2])
            raise rows.error(fault.at, bad_weight(source, target, rows.cell(fault.at, 0), str(fault))) from None

    def _locate(self, line: int) -> str:
        return f"{self.name} line {line}" if line else self.name

    def _text(self, value: object, what: str) -> str:
        try:
            text = as_text(value if isinstance(value, str | int) else str(value), what)
            text.encode()
        except EventError as error:
            raise InputError(f"{self.name}: {error}") from error
        except UnicodeEncodeError as error:
            raise InputError(f"{self.name}: {what} {brief(str(value))} is not valid text") from error
        return text


def _all(attributes: Attributes) -> str:
    return brief(", ".join(attributes), 120) or "none"
