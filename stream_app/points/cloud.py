"""Feature vectors with their names and labels: what a construction turns into a graph."""

from dataclasses import dataclass

import numpy as np

from stream_app.errors import InputError, brief
from stream_app.graph.arrays import Floats, Ints

LARGEST = 1e150  # the square of a distance must stay finite
RADIUS_SLACK = 1e-9  # 0.4 - 0.3 is a little over 0.1 in binary, and is still within a radius of 0.1


@dataclass(frozen=True)
class Points:
    """One row of `coordinates` for each of the distinct `ids`. A label of None is unknown."""

    ids: list[str]
    coordinates: Floats
    labels: list[str | None] | None = None

    def __post_init__(self) -> None:
        shape = self.coordinates.shape
        if len(shape) != 2 or 0 in shape:
            raise InputError(f"points need a row each and at least one numeric column; these have shape {shape}")
        if len(self.ids) != shape[0] or (self.labels is not None and len(self.labels) != shape[0]):
            raise InputError(f"there are {shape[0]:,} points; give exactly one id, and one label or none, for each")
        usable = np.abs(self.coordinates) <= LARGEST
        if not usable.all():
            row, column = np.argwhere(~usable)[0]
            raise InputError(
                f"point {brief(self.ids[row])}, coordinate {column + 1}: {self.coordinates[row, column]} is not "
                f"a number between -{LARGEST:g} and {LARGEST:g}; fix or remove the row"
            )

    def labelled(self) -> list[tuple[str, str]]:
        """The (id, label) rows of the points that have a label, in row order."""
        return [(name, label) for name, label in zip(self.ids, self.labels or (), strict=False) if label is not None]

    def take(self, rows: Ints) -> "Points":
        """The points in those rows."""
        labels = None if self.labels is None else [self.labels[row] for row in rows]
        return Points([self.ids[row] for row in rows], self.coordinates[rows], labels)
