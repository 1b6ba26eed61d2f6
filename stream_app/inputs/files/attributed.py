"""Gather a graph whose vertices and edges have attributes, keeping only those that are needed."""

from array import array
from collections.abc import Mapping
from typing import Any

import numpy as np

from stream_app.errors import EventError, InputError, brief
from stream_app.events.values import as_text
from stream_app.graph.arrays import Floats
from stream_app.graph.edges import EdgeList, unit_weights
from stream_app.inputs.files.arrow import from_texts
from stream_app.inputs.files.columns import WEIGHT, Column
from stream_app.inputs.files.details import find_details, read_details, wanted_columns
from stream_app.inputs.files.listing import GraphOptions, Listing, check_size
from stream_app.inputs.files.rows import BadNumberError, Rows, decimal_commas, numbers
from stream_app.inputs.files.weights import bad_weight

Attributes = Mapping[str, Any]

_CHECK_EVERY = 1 << 16
_MAX_NAMES = 1000  # of attributes, remembered for messages


def is_missing(value: object) -> bool:
    is_nan = value != value
    return value is None or value == "" or is_nan


class AttributedGraph:
    """The graph that a format's reader fills.

    The reader adds vertices and edges in any order, sets any defaults, and then calls `listing`.
    `display` is the attribute that names the vertices if each has its own, as in GML and Pajek.
    `directed` is whether the file declares itself so; None leaves that to its edges' attributes, as
    in a table.
    """

    def __init__(self, name: str, options: GraphOptions, display: str | None = None) -> None:
        self.name = name
        self._options = options
        self._display = display
        self.vertex_defaults: dict[str, Any] = {}
        self.edge_defaults: dict[str, Any] = {}
        self.directed: bool | None = False
        self.slots: dict[Any, int] = {}
        self._ends = array("i")
        self._lines = array("q")
        self._weight = WEIGHT.choose(options.weight_column)
        self._details = wanted_columns(options)
        self._vertex_attributes: dict[str, None] = {}
        # The names of the edges' attributes. One that may be the weight or a detail has its values.
        self._edge_attributes: dict[str, dict[int, Any] | None] = {}
        kept = (options.label_attribute, options.id_attribute, display)
        self._vertex_values: dict[str, dict[int, Any]] = {
            key: {} for key in kept if key is not None
        }

    def vertex(self, vertex: Any, attributes: Attributes) -> None:
        slot = self.slots.setdefault(vertex, len(self.slots))
        for key, value in attributes.items():
            if key in self._vertex_values:
                self._vertex_values[key][slot] = value
            if key in self._vertex_values or len(self._vertex_attributes) < _MAX_NAMES:
                self._vertex_attributes[key] = None
        if not slot % _CHECK_EVERY:
            check_size(self.name, slot, 0, self._options, "has over")

    def edge(self, source: Any, target: Any, attributes: Attributes, line: int = 0) -> None:
        """Add an edge, and any end that is new. `line` is where it stands, if that is known."""
        slots = self.slots
        at = len(self._lines)
        self._ends.append(slots.setdefault(source, len(slots)))
        self._ends.append(slots.setdefault(target, len(slots)))
        self._lines.append(line)
        for key, value in attributes.items():
            if key not in self._edge_attributes:
                self._add_edge_attribute(key)
            values = self._edge_attributes.get(key)
            if values is not None:
                values[at] = value
        if not at % _CHECK_EVERY:
            check_size(self.name, len(slots), at // 2, self._options, "has over")

    def listing(self, how: str) -> Listing:
        options = self._options
        for key in self.edge_defaults.keys() - self._edge_attributes.keys():
            self._add_edge_attribute(key)
        self._vertex_attributes |= dict.fromkeys(self.vertex_defaults)
        ids, named_by = self._ids()
        if self._display is not None or named_by != "id":
            how += f", vertices named by {named_by}"
        labels = []
        if options.label_attribute is not None:
            values = zip(ids, self._values_on_vertices(options.label_attribute), strict=True)
            labels = [
                (vertex, self._text(value, "label"))
                for vertex, value in values
                if not is_missing(value)
            ]
        weight = None if options.weights == "ignored" else self._find(self._weight)
        keys = list(self._edge_attributes)
        warnings: list[str] = []
        found = find_details(keys, self._place_of, options, warnings)
        if options.timed and not any(each.column.role == "time" for each in found):
            raise InputError(
                f"{self.name}: no edge attribute is called time, timestamp or date; "
                "pass --time-column"
            )
        cells = {each.at: self._values_on_edges(each.name, "").cells[0] for each in found}
        rows = Rows(self._locate, np.asarray(self._lines), cells)
        details = read_details(rows, found, options, self.directed)
        if self._vertex_attributes:
            how += f"; vertex attributes {_names(self._vertex_attributes)}"
        if self._edge_attributes:
            how += f"; edge attributes {_names(self._edge_attributes)}"
        if weight:
            how += f", weight = {brief(weight)}"
        for role, at in details.roles.items():
            how += f", {role} = {brief(keys[at])}"
        ends = np.asarray(self._ends, np.int32)
        weights = unit_weights(len(self._lines)) if weight is None else self._weights(weight, ids)
        return Listing(
            EdgeList(ids, ends[0::2].copy(), ends[1::2].copy(), weights, details.interactions),
            how,
            lambda at: self._locate(self._lines[at]),
            "ignored" if weight is None else "similarities",
            labels,
            details.times,
            [*warnings, *details.warnings],
            details.source_kinds,
            details.target_kinds,
        )

    def _add_edge_attribute(self, key: str) -> None:
        if any(column.matches([key]) for column in (self._weight, *self._details)):
            self._edge_attributes[key] = {}
        elif len(self._edge_attributes) < _MAX_NAMES:
            self._edge_attributes[key] = None

    def _ids(self) -> tuple[list[str], str]:
        """The vertices' ids, and the name of the attribute that they came from."""
        chosen = self._options.id_attribute
        key = chosen or self._display
        is_usable = key in self._vertex_attributes and key != self._options.label_attribute
        if key is not None and key != "id" and (chosen or is_usable):
            values = self._values_on_vertices(key)
            names = [self._text(value, "vertex") for value in values if not is_missing(value)]
            if len(set(names)) == len(values):
                return names, key
            if chosen:
                found = (
                    f"{len(values):,} vertices have {len(set(names)):,} different values of "
                    f"{brief(key)}"
                )
                raise InputError(
                    f"{self.name}: {found}; --id-attribute needs one of its own for each"
                )
        ids = [self._text(vertex, "vertex") for vertex in self.slots]
        if len(set(ids)) < len(ids):
            raise InputError(
                f"{self.name}: two vertices have the same id, once as a number and once as text; "
                "rename one"
            )
        return ids, "id"

    def _values_on_vertices(self, key: str) -> list[Any]:
        if key not in self._vertex_attributes:
            raise InputError(
                f"{self.name}: no vertex has the attribute {brief(key)}; "
                f"they have {_names(self._vertex_attributes)}"
            )
        values = self._vertex_values[key]
        default = self.vertex_defaults.get(key)
        return [values.get(slot, default) for slot in range(len(self.slots))]

    def _find(self, column: Column) -> str | None:
        at = self._place_of(column)
        return None if at is None else list(self._edge_attributes)[at]

    def _place_of(self, column: Column) -> int | None:
        found = column.matches(list(self._edge_attributes))
        if not found and column.chosen is not None:
            raise InputError(
                f"{self.name}: no edge has the attribute {brief(column.chosen)}, "
                f"only {_names(self._edge_attributes)}"
            )
        return found[0] if found else None

    def _values_on_edges(self, key: str, otherwise: str) -> Rows:
        values = self._edge_attributes[key] or {}
        default = self.edge_defaults.get(key, otherwise)
        texts = [
            str(values.get(at, default)).encode(errors="replace").decode()
            for at in range(len(self._lines))
        ]
        return Rows(self._locate, np.asarray(self._lines), {0: from_texts(texts)})

    def _weights(self, key: str, ids: list[str]) -> Floats:
        rows = self._values_on_edges(key, "1")
        try:
            return numbers(rows.cells[0], decimal_commas(rows.cells.values()))
        except BadNumberError as fault:
            source, target = (ids[slot] for slot in self._ends[2 * fault.at : 2 * fault.at + 2])
            raise rows.error(
                fault.at, bad_weight(source, target, rows.cell(fault.at, 0), str(fault))
            ) from None

    def _locate(self, line: int) -> str:
        return f"{self.name} line {line}" if line else self.name

    def _text(self, value: object, what: str) -> str:
        try:
            text = as_text(value if isinstance(value, str | int) else str(value), what)
            text.encode()
        except EventError as error:
            raise InputError(f"{self.name}: {error}") from error
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.name}: {what} {brief(str(value))} is not valid text"
            ) from error
        return text


def _names(attributes: Attributes) -> str:
    return brief(", ".join(attributes), 120) or "none"
