"""Whether a class is that of the nearest label on the spine.

The spine lines up all the users of a shared device, however many. So where vertices have kinds, its
class counts only if the walk meets that class too.
"""

from stream_app.graph.arrays import Floats, tight
from stream_app.learners.auto.evidence.block import Block, FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site

FIRST_WEIGHTS = {"is_nearest": FirstWeight(linked=0.2)}
COLUMN = positions(FIRST_WEIGHTS)


class SpineLabel(Block):
    name = "spine"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @tight
    def fill(arrays: None, site: Site, columns: Floats) -> None:
        if site.nearest >= 0:
            row = site.candidates.rows[site.graph.labels[site.nearest]]
            if len(site.graph.kinds) == 0 or site.candidates.stopped[row] > 0:
                columns[row, COLUMN.is_nearest] = 1
