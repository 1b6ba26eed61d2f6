"""What a column can be for, and the names it usually goes by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

_ID = "(node|vertex|user|account|n)?(id|name)?"
_END = "(node|vertex|id|user|account|protein|gene)"
# Neo4j's headers for import: `:START_ID(User)`, `userId:ID`, `weight:float`.
_TYPED = re.compile(r"[^:]*:((?:START_|END_)?ID|LABEL)(?:\(.*\))?|([^:]+):[A-Za-z]+").fullmatch


@dataclass(frozen=True)
class Column:
    """A column's role, patterns for its usual names (best first), and the name or number that the user chose."""

    role: str
    usual: tuple[str, ...]
    chosen: str | None = None
    prefix: str = ""

    @property
    def flag(self) -> str:
        return f"--{self.prefix}{self.role}-column"

    @property
    def position(self) -> int | None:
        """Where the column is, if it was chosen by its number."""
        return int(self.chosen) - 1 if self.chosen and re.fullmatch("[1-9][0-9]{0,8}", self.chosen) else None

    def choose(self, chosen: str | None) -> "Column":
        """The column that the user chose. A time that is chosen as `none` is not looked for."""
        return replace(self, usual=()) if (self.role, chosen) == ("time", "none") else replace(self, chosen=chosen)

    def matches(self, cells: Sequence[str]) -> list[int]:
        """The cells that name this column best. Letter case and punctuation do not count.

        >>> SOURCE.matches(["~id", "~from", "~to"])
        [1]
        """
        patterns = self.usual
        if self.chosen is not None and self.position is None:
            if self.chosen in cells:
                return [i for i, cell in enumerate(cells) if cell == self.chosen]
            patterns = (re.escape(_key(self.chosen)),)
        keys = [_key(cell) for cell in cells]
        typed = [_key(match[1] or match[2]) if (match := _TYPED(cell)) else "" for cell in cells]
        for pattern, names in [(pattern, names) for names in (keys, typed) for pattern in patterns]:
            if found := [i for i, key in enumerate(names) if key and re.fullmatch(pattern, key)]:
                return found
        return []


def is_unnamed(name: str) -> bool:
    """Whether this is how pandas, R or Spark heads a column that had no name: an index, as a rule."""
    return bool(re.fullmatch(r"|Unnamed: [0-9.]+|\.\.\.1|__index_level_0__", name))


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


SOURCE = Column("source", ("source", f"(source|src|from|sender|origin){_ID}", f"start{_ID}|{_END}[1a]"))
TARGET = Column("target", ("target", f"(target|tgt|dst|dest|destination|to|receiver){_ID}", f"end{_ID}|{_END}[2b]"))
WEIGHT = Column("weight", ("(edge)?weights?(int|float|double)?", "similarity|strength", "w"))
TIME = Column("time", ("time", "timestamp|datetime", "date|createdat|ts"))
VERTEX = Column("vertex", ("vertex", "(vertex|node)(id|name)?", "id", "(user|account)(id)?|name"))
LABEL = Column("label", ("label", "labels|class|classlabel", "category|group|community|cluster|target"))
LABELLED_AT = Column(
    "time",
    ("time", "timestamp|datetime", "(labell?ed|reported|confirmed|observed)(at|on)", "date|ts"),
    prefix="labels-",
)
KNOWN_AT = Column("time", ("time", "timestamp", "asof|knownat"), prefix="features-")
FEATURE = Column("feature", ("feature(name)?|variable|attribute|word|term",))
VALUE = Column("value", ("(feature)?value|count",))
