"""What a column can be for, and the names it usually goes by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

_ID = "(node|vertex|user|account|acct|address|addr|wallet|customer|ip|n)?(id|name|no|number)?"
_END = "(node|vertex|id|user|account|protein|gene|txid|address)"
_WHEN = "(at|on|date|time|timestamp|datetime|ts|dt)"
# Neo4j's headers for import: `:START_ID(User)`, `userId:ID`, `weight:float`.
_TYPED = re.compile(r"[^:]*:((?:START_|END_)?ID|LABEL)(?:\(.*\))?|([^:]+):[A-Za-z]+").fullmatch


@dataclass(frozen=True)
class Column:
    """A column to look for.

    `usual` holds patterns for its usual names, best first. `chosen` is the name, or the number from
    1, that the user gave. `prefix` begins the name of its flag, as in `--labels-time-column`.
    """

    role: str
    usual: tuple[str, ...]
    chosen: str | None = None
    prefix: str = ""
    own_flag: str = ""  # if it is not named after the role
    likely: tuple[str, ...] = ()  # patterns for names that count only if the cells fit the role

    @property
    def is_declined(self) -> bool:
        """Whether the user said that no column has this role."""
        return not self.usual and self.chosen is None

    @property
    def flag(self) -> str:
        return self.own_flag or f"--{self.prefix}{self.role}-column"

    @property
    def position(self) -> int | None:
        """Where the column is, if it was chosen by its number."""
        if self.chosen and re.fullmatch("[1-9][0-9]{0,8}", self.chosen):
            return int(self.chosen) - 1
        return None

    def choose(self, chosen: str | None) -> "Column":
        """The column that the user chose. A time or a relation of `none` is not looked for."""
        if self.role in ("time", "relation") and chosen == "none":
            return replace(self, usual=())
        return replace(self, chosen=chosen)

    def matches(self, cells: Sequence[str]) -> list[int]:
        """The cells that name this column best. Letter case and punctuation do not count.

        >>> SOURCE.matches(["~id", "~from", "~to"])
        [1]
        """
        patterns = self.usual
        if self.chosen is not None and self.position is None:
            if self.chosen in cells:
                return [i for i, cell in enumerate(cells) if cell == self.chosen]
            patterns = (re.escape(_normalised(self.chosen)),)
        plain_names = [_normalised(cell) for cell in cells]
        neo4j_names = [_neo4j_name(cell) for cell in cells]
        for names in (plain_names, neo4j_names):
            for pattern in patterns:
                found = [i for i, name in enumerate(names) if name and re.fullmatch(pattern, name)]
                if found:
                    return found
        return []


def is_unnamed(name: str) -> bool:
    """Whether pandas, R or Spark gives this header to a nameless column, usually an index."""
    return bool(re.fullmatch(r"|Unnamed: [0-9.]+|\.\.\.1|__index_level_0__", name))


def words_of(name: str) -> list[str]:
    """A name's words in lower case.

    >>> words_of("paidAt"), words_of("TX_DATE")
    (['paid', 'at'], ['tx', 'date'])
    """
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _neo4j_name(cell: str) -> str:
    """The name in a typed header, or an empty text if the header has no type."""
    match = _TYPED(cell)
    return _normalised(match[1] or match[2]) if match else ""


def _normalised(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


SOURCE = Column(
    "source",
    (
        "source",
        f"(source|src|from|sender|origin){_ID}",
        f"start{_ID}|{_END}[1a]",
        f"(orig|originator|payer|debtor|caller|input){_ID}|{_ID}(orig|from|src|source)",
    ),
)
TARGET = Column(
    "target",
    (
        "target",
        f"(target|tgt|dst|dest|destination|to|receiver){_ID}",
        f"end{_ID}|{_END}[2b]",
        f"(bene|beneficiary|payee|recipient|creditor|callee|output){_ID}|{_ID}(dest|to|dst|target)",
    ),
)
# The ends of a table that links people to things. These count only if neither end has a usual name.
PERSON = Column(
    "source", ("(user|customer|client|account|card|reviewer|member|buyer|author|student)(id|idx)?",)
)
THING = Column(
    "target",
    (
        "(item|product|movie|book|song|track|artist|business|merchant|terminal|device)(id|idx)?",
        "(page|post|video|article|paper|course|listing|game|shop|store|subreddit)(id|idx)?",
    ),
)
WEIGHT = Column("weight", ("(edge)?weights?(int|float|double)?", "similarity|strength", "w"))
TIME = Column("time", ("time", "timestamp|datetime", "date|createdat|ts"), likely=(".+",))
TIME_ZONE = Column("time zone", ("timezone|tz",))
RELATION = Column("relation", ("relation", "type", "(edge|relation)type|relationship"))
EDGE_FEATURE = Column("edge feature", (), own_flag="--edge-feature")
AMOUNT = replace(EDGE_FEATURE, usual=("amount",))
SOURCE_KIND = Column("source kind", ("sourcekind",))
TARGET_KIND = Column("target kind", ("targetkind",))
VERTEX = Column("vertex", ("vertex", "(vertex|node)(id|name)?", "id", "(user|account)(id)?|name"))
VERTEX_NOUNS = Column(
    "vertex",
    (
        "(vertex|node|user|account|acct|customer|cust|client|member|entity|wallet|address|sensor)"
        "(id|no|number|key)?",
    ),
)
LABEL = Column(
    "label", ("label", "labels|class|classlabel", "category|group|community|cluster|target")
)
LABELLED_AT = Column(
    "time",
    ("time", "timestamp|datetime", "(labell?ed|reported|confirmed|observed)(at|on)", "date|ts"),
    prefix="labels-",
    likely=(
        f"(label|labell?ed|report|reported|confirmed|confirmation|event|observation){_WHEN}",
        f"(flagged|detected|decided|decision|reviewed|resolved|chargeback|fraud|known){_WHEN}",
        f"(created|updated|inserted|recorded){_WHEN}|asof(date)?|day|when",
    ),
)
KNOWN_AT = Column(
    "time",
    ("time", "timestamp", "asof|knownat"),
    prefix="features-",
    likely=(
        f"(event|snapshot|asof|feature|observed|observation|computed|scored|measured){_WHEN}",
        "datetime|date|ts|dt|ds|day|validfrom",
    ),
)
FEATURE = Column(
    "feature",
    ("feature(name)?|variable|attribute|word|term",),
    likely=(".*(property|attribute|feature|metric|measure|key|field)(name)?",),
)
VALUE = Column("value", ("(feature)?value|count",), likely=(".*(value|val)",))
