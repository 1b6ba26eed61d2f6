"""Sequences that can be split, joined and searched for the nearest marked vertex in O(log n).

A sequence is a treap (Seidel and Aragon, 1996) of tokens, one row of `nodes` each. Vertex v has
two: 2v opens it and 2v + 1 closes it. Only opening tokens count as positions or can be marked. A
token's priority is a hash of its number, so a treap's shape depends on its sequence alone.
"""

from stream_app.graph.arrays import Ints, tight

LEFT, RIGHT, UP, PRIORITY, COUNT, MARKS, MARKED, PARENT = range(8)
COLUMNS = 8  # COUNT and MARKS are sums over a subtree; PARENT belongs to the spine


@tight
def reset(nodes: Ints, token: int) -> None:
    """Make a token an unmarked sequence of its own."""
    bits = token + 1
    for _ in range(3):  # each step is one-to-one on 31 bits, so no two priorities are equal
        bits = ((bits ^ (bits >> 15)) * 0x2C1B3C6D) & 0x7FFFFFFF
    nodes[token, LEFT] = nodes[token, RIGHT] = nodes[token, UP] = nodes[token, PARENT] = -1
    nodes[token, MARKS] = nodes[token, MARKED] = 0
    nodes[token, PRIORITY] = bits
    nodes[token, COUNT] = 1 - token % 2


@tight
def recount(nodes: Ints, token: int) -> None:
    """Sum a token's counts from its children's."""
    count = 1 - token % 2
    marks = nodes[token, MARKED]
    for side in range(2):
        child = nodes[token, side]
        if child >= 0:
            count += nodes[child, COUNT]
            marks += nodes[child, MARKS]
    nodes[token, COUNT] = count
    nodes[token, MARKS] = marks


@tight
def attach(nodes: Ints, above: int, side: int, child: int) -> None:
    """Hang one token under another. Either may be -1, for none."""
    if above >= 0:
        nodes[above, side] = child
    if child >= 0:
        nodes[child, UP] = above


@tight
def root(nodes: Ints, token: int) -> int:
    """The token that stands for a whole sequence."""
    while nodes[token, UP] >= 0:
        token = nodes[token, UP]
    return token


@tight
def split(nodes: Ints, token: int, after: bool) -> tuple[int, int]:
    """Cut a sequence just before or after a token. Return the roots of the two parts."""
    side = RIGHT if after else LEFT
    other = nodes[token, side]
    left, right = (token, other) if after else (other, token)
    nodes[token, side] = -1
    recount(nodes, token)
    above = nodes[token, UP]
    while above >= 0:
        if nodes[above, LEFT] == token:
            attach(nodes, above, LEFT, right)
            right = above
        else:
            attach(nodes, above, RIGHT, left)
            left = above
        recount(nodes, above)
        token = above
        above = nodes[above, UP]
    for top in (left, right):
        if top >= 0:
            nodes[top, UP] = -1
    return left, right


@tight
def join(nodes: Ints, left: int, right: int) -> int:
    """Put one sequence after another, given their roots. Return the new root."""
    above = -1
    side = LEFT
    while left >= 0 and right >= 0:
        if nodes[left, PRIORITY] > nodes[right, PRIORITY]:
            attach(nodes, above, side, left)
            above = left
            side = RIGHT
            left = nodes[left, RIGHT]
        else:
            attach(nodes, above, side, right)
            above = right
            side = LEFT
            right = nodes[right, LEFT]
    top = max(left, right)
    attach(nodes, above, side, top)
    while above >= 0:
        recount(nodes, above)
        top = above
        above = nodes[above, UP]
    return top


@tight
def assemble(nodes: Ints, tokens: Ints) -> None:
    """Join reset tokens into one sequence, in linear time."""
    last = -1  # the foot of the right flank
    for k in range(len(tokens) + 1):
        token = tokens[k] if k < len(tokens) else -1
        below = -1
        while last >= 0 and (token < 0 or nodes[last, PRIORITY] < nodes[token, PRIORITY]):
            recount(nodes, last)
            below = last
            last = nodes[last, UP]
        attach(nodes, token, LEFT, below)
        attach(nodes, last, RIGHT, token)
        last = token


@tight
def mark(nodes: Ints, vertex: int, marked: int) -> None:
    """Set a vertex's mark to 1 or 0."""
    token = 2 * vertex
    change = marked - nodes[token, MARKED]
    nodes[token, MARKED] = marked
    while token >= 0:
        nodes[token, MARKS] += change
        token = nodes[token, UP]


@tight
def any_marked(nodes: Ints, vertex: int) -> bool:
    """Whether a vertex's sequence holds a mark."""
    token = 2 * vertex
    while token >= 0 and nodes[token, MARKS] == 0:
        token = nodes[token, UP]
    return token >= 0


@tight
def next_marked(nodes: Ints, vertex: int, side: int) -> tuple[int, int]:
    """The first marked vertex to the LEFT or RIGHT of a vertex, or -1, and how many positions away
    it is.
    """
    token = 2 * vertex
    distance = 1
    while True:
        child = nodes[token, side]
        if child >= 0 and nodes[child, MARKS] > 0:
            token = child
            while nodes[token, 1 - side] >= 0 and nodes[nodes[token, 1 - side], MARKS] > 0:
                token = nodes[token, 1 - side]
            passed = nodes[token, 1 - side]
        else:
            passed = child
            while nodes[token, UP] >= 0 and nodes[nodes[token, UP], side] == token:
                token = nodes[token, UP]
            token = nodes[token, UP]
            if token < 0:
                return -1, 0
        if passed >= 0:
            distance += nodes[passed, COUNT]
        if nodes[token, MARKED]:
            return token // 2, distance
        distance += 1 - token % 2


@tight
def nearest_marked(nodes: Ints, vertex: int) -> int:
    """The nearest other marked vertex of the sequence, the earlier of two, or -1."""
    before, back = next_marked(nodes, vertex, LEFT)
    after, ahead = next_marked(nodes, vertex, RIGHT)
    return before if after < 0 or (before >= 0 and back <= ahead) else after


@tight
def nearest_marked_but(nodes: Ints, vertex: int, ignored: int) -> int:
    """What `nearest_marked` would give if another vertex, or -1 for none, had no mark."""
    nearest = -1
    least = 0
    for side in range(LEFT, RIGHT + 1):
        other, distance = next_marked(nodes, vertex, side)
        if other >= 0 and other == ignored:
            other, further = next_marked(nodes, other, side)
            distance += further
        if other >= 0 and (nearest < 0 or distance < least):
            nearest = other
            least = distance
    return nearest


@tight
def list_vertices(nodes: Ints, tops: Ints, out: Ints) -> None:
    """Write the vertices of some sequences, given their roots, in order."""
    size = 0
    for top in tops:
        token = top
        descend = True
        while token >= 0:
            while descend and nodes[token, LEFT] >= 0:
                token = nodes[token, LEFT]
            if token % 2 == 0:
                out[size] = token // 2
                size += 1
            descend = nodes[token, RIGHT] >= 0
            if descend:
                token = nodes[token, RIGHT]
            else:
                while nodes[token, UP] >= 0 and nodes[nodes[token, UP], RIGHT] == token:
                    token = nodes[token, UP]
                token = nodes[token, UP]
