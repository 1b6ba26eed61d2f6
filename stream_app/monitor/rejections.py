"""Rejected inputs, grouped by their cause."""

import re
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from stream_app.errors import brief
from stream_app.events import Rejected

MAX_CAUSES = 30
MAX_EXAMPLES = 20

# A reason gives a value just after the name of its kind, as in "vertex a b has 5,000 characters".
_NAMED = re.compile(
    r"\b(on edge|of vertex|of feature|named|^(?:vertex|graph|label|feature|time|id|positive|edge_lifetime|weight)) "
    r".+?(?= (?:is|has|would|on edge|of vertex)\b|;|$)"
)
_NUMBER = re.compile(r"(?<![\w-])-?\d(?:[\d,.]*\d)?(?:e[+-]?\d+)?")


def cause_of(reason: str) -> str:
    """A reason without the values that differ from one input to the next.

    >>> cause_of("weight -2.5 on edge ann lee-17 is not above zero")
    'weight … on edge … is not above zero'
    """
    return _NUMBER.sub("…", _NAMED.sub(r"\1 …", reason))


class Example(NamedTuple):
    """One rejection, and when it was made."""

    at: float
    reason: str
    where: str


@dataclass
class Cause:
    """How often one cause was seen, and its latest examples, the newest first."""

    cause: str
    count: int = 0
    latest: deque[Example] = field(default_factory=lambda: deque(maxlen=MAX_EXAMPLES))


class Rejections:
    """The `MAX_CAUSES` causes seen most recently, the latest last. A flood of one cause hides no other."""

    def __init__(self) -> None:
        self.count = 0
        self.causes: OrderedDict[str, Cause] = OrderedDict()
        self.latest: deque[Rejected] = deque(maxlen=MAX_EXAMPLES)

    def add(self, rejected: Rejected, at: float) -> None:
        reason, where = brief(rejected.reason, 300), brief(rejected.where, 300)
        self.count += 1
        self.latest.appendleft(Rejected(reason, where, rejected.graph and brief(rejected.graph)))
        name = cause_of(reason)
        cause = self.causes[name] = self.causes.pop(name, Cause(name))
        cause.count += 1
        cause.latest.appendleft(Example(at, reason, where))
        if len(self.causes) > MAX_CAUSES:
            self.causes.popitem(last=False)
