"""Multi-head attention's inference path over nested tensors, where no fused kernel applies."""

from __future__ import annotations

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened

aten = torch.ops.aten


@cpu_equivalent("_transform_bias_rescale_qkv", nested=True)
def _split_into_heads(
    sequences: Tensor, bias: Tensor, heads: int, *, results: tuple[Tensor, ...]
) -> None:
    """CUDA pads the sequences with zeros, and to a multiple of 8 positions. The CPU does not."""
    for index, sequence in enumerate(sequences.unbind()):
        parts = aten._transform_bias_rescale_qkv(widened(sequence)[None], widened(bias), heads)
        for result, part in zip(results, parts, strict=True):
            result[index].zero_()[:, : len(sequence)].copy_(part[0])
