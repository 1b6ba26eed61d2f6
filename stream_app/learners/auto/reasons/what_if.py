"""What a model would say of a vertex if some topics were at their usual values.

The usual values of the columns that the trees or the ranker read come from a `background`. Those of
the classifier's evidence favour no class, and leave each its share of the labels.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, Singles, kernel
from stream_app.learners.auto import correction
from stream_app.learners.auto.classifier import Classifier
from stream_app.learners.auto.evidence.block_set import BlockSet
from stream_app.learners.auto.models.forest import EVERY_MEMBER, Forest, corrections, fold_of
from stream_app.learners.auto.ranker import Ranker
from stream_app.learners.auto.reasons import background, feature_effects
from stream_app.learners.auto.reasons.feature_effects import Effects
from stream_app.learners.auto.reasons.shares import Flags, Scorer
from stream_app.learners.auto.serving import LEAST_PROBABILITY, Blend
from stream_app.learners.auto.table import ClassTable, row_of
from stream_app.learners.auto.topics import REMAINDER, Topic, columns_of


class TopicList:
    """Gives each topic its place in a row of flags. Models that are blended share one list.

    Unless `main_part` is "graph", the graph's topics all count as the remainder of that part.
    """

    def __init__(self, main_part: str) -> None:
        self._main_part = main_part
        self._places: dict[Topic, int] = {}

    def place_of(self, topic: Topic) -> int:
        if topic.part == "graph" and self._main_part != "graph":
            topic = Topic(REMAINDER, self._main_part)
        return self._places.setdefault(topic, len(self._places))

    def places_of(self, topics: list[Topic]) -> Ints:
        return np.array([self.place_of(topic) for topic in topics], np.int64)

    def owners_of(self, blocks: BlockSet) -> Ints:
        """The place of each column's topic."""
        return self.places_of([column.topic for column in columns_of(blocks)])

    def listed(self) -> list[Topic]:
        return list(self._places)


class _Row(NamedTuple):
    """A row's values, their usual values, and the place of each one's topic.

    Many features go into the columns `mixed`, and the topic `features[k]` adds `effects[k]`.
    """

    values: Singles
    usual: Floats
    owners: Ints
    mixed: Ints
    features: Ints
    effects: Floats

    def keeping(self, kept: Flags) -> Singles:
        """A copy of the row for each row of flags."""
        without_owner = self.usual.astype(np.float32)
        without_owner[self.mixed] += self.effects.sum(axis=0)
        rows = np.where(kept[:, self.owners], self.values, without_owner)
        rows[:, self.mixed] -= np.einsum("rf,fc->rc", ~kept[:, self.features], self.effects)
        return np.ascontiguousarray(rows)

    def usual_columns(self, kept: Flags) -> Flags:
        """For each row of flags, the columns that are wholly at their usual values."""
        is_usual = np.ascontiguousarray(~kept[:, self.owners])
        is_usual[:, self.mixed] = False
        return is_usual


def of_ranker(ranker: Ranker, vertex: int, topics: TopicList) -> Scorer:
    """The ranker's log odds."""
    values = ranker.evidence(np.array([vertex]))[0]
    forest = ranker.forest
    centres = np.zeros(len(values)) if forest is None else forest.centres.copy()
    centres[: len(ranker.fit.centre)] = ranker.fit.centre
    others = background.of_ranker(ranker, vertex)
    usual = background.mean_row(others, centres)
    owners = topics.owners_of(ranker.blocks)
    effects = feature_effects.at(ranker.blocks, vertex, np.array([ranker.graph.positive_class]))
    features = topics.places_of(effects.topics)
    row = _Row(values, usual, owners, effects.columns, features, effects.values[:, 0])
    member = fold_of(vertex) if ranker.graph.labels[vertex] >= 0 else EVERY_MEMBER

    def log_odds(kept: Flags) -> Floats:
        rows = row.keeping(kept)
        found = ranker.log_odds_of(np.full(len(kept), vertex), rows)
        if forest is not None:
            found += background.tree_shifts(forest, member, rows, row.usual_columns(kept), others)[
                :, 0
            ]
        return found

    return log_odds


def of_classifier(
    classifier: Classifier, table: ClassTable, vertex: int, label: int, topics: TopicList
) -> Scorer:
    """The probability of a class, by the linear model and any trees."""
    classes = table.classes
    owners = topics.owners_of(classifier.blocks)
    effects = feature_effects.at(classifier.blocks, vertex, classes)
    features = topics.places_of(effects.topics)
    nearby = topics.place_of(Topic("nearby_labels", "graph"))
    trees = classifier.trees
    described = np.zeros(0, np.int64) if trees is None else topics.owners_of(trees.blocks)

    # What each topic adds to each row's log probability.
    weights = classifier.model.weights[table.situation]
    terms = np.zeros((len(topics.listed()), len(classes)))
    np.add.at(terms, owners, (table.evidence * weights).T)
    moved = effects.values * weights[effects.columns]
    np.add.at(terms, features, moved.sum(axis=2))
    np.subtract.at(terms, owners[effects.columns], moved.sum(axis=0).T)
    # The walks meet a class as often as it is common, so the prior comes out of their term.
    log_shares = np.log(_label_shares(classifier.label_counts(), classes))
    classes_in_row = np.maximum(1, -classes)
    terms[nearby] -= log_shares - np.log(classes_in_row)

    forest = None if trees is None else trees.forest
    if forest is not None:
        others = background.of_trees(classifier, vertex, table.tree_row)
        usual = background.mean_row(others, forest.centres)
        tree_row = _tree_row(forest, table, usual, described, owners, effects, features)
    place = row_of(classes, label)

    def probability(kept: Flags) -> Floats:
        log_odds = log_shares + np.einsum("rt,tc->rc", kept[:, : len(terms)], terms)
        odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
        probabilities = np.ascontiguousarray(odds / odds.sum(axis=1, keepdims=True))
        if forest is not None:
            rows = tree_row.keeping(kept)
            is_usual = tree_row.usual_columns(kept)
            _correct_all(forest, rows, is_usual, others, len(described), classes, probabilities)
        return probabilities[:, place] / classes_in_row[place]

    return probability


def blended(probability: Scorer, ranker_log_odds: Scorer, blend: Blend, weight: float) -> Scorer:
    """The classifier's probability as the blend moves it. `weight` is that of the ranker."""

    def moved(kept: Flags) -> Floats:
        own = np.clip(probability(kept), LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        of_ranker = ranker_log_odds(np.vstack([kept, np.ones(kept.shape[1], bool)]))
        offsets = blend.offsets[0] + weight * (of_ranker[:-1] - of_ranker[-1])
        log_odds = blend.slope * np.log(own / (1 - own)) + offsets
        return 1 / (1 + np.exp(-np.maximum(log_odds, -700)))

    return moved


def _label_shares(label_counts: Ints, classes: Ints) -> Floats:
    """Each row's share of the labels. A last row of other classes has all that are left."""
    counts = label_counts[np.maximum(classes, 0)]
    if classes[-1] < 0:
        counts[-1] = label_counts.sum() - counts[:-1].sum()
    return counts / label_counts.sum()


def _tree_row(
    forest: Forest,
    table: ClassTable,
    usual: Floats,
    described: Ints,
    evidence_owners: Ints,
    effects: Effects,
    features: Ints,
) -> _Row:
    """The trees' row, laid out as `correction.row_columns` says."""
    groups = max(2, forest.leaves.shape[2])
    owners = [*described, *np.zeros(groups, np.int64)]  # the log probabilities are written later
    mixed: list[int] = []
    moves = [np.zeros((len(features), 0))]
    if groups == 2:
        for group in range(groups):
            if group in table.classes:
                mixed += (len(owners) + effects.columns).tolist()
                moves.append(effects.values[:, row_of(table.classes, group)])
            owners += evidence_owners.tolist()
    return _Row(
        table.tree_row,
        usual,
        np.array(owners),
        np.array(mixed, np.int64),
        features,
        np.hstack(moves),
    )


@kernel
def _correct_all(
    forest: Forest,
    rows: Singles,
    is_usual: Flags,
    others: Singles,
    first_group: int,
    classes: Ints,
    probabilities: Floats,
) -> None:
    """Write the linear model's probabilities into the rows, and let the trees correct them."""
    groups = max(2, forest.leaves.shape[2])
    for k in range(len(rows)):
        by_group = np.full(groups, correction.LEAST_PROBABILITY)
        for place in range(len(classes)):
            by_group[correction.group_of(classes[place], groups)] += probabilities[k, place]
        for group in range(groups):
            rows[k, first_group + group] = np.log(by_group[group])
            is_usual[k, first_group + group] = False
    shifts = background.tree_shifts(forest, EVERY_MEMBER, rows, is_usual, others)
    for k in range(len(rows)):
        outputs = corrections(forest, rows[k], EVERY_MEMBER)
        for output in range(len(outputs)):
            outputs[output] += shifts[k, output]
        corrected = correction.corrected(classes, probabilities[k], outputs)
        for place in range(len(classes)):
            probabilities[k, place] = corrected[place]
