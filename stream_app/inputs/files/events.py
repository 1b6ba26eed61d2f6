"""Read events from JSON Lines."""

from collections.abc import Iterator
from difflib import get_close_matches

import msgspec

from stream_app.errors import InputError, brief
from stream_app.events import Event, GraphUpdate, Invalid, Label, decode
from stream_app.inputs.files.source import NOT_UTF8, UTF16_MARKS, File, Say, name_of, raw_lines

MAX_EVENT_LINE = 1 << 28
_LINES_CHECKED = 200  # for misspelt fields
_LIKE_NO_LABEL = frozenset({"", "null", "None", "nan", "NaN"})


def read_events(path: File, say: Say = lambda _: None) -> Iterator[tuple[Event | Invalid, str]]:
    """Yield each event with its place, as the lines arrive.

    A bad line is an `Invalid`, and the rest goes on.

    Blank lines, and lines that begin with `#` or `//`, are passed over. Each kind of likely slip
    gets one warning.
    """
    said = set()
    for number, line in raw_lines(path, MAX_EVENT_LINE):
        if number == 1 and line.startswith(UTF16_MARKS):  # then no later line could be read
            raise InputError(f"{name_of(path)} line 1: {NOT_UTF8}")
        text = line.lstrip("\ufeff").strip()
        if not text or text.startswith(("#", "//")):
            continue
        if text in ("[", "{"):
            invalid = Invalid("JSON must not span lines; `jq -c` puts each value on one")
            yield invalid, f"line {number}"
            continue
        events = decode(text.encode(errors="surrogateescape"))
        for warning in _likely_mistakes(events, text, check_fields=number <= _LINES_CHECKED):
            if warning not in said:
                said.add(warning)
                say(f"warning: {name_of(path)} line {number}: {warning}")
        is_array = text.startswith("[") and len(events) > 1
        for index, event in enumerate(events):
            yield event, f"line {number}, index {index}" if is_array else f"line {number}"


def _likely_mistakes(events: list[Event | Invalid], line: str, check_fields: bool) -> Iterator[str]:
    """What is applied as written, but was probably meant otherwise."""
    for event in events:
        if type(event) is Label and event.label in _LIKE_NO_LABEL:
            yield (
                f'the label "{event.label}" is a class like any other; null, without quotes, '
                "withdraws a label"
            )
        elif type(event) is GraphUpdate and event == GraphUpdate(graph=event.graph):
            yield (
                "the update changes nothing; it takes add_edges, add_vertices, "
                "remove_edges and remove_vertices"
            )
    if check_fields and len(events) == 1 and line.startswith("{"):
        [event] = events
        if not isinstance(event, Invalid):
            yield from _misspelt_fields(event, line)


def _misspelt_fields(event: Event, line: str) -> Iterator[str]:
    """Warn of each unknown field whose name is close to that of a field which was left out."""
    known = event.__struct_fields__
    try:
        given = list(msgspec.json.decode(line, type=dict[str, msgspec.Raw]))[:50]
    except (msgspec.DecodeError, UnicodeError):
        return
    left_out = [name for name in known if name not in given]
    for field in given:
        if field in known or field == "type":
            continue
        for meant in get_close_matches(field.lower()[:50], left_out, n=1, cutoff=0.7):
            yield f"the field {brief(field)} is ignored; it may be meant as {meant}"
