"""What release 0.1.0 makes of an event, for a worker that must journal nothing which that release would misread."""

from msgspec.structs import replace

from stream_app.events import (
    AbortUpdate,
    Configure,
    Defaults,
    DeleteGraph,
    Event,
    GraphUpdate,
    Invalid,
    Label,
    Limits,
    Query,
    Rebuild,
    Report,
)

LEARNERS = {"auto", "spine", "pounce", "pounce-no-tree", "harmonic", "neighbours", "majority"}
_LIMITS = "graphs", "vertices", "edges", "classes", "unanswered", "memory_mb"


def as_released(event: Event | Invalid) -> Event | Invalid:
    """The event without the fields that the release ignores, or a refusal of one that asks for anything newer."""
    match event:
        case Query():
            return Query(event.vertex, event.id, graph=event.graph)
        case Label():
            return replace(event, time=None)
        case GraphUpdate():
            return replace(event, time=None, nth_piece=None)
        case Configure() if _is_released(event):
            return event
        case AbortUpdate() | Report() | Rebuild() | DeleteGraph() | Invalid() | Defaults():
            return event
    return Invalid(
        "release 0.1.0 lacks what this event asks for; restart the workers without --revision 1", None, event.graph
    )


def released_defaults(defaults: Defaults) -> Defaults | None:
    """The same defaults at revision 1, unless they ask for anything that the release lacks."""
    limits = Limits(**{name: getattr(defaults.limits, name) for name in _LIMITS})
    known = Defaults(learners=defaults.learners, window=defaults.window, limits=limits, revision=defaults.revision)
    return replace(defaults, revision=1) if known == defaults and set(defaults.learners) <= LEARNERS else None


def _is_released(event: Configure) -> bool:
    return event == Configure(event.learners, event.window, graph=event.graph) and set(event.learners or ()) <= LEARNERS
