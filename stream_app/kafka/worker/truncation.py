"""Make every output fit in one record. Only lists are cut, and from their far end."""

from bisect import bisect_right
from collections.abc import Callable

from msgspec.structs import replace

from stream_app.events import Mistakes, Output, Prediction, Ranking, Reasons, Suggestions, encode
from stream_app.kafka.protocol.journal import RECORD_BYTES

_CLASS_BYTES = 400_000  # for all the classes in a graph's counts; well below a record's size
_SCORE_BYTES = 150  # the most that one class takes, beside its label
_ESCAPE_BYTES = 6  # the most that one character takes in JSON


def encode_to_fit(output: Output) -> bytes:
    """An output as JSON, with as many of its classes, vertices or sources as fit in a record."""
    if type(output) is Mistakes:
        output = _with_fewer_classes(output)
    data = encode(output)
    if len(data) <= RECORD_BYTES:
        return data
    match output:
        case Ranking(vertices=vertices) | Suggestions(vertices=vertices):
            return _longest(len(vertices), lambda count: replace(output, vertices=vertices[:count]))
        case Mistakes(warnings=warnings):
            return _longest(len(warnings), lambda count: replace(output, warnings=warnings[:count]))
        case Prediction(reasons=Reasons(sources=sources) as reasons):
            return _longest(
                len(sources),
                lambda count: replace(output, reasons=replace(reasons, sources=sources[:count])),
            )
    return data  # the rest hold a few texts of limited length


def _with_fewer_classes(counts: Mistakes) -> Mistakes:
    room = _CLASS_BYTES
    for kept, score in enumerate(counts.classes):
        label = score.label
        is_plain = label.isalnum() and label.isascii()
        room -= _SCORE_BYTES + (len(label) if is_plain else _ESCAPE_BYTES * len(label))
        if room < 0:
            return replace(counts, classes=counts.classes[:kept])
    return counts


def _longest(most: int, cut: Callable[[int], Output]) -> bytes:
    """Encode `cut(count)` for the highest count, up to `most`, at which it fits."""
    count = bisect_right(
        range(1, most + 1), RECORD_BYTES, key=lambda count: len(encode(cut(count)))
    )
    return encode(cut(count))
