"""Read events from JSON Lines."""

from collections.abc import Iterator
from difflib import get_close_matches

import msgspec

from stream_app.errors import InputError, brief
from stream_app.events import Event, GraphUpdate, Invalid, Label, decode
from stream_app.formats.source import NOT_UTF8, File, Say, name_of, raw_lines

MAX_EVENT_LINE = 1 << 28
_LINES_CHECKED = 200  # for fields that are nearly ours
_LIKE_NO_LABEL = frozenset({"", "null", "None", "nan", "NaN"})


def read_events(path: File, say: Say = lambda _: None) -> Iterator[tuple[Event | Invalid, str]]:
    """Yield each event with its place, as the lines arrive. A bad line is an `Invalid`, and the rest goes on.

    Blank lines, and lines that begin with `#` or `//`, are passed over. Each kind of likely slip gets one warning.
    """
    said = set()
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
        for doubt in _doubts(events, text, closely=number <= _LINES_CHECKED):
            if doubt not in said:
                said.add(doubt)
                say(f"warning: {name_of(path)} line {number}: {doubt}")
        if text.startswith("[") and len(events) > 1:
            yield from ((event, f"line {number}, index {index}") for index, event in enumerate(events))
        else:
            yield from ((event, f"line {number}") for event in events)


def _doubts(events: list[Event | Invalid], line: str, closely: bool) -> Iterator[str]:
    """What is applied as written, but was probably meant otherwise."""
    for event in events:
        if type(event) is Label and event.label in _LIKE_NO_LABEL:
            yield f'the label "{event.label}" is a class like any other; null, without quotes, withdraws a label'
        elif type(event) is GraphUpdate and event == GraphUpdate(graph=event.graph):
            yield "the update changes nothing; it takes add_edges, add_vertices, remove_edges and remove_vertices"
    if closely and len(events) == 1 and line.startswith("{") and not isinstance(events[0], Invalid):
        ours = events[0].__struct_fields__
        try:
            given = list(msgspec.json.decode(line, type=dict[str, msgspec.Raw]))[:50]
        except (msgspec.DecodeError, UnicodeError):
            return
        for field in (field for field in given if field not in (*ours, "type")):
            for meant in get_close_matches(field.lower()[:50], [name for name in ours if name not in given], 1, 0.7):
                yield f"the field {brief(field)} is ignored; it may be meant as {meant}"
