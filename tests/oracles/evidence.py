"""Each kind of `auto`'s evidence from its definition, with dense matrices. Each gives columns by name for one class."""

from math import log, log2

import networkx as nx
import numpy as np

from stream_app.learners.auto.evidence import affinity, commonness, walks


def stopped(graph, labels, vertex):
    """Each class's chance of being the first label that a random walk meets."""
    others = [v for v in graph if v not in labels]
    steps = nx.to_numpy_array(graph, [*others, *labels])
    steps = (steps / steps.sum(axis=1, keepdims=True))[: len(others)]
    ends = np.linalg.solve(np.eye(len(others)) - steps[:, : len(others)], steps[:, len(others) :])[others.index(vertex)]
    return {label: ends[[other == label for other in labels.values()]].sum() for label in labels.values()}


def share(labels, label):
    return (list(labels.values()).count(label) + 1) / (len(labels) + len(set(labels.values())))


def of_commonness(graph, labels, vertex, label):
    band = [labels[v] for v in labels if int(log2(graph.degree(v) + 1)) == int(log2(graph.degree(vertex) + 1))]
    lift = (band.count(label) / share(labels, label) + commonness.BAND_PRIOR) / (len(band) + commonness.BAND_PRIOR)
    return {"commonness: overall": log(share(labels, label)), "commonness: at this degree": log(lift)}


def of_spine(spine, labels, vertex, label):
    nearest = min(labels, key=lambda v: (abs(spine.index(v) - spine.index(vertex)), spine.index(v)))
    return {"spine: nearest on the spine": float(labels[nearest] == label)}


def two_steps(graph, vertex, end):
    def step(a, b):
        return graph[a][b]["weight"] / graph.degree(a, "weight") if b in graph[a] else 0

    return sum(step(vertex, via) * step(via, end) for via in graph[vertex])


def of_neighbours(graph, labels, vertex, label):
    alike = [v for v in graph[vertex] if labels.get(v) == label]
    triangles = graph.degree(vertex) * sum(two_steps(graph, vertex, v) for v in alike)
    return {"neighbours: log count": log(1 + 2 * len(alike)), "neighbours: log triangles": log(1 + 4 * triangles)}


def of_walks(graph, labels, vertex, label):
    chance = stopped(graph, labels, vertex)[label]
    second = {v: two_steps(graph, vertex, v) * graph.degree(v) ** -0.75 for v in labels}
    in_two = sum(mass for v, mass in second.items() if labels[v] == label) / (sum(second.values()) + 1e-9)
    return {
        "walks: stopped": chance,
        "walks: log stopped": log(chance + walks.FLOOR),
        "walks: log stopped, by log degree": log(chance + walks.FLOOR) * log(graph.degree(vertex) / 4) / 2,
        "walks: log visited in two steps": log(in_two + walks.FLOOR),
    }


def of_affinity(graph, labels, vertex, label, near):
    """`near[k][c]` is how much of the walks from examples of class c stopped at class k."""
    chance = sum(
        mass
        * (near[met][label] + affinity.PRIOR / 2 * (share(labels, label) + (met == label)))
        / (affinity.PRIOR + sum(near[met].values()))
        for met, mass in stopped(graph, labels, vertex).items()
    )
    return {"affinity: log lift": log(chance / share(labels, label) + 0.05)}
