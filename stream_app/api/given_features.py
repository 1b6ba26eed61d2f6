"""A caller's features, read by the rules of a file of features, with the caller's own vertices."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import Any

from stream_app.api.arguments import shown
from stream_app.api.frame_columns import columns_of
from stream_app.api.table_keywords import errors_naming_keywords, warn
from stream_app.errors import InputError
from stream_app.inputs.files.feature_table import FeatureTable
from stream_app.inputs.files.features import FeatureOptions, read_features


class GivenFeatures:
    """Rows of a vertex, its features and their time, from a frame or a mapping by vertex.

    `ids` are the vertices that are known so far.
    """

    def __init__(self, features: Any, options: FeatureOptions, ids: Collection[str]) -> None:
        self._table: FeatureTable | None = None
        self._by_vertex: Mapping[Hashable, Any] = {}
        columns = columns_of(features, "features")
        if columns is not None:
            with errors_naming_keywords():
                self._table = read_features(columns, warn, options, ids)
            vertices = columns.values[self._table.vertex_column].to_list()
            self.vertices = [vertices[row] for row in self._table.table_rows.tolist()]
        elif isinstance(features, Mapping):
            self._by_vertex = features
            self.vertices = list(features)
        else:
            raise InputError(
                f"{shown(features)} is neither a data frame nor a mapping from vertices to their "
                "features"
            )

    @property
    def is_table(self) -> bool:
        return self._table is not None

    def __iter__(self) -> Iterator[tuple[Hashable, Mapping[Any, Any], float | None]]:
        if self._table is None:
            return ((vertex, values, None) for vertex, values in self._by_vertex.items())
        rows = zip(self.vertices, self._table, strict=True)
        return ((vertex, row.values, row.time) for vertex, row in rows)
