"""Counting events by the hour of the day, or of the week, in a few sums.

A moment's phase is the first terms of a Fourier series, scaled so that the dot product of two
phases is Fejér's kernel: large at the same hour, small far from it, and never negative. A sum of
phases therefore tells how many events came near any hour.
"""

import numpy as np

from stream_app.graph.arrays import Floats, Singles, kernel, tight

DAY = 86_400.0
WEEK = 604_800.0


@kernel
def phase_of(moment: float, period: float, terms: int, is_time: bool) -> Floats:
    """A moment's phase, in an odd number of terms. It is all zeros unless the moment is a time."""
    phase = np.zeros(terms)
    if not is_time:
        return phase
    angle = 2 * np.pi * (moment % period) / period
    rotation = complex(np.cos(angle), np.sin(angle))
    harmonic = 1 + 0j
    phase[0] = 1
    for k in range(1, terms // 2 + 1):
        harmonic *= rotation
        size = np.sqrt(2 - 2 * k / (terms // 2 + 1))
        phase[2 * k - 1] = size * harmonic.real
        phase[2 * k] = size * harmonic.imag
    return phase


@tight
def count_near(sums: Floats | Singles, first: int, phase: Floats) -> float:
    """How many events came near a phase. Their own phases were added up in `sums[first:]`."""
    total = 0.0
    for k in range(len(phase)):
        total += sums[first + k] * phase[k]
    return max(total, 0.0)
