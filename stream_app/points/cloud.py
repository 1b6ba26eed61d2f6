"""A point cloud: the feature vectors, ids and labels that a construction turns into a graph."""

from dataclasses import dataclass

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats, Ints

MAX_COORDINATE = 1e150  # the square of a distance must stay finite
RADIUS_SLACK = 1e-9  # 0.4 - 0.3 is a little over 0.1 in binary, and is still within a radius of 0.1


@dataclass(frozen=True)
class Points:
    """One row of `coordinates` for each of the distinct `ids`. A label of None is unknown.

    `column_names` are the coordinates' headers, if they came from a table that has any.
    """

    ids: list[str]
    coordinates: Floats
    labels: list[str | None] | None = None
    column_names: list[str] | None = None

    def __post_init__(self) -> None:
        shape = self.coordinates.shape
        if len(shape) != 2 or 0 in shape:
            raise InputError(
                f"points need a row each and at least one numeric column; these have shape {shape}"
            )
        count = shape[0]
        if len(self.ids) != count or (self.labels is not None and len(self.labels) != count):
            raise InputError(
                f"there are {count:,} points; give exactly one id, and one label or none, for each"
            )
        usable = np.abs(self.coordinates) <= MAX_COORDINATE
        if not usable.all():
            row, column = np.argwhere(~usable)[0]
            raise InputError(
                f"point {brief(self.ids[row])}, coordinate {column + 1}: "
                f"{self.coordinates[row, column]} is not "
                f"a number between -{MAX_COORDINATE:g} and {MAX_COORDINATE:g}; "
                "fix or remove the row"
            )

    def labelled(self) -> list[tuple[str, str]]:
        """The (id, label) rows of the points that have a label, in row order."""
        if self.labels is None:
            return []
        rows = zip(self.ids, self.labels, strict=True)
        return [(name, label) for name, label in rows if label is not None]

    def take(self, rows: Ints) -> "Points":
        """The points in those rows."""
        labels = None if self.labels is None else [self.labels[row] for row in rows]
        ids = [self.ids[row] for row in rows]
        return Points(ids, self.coordinates[rows], labels, self.column_names)
