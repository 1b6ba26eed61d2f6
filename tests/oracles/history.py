"""The blocks of `auto` that read the past of changing labels, from a plain list of the labels.

`past` is a list of (time, vertex, label), in time order. It must have at most four classes, and
each vertex must be labelled once in every `unit` of time. The slight decay of a vertex's sums at
each of its labels is left out.
"""

from math import cos, exp, log, pi, sqrt

DAY = 86_400
WEEK = 7 * DAY
SCALES = 0.1, 1, 10
LIFTS = "log_lift_just_now", "log_lift_lately", "log_lift_for_a_while"
SPEEDS = "_fast", "", "_slowly"


def fejer(now, period, terms):
    """How near a time is to `now` within a cycle."""
    order = terms // 2 + 1
    return lambda time: (
        1
        + sum(
            2 * (1 - k / order) * cos(2 * pi * k * (now - time) / period) for k in range(1, order)
        )
    )


def fading(now, span):
    return lambda time: exp(-(now - time) / span)


def count(past, vertex=None, label=None, weight=lambda time: 1):
    return sum(weight(t) for t, v, own in past if vertex in (None, v) and label in (None, own))


def frequency(past, label, classes):
    return (count(past, label=label) + 1) / (len(past) + len(classes))


def usual(past, vertex, label, classes):
    prior = frequency(past, label, classes)
    return (count(past, vertex, label) + 2 * prior) / (count(past, vertex) + 2)


def graph_lift(past, label, classes, weight, belief):
    """The labels of a class, over what each vertex's own earlier labels predicted."""
    prior = frequency(past, label, classes)
    predicted = sum(
        weight(time) * (count(past[:k], vertex, label) + 2 * prior) / (count(past[:k], vertex) + 2)
        for k, (time, vertex, _) in enumerate(past)
    )
    return (count(past, None, label, weight) + belief) / (predicted + belief)


def seasons(past, label, now, unit):
    classes = {own for *_, own in past}
    columns = {
        "log_lift_at_this_hour": graph_lift(past, label, classes, fejer(now, DAY, 25), 2),
        "log_lift_at_this_time_of_week": graph_lift(past, label, classes, fejer(now, WEEK, 57), 2),
    }
    for name, scale in zip(LIFTS, SCALES, strict=True):
        columns[name] = graph_lift(past, label, classes, fading(now, scale * unit), 1)
    return {name: log(lift) for name, lift in columns.items()}


def expected_count(past, vertex, label, unit):
    """How many of a vertex's labels would be of a class, going by the whole graph at those times.

    A class that the vertex has not had yet takes its share of what the others leave.
    """
    expected = {}

    def left_for(wanted, before, classes):
        share_left = 1 - sum(frequency(before, other, classes) for other in expected)
        count_left = count(before, vertex) - sum(expected.values())
        return count_left * frequency(before, wanted, classes) / share_left

    for k, (time, other, own) in enumerate(past):
        if other != vertex:
            continue
        before = past[:k]
        classes = {each for *_, each in past[: k + 1]}
        if own not in expected:
            expected[own] = left_for(own, before, classes)
        shares = {}
        for each in expected:
            lift = graph_lift(before, each, classes, fading(time, unit / 10), 1)
            lift *= graph_lift(before, each, classes, fejer(time, DAY, 25), 2)
            shares[each] = frequency(before, each, classes) * sqrt(lift)
        rest = 1 - sum(frequency(before, each, classes) for each in expected)
        for each in expected:
            expected[each] += shares[each] / (sum(shares.values()) + rest)
    if label in expected:
        return expected[label]
    return left_for(label, past, {each for *_, each in past})


def own_history(past, vertex, label, now, unit):
    classes = {own for *_, own in past}
    share = usual(past, vertex, label, classes)
    *_, (_, _, before_last), (last_time, _, last) = [row for row in past if row[1] == vertex]

    def log_lift(weight, belief):
        seen = count(past, vertex, label, weight)
        return log((seen / share + belief) / (count(past, vertex, None, weight) + belief))

    expected = expected_count(past, vertex, label, unit)
    columns = {
        "log_lift": log(share / frequency(past, label, classes)),
        "log_lift_at_the_same_times": log((count(past, vertex, label) + 1) / (expected + 1)),
        "log_lift_at_this_hour": log_lift(fejer(now, DAY, 13), 2),
        "is_last": float(last == label),
        "is_before_last": float(before_last == label),
    }
    for name, speed, scale in zip(LIFTS, SPEEDS, SCALES, strict=True):
        columns[f"last_faded{speed}"] = (last == label) * fading(now, scale * unit)(last_time)
        columns[name] = log_lift(fading(now, scale * unit), 0.3)
    return columns


def nearby_history(past, visits, label, now, unit):
    """`visits` has each other labelled vertex's share of the walk."""
    classes = {own for *_, own in past}
    prior = frequency(past, label, classes)
    hour = fejer(now, DAY, 13)
    shares = {other: usual(past, other, label, classes) for other in visits}
    latest = {other: max(k for k, row in enumerate(past) if row[1] == other) for other in visits}

    def mean(value_at, weights=visits):
        return sum(weight * value_at(other) for other, weight in weights.items())

    def excess_at_hour(other):
        labels = count(past, other, None, hour)
        return (count(past, other, label, hour) - labels * shares[other]) / (labels + 2)

    def is_last(other):
        return past[latest[other]][2] == label

    def surprise(other):
        before = past[: latest[other]]
        return is_last(other) - (count(before, other, label) + 2 * prior) / (
            count(before, other) + 2
        )

    columns = {
        "excess": mean(lambda other: shares[other] - prior),
        "excess_at_this_hour": mean(excess_at_hour),
    }
    for name, speed, scale in zip(LIFTS, SPEEDS, SCALES, strict=True):
        fade = fading(now, scale * unit)
        faded = {other: visits[other] * fade(past[latest[other]][0]) for other in visits}
        total = sum(faded.values()) + 0.1
        columns[f"last_faded{speed}"] = mean(is_last, faded) / total
        columns[f"surprise_faded{speed}"] = mean(surprise, faded) / total
        seen = sum(visits[v] * count(past, v, label, fade) for v in visits)
        expected = sum(visits[v] * count(past, v, None, fade) * shares[v] for v in visits)
        columns[name] = log((seen + 0.05) / (expected + 0.05))
    return columns
