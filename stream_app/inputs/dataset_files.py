"""The files of one dataset, with how to read each: a graph or points, labels and features."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from stream_app.errors import InputError
from stream_app.graph.edges import Dataset, EdgeList
from stream_app.inputs.files.columns_in_memory import Columns, Sources
from stream_app.inputs.files.datasets import completed
from stream_app.inputs.files.features import FeatureOptions
from stream_app.inputs.files.graphs import read_graph
from stream_app.inputs.files.labels import LabelOptions
from stream_app.inputs.files.listing import GraphOptions
from stream_app.inputs.files.points import read_points, without_label_columns
from stream_app.inputs.files.source import File, Say, each, name_of
from stream_app.inputs.graph_context import GraphContext

if TYPE_CHECKING:
    from stream_app.inputs.point_graphs import PointsFile  # scipy is slow to load

GIVE_ONE_GRAPH = (
    "give one graph: a graph file, --points FILE with a construction such as --knn 10, "
    "or --features FILE alone"
)


@dataclass(frozen=True)
class DatasetFiles:
    """Paths, and what the user said of their layout. Nothing is opened until `read`."""

    edges: Sources | None = None
    points: "PointsFile | None" = None
    labels: Sources | None = None
    features: Sources | None = None
    graph_options: GraphOptions = field(default_factory=GraphOptions)
    label_options: LabelOptions = field(default_factory=LabelOptions)
    feature_options: FeatureOptions = field(default_factory=FeatureOptions)

    @property
    def paths(self) -> tuple[File, ...]:
        """Every file that is named."""
        points = None if self.points is None else self.points.path
        tables = (*each(self.edges), *each(points), *each(self.labels), *each(self.features))
        return tuple(table for table in tables if not isinstance(table, Columns))

    @property
    def has_graph(self) -> bool:
        """Whether the files give vertices. Features alone make a graph with no edges."""
        return self.edges is not None or self.points is not None or self.features is not None

    def read(
        self, context: GraphContext, say: Say, *, timed: bool = False, needs_graph: bool = True
    ) -> Dataset:
        """Read the files as the graph's settings require, and `say` what was read.

        With `timed`, there is one edge for each row that is not a loop, in order of the time
        column. If edges have a lifetime, a file that has a time column is always read that way.
        Without `needs_graph`, labels may come alone.
        """
        self._check(timed, needs_graph)
        if self.points is None or self.labels is None:
            return self._completed(self._read_graph(context, say, timed), context, say, timed)
        # The points are linked only after the labels are read, since a column may hold those.
        points = read_points(self.points.path, say)
        unlinked = Dataset(EdgeList.of((), points.ids), points.labelled())
        dataset = self._completed(unlinked, context, say, timed)
        points = without_label_columns(points, dataset, name_of(self.points.path), say)
        edges = self.points.link(points, say).edges()
        return replace(dataset, edges=edges.with_vertices(dataset.edges.ids))

    def _completed(
        self, graph: Dataset | None, context: GraphContext, say: Say, timed: bool
    ) -> Dataset:
        """Read the labels and the features, and add them to the graph."""
        if graph is not None and graph.labels and self.labels is not None:
            say(f"taking the labels from {name_of(self.labels)}, not from the points' label column")
        edges_expire = context.edge_lifetime is not None
        label_options = replace(
            self.label_options,
            timed=timed or edges_expire or context.labels_change,
            positive=context.positive,
            known_classes=context.classes,
        )
        return completed(
            graph, self.labels, self.features, say, label_options, self.feature_options
        )

    def _check(self, timed: bool, needs_graph: bool) -> None:
        if timed and self.edges is None:
            raise InputError("time order needs --edges FILE with a time column")
        has_two_graphs = self.edges is not None and self.points is not None
        if has_two_graphs or (needs_graph and not self.has_graph):
            raise InputError(GIVE_ONE_GRAPH)
        if self.paths.count("-") > 1:
            raise InputError("only one file can come from standard input")

    def _read_graph(self, context: GraphContext, say: Say, timed: bool) -> Dataset | None:
        if self.points is not None:
            return self.points.read(say).dataset()
        if self.edges is None:
            return None
        # None leaves it to the file: its rows are put in time order if it has a time column.
        in_time_order = None if context.edge_lifetime is not None and not timed else timed
        options = replace(
            self.graph_options, timed=in_time_order, summed=context.repeated_edges == "sum"
        )
        return read_graph(self.edges, options, say)
