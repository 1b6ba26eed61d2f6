"""How common a class is among the labels."""

import numpy as np

from stream_app.graph.arrays import Floats, tight
from stream_app.learners.auto.evidence.block import Block, FirstWeight, positions
from stream_app.learners.auto.evidence.site import Site

FIRST_WEIGHTS = {"log_share": FirstWeight(linked=0.05, alone=1.0, observed=0.7)}
COLUMN = positions(FIRST_WEIGHTS)


class ClassPrior(Block):
    name = "prior"
    part = "prior"
    first_weights = FIRST_WEIGHTS

    @staticmethod
    @tight
    def fill(arrays: None, site: Site, columns: Floats) -> None:
        for row in range(len(columns)):
            columns[row, COLUMN.log_share] = np.log(site.candidates.priors[row])
