"""Seeded streams that use every kind of event, for checking learners and workers."""

import random
from collections.abc import Iterator

from stream_app.events import DEFAULT_GRAPH, Edge, GraphEvent, GraphUpdate, Label, Query, Rebuild

_CLASSES = ("red", "green", "blue")
_TRIALS = {"ask": 35, "answer": 18, "withdraw": 18, "label any": 6}
_CHANGES = {"add edges": 9, "remove edges": 9, "remove a vertex": 2, "rebuild": 1}


def random_events(
    seed: int, count: int, vertices: int = 24, graph: str = DEFAULT_GRAPH, changing: bool = True
) -> Iterator[GraphEvent]:
    """A graph, then queries and labels, some late, repeated, corrected or withdrawn, and changes if `changing`."""
    draw = random.Random(seed)

    def vertex() -> str:
        return f"v{draw.randrange(vertices)}"

    def edge() -> Edge:
        a = draw.randrange(vertices)
        return Edge(f"v{a}", f"v{(a + draw.randint(1, 4)) % vertices}", draw.choice((1.0, 1.0, 0.5, 3.0)))

    def label(name: str) -> Label:
        usual = _CLASSES[int(name[1:]) * len(_CLASSES) // vertices]
        return Label(name, usual if draw.random() < 0.8 else draw.choice(_CLASSES), draw.random() < 0.9, graph=graph)

    yield GraphUpdate([edge() for _ in range(vertices * 3 // 2)], [f"v{k}" for k in range(vertices)], graph=graph)
    asked, odds = vertex(), _TRIALS | _CHANGES if changing else _TRIALS
    for _ in range(count - 1):
        match draw.choices(list(odds), list(odds.values()))[0]:
            case "ask":
                yield Query(asked := vertex(), graph=graph)
            case "answer":
                yield label(asked)
            case "withdraw":
                yield Label(vertex(), None, graph=graph)
            case "label any":
                yield label(vertex())
            case "add edges":
                yield GraphUpdate(add_edges=[edge() for _ in range(draw.randint(1, 2))], graph=graph)
            case "remove edges":
                yield GraphUpdate(remove_edges=[edge() for _ in range(draw.randint(1, 3))], graph=graph)
            case "remove a vertex":
                yield GraphUpdate(remove_vertices=[vertex()], graph=graph)
            case "rebuild":
                yield Rebuild(graph=graph)
