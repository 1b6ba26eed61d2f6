"""What `auto` makes of features, with dense arrays and dicts."""

from math import log, sqrt

import numpy as np

from stream_app.graph.quantiles import rank
from stream_app.learners.auto.evidence.own_scores import LEAST_PROBABILITY

MEMBERS = 4
UNITS = 16


def network_outputs(input_weights, output_weights, values):
    """Each member's output for each class. `input_weights` has a row for each of the values."""
    before = (values @ input_weights).reshape(MEMBERS, UNITS)
    hidden = np.where(before > 0, before, 0.1 * before)
    hidden[:, 0] = 1
    return np.einsum("mu,cmu->mc", hidden, output_weights.reshape(-1, MEMBERS, UNITS))


def network_loss(input_weights, output_weights, values, class_counts, label, held_out):
    """The log loss, summed over the members that train."""
    odds = np.exp(network_outputs(input_weights, output_weights, values)) * class_counts
    losses = -np.log(odds[:, label] / odds.sum(axis=1))
    return losses.sum() - losses[held_out]


def naive_bayes(features, labels, vertex, label, near, far):
    """`features` has each vertex's dict, where a number is a word. A ring is a dict of shares."""
    columns = {
        other: {(name, value if isinstance(value, str) else None) for name, value in own.items()}
        for other, own in features.items()
    }
    known = [other for other in labels if other != vertex]

    def lift(column):
        is_word = column[1] is None
        sizes = {other: len(columns[other]) if is_word else 1 for other in known}
        in_class = sum(size for other, size in sizes.items() if labels[other] == label)
        holders = [labels[other] for other in known if column in columns[other]]
        belief = 6 if is_word else 2
        weighed = holders.count(label) * sum(sizes.values()) / max(in_class, 1)
        return (weighed + belief) / (len(holders) + belief)

    def of_own(are_words):
        own = [column for column in columns[vertex] if (column[1] is None) == are_words]
        seen = [column for column in own if any(column in columns[other] for other in known)]
        return sum(log(lift(column)) for column in own) / sqrt(max(1, len(seen)))

    def of_ring(ring):
        words = [(ring[v], column) for v in ring for column in columns[v] if column[1] is None]
        total = sum(share * lift(column) for share, column in words)
        return 3 * log((total + 1) / (sum(share for share, _ in words) + 1))

    return {
        "categories": of_own(are_words=False),
        "words": of_own(are_words=True),
        "neighbours_words": of_ring(near),
        "words_two_steps_away": of_ring(far),
    }


def own_scores(values, vertex):
    """The log odds of each feature whose numbers all lie from 0 to 1."""
    columns = {}
    for name in {name for own in values.values() for name in own}:
        held = [own[name] for own in values.values() if name in own]
        if all(isinstance(value, float) and 0 <= value <= 1 for value in held):
            score = values.get(vertex, {}).get(name, np.nan)
            probability = np.clip(score, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
            columns[f"log_odds[{name}]"] = np.log(probability / (1 - probability))
    return columns


def quantities(values, vertex, near, far, knots):
    """`near` and `far` have each ring's shares, and `knots` each quantity's sorted sample."""

    def mean(ring, value_of):
        pairs = [(value_of(values[other]), ring[other]) for other in ring if other in values]
        present = [(value, share) for value, share in pairs if value is not None]
        if not present:
            return np.nan
        return sum(value * share for value, share in present) / sum(share for _, share in present)

    def of_quantity(name):
        def rank_of(own):
            return rank(knots[name], own[name]) if name in own else None

        number = values.get(vertex, {}).get(name, np.nan)
        return np.arcsinh(number), mean(near, rank_of), mean(far, rank_of)

    def of_category(name, category):
        def holds(own):
            return own.get(name) == category

        return np.arcsinh(float(holds(values.get(vertex, {})))), mean(near, holds), mean(far, holds)

    found = {name: of_quantity(name) for name in knots}
    for name, value in {pair for own in values.values() for pair in own.items()}:
        if isinstance(value, str):
            found[f"{name}={value}"] = of_category(name, value)
    return {
        f"{ring}[{feature}]": value
        for feature, by_ring in found.items()
        for ring, value in zip(("own", "neighbours", "two_steps_away"), by_ring, strict=True)
    }
