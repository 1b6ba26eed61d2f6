"""Check that a learner of your own keeps the rules that the engine relies on.

Exits 1 if it does not.
"""

import argparse

from stream_app.errors import printable

EXAMPLE = "spinestream check my_learner.py:MyLearner"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "learner", metavar="FILE.py:CLASS", help="or MODULE:CLASS, or the name of one of ours"
    )


def run(args: argparse.Namespace) -> int:
    from stream_app.evaluation.conformance import check_rules
    from stream_app.evaluation.plugins import resolve

    [learner_class] = resolve([args.learner]).values()
    status = 0
    for rule, fault in check_rules(learner_class):
        if fault:
            status = 1
            print(printable(f"FAIL  {rule}: {fault}"), flush=True)
        else:
            print(f"ok    {rule}", flush=True)
    return status
