"""Refusing growth past a graph's limits, before any of it is done."""

from collections.abc import Mapping

from stream_app.errors import EventError
from stream_app.events import Limits
from stream_app.graph.adjacency import MOST_EDGES
from stream_app.learners import Learner

_VERTEX_BYTES, _EDGE_BYTES = 400, 70  # at the peak of a load or a checkpoint


def check_capacity(
    limits: Limits, learners: Mapping[str, Learner | type[Learner]], vertices: int, edges: int, classes: int
) -> None:
    """Raise `EventError` if a graph of this size, with these learners, would pass a limit."""
    for what, count in (("vertices", vertices), ("edges", edges), ("classes", classes)):
        if count > (most := min(getattr(limits, what), MOST_EDGES)):
            raise EventError(f"the graph would have {count:,} {what}; the limit is {most:,}")
    own = _VERTEX_BYTES * vertices + _EDGE_BYTES * edges
    needs = {name: learner.memory(vertices, edges, classes) for name, learner in learners.items()}
    if (total := own + sum(needs.values())) > limits.memory_mb * 2**20:
        largest = max(needs, key=needs.__getitem__)
        advice = "split the graph or allow more memory"
        if needs[largest] > own:
            advice = f"{largest} takes {needs[largest] >> 20:,} MB of it, so use auto or spine in its place"
        raise EventError(
            f"{vertices:,} vertices, {edges:,} edges and {classes:,} classes would need about {total >> 20:,} MB, "
            f"and the limit is {limits.memory_mb:,} MB; {advice}"
        )
