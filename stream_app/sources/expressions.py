"""JMESPath over a record's value, with functions that reach the rest of the record."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature

from stream_app.errors import InputError, brief

MAX_EXPRESSION = 100_000


class Record(NamedTuple):
    """A Kafka record, or what a file has of one. `timestamp` is in milliseconds, and a tombstone has no `value`."""

    value: bytes | None
    key: bytes | None = None
    headers: Sequence[tuple[str, bytes | None]] = ()
    timestamp: int | None = None


class Reach(Functions):
    """The functions, for one `record` at a time. A key is read only if an expression asks for it."""

    def __init__(self, read_key: Callable[[bytes], Any]) -> None:
        self.record, self._read_key = Record(None), read_key
        self.options = jmespath.Options(custom_functions=self)

    @signature()
    def _func_key(self) -> Any:
        return None if self.record.key is None else self._read_key(self.record.key)

    @signature()
    def _func_headers(self) -> dict[str, str | None]:
        return {name: None if raw is None else raw.decode(errors="replace") for name, raw in self.record.headers}

    @signature()
    def _func_timestamp(self) -> float | None:
        stamp = self.record.timestamp
        return None if stamp is None or stamp < 0 else stamp / 1000

    @signature()
    def _func_tombstone(self) -> bool:
        return self.record.value is None


class Expression:
    """`name` is its place in a source, such as `edge.weight`. Raises `InputError` for one that could never work."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text = name, text
        if len(text) > MAX_EXPRESSION:
            raise InputError(f"the expression has {len(text):,} characters; the limit is {MAX_EXPRESSION:,}")
        try:
            compiled = jmespath.compile(text)
            calls = [node for node in _nodes(compiled.parsed) if node["type"] == "function_expression"]
        except (JMESPathError, RecursionError) as error:
            at = getattr(error, "lex_position", getattr(error, "lexer_position", 0))
            raise InputError(
                f'"{brief(text)}" is not JMESPath, at character {at + 1}. '
                "A text is written 'so', a number `1`, and a field with an odd name \"so\""
            ) from error
        for call in calls:
            _check_call(call["value"], len(call["children"]))
        self.search = compiled.search
        self.calls = {call["value"] for call in calls}
        self.is_null = compiled.parsed["type"] == "literal" and compiled.parsed["value"] is None

    def __str__(self) -> str:
        return f'{self.name} = "{brief(self.text, 200)}"'


def _nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node["children"]:
        if isinstance(child, dict):  # a slice's are numbers
            yield from _nodes(child)


def _check_call(name: str, given: int) -> None:
    """JMESPath would find these only at the first record that reaches the call."""
    if name not in Reach.FUNCTION_TABLE:
        raise InputError(f"there is no function {brief(name)}(); choose from {', '.join(sorted(Reach.FUNCTION_TABLE))}")
    wanted = Reach.FUNCTION_TABLE[name]["signature"]
    if given < len(wanted) or (given > len(wanted) and not (wanted and wanted[-1].get("variadic"))):
        raise InputError(f"{name}() takes {len(wanted)} argument{'s' * (len(wanted) != 1)}, and has {given}")
