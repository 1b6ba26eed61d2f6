"""Why a vertex got its score: the learner's account, with a short path to each label in it."""

from stream_app.engine.answers import Answer, Subject, ask, repeats_label
from stream_app.errors import EventError, brief
from stream_app.events import Detail, Reasons, Source
from stream_app.graph.labelled import LabelledGraph
from stream_app.graph.paths import short_path
from stream_app.learners import Learner

SOURCES = 5


def reasons(
    graph: LabelledGraph,
    learner: Learner,
    subject: Subject,
    answer: Answer,
    label: int | None = None,
) -> Reasons | None:
    """Account for a class's score. By default it is the positive class, or else the answer's."""
    if label is None:
        label = answer.label if graph.settings.positive is None else graph.positive_class
    if answer.basis == "none" or label < 0:
        return None
    vertex = subject.vertex
    if repeats_label(graph, learner, subject):
        parts = {"known": float(subject.label == label)}
        return Reasons(graph.classes[label], parts, [_source(graph, vertex, vertex, 1.0)])

    account = learner.explain(vertex, label)
    parts = {name: float(part) for name, part in account.parts.items()}
    weighed = account.sources[:SOURCES] if vertex >= 0 else []
    sources = [_source(graph, vertex, source, weight) for source, weight in weighed]
    return Reasons(graph.classes[label], parts, sources, list(account.details))


def reasons_for_class(
    graph: LabelledGraph, learner: Learner, vertex: str, label: str
) -> Reasons | None:
    """Account for a vertex's score for any class but the positive one. Raises `EventError`."""
    if not graph.settings.rules.predicts_labels:
        raise EventError("under positive-only, only the class that positive names has reasons")
    if label not in graph.class_index:
        raise EventError(f"the graph has no class {brief(label)}")
    subject = Subject.now(graph, graph.index.get(vertex, -1))
    answer = ask(graph, learner, subject, scored=True)
    return reasons(graph, learner, subject, answer, graph.class_index[label])


def add_surrounding_cases(account: Reasons, score: float) -> None:
    """Account for what a reopened vertex scores beyond the learner's own score."""
    rest = score - sum(account.parts.values())
    if rest < 1e-9:
        return
    account.parts["graph"] = account.parts.get("graph", 0.0) + rest
    if account.details:
        text = f"{score:.0%} of the vertices near it are confirmed cases"
        account.details.insert(0, Detail("surrounded", "graph", score, text, rest))


def _source(graph: LabelledGraph, vertex: int, source: int, weight: float) -> Source:
    edges = graph.adjacency
    path = short_path(edges.rows, edges.targets, vertex, source).tolist()
    return Source(
        vertex=graph.name(source),
        label=graph.classes[graph.labels.item(source)],
        weight=float(weight),
        path=[graph.name(step) for step in path],
    )
