"""Print the JSON Schema of every input and output event."""

import argparse

from stream_app.cli.terminal import print_json
from stream_app.events.wire import json_schema

EXAMPLE = "spinestream schema > events.schema.json"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """There are none."""


def run(args: argparse.Namespace) -> None:
    print_json(json_schema())
