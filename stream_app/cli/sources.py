"""Check a mapping, and show the events that a few real records would give. Nothing is written.

The records come from --records or --broker. With neither, only the mapping is checked.
"""

import argparse
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, checked_url, connection, secret_in, trusting
from stream_app.cli.settings import at_least
from stream_app.cli.terminal import say
from stream_app.errors import InputError, brief, printable
from stream_app.events import Invalid, encode

if TYPE_CHECKING:
    from stream_app.replay.steps import Step
    from stream_app.sources.mapper import Mapped
    from stream_app.sources.mapping import Mapping
    from stream_app.sources.registry import Registry

EXAMPLE = "spinestream sources --sources sources.toml --broker 127.0.0.1:9092"

REGISTRY_PASSWORD = "SPINESTREAM_SCHEMA_REGISTRY_PASSWORD"
_MOST_SHOWN = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--count", type=at_least(1, _MOST_SHOWN), default=3, metavar="N", help="records of each topic (default: 3)"
    )
    _add_records(add_source_arguments(parser, required=True))
    add_broker_arguments(parser, optional=True)


def add_source_arguments(parser: argparse.ArgumentParser, required: bool = False) -> "argparse._ArgumentGroup":
    """Add --sources and the schema registry's flags, for a command that reads topics."""
    group = parser.add_argument_group("your own topics", f"The registry's password comes from {REGISTRY_PASSWORD}.")
    group.add_argument("--sources", metavar="FILE", required=required, help="a mapping from records to events, in TOML")
    for flag, metavar, about in (
        ("--schema-registry", "URL", "where Avro schemas are"),
        ("--schema-registry-ca", "FILE", "trust these PEM certificates in place of the system's"),
        ("--schema-registry-username", "NAME", "for basic authentication"),
        ("--schema-registry-password-file", "FILE", "read its password from this file"),
    ):
        variable = "SPINESTREAM_" + flag.removeprefix("--").replace("-", "_").upper()
        group.add_argument(flag, metavar=metavar, help=about, default=os.environ.get(variable) or None)
    group.add_argument("--schema-registry-password", help=argparse.SUPPRESS)  # or it would be short for the last
    return group


def add_record_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --sources and --records, for a command that reads files."""
    group = parser.add_argument_group("your own records")
    group.add_argument("--sources", metavar="FILE", help="a mapping from records to events, in TOML")
    _add_records(group)


def mapping(args: argparse.Namespace) -> "Mapping | None":
    """Read --sources. Nothing is contacted yet."""
    if args.sources is None:
        return None
    from stream_app.sources.mapping import load

    return load(args.sources, _registry(args))


def record_steps(args: argparse.Namespace) -> "Iterator[Step] | None":
    """The events of --records under --sources, or None without those flags. The mapping is checked at once."""
    if args.sources is None and not args.records:
        return None
    if args.sources is None or not args.records:
        raise InputError("--sources FILE and --records TOPIC=FILE go together")
    from stream_app.sources.files import outcomes
    from stream_app.sources.mapping import load

    return _steps(outcomes(load(args.sources), args.records))


def run(args: argparse.Namespace) -> int:
    """Exits 1 if a record would be rejected."""
    found = mapping(args)
    assert found
    outcomes: Iterable[tuple[str, str, Mapped]]
    if args.records and args.broker:
        raise InputError("give --records or --broker, not both")
    if args.records:
        from stream_app.sources import files

        outcomes = files.outcomes(found, args.records, args.count)
    elif args.broker:
        import asyncio

        from stream_app.kafka.sample import sample

        outcomes = asyncio.run(sample(connection(args), found, args.count))
    else:
        say("The mapping is well formed. To try it on real records, add --broker HOST:PORT or --records TOPIC=FILE.")
        return 0
    faults = [_show(*outcome) for outcome in outcomes]
    if not faults:
        say("There are no records to try the mapping on.")
    return int(any(faults))


def _show(graph: str, where: str, mapped: "Mapped") -> bool:
    """Print what is also a file of events, since lines that begin with # are comments there."""
    verdict = f"rejected: {mapped.fault}" if mapped.fault else "filtered out"
    print(printable(f"# {where}" if mapped.events else f"# {where}, for graph {brief(graph)}: {verdict}"))
    for event in mapped.events:
        print(_inert(encode(event).decode()))
    return mapped.fault is not None


def _inert(text: str) -> str:
    """JSON that means the same, without the characters that a terminal would act on."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)


def _steps(outcomes: Iterable[tuple[str, str, "Mapped"]]) -> "Iterator[Step]":
    filtered = 0
    for graph, where, mapped in outcomes:
        if mapped.fault:
            yield Invalid(mapped.fault, graph=graph), f"{where} index 0"
        filtered += not (mapped.fault or mapped.events)
        for index, event in enumerate(mapped.events):
            yield event, f"{where} index {index}"
    if filtered:
        say(f"{filtered:,} record{'s were' if filtered > 1 else ' was'} filtered out")


def _add_records(group: "argparse._ArgumentGroup") -> None:
    group.add_argument(
        "--records",
        action="append",
        type=_topic_and_file,
        default=[],
        metavar="TOPIC=FILE",
        help="a topic's records: JSON Lines, the output of kcat -J, or an .avro file; repeat it for others",
    )


def _topic_and_file(text: str) -> tuple[str, str]:
    topic, _, path = text.partition("=")
    if not (topic and path):
        raise argparse.ArgumentTypeError(f"'{brief(text)}' is not TOPIC=FILE, such as payments=payments.jsonl")
    return topic, path if path == "-" else str(Path(path).expanduser())


def _registry(args: argparse.Namespace) -> "Registry | None":
    from stream_app.sources.registry import Registry

    if args.schema_registry_password is not None:
        raise InputError(f"a password in a flag shows in the process list; set {REGISTRY_PASSWORD}")
    if args.schema_registry is None:
        return None
    url = checked_url(args.schema_registry, "--schema-registry")
    password = os.environ.get(REGISTRY_PASSWORD)
    if args.schema_registry_password_file:
        password = secret_in(args.schema_registry_password_file)
    if bool(password) != bool(args.schema_registry_username):
        raise InputError(
            f"the registry's login needs --schema-registry-username, and a password in {REGISTRY_PASSWORD}"
        )
    if args.schema_registry_ca and not url.startswith("https"):
        raise InputError("--schema-registry-ca needs a URL that begins with https://")
    context = trusting(args.schema_registry_ca, "--schema-registry-ca")
    return Registry(url, context, (args.schema_registry_username, password) if password else None)
