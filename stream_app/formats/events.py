"""Read events from JSON Lines."""

from collections.abc import Iterator

from stream_app.errors import InputError
from stream_app.events import Event, Invalid, decode
from stream_app.formats.source import NOT_UTF8, File, name_of, raw_lines

MAX_EVENT_LINE = 1 << 28


def read_events(path: File) -> Iterator[tuple[Event | Invalid, str]]:
    """Yield each event with its place, as the lines arrive. A bad line is an `Invalid`, and the rest goes on.

    Blank lines, and lines that begin with `#` or `//`, are passed over.
    """
    for number, line in raw_lines(path, MAX_EVENT_LINE):
        if number == 1 and line.startswith(("\udcff\udcfe", "\udcfe\udcff")):  # UTF-16: no later line could be read
            raise InputError(f"{name_of(path)} line 1: {NOT_UTF8}")
        text = line.lstrip("\ufeff").strip()
        if not text or text.startswith(("#", "//")):
            continue
        if text in ("[", "{"):
            yield Invalid("JSON must not span lines; `jq -c` puts each value on one"), f"line {number}"
            continue
        events = decode(text.encode(errors="surrogateescape"))
        if text.startswith("[") and len(events) > 1:
            yield from ((event, f"line {number}, index {index}") for index, event in enumerate(events))
        else:
            yield from ((event, f"line {number}") for event in events)
