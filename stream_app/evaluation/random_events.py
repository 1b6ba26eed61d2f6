"""Seeded streams that use every kind of event, for checking learners and workers."""

import random
from collections.abc import Iterator

from stream_app.events import DEFAULT_GRAPH, Edge, GraphEvent, GraphUpdate, Label, Query, Rebuild

USUAL_VERTICES = 24

_CLASSES = ("red", "green", "blue")
# The relative odds of each kind of event.
_TRIAL_ODDS = {"ask": 35, "answer": 18, "withdraw": 18, "label any": 6}
_CHANGE_ODDS = {"add edges": 9, "remove edges": 9, "remove a vertex": 2, "rebuild": 1}


def random_events(
    seed: int,
    count: int,
    vertices: int = USUAL_VERTICES,
    graph: str = DEFAULT_GRAPH,
    changing: bool = True,
) -> Iterator[GraphEvent]:
    """A graph, and then queries and labels, of which some are late, repeated or withdrawn.

    With `changing`, the graph changes too. The vertices v0, v1, ... lie on a ring. Edges join near
    ones, and most labels follow the vertex's third of the ring.
    """
    generator = random.Random(seed)

    def vertex() -> str:
        return f"v{generator.randrange(vertices)}"

    def edge() -> Edge:
        source = generator.randrange(vertices)
        target = (source + generator.randint(1, 4)) % vertices
        weight = generator.choice((1.0, 1.0, 0.5, 3.0))
        return Edge(f"v{source}", f"v{target}", weight)

    def edges(most: int) -> list[Edge]:
        return [edge() for _ in range(generator.randint(1, most))]

    def label(name: str) -> Label:
        position = int(name.removeprefix("v"))
        usual_class = _CLASSES[position * len(_CLASSES) // vertices]
        chosen_class = usual_class if generator.random() < 0.8 else generator.choice(_CLASSES)
        scored = generator.random() < 0.9
        return Label(name, chosen_class, scored, graph=graph)

    yield GraphUpdate(
        add_edges=[edge() for _ in range(vertices * 3 // 2)],
        add_vertices=[f"v{number}" for number in range(vertices)],
        graph=graph,
    )
    last_asked = vertex()
    odds = _TRIAL_ODDS | _CHANGE_ODDS if changing else _TRIAL_ODDS
    for _ in range(count - 1):
        [kind] = generator.choices(list(odds), list(odds.values()))
        match kind:
            case "ask":
                last_asked = vertex()
                yield Query(last_asked, graph=graph)
            case "answer":
                yield label(last_asked)
            case "withdraw":
                yield Label(vertex(), None, graph=graph)
            case "label any":
                yield label(vertex())
            case "add edges":
                yield GraphUpdate(add_edges=edges(most=2), graph=graph)
            case "remove edges":
                yield GraphUpdate(remove_edges=edges(most=3), graph=graph)
            case "remove a vertex":
                yield GraphUpdate(remove_vertices=[vertex()], graph=graph)
            case "rebuild":
                yield Rebuild(graph=graph)
