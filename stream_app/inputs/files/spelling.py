"""Spell a typed column as the text that the same table would have in CSV."""

import re
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from stream_app.inputs.files.arrow import TEXT, from_texts

# Control characters other than tabs and line endings, and the escapes of bytes that are not UTF-8.
_not_text = re.compile("[\\x00-\\x08\\x0e-\\x1f\\udc80-\\udcff]").search


def spelled(column: pa.Array) -> pa.Array:
    """A null or a NaN is an empty cell, and a whole number has no point or exponent."""
    return pc.coalesce(_texts(column), from_texts([""])[0])


def _texts(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _texts(column.dictionary).take(column.indices)
    if isinstance(kind, pa.BaseExtensionType):
        if kind.extension_name != "arrow.uuid":
            return _texts(column.storage)
        values = column.storage.to_pylist()
        return from_texts([str(UUID(bytes=value)) if value else "" for value in values])
    if "binary" in str(kind):
        return from_texts([_text_or_hex(value or b"") for value in column.to_pylist()])
    if pa.types.is_decimal(kind):
        texts = pc.replace_substring_regex(column.cast(TEXT), r"\.0+$", "")
        return pc.replace_substring_regex(texts, r"^0E.*", "0")
    if pa.types.is_timestamp(kind):
        column = column.cast(pa.timestamp(kind.unit))  # in UTC, whatever its zone
    if pa.types.is_floating(kind):
        column = _plain_numbers(column)
    texts = column.cast(TEXT)
    texts.validate(full=True)
    return texts


def _plain_numbers(column: pa.Array) -> pa.Array:
    """Floats with nulls for NaN, as integers if all are whole."""
    if pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    column = pc.if_else(pc.is_nan(column), pa.nulls(len(column), column.type), column)
    all_whole = pc.all(pc.equal(column, pc.floor(column))).as_py()
    if all_whole and (pc.max(pc.abs(column)).as_py() or 0) < 2**53:
        return column.cast(pa.int64())
    return column


def _text_or_hex(value: bytes) -> str:
    r"""Some writers store text as bytes. Each value decides alone, so all files spell it alike.

    >>> _text_or_hex(b"ann"), _text_or_hex(b"\x00\xff")
    ('ann', '0x00ff')
    """
    text = value.decode(errors="surrogateescape")
    return f"0x{value.hex()}" if _not_text(text) else text
