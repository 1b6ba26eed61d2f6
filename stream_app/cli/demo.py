"""Run the learners on real data and on a graph that defeats label propagation. No files are needed."""

import argparse
from typing import TYPE_CHECKING

from stream_app.cli.broker import add_broker_arguments, connection
from stream_app.cli.terminal import print_table, say
from stream_app.events import Defaults, Mistakes

if TYPE_CHECKING:
    from stream_app.graph.edges import Dataset

EXAMPLE = "spinestream demo"

_LEARNERS = ["auto", "spine", "pounce", "harmonic", "neighbours", "majority"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_broker_arguments(parser, optional=True)


def run(args: argparse.Namespace) -> None:
    from stream_app.graph.generators import octopus
    from stream_app.graph.labelled import LabelledGraph
    from stream_app.scoring.bounds import mistake_bounds

    say("Each vertex is predicted, and then its label is revealed. The first run takes longer, as it compiles.")
    for name, title, dataset in (
        ("digits", "Handwritten digits (scikit-learn), each linked to its 10 nearest, in random order", _digits()),
        ("octopus", "An octopus of 30 arms, of which only the head differs: the head, then the tips", octopus(30)),
    ):
        bounds = {learner: int(bound) for learner, bound in mistake_bounds(LabelledGraph.of(dataset)).items()}
        rows = [
            (row.learner, row.trials, row.mistakes, bounds.get(row.learner)) for row in _counts(args, name, dataset)
        ]
        print_table(("learner", "trials", "mistakes", "bound"), rows, title, gap=True)
    print("\nharmonic is label propagation. A bound holds in any order of trials; a dash means that there is none.")


def _digits() -> "Dataset":
    from sklearn.datasets import load_digits

    from stream_app.graph.edges import Dataset
    from stream_app.points.cloud import Points
    from stream_app.points.construction import Construction, build
    from stream_app.replay.orders import shuffled

    pixels, digits = load_digits(return_X_y=True)
    points = Points(list(map(str, range(len(digits)))), pixels, list(map(str, digits)))
    return Dataset(build(points, Construction(knn=10)), shuffled(points.labelled(), 0))


def _counts(args: argparse.Namespace, name: str, dataset: "Dataset") -> list[Mistakes]:
    from stream_app.replay.steps import dataset_steps

    defaults, steps = Defaults(learners=_LEARNERS), dataset_steps(dataset, name)
    if args.broker:
        from stream_app.kafka import remote

        return remote.replay(connection(args), defaults, steps, lambda _: None)
    from stream_app.engine import Engine
    from stream_app.replay.run import replay

    engine = Engine()
    engine.apply(defaults)
    replay(engine, steps, lambda _: None)
    return engine.counts(name)
