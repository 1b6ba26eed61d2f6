"""Read a file of points, link them into a graph, and report how well that graph holds together."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from scipy.sparse import csr_array

from stream_app.errors import InputError
from stream_app.graph.edges import Dataset, EdgeList
from stream_app.inputs.files.points import read_points
from stream_app.inputs.files.source import File, Say
from stream_app.inputs.files.summary import count
from stream_app.points.cloud import Points
from stream_app.points.construction import Construction, adjacency, edge_list
from stream_app.points.diagnosis import Diagnosis, diagnose
from stream_app.points.options import OptionError, Spelling, as_keyword, worded
from stream_app.points.search import Space


@dataclass(frozen=True)
class PointGraph:
    """A file's points, and the arcs between them in the order of their space."""

    points: Points
    space: Space
    arcs: csr_array
    directed: bool

    def edges(self) -> EdgeList:
        return edge_list(self.points, self.space, self.arcs, directed=self.directed)

    def dataset(self) -> Dataset:
        """The graph, with the labels in the points' own label column."""
        return Dataset(self.edges(), self.points.labelled())


@dataclass(frozen=True)
class PointsFile:
    """A file of points and the rule that links them. `spell` names an option in messages."""

    path: File
    construction: Construction
    spell: Spelling = as_keyword

    def read(self, say: Say) -> PointGraph:
        return self.link(read_points(self.path, say), say)

    def link(self, points: Points, say: Say) -> PointGraph:
        """Build the graph of points that have been read."""
        construction = self.construction
        with options_spelled(self.spell):
            space = construction.space(points)
            arcs = adjacency(space, construction)
        graph = PointGraph(points, space, arcs, directed=construction.link == "directed")
        self._report(diagnose(space, construction, arcs), graph.directed, say)
        return graph

    def _report(self, diagnosis: Diagnosis, directed: bool, say: Say) -> None:
        if diagnosis.matched_radius is not None:
            k = self.construction.matched
            say(f"the radius matched to k = {k} is {diagnosis.matched_radius:.6g}")
        say(
            f"{count(diagnosis.points, 'point')} in {count(diagnosis.dimensions, 'dimension')}: "
            f"{count(diagnosis.edges, 'arc' if directed else 'edge')}, "
            f"{count(diagnosis.components, 'component')}, "
            f"{count(diagnosis.isolated, 'isolated point')}"
        )
        advice = diagnosis.advice(self.spell)
        if advice:
            say(f"the largest component has {count(diagnosis.largest, 'point')}; {advice}")


@contextmanager
def options_spelled(spell: Spelling) -> Iterator[None]:
    """Reword any `OptionError`, so that it names the options as the caller's user writes them."""
    try:
        yield
    except OptionError as error:
        raise InputError(worded(error.template, spell)) from None
