"""Draws dropout masks that a backward operator can draw again."""

from __future__ import annotations

from torch import Tensor

from weir_torch._virtual.seeds import Seed, cpu_generator


class DropoutMasks:
    """A sequence of masks that depends only on its seed."""

    def __init__(self, probability: float, seed: Seed) -> None:
        self._kept = 1 - probability
        self._generator = cpu_generator(seed)

    def next_factors(self, like: Tensor) -> Tensor:
        """Zero for each dropped element, and for the others the factor that preserves the mean."""
        factors = like.new_empty(like.shape).bernoulli_(self._kept, generator=self._generator)
        return factors.div_(self._kept) if self._kept else factors
