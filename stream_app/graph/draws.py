"""Random numbers that are a function of a counter, so that a state needs to keep no generator."""

import numpy as np

from stream_app.graph.arrays import tight


@tight
def scrambled(counter: int) -> int:
    """A number below 2⁵³ that looks random: the finaliser of SplitMix64."""
    bits = (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))  # type: ignore[return-value]
