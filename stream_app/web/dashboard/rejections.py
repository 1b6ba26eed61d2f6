"""Rejected inputs, grouped by their cause."""

import re
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from stream_app.errors import brief
from stream_app.events import Mistakes, Rejected
from stream_app.web.dashboard.by_name import ByName

MAX_LOGS = 200
MAX_CAUSES = 30
MAX_EXAMPLES = 20
_MAX_TEXT = 300

# A reason gives a user's value just after the name of its kind, as in "vertex a b has 5,000
# characters". The value runs up to the next of a few known words, or a semicolon, or the end.
_KIND = (
    r"on edge|of vertex|of feature|named"
    r"|^(?:vertex|graph|label|feature|time|id|positive|edge_lifetime|weight)"
)
_END_OF_VALUE = r" (?:is|has|would|on edge|of vertex)\b|;|$"
_NAMED_VALUE = re.compile(rf"\b({_KIND}) .+?(?={_END_OF_VALUE})")
_NUMBER = re.compile(r"(?<![\w-])-?\d(?:[\d,.]*\d)?(?:e[+-]?\d+)?")


def cause_of(reason: str) -> str:
    """A reason without the values that differ from one input to the next.

    >>> cause_of("weight -2.5 on edge ann lee-17 is not above zero")
    'weight … on edge … is not above zero'
    """
    return _NUMBER.sub("…", _NAMED_VALUE.sub(r"\1 …", reason))


class RejectionExample(NamedTuple):
    """One rejection, and when it was made."""

    at: float
    reason: str
    where: str


@dataclass
class RejectionGroup:
    """How often one cause was seen, and its latest examples, the newest first."""

    cause: str
    count: int = 0
    latest: deque[RejectionExample] = field(default_factory=lambda: deque(maxlen=MAX_EXAMPLES))


class RejectionLog:
    """A count of rejections, the latest few, and groups for the `MAX_CAUSES` most recent causes.

    `groups` has the most recent cause last. Grouping keeps a flood of one cause from hiding others.
    """

    def __init__(self) -> None:
        self.count = 0
        self.latest_at = 0.0
        self.groups: OrderedDict[str, RejectionGroup] = OrderedDict()
        self.latest: deque[Rejected] = deque(maxlen=MAX_EXAMPLES)

    def add(self, rejected: Rejected, at: float) -> None:
        reason = brief(rejected.reason, _MAX_TEXT)
        where = brief(rejected.where, _MAX_TEXT)
        graph = None if rejected.graph is None else brief(rejected.graph)
        self.count += 1
        self.latest_at = max(self.latest_at, at)
        self.latest.appendleft(Rejected(reason, where, graph))

        cause = cause_of(reason)
        group = self.groups.setdefault(cause, RejectionGroup(cause))
        group.count += 1
        group.latest.appendleft(RejectionExample(at, reason, where))
        self.groups.move_to_end(cause)
        if len(self.groups) > MAX_CAUSES:
            self.groups.popitem(last=False)

    def after(self, time: float, graph: str) -> "RejectionLog":
        """A log of the rejections later than `time`, as far as the examples tell."""
        log = RejectionLog()
        examples = [example for group in self.groups.values() for example in group.latest]
        for at, reason, where in sorted(examples):
            if at > time:
                log.add(Rejected(reason, where, graph), at)
        # A group with only later examples may have had more. It keeps its count, to hide none.
        for cause, group in self.groups.items():
            if group.latest[-1].at > time:
                log.count += group.count - log.groups[cause].count
                log.groups[cause] = group
        return log


class Rejections:
    """A log of all rejections, and one for each of the `MAX_LOGS` graphs that had one last.

    None is missing from the time `since` on, which is 0 if none is missing at all.
    """

    def __init__(self, since: float = 0.0) -> None:
        self.since = since
        self.all = RejectionLog()
        self.by_graph: OrderedDict[str | None, RejectionLog] = OrderedDict()
        self._evicted_at: ByName[float] = ByName()
        self._deleted: ByName[tuple[int, float]] = ByName()  # the graph's `applied`, and the time

    def add(self, rejected: Rejected, at: float) -> None:
        self.all.add(rejected, at)
        if at <= self._deleted_at(rejected.graph):
            return
        self.by_graph.setdefault(rejected.graph, RejectionLog()).add(rejected, at)
        self.by_graph.move_to_end(rejected.graph)
        if len(self.by_graph) > MAX_LOGS:
            graph, log = self.by_graph.popitem(last=False)
            self._evicted_at[graph] = log.latest_at

    def note_counts(self, counts: Mistakes, at: float) -> None:
        """If the counts tell of a deletion, keep the old graph's rejections from a new one."""
        graph = counts.graph
        applied = ended_at(counts)
        known, _ = self._deleted.get(graph, (0, 0.0))
        if applied <= known:
            return
        self._deleted[graph] = (applied, at)
        if graph not in self.by_graph:
            return
        self.by_graph[graph] = self.by_graph[graph].after(at, graph)
        if not self.by_graph[graph].count:
            del self.by_graph[graph]

    def counted_since(self, graph: str | None) -> float:
        """The time from which a graph's log misses nothing, or 0."""
        return max(self.since, self._evicted_at.get(graph, 0.0), self._deleted_at(graph))

    def _deleted_at(self, graph: str | None) -> float:
        _, at = self._deleted.get(graph, (0, -1.0))
        return at


def ended_at(counts: Mistakes) -> int:
    """The `applied` at which a graph of this name was last deleted, or 0."""
    return counts.applied if counts.deleted else counts.since
