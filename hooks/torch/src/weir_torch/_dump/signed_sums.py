"""Computes a tensor's probe and sketch, as docs/reference/formats/dump.md defines them."""

from __future__ import annotations

import functools

import torch

_CELLS = 1021
_SKETCH_SIZE = 16
_GOLDEN_RATIO = 0x9E3779B97F4A7C15 - (1 << 64)
_CACHED_SIGNS = 1 << 22

BLOCK_ELEMENTS = 257 * _CELLS
"""Small enough that a block stays in the processor's cache from one pass to the next.

It is just over a power of two, so that tensors of the usual sizes leave no tiny block at the end.
"""


class SignedSums:
    """Adds up one tensor's elements, block by block, with the probe's signs and in cells."""

    def __init__(self, signs: ProbeSigns) -> None:
        self._signs = signs
        self._count = 0
        self._cells: torch.Tensor | None = None

    def add(self, doubles: torch.Tensor, first: int | None = None) -> None:
        """Adds consecutive elements, which must be finite and contiguous, and overwrites them.

        By default they follow those that were added last.
        """
        first, count = self._count if first is None else first, doubles.numel()
        self._count = first + count
        doubles.mul_(self._signs.between(first, first + count))
        rows, rest = divmod(count, _CELLS)
        if rows:
            cells = doubles.as_strided((rows, _CELLS), (_CELLS, 1)).sum(0)
            if rest:
                cells[:rest].add_(doubles[count - rest :])
        else:
            cells = torch.constant_pad_nd(doubles, (0, _CELLS - count))
        if first % _CELLS:
            cells = cells.roll(first % _CELLS)
        self._cells = cells if self._cells is None else self._cells.add_(cells)

    def add_at(self, doubles: torch.Tensor, positions: torch.Tensor) -> None:
        """Like `add`, for elements with any flat indices. It overwrites those too."""
        cells = positions % _CELLS
        doubles.mul_(_signs_at(positions.add_(1)))
        sums = torch.bincount(cells, doubles, _CELLS)
        self._cells = sums if self._cells is None else self._cells.add_(sums)

    def result(self) -> tuple[float, list[float]]:
        """The probe, and the sketch."""
        if self._cells is None:
            return 0.0, [0.0] * _SKETCH_SIZE
        probe, *sketch = _cell_weights().mv(self._cells).tolist()
        return probe, sketch


class ProbeSigns:
    """The pseudo-random sign of each position. It keeps those that most tensors need."""

    def __init__(self) -> None:
        self._cached = _probe_signs(0, 0)

    def between(self, first: int, end: int) -> torch.Tensor:
        if end > _CACHED_SIGNS:
            return _probe_signs(first, end)
        if end > self._cached.numel():
            self._cached = _probe_signs(0, min(_CACHED_SIGNS, 2 * end))
        return self._cached[first:end]


def _probe_signs(first: int, end: int) -> torch.Tensor:
    return _signs_at(torch.arange(first + 1, end + 1, dtype=torch.int64, device="cpu"))


def _signs_at(positions: torch.Tensor) -> torch.Tensor:
    """Positions count from 1, and are overwritten."""
    return _signs_of(positions.mul_(positions).mul_(_GOLDEN_RATIO))


@functools.cache
def _cell_weights() -> torch.Tensor:
    """Each cell's weight in the probe, and then its sign in each sum of the sketch."""
    hashes = torch.arange(1, _CELLS + 1, dtype=torch.int64, device="cpu")
    for _ in range(4):
        hashes = (hashes ^ (hashes >> 32 & 0xFFFF_FFFF)) * _GOLDEN_RATIO
    signs = [_signs_of(hashes << bit) for bit in range(_SKETCH_SIZE)]
    return torch.stack([torch.ones_like(signs[0]), *signs])


def _signs_of(hashes: torch.Tensor) -> torch.Tensor:
    return hashes.bitwise_right_shift_(63).bitwise_or_(1).double()
