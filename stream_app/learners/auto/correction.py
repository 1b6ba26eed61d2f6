"""How the trees correct a weighed table: the row that they read, and what their outputs do.

The trees tell apart a few *groups* of classes: each of the first classes is one, and any further
classes share the last.
"""

from typing import Any, NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, Singles, kernel, tight
from stream_app.learners.auto.evidence.dispatch import fill_each
from stream_app.learners.auto.evidence.site import Site
from stream_app.learners.auto.models.forest import EVERY_MEMBER, Forest, corrections, fold_of

MOST_GROUPS = 8
LEAST_PROBABILITY = 1e-6
# Of the linear model's log odds, from which the trees start. Given all, they would learn little but
# its mistakes; given none, they would need many more labels.
LINEAR_SHARE = 0.7


class TreeArrays(NamedTuple):
    """The trees as compiled code takes them. With no `groups`, they are passed over.

    Their row has the columns of `blocks`, which describe the vertex, and then each group's log
    probability. Where there are two groups, the evidence for both follows.
    """

    blocks: tuple[Any, ...]
    block_columns: int
    groups: int
    forest: Forest


def row_columns(block_columns: list[str], evidence_columns: list[str], groups: int) -> list[str]:
    columns = [*block_columns, *(f"linear.log_probability[{group}]" for group in range(groups))]
    if groups == 2:
        columns += [f"{name}[{group}]" for group in range(2) for name in evidence_columns]
    return columns


@kernel
def correct(
    trees: TreeArrays | None, site: Site, evidence: Floats, probabilities: Floats
) -> tuple[Singles, Floats]:
    """The trees' row at a site, and the probabilities as they correct them."""
    if trees is None:
        return np.zeros(0, np.float32), probabilities
    if trees.groups == 0:
        return np.zeros(0, np.float32), probabilities
    classes = site.candidates.classes
    described = np.zeros((1, trees.block_columns))
    fill_each(trees.blocks, site, described)
    row = _row(described[0], classes, evidence, probabilities, trees.groups)
    if len(trees.forest.leaves) == 0:
        return row, probabilities
    # A labelled vertex is judged by the member that has not learned from it.
    member = fold_of(site.vertex) if site.graph.labels[site.vertex] >= 0 else EVERY_MEMBER
    return row, corrected(classes, probabilities, corrections(trees.forest, row, member))


@kernel
def corrected(classes: Ints, probabilities: Floats, outputs: Floats) -> Floats:
    """Give each group the log odds of the blend. A single output is that of group 1."""
    groups = max(2, len(outputs))
    by_group = _by_group(classes, probabilities, groups)
    moved = np.empty(len(classes))
    total = 0.0
    for row in range(len(classes)):
        if len(outputs) == 1:
            output = outputs[0] * (classes[row] == 1)
        else:
            output = outputs[group_of(classes[row], len(outputs))]
        of_group = by_group[group_of(classes[row], groups)]
        output += (LINEAR_SHARE - 1) * np.log(of_group)
        moved[row] = probabilities[row] * np.exp(min(max(output, -100.0), 100.0))
        total += moved[row]
    for row in range(len(classes)):
        moved[row] /= total
    return moved


@tight
def group_of(label: int, groups: int) -> int:
    return label if 0 <= label < groups else groups - 1


@kernel
def _by_group(classes: Ints, probabilities: Floats, groups: int) -> Floats:
    by_group = np.full(groups, LEAST_PROBABILITY)
    for row in range(len(classes)):
        by_group[group_of(classes[row], groups)] += probabilities[row]
    return by_group


@kernel
def _row(
    described: Floats, classes: Ints, evidence: Floats, probabilities: Floats, groups: int
) -> Singles:
    first_group = len(described)
    first_evidence = first_group + groups
    width = evidence.shape[1] if groups == 2 else 0
    row = np.full(first_evidence + 2 * width, np.nan, np.float32)
    for column in range(len(described)):
        row[column] = described[column]
    by_group = _by_group(classes, probabilities, groups)
    for place in range(len(classes)):
        group = group_of(classes[place], groups)
        for column in range(width):
            row[first_evidence + group * width + column] = evidence[place, column]
    for group in range(groups):
        row[first_group + group] = np.log(by_group[group])
    return row
