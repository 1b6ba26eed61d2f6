"""A mapping's rules, made ready to turn a record's value into events."""

from collections.abc import Callable
from typing import Any, NamedTuple

from stream_app.errors import EventError, brief
from stream_app.events import Edge, Features, GraphUpdate, Interaction, Label, Query, vertex_id
from stream_app.inputs.records.expressions import Evaluator, Expression
from stream_app.inputs.records.fields import (
    Reader,
    is_truthy,
    read_id,
    read_kind,
    read_optional_id,
    read_time,
    reader_of,
)
from stream_app.inputs.records.mapping import ENDS, MappingSource, Rule
from stream_app.inputs.records.mapping_warnings import MappingWarnings
from stream_app.inputs.records.registry import SchemaWanted

MappedEvent = GraphUpdate | Interaction | Features | Query | Label
FieldGetter = Callable[[Any], Any]  # from a record's value to a checked result
EventMaker = Callable[[Any, float | None], MappedEvent | None]  # from a record's value and its time

# Puts an end and its kind among an event's fields, and says whether the record has that end.
_EndGetter = Callable[[Any, dict[str, Any]], bool]


class CompiledSource(NamedTuple):
    """A `MappingSource`, with a function in place of each expression and rule."""

    where: FieldGetter | None
    time: FieldGetter | None
    rules: list[EventMaker]


class RuleCompiler:
    """Does once what is the same for every record. What it returns may raise `EventError`."""

    def __init__(self, evaluator: Evaluator, warnings: MappingWarnings) -> None:
        self._evaluator = evaluator
        self._warnings = warnings

    def source(self, source: MappingSource) -> CompiledSource:
        return CompiledSource(
            where=self._field(source.where, is_truthy) if source.where else None,
            time=self._field(source.time, read_time) if source.time else None,
            rules=[self._rule(rule, source.graph) for rule in source.rules],
        )

    def _field(self, expression: Expression, read: Reader) -> FieldGetter:
        """A function that evaluates an expression, and checks the result with `read`."""
        evaluate = self._evaluator.function_of(expression)
        is_watched = True

        def get(value: Any) -> Any:
            nonlocal is_watched
            try:
                result = evaluate(value)
                checked = read(result)
            except SchemaWanted:
                raise
            # JMESPath checks only some types, and fails on others in any way.
            except Exception as error:
                raise EventError(f"{expression}: {brief(str(error), 300)}") from error
            if is_watched:
                is_watched = self._warnings.note(expression, result)
            return checked

        return get

    def _rule(self, rule: Rule, graph: str) -> EventMaker:
        """A function that gives a rule's event, or None if the record lacks an end that has a kind.

        So a payment with no device gives no edge to one, and keeps its other events.
        """
        ends = [self._end(rule, end) for end in ENDS if end in rule.fields]
        others = [
            (name, self._rule_field(rule, name))
            for name in rule.fields
            if name.removesuffix("_kind") not in ENDS
        ]
        make_event = _EVENTS[rule.action]

        def make(value: Any, time: float | None) -> MappedEvent | None:
            fields = {"graph": graph, "time": time}
            for put_end in ends:
                if not put_end(value, fields):
                    return None
            for name, get in others:
                fields[name] = get(value)
            return make_event(**fields)

        return make

    def _rule_field(self, rule: Rule, name: str) -> FieldGetter:
        expression = rule.fields[name]
        # Only the literal `null` withdraws a label. A field that is missing must not.
        if name == "label" and expression.is_null:
            return lambda _: None
        return self._field(expression, reader_of(rule.action, name))

    def _end(self, rule: Rule, end: str) -> _EndGetter:
        kind_field = f"{end}_kind"
        kind_expression = rule.fields.get(kind_field)
        get_kind = self._field(kind_expression, read_kind) if kind_expression else None
        get_id = self._field(rule.fields[end], read_id)
        get_optional_id = self._field(rule.fields[end], read_optional_id)

        def put_end(value: Any, fields: dict[str, Any]) -> bool:
            kind = get_kind(value) if get_kind else None
            if kind is None:
                fields[end] = get_id(value)
                return True
            fields[kind_field] = kind
            fields[end] = get_optional_id(value) or ""
            return bool(fields[end].strip())

        return put_end


def _set_edge(graph: str, time: float | None, weight: float = 1.0, **ends: str) -> GraphUpdate:
    kinds: dict[str, list[str]] = {}
    for end in ENDS:
        kind = ends.get(f"{end}_kind")
        if kind is not None:
            kinds.setdefault(kind, []).append(vertex_id(kind, ends[end]))
    return GraphUpdate(add_edges=[_edge(ends, weight)], kinds=kinds, graph=graph, time=time)


def _remove_edge(graph: str, time: float | None, **ends: str) -> GraphUpdate:
    return GraphUpdate(remove_edges=[_edge(ends)], graph=graph, time=time)


def _remove_vertex(graph: str, time: float | None, vertex: str) -> GraphUpdate:
    return GraphUpdate(remove_vertices=[vertex], graph=graph, time=time)


def _edge(ends: dict[str, str], weight: float = 1.0) -> Edge:
    source, target = (vertex_id(ends.get(f"{end}_kind"), ends[end]) for end in ENDS)
    return Edge(source, target, weight)


_EVENTS: dict[str, Callable[..., MappedEvent]] = {
    "remove_edge": _remove_edge,
    "remove_vertex": _remove_vertex,
    "set_edge": _set_edge,
    "edge": Interaction,
    "features": Features,
    "query": Query,
    "label": Label,
}
