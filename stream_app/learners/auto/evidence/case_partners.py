"""The confirmed cases among a vertex's partners and peers, in each relation and direction.

This tells the victim who paid a fraud from the mule whom the fraud paid.
"""

from collections.abc import Iterator

import numpy as np

from stream_app.graph.arrays import Floats, Ints, kernel
from stream_app.learners.auto.evidence.activity_block import ActivityBlock
from stream_app.learners.auto.evidence.block import FirstWeight, positions
from stream_app.learners.auto.evidence.partners import count_labels
from stream_app.learners.auto.evidence.site import Site

PER_CHANNEL = "log_cases", "root_case_share", "root_case_share_of_peers"
COLUMN = positions(PER_CHANNEL)

_CASE, _CLEARED, _OPEN = range(3)


@kernel
def _rows_by_class(classes: int, positive: int) -> Ints:
    rows = np.full(classes, _CLEARED, np.int32)
    if positive >= 0:
        rows[positive] = _CASE
    return rows


class CasePartners(ActivityBlock):
    name = "case_partners"
    part = "graph"

    def list_columns(self) -> Iterator[tuple[str, FirstWeight]]:
        return self.in_each_channel(PER_CHANNEL)

    def arrays(self) -> None:  # type: ignore[override]
        return None

    @staticmethod
    @kernel
    def fill(arrays: None, site: Site, columns: Floats) -> None:
        channels = columns.shape[1] // len(PER_CHANNEL)
        row_of = _rows_by_class(len(site.graph.sizes), site.candidates.classes[0])
        counts = count_labels(site.graph, site.vertex, site.hidden, channels, row_of, _OPEN)
        for channel in range(channels):
            partners = counts.partners[channel]
            peers = counts.peers[channel]
            all_partners = partners[_CASE] + partners[_CLEARED] + partners[_OPEN]
            all_peers = peers[_CASE] + peers[_CLEARED] + peers[_OPEN]
            own = columns[0, channel * len(PER_CHANNEL) :]
            own[COLUMN.log_cases] = np.log(1 + partners[_CASE])
            own[COLUMN.root_case_share] = np.sqrt(partners[_CASE] / (all_partners + 1))
            own[COLUMN.root_case_share_of_peers] = np.sqrt(peers[_CASE] / (all_peers + 1))
