"""The flags that name a mapping, files of records and a schema registry."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from stream_app.errors import InputError, brief
from stream_app.kafka.client.credentials import checked_url, secret_in, trusting

if TYPE_CHECKING:
    from stream_app.inputs.records.mapping import Mapping
    from stream_app.inputs.records.registry import Registry

REGISTRY_PASSWORD = "SPINESTREAM_SCHEMA_REGISTRY_PASSWORD"


def add_source_arguments(
    parser: argparse.ArgumentParser, required: bool = False
) -> "argparse._ArgumentGroup":
    """Add --sources and the schema registry's flags, for a command that reads topics."""
    group = parser.add_argument_group(
        "your own topics", f"The registry's password comes from {REGISTRY_PASSWORD}."
    )
    group.add_argument(
        "--sources",
        metavar="FILE",
        required=required,
        help="a mapping from records to events, in TOML",
    )
    _add_registry_arguments(group)
    return group


def _add_registry_arguments(group: "argparse._ArgumentGroup") -> None:
    for flag, metavar, about in (
        ("--schema-registry", "URL", "where Avro schemas are"),
        ("--schema-registry-ca", "FILE", "trust these PEM certificates in place of the system's"),
        ("--schema-registry-username", "NAME", "for basic authentication"),
        ("--schema-registry-password-file", "FILE", "read its password from this file"),
    ):
        variable = "SPINESTREAM_" + flag.removeprefix("--").replace("-", "_").upper()
        group.add_argument(
            flag, metavar=metavar, help=about, default=os.environ.get(variable) or None
        )
    # Without this, argparse would take it as short for --schema-registry-password-file.
    group.add_argument("--schema-registry-password", help=argparse.SUPPRESS)


def add_record_file_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --sources, --records and the schema registry's flags, for a command that reads files."""
    group = parser.add_argument_group(
        "your own records", f"The registry's password comes from {REGISTRY_PASSWORD}."
    )
    group.add_argument(
        "--sources", metavar="FILE", help="a mapping from records to events, in TOML"
    )
    add_records_argument(group)
    _add_registry_arguments(group)


def mapping(args: argparse.Namespace) -> "Mapping | None":
    """Read --sources. Nothing is contacted yet."""
    if args.sources is None:
        return None
    from stream_app.inputs.records.mapping import load

    return load(args.sources, registry(args))


def add_records_argument(group: "argparse._ArgumentGroup") -> None:
    group.add_argument(
        "--records",
        action="append",
        type=_topic_and_file,
        default=[],
        metavar="TOPIC=FILE",
        help="a topic's records: JSON Lines, the output of kcat -J, or an .avro file; "
        "repeat it for others",
    )


def _topic_and_file(text: str) -> tuple[str, str]:
    topic, _, path = text.partition("=")
    if not (topic and path):
        raise argparse.ArgumentTypeError(
            f"'{brief(text)}' is not TOPIC=FILE, such as payments=payments.jsonl"
        )
    return topic, path if path == "-" else str(Path(path).expanduser())


def registry(args: argparse.Namespace) -> "Registry | None":
    from stream_app.inputs.records.registry import Registry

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
            "the registry's login needs --schema-registry-username, "
            f"and a password in {REGISTRY_PASSWORD}"
        )
    if args.schema_registry_ca and not url.startswith("https"):
        raise InputError("--schema-registry-ca needs a URL that begins with https://")
    context = trusting(args.schema_registry_ca, "--schema-registry-ca")
    login = (args.schema_registry_username, password) if password else None
    return Registry(url, context, login)
