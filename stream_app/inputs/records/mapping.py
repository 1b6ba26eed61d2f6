"""A mapping file: which topics feed which graphs, and by which expressions.

An error names the line, the source and the key at fault.
"""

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
from stream_app.inputs.records.expressions import Expression
from stream_app.inputs.records.registry import Registry

MAX_BYTES = 1 << 20
MAX_SOURCES = 200

ENDS = ("source", "target")
_END_KINDS = ("source_kind", "target_kind")
# The keys that give events, in the order in which a record gives them:
# (required fields, optional fields).
ACTIONS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "remove_edge": (ENDS, _END_KINDS),
    "remove_vertex": (("vertex",), ()),
    "set_edge": (ENDS, ("weight", *_END_KINDS)),
    "edge": (ENDS, ("weight", "relation", "features", *_END_KINDS)),
    "features": (("vertex", "features"), ()),
    "query": (("vertex",), ("id", "scored", "explain")),
    "label": (("vertex", "label"), ("scored", "by", "note")),
}
_CHOICES = {  # the default is first
    "format": ("json", "avro"),
    "key_format": ("auto", "text", "integer", "json", "avro"),
    "start": ("beginning", "end"),
}
_KEYS = ("topic", "graph", *_CHOICES, "schema_context", "reject_schemas", "where", "time", *ACTIONS)
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Rule(NamedTuple):
    """How to make one event. `action` is one of `ACTIONS`."""

    action: str
    fields: dict[str, Expression]


@dataclass(frozen=True)
class MappingSource:
    """One `[[source]]` table. `place` says where it is, for messages."""

    place: str
    topic: str
    graph: str
    format: str
    key_format: str
    schema_context: str
    start: str
    where: Expression | None
    time: Expression | None
    rules: tuple[Rule, ...]
    reject_schemas: tuple[int | str, ...]


@dataclass(frozen=True)
class Mapping:
    """The sources of a file, and the registry that has their Avro schemas."""

    sources: tuple[MappingSource, ...]
    registry: Registry | None = None

    def by_graph(self) -> dict[str, dict[str, list[MappingSource]]]:
        """The sources of each graph and topic, all in the file's order."""
        graphs: dict[str, dict[str, list[MappingSource]]] = {}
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
        stray_key = next(iter(document))
        raise InputError(f"{path}: {brief(stray_key)} is outside any [[source]] table")
    are_tables = isinstance(tables, list) and all(isinstance(table, dict) for table in tables)
    if not tables or not are_tables:
        raise InputError(f"{path} has no source; begin each with the line [[source]]")
    if len(tables) > MAX_SOURCES:
        raise InputError(f"{path} has {len(tables):,} sources; the limit is {MAX_SOURCES}")
    sources: list[MappingSource] = []
    for number, table in enumerate(tables):
        parser = _SourceParser(path, text, number, table)
        sources.append(parser.parse(earlier=sources))
    return Mapping(tuple(sources), registry)


class _SourceParser:
    """Checks one `[[source]]` table. `number` counts from 0, and `text` is the whole file."""

    def __init__(self, path: str, text: str, number: int, table: dict[str, Any]) -> None:
        self._path = path
        self._text = text
        self._number = number
        self._table = table

    def parse(self, earlier: list[MappingSource]) -> MappingSource:
        self._check_keys(self._table, "", ("topic",), _KEYS)
        with self._errors_at("topic"):
            topic = _text(self._table["topic"])
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", topic):
                raise InputError(
                    f"'{brief(topic)}' is not a topic's name, which has letters, digits, . _ and -"
                )
        with self._errors_at("graph"):
            graph = as_text(_text(self._table.get("graph", DEFAULT_GRAPH)), "graph")
        same_topic = [source for source in earlier if source.topic == topic]
        same_topic_and_graph = [source for source in same_topic if source.graph == graph]
        value_format = self._choice("format", same_topic)
        start = self._choice("start", same_topic_and_graph)
        where = self._optional_expression("where")
        time = self._optional_expression("time")
        rules = tuple(rule for action in ACTIONS for rule in self._rules(action))
        if not rules:
            raise InputError(
                f"{self._place('')}: it gives no event; add one of {', '.join(ACTIONS)}"
            )
        return MappingSource(
            place=self._place("topic"),
            topic=topic,
            graph=graph,
            format=value_format,
            key_format=self._choice("key_format", same_topic),
            schema_context=self._schema_context(same_topic),
            start=start,
            where=where,
            time=time,
            rules=rules,
            reject_schemas=self._schema_ids(),
        )

    def _optional_expression(self, key: str) -> Expression | None:
        return self._expression(key, self._table[key]) if key in self._table else None

    def _schema_ids(self) -> tuple[int | str, ...]:
        with self._errors_at("reject_schemas"):
            ids = self._table.get("reject_schemas", [])
            if not (isinstance(ids, list) and all(map(_is_schema_id, ids))):
                raise InputError("it must be a list of schema ids, as in reject_schemas = [7]")
        return tuple(ids)

    def _schema_context(self, alike: list[MappingSource]) -> str:
        """A context's name with its leading dot, or an empty text if the source names none."""
        with self._errors_at("schema_context"):
            context = _text(self._table.get("schema_context", ""))
            if not re.fullmatch(r"[A-Za-z0-9._-]{0,249}", context):
                raise InputError(f"'{brief(context)}' is not a context's name, such as .staging")
            if context:
                context = "." + context.removeprefix(".")
            _check_alike("schema_context", context, alike)
        return context

    def _choice(self, key: str, alike: list[MappingSource]) -> str:
        """One of a key's `_CHOICES`, which must be the same as in the sources `alike`."""
        with self._errors_at(key):
            value = self._table.get(key, _CHOICES[key][0])
            if value not in _CHOICES[key]:
                raise InputError(f"'{brief(str(value))}' is not one of {', '.join(_CHOICES[key])}")
            _check_alike(key, value, alike)
        return value

    def _rules(self, action: str) -> Iterator[Rule]:
        needed, optional = ACTIONS[action]
        given = self._table.get(action, [])
        tables = given if isinstance(given, list) else [given]
        for fields in tables:
            if not isinstance(fields, dict):
                example = ", ".join(f'{name} = "…"' for name in needed)
                raise InputError(
                    f"{self._place(action)}: it must be a table, as in {action} = {{ {example} }}"
                )
            self._check_keys(fields, f"{action}.", needed, needed + optional)
            expressions = {
                name: self._expression(f"{action}.{name}", text) for name, text in fields.items()
            }
            yield Rule(action, expressions)

    def _expression(self, name: str, text: object) -> Expression:
        with self._errors_at(name):
            if not isinstance(text, str):
                raise InputError(
                    'an expression goes in quotes, as in "amount", '
                    '"`2.5`" or "{country: payer.country}"'
                )
            return Expression(name, text)

    def _check_keys(
        self, table: dict[str, Any], prefix: str, needed: Collection[str], known: Collection[str]
    ) -> None:
        for key in table:
            if key not in known:
                raise InputError(
                    f"{self._place(prefix + key)}: there is no such key; "
                    f"choose from {', '.join(known)}"
                )
        for key in needed:
            if key not in table:
                raise InputError(f"{self._place(prefix + key)}: it is missing")

    @contextmanager
    def _errors_at(self, name: str) -> Iterator[None]:
        """Put a key's place before the message of any `InputError`."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self._place(name)}: {error}") from error

    def _place(self, name: str) -> str:
        """Where a key is, as in `map.toml line 7, source 2, edge.weight`."""
        top_key = name.partition(".")[0]
        source = f"{self._path}{self._line(top_key)}, source {self._number + 1}"
        return f"{source}, {brief(name)}" if name else source

    def _line(self, key: str) -> str:
        """The line of a key, or else of the table.

        A TOML parser keeps no lines, so this looks in the text.
        """
        headings = re.finditer(r"(?m)^[ \t]*\[\[\s*source\s*\]\]", self._text)
        starts = [heading.start() for heading in headings]
        if self._number >= len(starts):
            return ""
        ends = [*starts[1:], len(self._text)]
        start = starts[self._number]
        key_pattern = re.compile(rf"(?m)^[ \t]*(\[+source\.)?{re.escape(key)}[ \t]*[=.\]]")
        found = key_pattern.search(self._text, start, ends[self._number])
        position = found.start() if found else start
        line = self._text.count("\n", 0, position) + 1
        return f" line {line}"


def _check_alike(key: str, value: str, alike: list[MappingSource]) -> None:
    earlier = getattr(alike[0], key) if alike else value
    if earlier != value:
        raise InputError(
            f"it is {value or 'left out'} here, "
            f"and {earlier or 'left out'} for an earlier source of this topic"
        )


def _is_schema_id(value: object) -> bool:
    return type(value) is int or (isinstance(value, str) and _GUID.fullmatch(value) is not None)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{brief(str(value))} must be a text in quotes")
    return value
