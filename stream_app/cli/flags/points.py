"""The flags that name a file of points, and the rule that links them into a graph."""

import argparse
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from stream_app.inputs.point_graphs import PointsFile


def add_point_file_arguments(
    parser: argparse.ArgumentParser, required: bool
) -> "argparse._ArgumentGroup":
    """Add --points and the flags that say how distance is measured."""
    group = parser.add_argument_group("points")
    group.add_argument(
        "--points",
        metavar="FILE",
        required=required,
        help="feature vectors: a .npy array, "
        "or CSV with numeric columns and optional vertex and label columns",
    )
    group.add_argument(
        "--metric", choices=("euclidean", "cosine"), default="euclidean", help="default: euclidean"
    )
    group.add_argument(
        "--standardise",
        "--standardize",
        action="store_true",
        help="give each column mean 0 and variance 1 first",
    )
    return group


def add_point_arguments(
    parser: argparse.ArgumentParser, required: bool = False, directed: bool = False
) -> None:
    """Add --points and the flags of a construction. `directed` also offers --directed."""
    group = add_point_file_arguments(parser, required)
    rule = group.add_mutually_exclusive_group()
    rule.add_argument("--knn", type=int, metavar="K", help="link each point to its K nearest")
    rule.add_argument("--radius", type=float, metavar="R", help="link points at most R apart")
    rule.add_argument(
        "--matched-radius",
        type=int,
        metavar="K",
        help="use the mean distance to the K-th nearest point as the radius",
    )
    link = group.add_mutually_exclusive_group()
    help_texts = {
        "mutual": "keep an edge only where both ends chose each other",
        "directed": "keep the arcs' directions",
    }
    if not directed:
        del help_texts["directed"]
    for name, help_text in help_texts.items():
        link.add_argument(
            f"--{name}",
            dest="arcs",
            action="store_const",
            const=name,
            default="union",
            help=f"with --knn: {help_text}",
        )
    group.add_argument(
        "--approximate",
        action="store_true",
        help="with --knn: search many points in many dimensions faster, "
        "and miss about 3%% of the nearest",
    )
    group.add_argument(
        "--gaussian",
        type=_bandwidth,
        nargs="?",
        const="auto",
        metavar="T",
        help="weigh edges by exp(-distance^2/4T); without T, "
        "4T is the edges' mean squared distance; "
        "with T and no other rule, link every pair",
    )


def points_file(args: argparse.Namespace) -> "PointsFile":
    """The file that --points names, with the construction that the other flags describe."""
    from stream_app.inputs.point_graphs import PointsFile, options_spelled
    from stream_app.points.construction import Construction

    with options_spelled(as_flag):
        construction = Construction(
            knn=args.knn,
            radius=args.radius,
            matched=args.matched_radius,
            link=args.arcs,
            gaussian=args.gaussian,
            metric=args.metric,
            standardise=args.standardise,
            approximate=args.approximate,
        )
    return PointsFile(args.points, construction, as_flag)


def as_flag(name: str, value: str) -> str:
    """Spell an option of a construction as its flag.

    >>> as_flag("matched", "10")
    '--matched-radius 10'
    """
    flag = "--matched-radius" if name == "matched" else f"--{name}"
    return f"{flag} {value}".strip()


def _bandwidth(text: str) -> float | Literal["auto"]:
    try:
        return "auto" if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor auto") from None
