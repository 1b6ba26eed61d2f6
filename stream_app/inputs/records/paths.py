"""Compile the plain JMESPath expressions that most mappings consist of.

A plain expression is a literal, a path such as `payer.id` or `@`, or an object of those, such as
`{country: payer.country}` or `payer.{country: country}`. Compiled, it is several times as fast as
in JMESPath's interpreter.
"""

from collections.abc import Callable
from typing import Any

from stream_app.inputs.records.values import Unreadable

Node = dict[str, Any]  # of JMESPath's syntax tree
Getter = Callable[[Any], Any]


class NotPlain(Exception):
    """The record has something odd on the path, so the interpreter must say what comes of it."""


def compile_plain(tree: Node) -> Getter | None:
    """A function from a record's value to the expression's result, if the expression is plain.

    The function may raise `NotPlain`. Where it does not, the interpreter would have visited each
    node of the tree once.

    >>> import jmespath
    >>> get = compile_plain(jmespath.compile("{to: payee.id, kind: 'card'}").parsed)
    >>> get({"payee": {"id": 7}})
    {'to': 7, 'kind': 'card'}
    """
    *leading, last = _parts(tree)
    if last["type"] != "multi_select_dict":
        return _member(tree)
    members = [(pair["value"], _member(pair["children"][0])) for pair in last["children"]]
    plain_members = [(key, get) for key, get in members if get is not None]
    get_parent = _path(leading)
    if get_parent is None or len(plain_members) < len(members):
        return None
    return _object(get_parent, plain_members)


def _parts(node: Node) -> list[Node]:
    """What stands between the dots."""
    return node["children"] if node["type"] == "subexpression" else [node]


def _member(node: Node) -> Getter | None:
    if node["type"] == "literal":
        constant = node["value"]
        return lambda _: constant
    return _path(_parts(node))


def _path(parts: list[Node]) -> Getter | None:
    if any(part["type"] not in ("field", "current") for part in parts):
        return None
    names = [part["value"] for part in parts if part["type"] == "field"]

    def follow(value: Any) -> Any:
        for name in names:
            if type(value) is dict:
                value = value.get(name)
            elif value is not None:
                raise NotPlain
        if type(value) is Unreadable:
            raise NotPlain
        return value

    return follow


def _object(get_parent: Getter, members: list[tuple[str, Getter]]) -> Getter:
    def build(value: Any) -> dict[str, Any]:
        parent = get_parent(value)
        if parent is None:  # the interpreter would skip the members
            raise NotPlain
        built = {}
        for key, get in members:
            built[key] = get(parent)
        return built

    return build
