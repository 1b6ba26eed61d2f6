"""Notice the mistakes in a mapping that reject no record, such as a misspelt field."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stream_app.errors import brief
from stream_app.inputs.records.expressions import Expression

_MAX_WATCHED = 1000  # expressions and features, for one topic
# A figure with a zero in front, such as 007, is a code.
_NUMBER = re.compile(r"\s*[-+]?((0|[1-9]\d{0,30})(\.\d{1,30})?|\.\d{1,30})([eE][-+]?\d{1,3})?\s*")


@dataclass(slots=True)
class _Counts:
    results: int = 0
    nulls: int = 0
    numbers_as_text: int = 0


class MappingWarnings:
    """Counts what the expressions of one topic's sources give."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._counts: dict[tuple[Expression, str | None], _Counts] = {}
        self.records = 0
        self.filtered = 0

    def note(self, expression: Expression, result: Any) -> bool:
        """Count a result. Return whether the expression's later results could change a warning."""
        if expression.is_null or expression.name == "where":
            return False
        self._count(expression, None, result)
        if isinstance(result, dict):
            for feature, value in result.items():
                self._count(expression, feature, value)
            return True
        return result is None

    def messages(self) -> Iterator[str]:
        if self.records and self.filtered == self.records:
            yield f"no record of {self._topic} gave an event; check the fields that `where` names"
        for (expression, feature), counts in self._counts.items():
            what = str(expression)
            if feature is not None:
                what = f"feature {brief(feature)} of {expression}"
            values = counts.results - counts.nulls
            if not values:
                yield (
                    f"{what} was null in every record of {self._topic} that it read "
                    f"({counts.results:,}); check the field's name"
                )
            elif counts.numbers_as_text > values / 2:
                yield (
                    f"{what} has numbers written as text in {self._topic}, so each value is a "
                    "category of its own; if they are amounts, write to_number(FIELD)"
                )

    def _count(self, expression: Expression, feature: str | None, value: Any) -> None:
        counts = self._counts.get((expression, feature))
        if counts is None:
            if len(self._counts) >= _MAX_WATCHED:
                return
            counts = self._counts[expression, feature] = _Counts()
        counts.results += 1
        if value is None:
            counts.nulls += 1
        elif expression.name == "features.features" and isinstance(value, str):
            counts.numbers_as_text += _NUMBER.fullmatch(value) is not None
