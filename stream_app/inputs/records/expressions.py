"""JMESPath over a record's value, with functions for its key, headers and timestamp."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jmespath
import msgspec
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature
from jmespath.visitor import TreeInterpreter

from stream_app.errors import InputError, brief
from stream_app.inputs.records.budget import CHARACTERS_PER_STEP, Budget, steps_for
from stream_app.inputs.records.framing import Headers
from stream_app.inputs.records.paths import Getter, NotPlain, compile_plain
from stream_app.inputs.records.values import Decoded, Unreadable

MAX_EXPRESSION = 100_000
_KEY_BYTES_PER_STEP = 4
_UNREAD = object()


class SourceRecord(msgspec.Struct, frozen=True, gc=False):
    """A Kafka record, or what a file has of one.

    `timestamp` is in milliseconds, and a tombstone has no `value`. A line of a file `is_json`
    whatever its topic's format, and a value from an Avro container file is decoded already.
    """

    value: bytes | Decoded | None
    key: bytes | None = None
    headers: Headers = ()
    timestamp: int | None = None
    is_json: bool = False


class RecordFunctions(Functions):
    """JMESPath's functions, and ours for the parts of a record other than its value.

    They serve one `record` at a time. Each call is charged to that record's `budget`, by the size
    of its arguments and its result. A key is decoded only if an expression asks for it.
    """

    def __init__(self, read_key: Callable[[bytes, Headers], Any]) -> None:
        self._read_key = read_key
        self.budget = Budget()
        self.begin(SourceRecord(None))

    def begin(self, record: SourceRecord, name: str | None = None) -> None:
        """Turn to the next record, with a fresh budget. `name` is that of its Avro type."""
        self.record = record
        self._name = name
        self.budget.renew()
        self._key: Any = _UNREAD

    def call_function(self, function_name: str, resolved_args: Any) -> Any:
        self.budget.spend(sum(map(steps_for, resolved_args)))
        result = super().call_function(function_name, resolved_args)
        self.budget.spend(steps_for(result))
        return result

    @signature({"types": ["string"]}, {"types": ["array-string"]})
    def _func_join(self, separator: str, texts: list[str]) -> str:
        """The one function whose result can be as large as the product of its arguments."""
        self.budget.spend(len(separator) * len(texts) // CHARACTERS_PER_STEP)
        return separator.join(texts)

    @signature()
    def _func_key(self) -> Any:
        key = self.record.key
        if key is None:
            return None
        self.budget.spend(len(key) // _KEY_BYTES_PER_STEP)
        if self._key is _UNREAD:
            self._key = self._read_key(key, self.record.headers)
        return self._key

    @signature()
    def _func_headers(self) -> dict[str, str | None]:
        headers = self.record.headers
        size = sum(len(name) + len(raw or b"") for name, raw in headers)
        self.budget.spend(len(headers) + size // CHARACTERS_PER_STEP)
        return {
            name: None if raw is None else raw.decode(errors="replace") for name, raw in headers
        }

    @signature()
    def _func_timestamp(self) -> float | None:
        stamp = self.record.timestamp
        return None if stamp is None or stamp < 0 else stamp / 1000

    @signature()
    def _func_record_name(self) -> str | None:
        return self._name

    @signature()
    def _func_tombstone(self) -> bool:
        return self.record.value is None


class Expression:
    """A compiled JMESPath expression. `name` is its key in a source, such as `edge.weight`.

    Raises `InputError` for an expression that could never work.
    """

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        if len(text) > MAX_EXPRESSION:
            raise InputError(
                f"the expression has {len(text):,} characters; the limit is {MAX_EXPRESSION:,}"
            )
        try:
            compiled = jmespath.compile(text)
            nodes = list(_nodes(compiled.parsed))
        except (JMESPathError, RecursionError) as error:
            position = getattr(error, "lex_position", getattr(error, "lexer_position", 0))
            raise InputError(
                f'"{brief(text)}" is not JMESPath, at character {position + 1}. '
                "A text is written 'so', a number `1`, and a field with an odd name \"so\""
            ) from error
        calls = [node for node in nodes if node["type"] == "function_expression"]
        for call in calls:
            _check_call(call["value"], len(call["children"]))
        self.tree = compiled.parsed
        self.node_count = len(nodes)
        self.calls = {call["value"] for call in calls}
        self.is_null = compiled.parsed["type"] == "literal" and compiled.parsed["value"] is None

    def __str__(self) -> str:
        return f'{self.name} = "{brief(self.text, 200)}"'


class Evaluator(TreeInterpreter):
    """Evaluates expressions on the current record of `functions`, within its budget."""

    def __init__(self, functions: RecordFunctions) -> None:
        super().__init__(jmespath.Options(custom_functions=functions))
        self._budget = functions.budget

    def function_of(self, expression: Expression) -> Getter:
        """A function from a record's value to the expression's result.

        It raises `EventError` past the budget, and all kinds of error on data of the wrong type.
        """
        interpret = partial(self.interpret, expression)
        get_plain = compile_plain(expression.tree)
        if get_plain is None:
            return interpret
        spend = self._budget.spend
        steps = expression.node_count

        def evaluate(value: Any) -> Any:
            try:
                result = get_plain(value)
            except NotPlain:
                return interpret(value)
            spend(steps + steps_for(result))
            return result

        return evaluate

    def interpret(self, expression: Expression, value: Any) -> Any:
        result = self.visit(expression.tree, value)
        self._budget.spend(steps_for(result))  # the caller goes through it
        return result

    def visit(self, node: Any, *args: Any, **_: Any) -> Any:
        self._budget.spend(1)
        result = TreeInterpreter.visit(self, node, *args)
        if type(result) is Unreadable:
            result.fail()
        return result


def _nodes(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield node
    for child in node["children"]:
        if isinstance(child, dict):  # the children of a slice are numbers
            yield from _nodes(child)


def _check_call(name: str, given: int) -> None:
    """Refuse an unknown function, or a wrong number of arguments.

    JMESPath itself would find these only at the first record that reaches the call.
    """
    if name not in RecordFunctions.FUNCTION_TABLE:
        raise InputError(
            f"there is no function {brief(name)}(); "
            f"choose from {', '.join(sorted(RecordFunctions.FUNCTION_TABLE))}"
        )
    parameters = RecordFunctions.FUNCTION_TABLE[name]["signature"]
    wanted = len(parameters)
    is_variadic = parameters and parameters[-1].get("variadic")
    if given < wanted or (given > wanted and not is_variadic):
        noun = "argument" if wanted == 1 else "arguments"
        raise InputError(f"{name}() takes {wanted} {noun}, and has {given}")
