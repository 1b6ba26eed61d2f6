"""The flags that turn files into a stream of events."""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.flags.dataset import add_dataset_arguments, dataset_files
from stream_app.cli.flags.numbers import at_least
from stream_app.cli.flags.records import add_record_file_arguments, registry

if TYPE_CHECKING:
    from stream_app.inputs.streams import StreamFiles


def add_stream_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags for a dataset, a file of events, files of records, and the order of trials."""
    group = parser.add_argument_group("stream")
    group.add_argument(
        "--events", metavar="FILE", help="JSON Lines (- for standard input), after any graph file"
    )
    order = group.add_mutually_exclusive_group()
    order.add_argument(
        "--shuffle", type=at_least(0), metavar="SEED", help="take the label rows in a random order"
    )
    order.add_argument(
        "--timed",
        action="store_true",
        help="add the edges one by one in time order, "
        "and query each labelled vertex when its first edge arrives",
    )
    add_delay_argument(group)
    add_dataset_arguments(parser)
    add_record_file_arguments(parser)


def add_delay_argument(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "--delay", type=at_least(0), default=0, metavar="N", help="each label comes N queries late"
    )


def stream_files(args: argparse.Namespace) -> "StreamFiles":
    """The files that the flags name, and the order of trials."""
    from stream_app.inputs.streams import StreamFiles

    return StreamFiles(
        dataset=dataset_files(args),
        events=args.events,
        mapping=args.sources,
        records=args.records,
        registry=registry(args) if args.records else None,
        shuffle=args.shuffle,
        timed=args.timed,
        delay=args.delay,
    )
