"""Make every output fit in one record. Only lists are cut, and from their far end."""

from bisect import bisect_right
from collections.abc import Callable

from msgspec.structs import replace

from stream_app.events import Mistakes, Output, Prediction, Ranking, Reasons, Suggestions, encode
from stream_app.kafka.journal import RECORD_BYTES

_CLASS_BYTES = 400_000  # reckoned generously, so that a graph's counts stay well below a record's size


def fitted(output: Output) -> bytes:
    """An output as JSON, with as many of its classes, vertices or reasons' sources as a record has room for."""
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
                len(sources), lambda count: replace(output, reasons=replace(reasons, sources=sources[:count]))
            )
    return data  # the rest hold a few texts of limited length


def _with_fewer_classes(counts: Mistakes) -> Mistakes:
    room = _CLASS_BYTES
    for kept, score in enumerate(counts.classes):
        label = score.label
        room -= 150 + (len(label) if label.isalnum() and label.isascii() else 6 * len(label))
        if room < 0:
            return replace(counts, classes=counts.classes[:kept])
    return counts


def _longest(most: int, cut: Callable[[int], Output]) -> bytes:
    count = bisect_right(range(1, most + 1), RECORD_BYTES, key=lambda count: len(encode(cut(count))))
    return encode(cut(count))
