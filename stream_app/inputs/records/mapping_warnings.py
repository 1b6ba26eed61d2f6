"""Notice the mistakes in a mapping that reject no record, such as a misspelt field."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from stream_app.errors import brief
from stream_app.inputs.records.expressions import Expression

_MAX_WATCHED = 1000  # features, for one topic
# A figure with a zero in front, such as 007, is a code.
_NUMBER = re.compile(r"\s*[-+]?((0|[1-9]\d{0,30})(\.\d{1,30})?|\.\d{1,30})([eE][-+]?\d{1,3})?\s*")


@dataclass(slots=True)
class _Counts:
    """What an expression gave, or one feature of its results."""

    results: int = 0
    nulls: int = 0
    numbers_as_text: int = 0
    features: dict[str, "_Counts"] = field(default_factory=dict)


class MappingWarnings:
    """Counts what the expressions of one topic's sources give."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._counts = defaultdict[Expression, _Counts](_Counts)
        self._features_watched = 0
        self.records = 0
        self.filtered = 0

    def note(self, expression: Expression, result: Any) -> bool:
        """Count a result. Return whether the expression's later results could change a warning."""
        if expression.is_null or expression.name == "where":
            return False
        counts = self._counts[expression]
        counts.results += 1
        if result is None:
            counts.nulls += 1
            return True
        if not isinstance(result, dict):
            return False
        texts_are_categories = expression.name == "features.features"
        for name, value in result.items():
            feature = counts.features.get(name) or self._watch(counts, name)
            feature.results += 1
            if value is None:
                feature.nulls += 1
            elif texts_are_categories and type(value) is str and _NUMBER.fullmatch(value):
                feature.numbers_as_text += 1
        return True

    def messages(self) -> Iterator[str]:
        if self.records and self.filtered == self.records:
            yield f"no record of {self._topic} gave an event; check the fields that `where` names"
        for expression, counts in self._counts.items():
            yield from self._judge(str(expression), counts)
            for name, feature in counts.features.items():
                yield from self._judge(f"feature {brief(name)} of {expression}", feature)

    def _watch(self, counts: _Counts, name: str) -> _Counts:
        """The counts for a new feature, which are not kept once there are too many."""
        feature = _Counts()
        if self._features_watched < _MAX_WATCHED:
            self._features_watched += 1
            counts.features[name] = feature
        return feature

    def _judge(self, what: str, counts: _Counts) -> Iterator[str]:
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
