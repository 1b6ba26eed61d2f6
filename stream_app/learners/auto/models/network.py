"""An ensemble of small neural networks with one hidden layer, which finds how features interact.

The members lie side by side in the same arrays. Each vertex is held out from one member, which can
therefore judge it as a stranger once it has a label. The outputs are log odds beyond each class's
recent share of the examples. All arithmetic is in a fixed order, so it is the same on any machine.
"""

from typing import NamedTuple

import numpy as np

from stream_app.graph.arrays import Floats, Ints, Singles, inlined, kernel, tight
from stream_app.graph.draws import scrambled
from stream_app.learners.auto.features.inputs import FIRST_COLUMN_KEY, Inputs, inputs_of
from stream_app.learners.auto.features.neighbourhood import RANK, FeatureArrays, neighbourhood_of

MEMBERS = 4
UNITS = 16  # of each member; the first is the constant 1
WIDTH = MEMBERS * UNITS
NO_MEMBER = -1
MOST_ROWS = 2**16
ROWS, STEPS = range(2)

NEIGHBOURS_TO_JUDGE = 32
NEIGHBOURS_TO_TRAIN = 12
FIRST_SIZE = 0.3  # of a random weight, at most
_FIRST_SIZE_OF_A_WORD = 0.05
OUTPUT_RATE = 0.1
INPUT_RATE = 0.3
WEIGHT_DECAY = 0.001  # of the input weights
LEAK = 0.1  # the slope of a hidden unit below zero
_KEPT_PER_STEP = 0.999  # of the squared gradients, so that the rates never fall to nothing
_LARGEST_LOG_ODDS = 30.0

_u = np.uint64  # an unsigned index spares numba a test for a negative one
_f = np.float32


class NetworkWeights(NamedTuple):
    """The weights into and out of the hidden layer, and each row's sum of squared gradients.

    `row_of[key]` is an input's row of `input_weights`, or 0 until it has one. `output_weights` has
    a row for each class, and `class_counts` counts the recent examples. `counters` holds the ROWS
    in use and the STEPS taken.
    """

    row_of: Ints
    input_weights: Singles
    input_squared_gradients: Singles
    output_weights: Singles
    output_squared_gradients: Singles
    class_counts: Floats
    counters: Ints


@tight
def held_out_member(vertex: int) -> int:
    """The member that never learns from a vertex."""
    return scrambled(vertex) % MEMBERS


@kernel
def log_odds(weights: NetworkWeights, inputs: Inputs, member: int) -> Floats:
    """Each class's log odds by one member, or for NO_MEMBER by the mean of all."""
    classes = len(weights.output_weights)
    outputs = np.zeros((MEMBERS, classes))
    forward(weights, inputs, np.zeros(WIDTH, np.float32), outputs)
    if member != NO_MEMBER:
        return outputs[member]
    mean = np.zeros(classes)
    for label in range(classes):
        for each in range(MEMBERS):
            mean[label] += outputs[each, label] / MEMBERS
    return mean


@kernel
def log_odds_at(
    weights: NetworkWeights, store: FeatureArrays, vertex: int, neighbours: int, member: int
) -> Floats:
    """`log_odds` at a vertex, reading so many of its neighbours."""
    around = neighbourhood_of(store, vertex, neighbours, vertex)
    return log_odds(weights, inputs_of(store, around, vertex), member)


@kernel
def train_at(
    weights: NetworkWeights, store: FeatureArrays, vertex: int, label: int, held_out: int, seed: int
) -> None:
    """`train` on a vertex and a random sample of its neighbours."""
    around = neighbourhood_of(store, vertex, NEIGHBOURS_TO_TRAIN, seed)
    train(weights, inputs_of(store, around, vertex), label, held_out)


@kernel
def train(weights: NetworkWeights, inputs: Inputs, label: int, held_out: int) -> None:
    """One step of AdaGrad on the log loss, with a rate for each row, for all members but one."""
    work = np.zeros((3, WIDTH), np.float32)
    hidden = work[0]
    hidden_gradient = work[1]
    errors = np.zeros((MEMBERS, len(weights.output_weights)))
    _give_rows(weights, inputs)
    forward(weights, inputs, hidden, errors)
    _to_errors(errors, weights.class_counts, label, held_out)
    _train_output_weights(weights, hidden, errors, hidden_gradient, work[2])
    _train_input_weights(weights, inputs, hidden, hidden_gradient)


@tight
def forward(weights: NetworkWeights, inputs: Inputs, hidden: Singles, outputs: Floats) -> None:
    """Write the hidden units, which must be zeros, and each member's output for each class."""
    width = _u(len(hidden))  # over a constant width, the loops would be unrolled, not vectorised
    for k in range(inputs.size):
        row = _u(weights.row_of[_u(inputs.keys[k])])
        value = inputs.values[k]
        for unit in range(width):
            hidden[unit] += value * weights.input_weights[row, unit]
    for unit in range(width):
        hidden[unit] = max(hidden[unit], _f(LEAK) * hidden[unit])
    for member in range(MEMBERS):
        hidden[member * UNITS] = 1

    for label in range(len(weights.output_weights)):
        for member in range(MEMBERS):
            total = _f(0)
            for offset in range(UNITS):
                own_unit = _u(member * UNITS + offset)
                total += hidden[own_unit] * weights.output_weights[_u(label), own_unit]
            outputs[member, label] = min(max(float(total), -_LARGEST_LOG_ODDS), _LARGEST_LOG_ODDS)


@tight
def reset_input(weights: NetworkWeights, key: int) -> None:
    """Set an input's row, if it has one, to its first weights."""
    row = weights.row_of[key]
    if row:
        is_dense = key < FIRST_COLUMN_KEY or key % 2 == RANK
        size = FIRST_SIZE if is_dense else _FIRST_SIZE_OF_A_WORD
        randomise(weights.input_weights[row], key, size)
        weights.input_squared_gradients[row] = 0


@tight
def randomise(row: Singles, seed: int, size: float) -> None:
    """Fill a row with random weights of at most that size."""
    for unit in range(WIDTH):
        row[unit] = size * (scrambled(seed * WIDTH + unit) / 2**52 - 1)


@inlined
def _give_rows(weights: NetworkWeights, inputs: Inputs) -> None:
    """Give a row to each input that lacks one, while they last."""
    for k in range(inputs.size):
        key = inputs.keys[k]
        if weights.row_of[key] == 0 and weights.counters[ROWS] < MOST_ROWS:
            weights.row_of[key] = weights.counters[ROWS]
            weights.counters[ROWS] += 1
            reset_input(weights, key)


@inlined
def _to_errors(outputs: Floats, class_counts: Floats, label: int, held_out: int) -> None:
    """Count the example, and turn each output into the class's indicator less its probability."""
    for other in range(len(class_counts)):
        class_counts[other] = class_counts[other] * _KEPT_PER_STEP + (other == label)
    for member in range(MEMBERS):
        total = 0.0
        for other in range(len(class_counts)):
            outputs[member, other] = np.exp(outputs[member, other]) * class_counts[other]
            total += outputs[member, other]
        for other in range(len(class_counts)):
            error = (other == label) - outputs[member, other] / total
            outputs[member, other] = 0 if member == held_out else error


@inlined
def _train_output_weights(
    weights: NetworkWeights,
    hidden: Singles,
    errors: Floats,
    hidden_gradient: Singles,
    unit_errors: Singles,
) -> None:
    """Step the output weights, and add up the gradient at the hidden units."""
    output_weights = weights.output_weights
    squared_gradients = weights.output_squared_gradients
    for label in range(_u(len(output_weights))):
        squared = 0.0
        for member in range(MEMBERS):
            squared += errors[member, label] ** 2
            for offset in range(UNITS):
                unit_errors[_u(member * UNITS + offset)] = errors[member, label]
        if squared > 1e-6:
            squared_gradients[label] = squared_gradients[label] * _KEPT_PER_STEP + squared
            rate = _f(OUTPUT_RATE / np.sqrt(squared_gradients[label] + 1))
            for unit in range(_u(len(hidden))):
                hidden_gradient[unit] += unit_errors[unit] * output_weights[label, unit]
                output_weights[label, unit] += rate * unit_errors[unit] * hidden[unit]


@inlined
def _train_input_weights(
    weights: NetworkWeights, inputs: Inputs, hidden: Singles, gradient: Singles
) -> None:
    """Take the gradient back through the hidden units, and step the rows of the inputs."""
    width = _u(len(hidden))
    squared = 0.0
    for unit in range(width):
        is_constant = unit % _u(UNITS) == 0
        gradient[unit] *= _f(0 if is_constant else 1 if hidden[unit] > 0 else LEAK)
        squared += gradient[unit] * gradient[unit]

    input_weights = weights.input_weights
    squared_gradients = weights.input_squared_gradients
    for k in range(inputs.size):
        row = _u(weights.row_of[_u(inputs.keys[k])])
        value = inputs.values[k]
        if row:
            squared_gradients[row] = squared_gradients[row] * _KEPT_PER_STEP + squared * value**2
            rate = _f(INPUT_RATE) / np.sqrt(squared_gradients[row] + _f(1))
            step = rate * value
            kept = _f(1) - rate * _f(WEIGHT_DECAY)
            for unit in range(width):
                input_weights[row, unit] = input_weights[row, unit] * kept + step * gradient[unit]
