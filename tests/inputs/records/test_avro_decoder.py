"""The decoder against fastavro's writer, and on data that would keep fastavro's reader busy."""

import io
import random
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mappings import record_type
from stream_app.errors import EventError
from stream_app.inputs.records.avro import Schema, read_container

DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 38, "scale": 2}
TREE = record_type(
    "shop.Tree",
    count="long",
    ratio=["null", "double"],
    open="boolean",
    colour={"type": "enum", "name": "Colour", "symbols": ["red", "green"]},
    other="Colour",
    notes={"type": "map", "values": {"type": "string"}},
    children={"type": "array", "items": "shop.Tree"},
)


def written(schema, value):
    stream = io.BytesIO()
    fastavro.schemaless_writer(stream, schema, value)
    return stream.getvalue()


def trees(children):
    colours = st.sampled_from(["red", "green"])
    fields = {
        "count": st.integers(-(2**63), 2**63 - 1),
        "ratio": st.none() | st.floats(allow_nan=False, allow_infinity=False),
        "open": st.booleans(),
        "colour": colours,
        "other": colours,
        "notes": st.dictionaries(st.text(max_size=3), st.text(max_size=70), max_size=2),
        "children": children,
    }
    return st.fixed_dictionaries(fields)


@settings(max_examples=30)
@given(trees(st.lists(trees(st.just([])), max_size=2)))
def test_what_fastavro_writes_is_read_back(tree):
    assert Schema(TREE).decode(written(TREE, tree)).value == tree


@pytest.mark.parametrize(
    ("schema", "value", "plain"),
    [
        ("float", 0.25, 0.25),
        ("double", float("nan"), None),
        ("int", -(2**31), -(2**31)),
        ({"type": "fixed", "name": "F", "size": 2}, b"\1\xff", "01ff"),
        ({"type": "array", "items": "null"}, [None] * 3, [None] * 3),
        (DECIMAL, Decimal("-12.57"), -12.57),
        (DECIMAL | {"scale": 0}, Decimal(10**37 + 1), 10**37 + 1),
        (DECIMAL | {"type": "fixed", "name": "F", "size": 16}, Decimal("-0.01"), -0.01),
        (
            {"type": "long", "logicalType": "timestamp-millis"},
            datetime.fromtimestamp(1.5, UTC),
            1.5,
        ),
        ({"type": "long", "logicalType": "local-timestamp-micros"}, 1_500_000, 1.5),
        ({"type": "int", "logicalType": "date"}, date(2026, 3, 1), "2026-03-01"),
        ({"type": "int", "logicalType": "time-millis"}, time(8, 5), "08:05:00"),
        ({"type": "string", "logicalType": "uuid"}, UUID(int=7), str(UUID(int=7))),
        ({"type": "string", "logicalType": "unheard-of"}, "a", "a"),
    ],
)
def test_each_type_becomes_a_plain_value(schema, value, plain):
    assert Schema(schema).decode(written(schema, value)).value == plain


def test_an_array_may_come_in_blocks_that_give_their_sizes():
    assert Schema({"type": "array", "items": "long"}).decode(
        b"\3\4\2\4" + b"\2\6" + b"\0"
    ).value == [
        1,
        2,
        3,
    ]


def doubling(levels):
    """A type that takes no bytes, and has 2 ** levels values."""
    schema = record_type("Level0", a="null")
    for level in range(1, levels):
        schema = record_type(f"Level{level}", a=schema, b=f"Level{level - 1}")
    return schema


@pytest.mark.parametrize(
    ("schema", "data", "fault"),
    [
        (TREE, b"\xff" * 1_000_000, "over 64 bits"),
        (doubling(60), b"", "the limit of 2,000 steps"),
        (
            {"type": "array", "items": "long"},
            written("long", 10**6) + bytes(10**6 + 1),
            "limit of 500,000",
        ),
        (["null", "long"], b"\1\2", "number -1 of a union"),
        ("bytes", b"\1", "cut short"),
    ],
    ids=range(5),
)
def test_data_that_would_take_long_or_read_backwards_is_refused(schema, data, fault):
    with pytest.raises(EventError, match=fault):
        Schema(schema).decode(data)


def test_random_bytes_give_a_value_or_a_refusal():
    schema = Schema(TREE)
    draw = random.Random(1)
    read = 0
    for _ in range(5000):
        try:
            schema.decode(bytes(draw.choices(b"\0\0\0\0\2\1\xff", k=7)))
        except EventError:
            continue
        read += 1
    assert 0 < read < 5000


def test_a_container_file_is_read_block_by_block_under_the_same_limits():
    file = io.BytesIO()
    values = [Decimal(cents) / 100 for cents in range(300)]
    fastavro.writer(file, DECIMAL, [*values, b"\x7f" * 300_000], codec="deflate", sync_interval=100)
    file.seek(0)
    read = read_container(file, "a.avro")
    assert [next(read).value for _ in values] == [float(value) for value in values]
    assert "a decimal has 300,000 bytes; the limit is 256" in next(read).value.reason
