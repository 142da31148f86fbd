"""Computes a shard's share of the probe and the sketch of its whole tensor."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from weir_torch._dump import host_copy
from weir_torch._dump.json_numbers import json_number
from weir_torch._dump.parallel.layout import Layout, Range
from weir_torch._dump.signed_sums import ProbeSigns, SignedSums
from weir_torch._dump.tensor_statistics import Widener


def share_of(
    shard: torch.Tensor, layout: Layout, widener: Widener, signs: ProbeSigns
) -> dict[str, object]:
    """The fields that this adds to `layout`. There are none if the shard does not fit its place."""
    shape = (math.prod(layout.shape),) if layout.flat else layout.shape
    axes = [layout.ranges.get(axis, [(0, size)]) for axis, size in enumerate(shape)]
    sizes = tuple(sum(length for _, length in ranges) for ranges in axes)
    if shard.is_complex() or shard.numel() != math.prod(sizes):
        return {}
    sums, done = SignedSums(signs), 0
    is_consecutive = set(layout.ranges) == {0} and len(axes[0]) == 1
    indices = [] if is_consecutive or not shard.numel() else list(map(_indices_in, axes))
    for chunk in host_copy.host_chunks(shard):
        for _, doubles in widener.blocks(chunk):
            doubles.nan_to_num_(0.0, 0.0, 0.0)
            if is_consecutive:
                sums.add(doubles, axes[0][0][0] * math.prod(shape[1:]) + done)
            else:
                sums.add_at(doubles, _positions(indices, shape, done, doubles.numel()))
            done += doubles.numel()
    probe, sketch = sums.result()
    return {"probe": json_number(probe), "sketch": list(map(json_number, sketch))}


def _indices_in(ranges: Sequence[Range]) -> torch.Tensor:
    return torch.cat([torch.arange(start, start + count, device="cpu") for start, count in ranges])


def _positions(
    indices: Sequence[torch.Tensor], shape: Sequence[int], first: int, count: int
) -> torch.Tensor:
    """The flat indices in the whole of some consecutive elements of the shard."""
    row_length = len(indices[-1])
    rows = torch.arange(first // row_length, (first + count - 1) // row_length + 1, device="cpu")
    starts = torch.zeros_like(rows)
    for axis in reversed(range(len(shape) - 1)):
        starts += indices[axis][rows % len(indices[axis])] * math.prod(shape[axis + 1 :])
        rows //= len(indices[axis])
    return (starts[:, None] + indices[-1]).view(-1)[first % row_length :][:count]
