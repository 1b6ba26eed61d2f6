"""A few small neural networks with one hidden layer, which find how features act together.

They lie side by side in the same arrays. Each vertex is kept from one of them, which can therefore judge it as a
stranger once it has a label. All arithmetic is in a fixed order, so that it is the same on any machine.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, Singles, inlined, kernel, tight
from stream_app.graph.draws import scrambled
from stream_app.learners.auto.features.inputs import FIRST_COLUMN_KEY, Inputs, inputs_of
from stream_app.learners.auto.features.view import RANK, Sources, view_of

NAME = "network"
FIRST_WEIGHTS = {"log odds": 0.5}

MEMBERS, UNITS = 4, 16
WIDTH = MEMBERS * UNITS
MOST_ROWS = 2**16
ROWS, STEPS = range(2)
JUDGED_ON, _TRAINED_ON = 32, 12  # neighbours
FIRST_SIZE, _FIRST_SIZE_OF_A_WORD = 0.3, 0.05  # of a weight, at most
_OUTER_RATE, _INNER_RATE = 0.1, 0.3
_EFFORT_KEPT = 0.999  # at each step, so that the rates never fall to nothing
_DECAY = 0.001  # of the inner weights
_LEAK = 0.1

_u, _f = np.uint64, np.float32


class Weights(NamedTuple):
    """`row_of[key]` is an input's row of `inner`, or 0 until it has one. `outer` has a row for each class.

    Each row has the sum of its squared gradients in `*_effort`. `mix` is the classes' shares of the recent examples,
    and `counters` holds the ROWS in use and the STEPS taken.
    """

    row_of: Ints
    inner: Singles
    inner_effort: Singles
    outer: Singles
    outer_effort: Singles
    mix: Floats
    counters: Ints


@tight
def kept_from(vertex: int) -> int:
    """The member that never learns from a vertex."""
    return scrambled(vertex) % MEMBERS


@tight
def forward(weights: Weights, inputs: Inputs, hidden: Singles, odds: Floats) -> None:
    """Write the hidden units, and each member's log odds for each class beyond its share, over zeros."""
    inner, width = weights.inner, _u(len(hidden))  # over a constant width, the loops would be unrolled, not vectorised
    for k in range(inputs.size):
        row, value = _u(weights.row_of[_u(inputs.keys[k])]), inputs.values[k]
        for unit in range(width):
            hidden[unit] += value * inner[row, unit]
    for unit in range(width):
        hidden[unit] = max(hidden[unit], _f(_LEAK) * hidden[unit])
    for member in range(MEMBERS):
        hidden[member * UNITS] = 1  # the output's bias
    for label in range(len(weights.outer)):
        for member in range(MEMBERS):
            total = _f(0)
            for unit in range(UNITS):
                total += hidden[_u(member * UNITS + unit)] * weights.outer[_u(label), _u(member * UNITS + unit)]
            odds[member, label] = min(max(float(total), -30.0), 30.0)


@kernel
def fill(table: Floats, weights: Weights, inputs: Inputs, member: int) -> None:
    """Write one member's log odds in the first column, or for -1 the mean of all."""
    odds = np.zeros((MEMBERS, len(weights.outer)))
    forward(weights, inputs, np.zeros(WIDTH, np.float32), odds)
    for label in range(len(weights.outer)):
        for each in range(MEMBERS):
            table[label, 0] += odds[each, label] * (1 / MEMBERS if member < 0 else each == member)


@kernel
def odds_at(weights: Weights, sources: Sources, vertex: int, neighbours: int, member: int) -> Floats:
    """What `fill` gives for a vertex and so many of its neighbours, as a column."""
    table, view = np.zeros((len(weights.outer), 1)), view_of(sources, vertex, neighbours, vertex)
    fill(table, weights, inputs_of(sources, view, vertex, vertex), member)
    return table


@kernel
def study(weights: Weights, sources: Sources, vertex: int, label: int, resting: int, seed: int) -> None:
    """Train on a vertex and a random sample of its neighbours."""
    inputs = inputs_of(sources, view_of(sources, vertex, _TRAINED_ON, seed), vertex, vertex)
    _train(weights, inputs, label, resting, np.zeros((3, WIDTH), np.float32), np.zeros((MEMBERS, len(weights.outer))))


@inlined
def _train(weights: Weights, inputs: Inputs, label: int, resting: int, work: Singles, errors: Floats) -> None:
    """One step of AdaGrad, with a rate for each row, for all members but one."""
    hidden, blame, change, inner, outer, width = (
        work[0],
        work[1],
        work[2],
        weights.inner,
        weights.outer,
        _u(work.shape[1]),
    )
    _give_rows(weights, inputs)
    forward(weights, inputs, hidden, errors)
    _to_errors(errors, weights.mix, label, resting)
    for other in range(_u(len(outer))):
        effort = 0.0
        for member in range(MEMBERS):
            effort += errors[member, other] ** 2
            for unit in range(UNITS):
                change[_u(member * UNITS + unit)] = errors[member, other]
        if effort > 1e-6:
            weights.outer_effort[other] = weights.outer_effort[other] * _EFFORT_KEPT + effort
            rate = _f(_OUTER_RATE / np.sqrt(weights.outer_effort[other] + 1))
            for unit in range(width):
                blame[unit] += change[unit] * outer[other, unit]
                outer[other, unit] += rate * change[unit] * hidden[unit]
    effort = 0.0
    for unit in range(width):
        blame[unit] *= _f(1 if hidden[unit] > 0 else _LEAK) * _f(unit % _u(UNITS) > 0)
        effort += blame[unit] * blame[unit]
    for k in range(inputs.size):
        row, value = _u(weights.row_of[_u(inputs.keys[k])]), inputs.values[k]
        if row:
            weights.inner_effort[row] = weights.inner_effort[row] * _EFFORT_KEPT + effort * value * value
            rate = _f(_INNER_RATE) / np.sqrt(weights.inner_effort[row] + _f(1))
            pull, kept = rate * value, _f(1) - rate * _f(_DECAY)
            for unit in range(width):
                inner[row, unit] = inner[row, unit] * kept + pull * blame[unit]


@inlined
def _to_errors(odds: Floats, mix: Floats, label: int, resting: int) -> None:
    """Turn log odds into the true class's indicator less each probability, given the classes' recent shares."""
    for other in range(len(mix)):
        mix[other] = mix[other] * 0.999 + (other == label)
    for member in range(MEMBERS):
        total = 0.0
        for other in range(len(mix)):
            odds[member, other] = np.exp(odds[member, other]) * mix[other]
            total += odds[member, other]
        for other in range(len(mix)):
            odds[member, other] = ((other == label) - odds[member, other] / total) * (member != resting)


@inlined
def _give_rows(weights: Weights, inputs: Inputs) -> None:
    """Give a row to each input that lacks one, while they last. The rows that most examples share start at random."""
    for k in range(inputs.size):
        key = inputs.keys[k]
        if weights.row_of[key] == 0 and weights.counters[ROWS] < MOST_ROWS:
            weights.row_of[key] = weights.counters[ROWS]
            weights.counters[ROWS] += 1
            begin(weights, key)


@tight
def begin(weights: Weights, key: int) -> None:
    """Set an input's row, if it has one, to its first weights."""
    row = weights.row_of[key]
    if row:
        scatter(
            weights.inner[row], key, FIRST_SIZE if key < FIRST_COLUMN_KEY or key % 2 == RANK else _FIRST_SIZE_OF_A_WORD
        )
        weights.inner_effort[row] = 0


@tight
def scatter(row: Singles, seed: int, size: float) -> None:
    """Fill a row with random weights of at most that size."""
    for unit in range(WIDTH):
        row[unit] = size * (scrambled(seed * WIDTH + unit) / 2**52 - 1)
