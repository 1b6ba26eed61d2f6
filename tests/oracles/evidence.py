"""The blocks of `auto` that read edges and labels, each from its definition.

`graph` is a networkx graph and `labels` a dict. Each function gives a block's columns by name, for
one class. A `walk` has the masses that the budgeted walk left at each vertex, since those are only
defined by its budget; where the walk stops is solved exactly.

If `labels` has the vertex's own, that is hidden: it counts only in the classes' shares.
"""

from math import log, log2, sqrt

import networkx as nx
import numpy as np

from stream_app.learners.auto.evidence.degree_prior import FEW_LABELS


def but(labels, vertex):
    return {other: label for other, label in labels.items() if other != vertex}


def stopped(graph, labels, vertex):
    """Each class's chance of being the first label that a random walk meets."""
    labels = but(labels, vertex)
    unlabelled = [other for other in graph if other not in labels]
    size = len(unlabelled)
    weights = nx.to_numpy_array(graph, [*unlabelled, *labels])
    steps = (weights / weights.sum(axis=1, keepdims=True))[:size]
    ends = np.linalg.solve(np.eye(size) - steps[:, :size], steps[:, size:])
    chances = dict(zip(labels, ends[unlabelled.index(vertex)], strict=True))
    return {
        label: sum(chance for end, chance in chances.items() if labels[end] == label)
        for label in labels.values()
    }


def step(graph, start, end):
    return graph[start][end]["weight"] / graph.degree(start, "weight") if end in graph[start] else 0


def two_steps(graph, start, end):
    return sum(step(graph, start, via) * step(graph, via, end) for via in graph[start])


def share(labels, label):
    return (list(labels.values()).count(label) + 1) / (len(labels) + len(set(labels.values())))


def maturity(labels):
    return len(labels) / (len(labels) + 10)


def prior(labels, label):
    return {"log_share": log(share(labels, label))}


def degree(graph, labels, vertex, label):
    def band(other):
        return int(log2(graph.degree(other) + 1))

    alike = [labels[other] for other in labels if band(other) == band(vertex)]
    if vertex in labels and alike.count(labels[vertex]) <= FEW_LABELS:
        alike.remove(labels[vertex])
    return {"log_lift": log((alike.count(label) / share(labels, label) + 5) / (len(alike) + 5))}


def spine(order, labels, vertex, label):
    def distance_then_place(other):
        return abs(order.index(other) - order.index(vertex)), order.index(other)

    nearest = min(but(labels, vertex), key=distance_then_place)
    return {"is_nearest": float(labels[nearest] == label)}


def neighbours(graph, labels, vertex, label):
    alike = [other for other in graph[vertex] if labels.get(other) == label]
    triangles = graph.degree(vertex) * sum(two_steps(graph, vertex, other) for other in alike)
    return {
        "log_count": maturity(labels) * log(1 + 2 * len(alike)),
        "log_triangles": maturity(labels) * log(1 + 4 * triangles),
    }


def walks(graph, labels, vertex, label, walk):
    met = [other for other in but(labels, vertex) if other in walk]

    def log_share(mass_at):
        masses = {other: mass_at(other) for other in met}
        own = sum(mass for other, mass in masses.items() if labels[other] == label)
        return log(own / (sum(masses.values()) + 1e-9) + 0.05)

    def damped(mass_at):
        return lambda other: mass_at(other) * graph.degree(other) ** -0.75

    def visits(other):
        return walk[other].visited

    def later_visits(other):
        return max(visits(other) - 0.9 * 0.25 * walk[other].first - 0.81 * walk[other].second, 0)

    at_labels = {other: max(walk[other].stopped, 0) for other in met}
    chance = sum(at_labels[v] for v in at_labels if labels[v] == label) / sum(at_labels.values())
    visited = log_share(damped(visits))
    labelled_neighbours = sum(step(graph, vertex, other) for other in labels)
    second = log_share(damped(lambda other: two_steps(graph, vertex, other)))
    return {
        "stopped": chance,
        "log_stopped": log(chance + 0.05),
        "log_stopped_finely": log(chance + 0.005),
        "log_stopped_by_degree": log(chance + 0.05) * log(graph.degree(vertex) / 4) / 2,
        "log_visited": visited,
        "log_visited_by_labelled_neighbours": visited * labelled_neighbours,
        "log_visited_with_hubs_in_full": maturity(labels) * log_share(visits),
        "log_visited_at_second_step": maturity(labels) * second,
        "log_visited_later": maturity(labels) * log_share(damped(later_visits)),
    }


def affinity(graph, labels, vertex, label, counts):
    """`counts[met][label]` is how much of the walks from examples of `label` stopped at `met`."""
    chance = 0
    for met, mass in stopped(graph, labels, vertex).items():
        believed = 5 / 2 * (share(labels, label) + (met == label))
        chance += mass * (counts[met][label] + believed) / (sum(counts[met].values()) + 5)
    return {"log_lift": log(chance / share(labels, label) + 0.05)}


def nearness(graph, labels, vertex, label, walk):
    reached = [other for other in walk if other != vertex]
    cases = [other for other in reached if labels.get(other) == label]
    cleared = [other for other in reached if labels.get(other, label) != label]
    rate = (list(labels.values()).count(label) + 1) / (len(graph) + 1)

    def visits(other):  # the walk counts its first step at a quarter
        return walk[other].visited + 0.9 * 0.75 * step(graph, vertex, other)

    def per_edge(other):
        return visits(other) / graph.degree(other)

    def lift(mass_at):
        return sum(map(mass_at, cases)) / (sum(map(mass_at, reached)) + 1e-12) / rate

    return {
        "log_lift": log(lift(visits) + 0.03),
        "root_lift": sqrt(lift(visits)),
        "log_lift_by_degree": log(graph.degree(vertex) + 1) * log(lift(visits) + 0.1),
        "log_lift_with_hubs_damped": log(lift(per_edge) + 0.03),
        "log_lift_past_neighbours": log(
            lift(lambda other: max(visits(other) - 0.9 * step(graph, vertex, other), 0)) + 0.03
        ),
        "root_lift_at_second_step": sqrt(lift(lambda other: two_steps(graph, vertex, other))),
        "log_pagerank": log(sum(map(per_edge, cases)) / rate + 1e-3),
        "log_neighbouring_cases": log(sum(other in cases for other in graph[vertex]) + 1),
        "root_cleared_share": sqrt(sum(map(visits, cleared)) / sum(map(visits, reached))),
    }


def shape(graph, vertex):
    around = graph[vertex]
    return {
        "log_degree": log(len(around) + 1),
        "log_degree_squared": log(len(around) + 1) ** 2,
        "neighbours_log_degree": sum(step(graph, vertex, v) * log(graph.degree(v)) for v in around),
        "root_clustering": sqrt(sum(two_steps(graph, vertex, other) for other in around)),
        "mean_log_weight": np.mean([log(edge["weight"]) for edge in around.values()]),
    }
