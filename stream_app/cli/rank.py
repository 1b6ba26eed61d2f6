"""List the unlabelled vertices that score highest for a class.

The graph comes from files, a state file or a cluster.
"""

import argparse

import msgspec

from stream_app.cli.flags.listing import add_listing_arguments, open_graph
from stream_app.cli.terminal import print_json, say_what_scores_are
from stream_app.events import Query, Rank, Reasons
from stream_app.inputs.files.output import write_csv

EXAMPLE = "spinestream rank --edges edges.csv --labels known.csv --positive fraud -k 50"
_REASONS_LISTED = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--label",
        metavar="CLASS",
        help="the class to rank by (default: the graph's positive class)",
    )
    parser.add_argument(
        "--explain",
        action="store_true",
        help="add a column of reasons; with --json, a list of each vertex's whole reasons",
    )
    add_listing_arguments(parser, default_k=Rank().k)


def run(args: argparse.Namespace) -> None:
    from stream_app.api.batch import rank_vertices

    engine, graph = open_graph(args, ranked_class=args.label)
    ranking = rank_vertices(engine, graph, args.k, args.label, args.kind)
    say_what_scores_are(ranking.label, ranking.score_is_probability)
    explained = [vertex for vertex, _ in ranking.vertices] if args.explain else []
    answers = [engine.look_up(Query(vertex, explain=True, graph=graph)) for vertex in explained]
    if args.json:
        reasons = {"reasons": [answer.reasons for answer in answers]} if args.explain else {}
        print_json(msgspec.to_builtins(ranking) | reasons)
        return

    header = ["vertex", "score"]
    rows = [[vertex, f"{score:.6g}"] for vertex, score in ranking.vertices]
    if args.explain:
        header.append("reasons")
        for row, answer in zip(rows, answers, strict=True):
            row.append(_in_words(answer.reasons or None))
    write_csv(args.out, header, rows)


def _in_words(reasons: Reasons | None) -> str:
    """The facts that raised a score most, or failing those the labelled vertices."""
    if reasons is None:
        return ""
    facts = [fact.text for fact in reasons.details if fact.share > 0 and fact.name != "other"]
    labels = [f"{source.vertex} is labelled {source.label}" for source in reasons.sources]
    return "; ".join((facts or labels)[:_REASONS_LISTED])
