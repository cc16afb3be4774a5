"""Random numbers that depend only on their position, so NumPy and CuPy draw the same ones."""

import math
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any


class Random:
    """SplitMix64 of a counter, in the array module `xp`."""

    def __init__(self, xp: Any, seed: int) -> None:
        self.xp = xp
        self._counter = seed << 40

    def uniform(self, count: int) -> Array:
        """In [0, 1)."""
        z = self.xp.arange(self._counter, self._counter + count, dtype=np.uint64)
        self._counter += count
        for multiplier, shift in (
            (0x9E3779B97F4A7C15, 30),
            (0xBF58476D1CE4E5B9, 27),
            (0x94D049BB133111EB, 31),
        ):
            z *= np.uint64(multiplier)
            z ^= z >> np.uint64(shift)
        return (z >> np.uint64(11)).astype(np.float64) * 2.0**-53

    def weights(self, count: int) -> Array:
        return self.uniform(count) + 0.5

    def normal(self, count: int) -> Array:
        """Box and Muller's transform."""
        radius = self.xp.sqrt(self.xp.log(self.uniform(count) + 2.0**-53) * -2.0)
        return radius * self.xp.cos(self.uniform(count) * (2 * math.pi))

    def index(self, count: int, levels: int) -> Array:
        return (self.uniform(count) * float(levels)).astype(np.int64)

    def heavy_tailed(self, count: int, levels: int) -> Array:
        """floor(levels U³)."""
        u = self.uniform(count)
        return (u * u * u * float(levels)).astype(np.int64)
