"""Check that a learner of your own keeps the rules that the engine relies on. Exits 1 if it does not."""

import argparse

from stream_app.errors import printable

EXAMPLE = "spinestream check my_learner.py:MyLearner"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("learner", metavar="FILE.py:CLASS", help="or MODULE:CLASS, or the name of one of ours")


def run(args: argparse.Namespace) -> int:
    from stream_app.replay.plugins import resolve
    from stream_app.studies.conformance import verdicts

    [kind] = resolve([args.learner]).values()
    status = 0
    for rule, fault in verdicts(kind):
        print(printable(f"FAIL  {rule}: {fault}") if fault else f"ok    {rule}", flush=True)
        status |= bool(fault)
    return status
