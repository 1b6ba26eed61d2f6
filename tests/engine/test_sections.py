"""Large arrays go into a section without a copy, and come out as small ones do."""

import msgspec
import numpy as np
import pytest

from stream_app.engine import sections

NUMBERS = np.arange(120_000)


@pytest.mark.parametrize(
    "array",
    [NUMBERS, NUMBERS % 2 == 0, NUMBERS.reshape(-1, 3).T / 7, NUMBERS.astype(">i4"), NUMBERS[::2]],
)
def test_a_large_array_is_written_as_msgspec_would_write_it(array):
    value = {"first": 1, "inner": {"large": array, "small": NUMBERS[:2]}, "last": []}
    _, body = sections.FORMAT.open(sections.seal(value))
    plain = msgspec.msgpack.encode(value, enc_hook=sections._pack)
    assert msgspec.msgpack.decode(body) == msgspec.msgpack.decode(plain)


def test_a_large_array_is_not_copied():
    parts = sections.seal_in_parts({"inner": {"large": NUMBERS}})
    assert any(np.shares_memory(np.frombuffer(part, np.uint8), NUMBERS) for part in parts)
