"""Whether a class is that of the nearest label on the spine."""

from stream_app.graph import treap
from stream_app.graph.arrays import Floats, Ints, tight

NAME = "spine"
FIRST_WEIGHTS = {"nearest on the spine": 0.2}


@tight
def nearest(nodes: Ints, vertex: int, hidden: int) -> int:
    """The nearest labelled vertex on the spine but for the vertex itself and `hidden`, the earlier of two; or -1."""
    best, least = -1, 0
    for side in range(treap.LEFT, treap.RIGHT + 1):
        other, distance = vertex, 0
        while distance == 0 or other == hidden:
            other, further = treap.next_marked(nodes, other, side)
            distance += max(1, further)
        if other >= 0 and (best < 0 or distance < least):
            best, least = other, distance
    return best


@tight
def fill(table: Floats, at: int, on_spine: int) -> None:
    """1 in the first row, which is the spine's class."""
    table[0, at] = on_spine >= 0
