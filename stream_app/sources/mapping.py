"""A mapping file: which topics feed which graphs, and by which expressions. Every mistake is refused with its place."""

import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from stream_app.errors import InputError, brief
from stream_app.events import DEFAULT_GRAPH
from stream_app.events.values import as_text
from stream_app.sources.expressions import Expression
from stream_app.sources.registry import Registry

MAX_BYTES = 1 << 20
MAX_SOURCES = 200

# What a record can give, in the order in which it gives them, with the fields that each needs and may have.
KINDS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "remove_edge": (("source", "target"), ()),
    "remove_vertex": (("vertex",), ()),
    "edge": (("source", "target"), ("weight",)),
    "features": (("vertex", "features"), ()),
    "query": (("vertex",), ("id", "scored", "explain")),
    "label": (("vertex", "label"), ("scored",)),
}
_CHOICES = {"format": ("json", "avro"), "start": ("beginning", "end")}
_KEYS = ("topic", "graph", *_CHOICES, "where", "time", *KINDS)


class Rule(NamedTuple):
    """How to make one event."""

    kind: str
    fields: dict[str, Expression]


@dataclass(frozen=True)
class Source:
    """One `[[source]]` table. `place` says where it is, for messages."""

    place: str
    topic: str
    graph: str
    format: str
    start: str
    where: Expression | None
    time: Expression | None
    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class Mapping:
    """The sources of a file, and the registry that has their Avro schemas."""

    sources: tuple[Source, ...]
    registry: Registry | None = None

    def by_graph(self) -> dict[str, dict[str, list[Source]]]:
        """The sources of each graph and topic, all in the file's order."""
        graphs: dict[str, dict[str, list[Source]]] = {}
        for source in self.sources:
            graphs.setdefault(source.graph, {}).setdefault(source.topic, []).append(source)
        return graphs


def load(path: str, registry: Registry | None = None) -> Mapping:
    """Read a mapping file, or raise `InputError`."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: a mapping may have at most {MAX_BYTES:,} bytes")
    try:
        text = data.decode("utf-8-sig")
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {brief(str(error), 200)}") from error
    tables = document.pop("source", None)
    if document:
        raise InputError(f"{path}: {brief(next(iter(document)))} is outside any [[source]] table")
    if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
        raise InputError(f"{path} has no source; begin each with the line [[source]]")
    if len(tables) > MAX_SOURCES:
        raise InputError(f"{path} has {len(tables):,} sources; the limit is {MAX_SOURCES}")
    sources: list[Source] = []
    for number, table in enumerate(tables):
        sources.append(_Table(path, text, number, table).source(sources))
    return Mapping(tuple(sources), registry)


class _Table:
    """One source as it was written."""

    def __init__(self, path: str, text: str, number: int, table: dict[str, Any]) -> None:
        self._path, self._text, self._number, self._table = path, text, number, table

    def source(self, earlier: list[Source]) -> Source:
        self._check_keys(self._table, "", ("topic",), _KEYS)
        with self._at("topic"):
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic := _text(self._table["topic"])):
                raise InputError(f"'{brief(topic)}' is not a topic's name, which has letters, digits, . _ and -")
        with self._at("graph"):
            graph = as_text(_text(self._table.get("graph", DEFAULT_GRAPH)), "graph")
        same_topic = [source for source in earlier if source.topic == topic]
        form = self._choice("format", same_topic)
        start = self._choice("start", [source for source in same_topic if source.graph == graph])
        where, time = (
            self._expression(key, self._table[key]) if key in self._table else None for key in ("where", "time")
        )
        if not (rules := tuple(rule for kind in KINDS for rule in self._rules(kind))):
            raise InputError(f"{self._place('')}: it gives no event; add one of {', '.join(KINDS)}")
        return Source(self._place("topic"), topic, graph, form, start, where, time, rules)

    def _choice(self, key: str, alike: list[Source]) -> str:
        with self._at(key):
            if (value := self._table.get(key, _CHOICES[key][0])) not in _CHOICES[key]:
                raise InputError(f"'{brief(str(value))}' is not one of {', '.join(_CHOICES[key])}")
            if alike and getattr(alike[0], key) != value:
                raise InputError(
                    f"it is {value} here, and {getattr(alike[0], key)} for an earlier source of this topic"
                )
        return value

    def _rules(self, kind: str) -> Iterator[Rule]:
        needed, optional = KINDS[kind]
        given = self._table.get(kind, [])
        for fields in given if isinstance(given, list) else [given]:
            if not isinstance(fields, dict):
                example = ", ".join(f'{name} = "…"' for name in needed)
                raise InputError(f"{self._place(kind)}: it must be a table, as in {kind} = {{ {example} }}")
            self._check_keys(fields, f"{kind}.", needed, needed + optional)
            yield Rule(kind, {name: self._expression(f"{kind}.{name}", text) for name, text in fields.items()})

    def _expression(self, name: str, text: object) -> Expression:
        with self._at(name):
            if not isinstance(text, str):
                raise InputError('an expression goes in quotes, as in "amount", "`2.5`" or "{country: payer.country}"')
            return Expression(name, text)

    def _check_keys(self, table: dict[str, Any], prefix: str, needed: Collection[str], known: Collection[str]) -> None:
        for key in table:
            if key not in known:
                raise InputError(f"{self._place(prefix + key)}: there is no such key; choose from {', '.join(known)}")
        for key in needed:
            if key not in table:
                raise InputError(f"{self._place(prefix + key)}: it is missing")

    @contextmanager
    def _at(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._place(name)}: {error}") from error

    def _place(self, name: str) -> str:
        source = f"{self._path}{self._line(name.partition('.')[0])}, source {self._number + 1}"
        return f"{source}, {brief(name)}" if name else source

    def _line(self, key: str) -> str:
        """The line of a key, or else of the table. A TOML parser keeps no lines, so this looks in the text."""
        starts = [found.start() for found in re.finditer(r"(?m)^[ \t]*\[\[\s*source\s*\]\]", self._text)]
        if self._number >= len(starts):
            return ""
        start, end = [*starts, len(self._text)][self._number : self._number + 2]
        found = re.compile(rf"(?m)^[ \t]*(\[+source\.)?{re.escape(key)}[ \t]*[=.\]]").search(self._text, start, end)
        return " line " + str(self._text.count("\n", 0, found.start() if found else start) + 1)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{brief(str(value))} must be a text in quotes")
    return value
