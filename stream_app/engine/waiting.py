"""The answers that have been served and await a label."""

from collections import OrderedDict
from math import inf
from typing import Any

import msgspec

from stream_app.engine.answers import LabelsByLearner
from stream_app.events import MAX_TEXT
from stream_app.graph.labelled import SHORT_TEXT, text_bytes

MOST_FOR_A_VERTEX = 64
_ANSWER_BYTES = 500

# The graph's version, the answers, and the query's time.
Served = tuple[int, LabelsByLearner, float]


class Waiting:
    """By vertex, the one asked about longest ago first.

    Of a vertex's answers, the earliest is first.
    """

    LARGEST_ANSWER = _ANSWER_BYTES + text_bytes(["é" * MAX_TEXT])  # in bytes

    def __init__(self) -> None:
        self._served: OrderedDict[str, list[Served]] = OrderedDict()
        self._count = self._text = 0

    def memory(self) -> int:
        return _ANSWER_BYTES * self._count + self._text

    def is_unmoved_by(self, names: list[str], answers: int, most: int, most_bytes: float) -> bool:
        """Whether none of these vertices has an answer here, and so many more answers would push
        none out.
        """
        fits = (
            self._count + answers <= most
            and self.memory() + answers * self.LARGEST_ANSWER <= most_bytes
        )
        return fits and self._served.keys().isdisjoint(names)

    def add(self, name: str, answer: Served, most: int, most_bytes: float) -> None:
        """Keep an answer in place of any for the same time or later.

        Past a limit, the oldest are forgotten.
        """
        served = self._served
        if name in served:
            earlier = [other for other in self.drop(name) if other[2] < answer[2]]
            self._keep(name, [*earlier[1 - MOST_FOR_A_VERTEX :], answer])
        else:
            self._keep(name, [answer])
        while served and (
            self._count > most or _ANSWER_BYTES * self._count + self._text > most_bytes
        ):
            self.drop(next(iter(served)))

    def take(self, name: str, time: float = inf) -> Served | None:
        """The latest answer whose query was not after a time.

        It and the earlier ones wait no longer.
        """
        found = self.drop(name)
        if found and found[-1][2] > time:
            self._keep(name, [answer for answer in found if answer[2] > time])
            found = [answer for answer in found if answer[2] <= time]
        return found[-1] if found else None

    def drop(self, name: str) -> list[Served]:
        found = self._served.pop(name, None)
        if found is None:
            return []
        self._count -= len(found)
        if len(name) > SHORT_TEXT:
            self._text -= text_bytes((name,))
        return found

    def state(self) -> list[Any]:
        return list(self._served.items())

    def restore(self, state: list[Any]) -> None:
        for name, found in dict(msgspec.convert(state, list[tuple[str, list[Served]]])).items():
            self._keep(name, found)

    def _keep(self, name: str, found: list[Served]) -> None:
        self._served[name] = found
        self._count += len(found)
        if len(name) > SHORT_TEXT:
            self._text += text_bytes((name,))
