"""Embedding bags. CUDA always returns the index tensors that the CPU's fast path leaves empty."""

from __future__ import annotations

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened

aten = torch.ops.aten

_MAX_MODE = 2


@cpu_equivalent("_embedding_bag", "_embedding_bag_forward_only")
def _embedding_bag(
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    sample_weights: Tensor | None,
    include_last_offset: bool,
    padding_index: int,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    output, _, _, max_indices = aten._embedding_bag(
        widened(weight),
        indices,
        offsets,
        scale_grad_by_freq,
        mode,
        sparse,
        widened(sample_weights),
        include_last_offset,
        padding_index,
    )
    starts = offsets[: len(output)].contiguous()
    positions = torch.arange(len(indices), device=indices.device)
    bag_of_index = torch.searchsorted(starts, positions, right=True) - 1
    bag_sizes = torch.bincount(bag_of_index[indices != padding_index], minlength=len(offsets))
    return output, bag_of_index, bag_sizes, max_indices if mode == _MAX_MODE else None
