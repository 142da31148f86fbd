"""Evenly spaced ranges, which the trace stores as one strided access."""

from typing import NamedTuple


class Repeats(NamedTuple):
    """The copies of a range, as a column has them. Strides are in bytes, the outermost first."""

    counts: list[int]
    strides: list[int]

    def last_offset(self) -> int:
        return sum((n - 1) * stride for n, stride in zip(self.counts, self.strides, strict=True))
