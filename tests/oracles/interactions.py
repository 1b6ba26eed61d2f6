"""The blocks of `auto` that read interactions, each from a list of all that happened.

`events` is a list of `Interaction`s with times, `now` the graph's time, and `labels` a dict.
Each function gives a block's columns by name. No vertex may have more partners than a block reads.
"""

from math import asinh, exp, isnan, log, log1p, nan, sqrt
from statistics import fmean

from oracles.evidence import share
from stream_app.learners.auto.evidence.activity_block import RECENT_FLOOR
from stream_app.learners.auto.evidence.partner_labels import PRIOR_PARTNERS

HOUR = 3600
SPANS = {"hour": HOUR, "day": 24 * HOUR, "week": 7 * 24 * HOUR, "month": 30 * 24 * HOUR}
OPPOSITE = {"sent": "received", "received": "sent"}
ANY = object()  # as a relation


def ends(event, direction):
    """The end that sent or received, and the other."""
    if direction == "sent":
        return event.source_id, event.target_id
    return event.target_id, event.source_id


def events_of(events, vertex, direction, relation=ANY):
    own = [event for event in events if ends(event, direction)[0] == vertex]
    return [event for event in own if relation in (ANY, event.relation)]


def partners_of(events, vertex, direction, relation=ANY):
    return {ends(event, direction)[1] for event in events_of(events, vertex, direction, relation)}


def channels(events):
    """Each channel's name, direction and relation."""
    for relation in {event.relation for event in events}:
        for direction in OPPOSITE:
            yield f"{direction}[{relation}]" if relation else direction, direction, relation


def edge_features(events):
    return {name for event in events for name in event.features}


def numbers_in(events, feature):
    return [event.features[feature] for event in events if feature in event.features]


def of_times(events, now):
    ages = [now - event.time for event in events]
    columns = {
        "log_count": log1p(len(events)),
        "log_hours_since_first": log1p(max(ages, default=nan) / HOUR),
        "log_hours_since_last": log1p(min(ages, default=nan) / HOUR),
    }
    for name, span in SPANS.items():
        columns[f"log_this_{name}"] = log(sum(exp(-age / span) for age in ages) + RECENT_FLOOR)
    return columns


def mean_of_present(values):
    present = [value for value in values if not isnan(value)]
    return fmean(present) if present else nan


def prefixed(prefix, columns):
    return {f"{prefix}.{name}": value for name, value in columns.items()}


def recency(events, vertex, now):
    columns = {}
    for direction in OPPOSITE:
        columns |= prefixed(direction, of_times(events_of(events, vertex, direction), now))
    return columns


def own_activity(events, vertex, now):
    columns = {}
    for channel, direction, relation in channels(events):
        own = events_of(events, vertex, direction, relation)
        partners = partners_of(events, vertex, direction, relation)
        mutual = partners & partners_of(events, vertex, OPPOSITE[direction], relation)
        times = of_times(own, now)
        kept = "log_count", "log_this_day", "log_this_month", "log_hours_since_last"
        values = {name: times[name] for name in kept}
        values["log_partners"] = log1p(len(partners))
        values["mutual_share"] = len(mutual) / len(partners) if partners else nan
        for feature in edge_features(events):
            numbers = numbers_in(own, feature)
            values[f"total[{feature}]"] = asinh(sum(numbers))
            values[f"mean[{feature}]"] = asinh(mean_of_present(numbers))
            values[f"least[{feature}]"] = asinh(min(numbers, default=nan))
            values[f"greatest[{feature}]"] = asinh(max(numbers, default=nan))
        columns |= prefixed(channel, values)
    return columns


def partner_activity(events, vertex, now):
    columns = {}
    for group, towards in (("receivers", "sent"), ("senders", "received")):
        partners = partners_of(events, vertex, towards)
        for direction in OPPOSITE:
            theirs = [events_of(events, partner, direction) for partner in partners]
            values = {}
            for name in ("log_count", "log_this_month", "log_hours_since_first"):
                values[name] = mean_of_present(of_times(own, now)[name] for own in theirs)
            for feature in edge_features(events):
                means = [mean_of_present(numbers_in(own, feature)) for own in theirs]
                values[f"mean[{feature}]"] = mean_of_present(map(asinh, means))
            columns |= prefixed(f"{group}.{direction}", values)
    return columns


def peers_of(events, vertex, direction, relation):
    """Pairs of a peer and how much it counts, once for each partner in common."""
    for partner in partners_of(events, vertex, direction, relation):
        degree = len(set().union(*(partners_of(events, partner, way) for way in OPPOSITE)))
        for peer in partners_of(events, partner, OPPOSITE[direction], relation) - {vertex}:
            yield peer, 1 / sqrt(degree)


def partner_labels(events, labels, vertex, label):
    def sums(pairs):
        """Of those in the class, and of all that are labelled."""
        labelled = [(labels[other], amount) for other, amount in pairs if other in labels]
        alike = sum(amount for own, amount in labelled if own == label)
        return alike, sum(amount for _, amount in labelled)

    def log_lift(pairs):
        alike, labelled = sums(pairs)
        return log((alike / share(labels, label) + PRIOR_PARTNERS) / (labelled + PRIOR_PARTNERS))

    def weight(partner):
        return max(event.weight for event in events if {*ends(event, "sent")} == {vertex, partner})

    columns = {}
    for channel, direction, relation in channels(events):
        partners = partners_of(events, vertex, direction, relation)
        alike, labelled = sums((partner, weight(partner)) for partner in partners)
        values = {
            "log_lift": log_lift((partner, 1) for partner in partners),
            "share_by_weight": 2 * alike / labelled if labelled else 0,
            "log_lift_of_peers": log_lift(peers_of(events, vertex, direction, relation)),
        }
        columns |= prefixed(channel, values)
    return columns


def case_partners(events, labels, vertex, positive):
    columns = {}
    for channel, direction, relation in channels(events):
        partners = partners_of(events, vertex, direction, relation)
        cases = sum(labels.get(partner) == positive for partner in partners)
        peers = list(peers_of(events, vertex, direction, relation))
        of_cases = sum(amount for peer, amount in peers if labels.get(peer) == positive)
        of_all = sum(amount for _, amount in peers)
        values = {
            "log_cases": log1p(cases),
            "root_case_share": sqrt(cases / (len(partners) + 1)),
            "root_case_share_of_peers": sqrt(of_cases / (of_all + 1)),
        }
        columns |= prefixed(channel, values)
    return columns
