"""Say which graphs differ from a worker's flags, and how to change them."""

import json
import shlex
from collections.abc import Iterable
from typing import Any

import msgspec

from stream_app.engine.graph_state import GraphState
from stream_app.errors import brief
from stream_app.events import Defaults, Limits, Settings
from stream_app.events.settings import SHARED_LIMITS
from stream_app.kafka.client.connection import Connection

_GROUPS = 5  # the most messages; each is for a group of graphs that differ in the same way
_NAMES = 10  # the most graphs that one message names
_OWN_LIMITS = [name for name in Limits.__struct_fields__ if name not in SHARED_LIMITS]


def notices(graphs: Iterable[GraphState], flags: Defaults, connection: Connection) -> list[str]:
    """A message for each way in which graphs differ from the flags, the commonest first."""
    wanted = _choices(flags.learners, flags.window, flags.settings, flags.limits)
    groups: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for graph in graphs:
        trials = graph.trials
        own = _choices(list(trials.learners), trials.window, graph.graph.settings, graph.limits)
        kept = tuple((name, _json(value)) for name, value in own.items() if value != wanted[name])
        if kept:
            groups.setdefault(kept, []).append(graph.name)
    ranked = sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))
    shown = ranked[:_GROUPS]
    messages = [_notice(sorted(names), dict(kept), wanted, connection) for kept, names in shown]
    others = sorted(name for _, names in ranked[_GROUPS:] for name in names)
    if others:
        messages.append(f"the settings of {_listed(others)} differ from the flags in other ways")
    return messages


def _choices(
    learners: list[str],
    window: int,
    settings: Settings,
    limits: Limits,
) -> dict[str, Any]:
    """All that a `configure` event can change, by name."""
    own_limits = {name: getattr(limits, name) for name in _OWN_LIMITS}
    return {"learners": learners, "window": window} | msgspec.structs.asdict(settings) | own_limits


def _notice(
    names: list[str],
    kept: dict[str, str],
    wanted: dict[str, Any],
    connection: Connection,
) -> str:
    given = {name: brief(_json(wanted[name])) for name in kept}
    differences = ", ".join(f"{name} {brief(kept[name])} (flags: {given[name]})" for name in kept)
    changes = {name: wanted[name] for name in kept if name not in _OWN_LIMITS}
    limits = {name: wanted[name] for name in kept if name in _OWN_LIMITS}
    if limits:
        changes["limits"] = limits
    verb = "keeps" if len(names) == 1 else "keep"
    advice = "To change these too, run"
    if connection.ssl_context or connection.sasl_mechanism:
        advice += " this with the worker's TLS and SASL flags added"
    lines = [
        f"{_listed(names)} {verb} {differences}. Flags set up new graphs only. {advice}:",
        f"  {_command(names[:_NAMES], changes, connection)}",
    ]
    if len(names) > _NAMES:
        lines.append("and the same event for the others; `spinestream state list` names them all")
    return "\n".join(lines)


def _command(names: list[str], changes: dict[str, Any], connection: Connection) -> str:
    """A line for a POSIX shell. It sends events, since no flag of `send` unsets a setting."""
    events = [_json({"type": "configure", "graph": name} | changes) for name in names]
    cluster = [f"--broker={connection.broker}", f"--prefix={connection.prefix}"]
    printing = shlex.join(["printf", r"%s\n", *events])
    sending = shlex.join(["spinestream", "send", "--events", "-", *cluster])
    return f"{printing} | {sending}"


def _listed(names: list[str]) -> str:
    if len(names) == 1:
        return f"graph {brief(names[0])}"
    shown = ", ".join(map(brief, names[:_NAMES]))
    rest = f" and {len(names) - _NAMES:,} more" if len(names) > _NAMES else ""
    return f"{len(names):,} graphs ({shown}{rest})"


def _json(value: object) -> str:
    """Printable ASCII alone, so that no name can act on a terminal or forge a line of the log."""
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":"))
