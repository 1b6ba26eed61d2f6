"""The compiled plain expressions are held to JMESPath's interpreter."""

import json
import random

import pytest

from stream_app.errors import EventError
from stream_app.inputs.records import expressions
from stream_app.inputs.records.budget import MAX_STEPS
from stream_app.inputs.records.expressions import (
    Evaluator,
    Expression,
    RecordFunctions,
    SourceRecord,
)
from stream_app.inputs.records.mapper import Mapper
from stream_app.inputs.records.paths import compile_plain
from stream_app.inputs.records.values import Decoded, Unreadable

NAMES = "abc"
USUAL = ["ann", "bob", "12.5", 7, 2.5]
ODD = [None, True, "", " ", "é", "\udcff", "x" * 300, "x" * 5000, 10**400, [], [1, 2], {}]


def random_value(draw, depth=3):
    if depth and draw.random() < 0.3 * depth:
        return {name: random_value(draw, depth - 1) for name in NAMES if draw.random() < 0.9}
    return draw.choice(USUAL if draw.random() < 0.7 else [*ODD, Unreadable("too large")])


def random_path(draw):
    start = draw.choice(["", "", "", "@."])
    return start + ".".join(draw.choices([*NAMES, '"a"'], k=draw.randint(1, 3)))


def random_member(draw):
    if draw.random() < 0.8:
        return random_path(draw)
    return draw.choice(["@", "'pays'", "`2`", "`null`", "`true`", "`[1]`"])


def random_object(draw):
    keys = draw.choices("xyz", k=draw.randint(1, 3))
    parent = draw.choice(["", "", "", "a.", "b.c."])
    return parent + "{" + ", ".join(f"{key}: {random_member(draw)}" for key in keys) + "}"


def outcome(expression, value, steps, compiled):
    """An expression's result or error, given a budget of so many steps."""
    functions = RecordFunctions(lambda key, headers: None)
    functions.budget.spend(MAX_STEPS - steps)
    evaluator = Evaluator(functions)
    try:
        if compiled:
            return repr(evaluator.function_of(expression)(value))
        return repr(evaluator.interpret(expression, value))
    except EventError as error:
        return f"error: {error}"


@pytest.mark.parametrize("seed", range(5))
def test_a_plain_expression_has_the_interpreters_result_or_error_on_any_budget(seed):
    draw = random.Random(seed)
    kinds = set()
    for _ in range(300):
        text = draw.choice([random_member, random_object])(draw)
        expression = Expression("edge.features", text)
        assert compile_plain(expression.tree) is not None, text
        value = random_value(draw)
        for steps in [*range(25), MAX_STEPS]:
            expected = outcome(expression, value, steps, compiled=False)
            assert outcome(expression, value, steps, compiled=True) == expected, (
                text,
                value,
                steps,
            )
            kinds.add(expected[:15] if expected.startswith("error") else "result")
    assert kinds == {"result", "error: it takes", "error: it reads"}


def random_source(draw):
    def member():
        return json.dumps(random_member(draw))

    def features():
        return json.dumps(random_object(draw))

    rules = [
        f"edge = {{ source = {member()}, target = {member()}, features = {features()} }}",
        f"features = {{ vertex = {member()}, features = {features()} }}",
        f"query = {{ vertex = {member()}, id = {member()} }}",
        f"label = {{ vertex = {member()}, label = {member()} }}",
        f"set_edge = {{ source = {member()}, target = {member()}, target_kind = {member()} }}",
    ]
    options = [f"where = {member()}", f"time = {member()}"]
    lines = [draw.choice(rules), *draw.sample(options, draw.randint(0, 1))]
    return "\n".join(["[[source]]", 'topic = "t"', *lines, ""])


def test_a_mapping_gives_the_same_events_faults_and_warnings_either_way(mapping, monkeypatch):
    draw = random.Random(0)
    seen = set()
    for _ in range(200):
        text = random_source(draw)
        compiled = Mapper(mapping(text).sources)
        with monkeypatch.context() as patch:
            patch.setattr(expressions, "compile_plain", lambda tree: None)
            interpreted = Mapper(mapping(text).sources)
        for _ in range(30):
            record = SourceRecord(Decoded(random_value(draw)))
            expected = interpreted.map(record)
            assert compiled.map(record) == expected, (text, record)
            seen.add("events" if expected.events else "fault" if expected.fault else "filtered")
        warnings = list(interpreted.warnings.messages())
        assert list(compiled.warnings.messages()) == warnings
        seen.add("warnings" if warnings else "no warnings")
    assert seen == {"events", "fault", "filtered", "warnings", "no warnings"}


@pytest.mark.parametrize(
    "text",
    ["a[0]", "a.*", "a || b", "a | b", "key().a", "{x: a[0]}", "{x: {y: a}}", "{x: a}.x", "[a]"],
)
def test_any_other_expression_is_left_to_the_interpreter(text):
    assert compile_plain(Expression("query.id", text).tree) is None
