"""What each column of evidence is about. Related columns share a *topic*, which users know by name.

A detail of the reasons has its topic's name, and a column of the evidence frame is `topic/measure`.
Names have no square brackets or colons of their own, which LightGBM and XGBoost would refuse.
"""

from collections.abc import Iterator
from typing import NamedTuple

from stream_app.learners.auto.evidence.activity import OF_A_NUMBER
from stream_app.learners.auto.evidence.activity_block import DIRECTIONS, ActivityBlock
from stream_app.learners.auto.evidence.block import Block
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.evidence.chosen_features import ChosenFeatures
from stream_app.learners.auto.evidence.network_block import NetworkBlock
from stream_app.learners.auto.evidence.partner_activity import GROUPS, PartnerActivity
from stream_app.learners.auto.evidence.recency import Recency

REMAINDER = "other"  # the kind of topic that stands for the rest of a part

# Any other block that reads only edges and labels is a topic under its own name.
_KIND_OF_BLOCK = {
    "prior": "nearby_labels",
    "spine": "nearby_labels",
    "walks": "nearby_labels",
    "neighbours": "nearby_labels",
    "affinity": "nearby_labels",
    "nearness": "nearby_labels",
    "nearby_history": "nearby_labels",
    "degree": "neighbourhood",
    "shape": "neighbourhood",
}


class Topic(NamedTuple):
    """A `kind` of fact, and the `part` of the reasons that it counts towards.

    A topic of interactions has a `direction`, and a `relation` unless it covers them all. `feature`
    is the name of a vertex's feature, or of an edge's.
    """

    kind: str
    part: str
    direction: str | None = None
    relation: str | None = None
    feature: str | None = None

    @property
    def name(self) -> str:
        """Such as `feature(age)`, `received(pays).recent` or `sent.numbers(amount)`."""
        name = self.kind if self.feature is None else f"{self.kind}({self.feature})"
        if self.direction is None:
            return name
        if self.relation is None:
            return f"{self.direction}.{name}"
        return f"{self.direction}({self.relation}).{name}"


class Column(NamedTuple):
    """A column's topic, and the `measure` that tells it from the topic's other columns."""

    topic: Topic
    measure: str


def own_feature(name: str) -> Topic:
    return Topic("feature", "features", feature=name)


def neighbours_feature(name: str) -> Topic:
    return Topic("neighbours_feature", "features", feature=name)


def columns_of(blocks: BlockSet) -> list[Column]:
    """The topic and measure of each of `blocks.columns`."""
    return [column for block in blocks for column in _of_block(block)]


def _of_block(block: Block) -> Iterator[Column]:
    if isinstance(block, ChosenFeatures):
        return _of_chosen_features(block)
    if isinstance(block, NetworkBlock):
        return _of_network(block)
    if isinstance(block, PartnerActivity):
        return _of_partner_activity(block)
    if isinstance(block, ActivityBlock):
        return _of_channels(block)
    topic = Topic(_KIND_OF_BLOCK.get(block.name, block.name), block.part)
    prefix = "" if topic.kind == block.name else f"{block.name}."
    return (Column(topic, prefix + name) for name in block.first_weights)


def _of_chosen_features(block: ChosenFeatures) -> Iterator[Column]:
    for feature, category in block.chosen_keys:
        for name, _ in block.list_columns(""):
            measure = name.removesuffix("[]")
            is_of_others = measure in ("neighbours", "two_steps_away")
            topic = neighbours_feature(feature) if is_of_others else own_feature(feature)
            yield Column(topic, measure if category is None else f"{measure}={category}")


def _of_network(block: NetworkBlock) -> Iterator[Column]:
    """These columns mix many features. The reasons take them apart for each vertex."""
    for name in block.first_weights:
        is_of_others = name in ("neighbours_words", "words_two_steps_away")
        yield Column(Topic("neighbours_words" if is_of_others else REMAINDER, block.part), name)


def _of_partner_activity(block: PartnerActivity) -> Iterator[Column]:
    for name in block.first_weights:
        group, _, measure = name.partition(".")
        topic = Topic("partner_activity", block.part, DIRECTIONS[GROUPS.index(group)])
        statistic, bracket, feature = measure.partition("[")
        yield Column(topic, f"{statistic}({feature[:-1]})" if bracket else measure)


def _of_channels(block: ActivityBlock) -> Iterator[Column]:
    """Where there is one relation, a direction's topics are that relation's."""
    relations: list[str | None] = [*block.activity.relations]
    prefixes = block.channel_names()
    if isinstance(block, Recency):
        prefixes = [*DIRECTIONS]
        if len(relations) > 1:
            relations = [None]
    if relations == [""]:
        relations = [None]

    width = len(block.first_weights) // len(prefixes)
    for place, name in enumerate(block.first_weights):
        channel = place // width
        measure, _, bracketed = name.removeprefix(f"{prefixes[channel]}.").partition("[")
        feature = bracketed[:-1] if bracketed else None
        kind = _kind_in_channel(block, measure)
        direction = DIRECTIONS[channel % 2]
        yield Column(Topic(kind, block.part, direction, relations[channel // 2], feature), measure)


def _kind_in_channel(block: ActivityBlock, measure: str) -> str:
    if block.part == "graph":
        return "peer_labels" if measure.endswith("of_peers") else "partner_labels"
    if measure in OF_A_NUMBER:
        return "numbers"
    if measure.startswith("log_this_") or measure == "log_hours_since_last":
        return "recent"
    return "volume"
