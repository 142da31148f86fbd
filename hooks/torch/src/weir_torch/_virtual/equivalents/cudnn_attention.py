"""cuDNN's attention, whose tensors have the shape (batch, heads, positions, features)."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.attention import Attention, Window
from weir_torch._virtual.equivalents.attention_arguments import (
    decline_if_given,
    dropout_masks,
)


def _allocate_cudnn_results(
    query: Tensor,
    _key: Tensor,
    value: Tensor,
    _bias: Tensor | None,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    longest_query: int,
    longest_key: int,
    compute_logsumexp: bool,
    dropout: float,
    *_others: object,
    **_options: object,
) -> tuple[Any, ...]:
    """cuDNN's host code compiles a graph of kernels, which a library that does no work cannot."""
    like_query = sorted(range(query.dim() - 1), key=lambda dimension: -query.stride(dimension))
    output = torch.empty_permuted(
        (*query.shape[:-1], value.shape[-1]),
        (*like_query, query.dim() - 1),
        dtype=query.dtype,
        device=query.device,
    )
    logsumexp = None
    if compute_logsumexp:
        logsumexp = query.new_empty((*query.shape[:-1], 1), dtype=torch.float32)
    seed, offset = (query.new_empty((), dtype=torch.int64) for _ in range(2))
    if dropout:
        seed.random_()
        offset.zero_()
    lengths = query_starts, key_starts, longest_query, longest_key
    return output, logsumexp, *lengths, seed, offset, None


@cpu_equivalent("_cudnn_attention_forward", host_code=_allocate_cudnn_results)
def _cudnn_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    query_starts: Tensor | None,
    _key_starts: Tensor | None,
    _longest_query: int,
    _longest_key: int,
    compute_logsumexp: bool,
    dropout: float,
    is_causal: bool,
    _return_debug_mask: bool,
    *,
    scale: float | None,
    results: tuple[Tensor, ...],
) -> None:
    decline_if_given(cum_seq_q=query_starts)
    output, logsumexp, *_, seed, offset, _ = results
    window = Window(after=0 if is_causal else None)
    attention = Attention(
        scale, window, _four_dimensional(bias), dropout_masks(dropout, seed, offset)
    )
    attended, sums = attention.forward(query, key, value)
    output.copy_(attended)
    if compute_logsumexp:
        logsumexp.copy_(sums[..., None])


def _allocate_cudnn_gradients(
    _grad: Tensor, *others: Tensor, **_options: object
) -> tuple[Tensor, ...]:
    return tuple(map(torch.empty_like, others[:3]))


@cpu_equivalent("_cudnn_attention_backward", host_code=_allocate_cudnn_gradients)
def _cudnn_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    output: Tensor,
    logsumexp: Tensor,
    seed: Tensor,
    offset: Tensor,
    bias: Tensor | None,
    query_starts: Tensor | None,
    _key_starts: Tensor | None,
    _longest_query: int,
    _longest_key: int,
    dropout: float,
    is_causal: bool,
    *,
    scale: float | None,
) -> tuple[Tensor, Tensor, Tensor]:
    decline_if_given(cum_seq_q=query_starts)
    window = Window(after=0 if is_causal else None)
    attention = Attention(
        scale, window, _four_dimensional(bias), dropout_masks(dropout, seed, offset)
    )
    sums = logsumexp.reshape(query.shape[:-1])
    return attention.backward(grad, query, key, value, output, sums)[:3]


def _four_dimensional(bias: Tensor | None) -> Tensor | None:
    return None if bias is None else bias[(None,) * (4 - bias.dim())]
