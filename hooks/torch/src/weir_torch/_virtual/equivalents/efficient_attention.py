"""Memory-efficient attention, which also takes float32 and a bias."""

from __future__ import annotations

import math

from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.attention import Attention, Window
from weir_torch._virtual.equivalents.attention_arguments import (
    batches,
    decline_if_given,
    dropout_masks,
    store_random_state,
)
from weir_torch._virtual.seeds import Seed

_NO_MASK, _CAUSAL_FROM_START, _CAUSAL_FROM_END = range(3)


def _efficient_window(mask_type: int, size: int | None) -> Window:
    if mask_type == _NO_MASK:
        return Window()
    return Window(size - 1 if size else None, 0, aligned_at_end=mask_type == _CAUSAL_FROM_END)


@cpu_equivalent("_efficient_attention_forward")
def _efficient_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    _longest_query: int | None,
    _longest_key: int | None,
    dropout: float,
    mask_type: int,
    compute_logsumexp: bool,
    *,
    scale: float | None,
    seqlen_k: Tensor | None,
    window_size: int | None,
    results: tuple[Tensor, ...],
    seed: Seed,
) -> None:
    if query_starts is not None:
        decline_if_given(bias=bias)
    output, logsumexp, *random_state = results[:4]
    if dropout:
        # The host code has stored the same numbers already, unless a graph is capturing.
        store_random_state(seed, *random_state)
    window = _efficient_window(mask_type, window_size)
    attention = Attention(scale, window, bias, dropout_masks(dropout, *random_state))
    logsumexp.fill_(math.inf)  # Its rows are padded to a multiple of 32.
    for batch in batches(query_starts, key_starts, seqlen_k):
        attended, sums = attention.forward(*batch.operands(query, key, value))
        batch.queries(output).copy_(attended)
        if compute_logsumexp:
            logsumexp[batch.index, :, : sums.shape[2]] = sums


@cpu_equivalent("_efficient_attention_backward")
def _efficient_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    output: Tensor,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    _longest_query: int,
    _longest_key: int,
    logsumexp: Tensor,
    dropout: float,
    seed: Tensor,
    offset: Tensor,
    mask_type: int,
    needs_bias_grad: bool,
    *,
    scale: float | None,
    window_size: int | None,
    num_splits_key: int | None,
    shared_storage_dqdkdv: bool,
    results: tuple[Tensor, ...],
) -> None:
    """The splits and the shared storage affect only how the work and the results are laid out."""
    window = _efficient_window(mask_type, window_size)
    attention = Attention(scale, window, bias, dropout_masks(dropout, seed, offset))
    for batch in batches(query_starts, key_starts):
        attended = batch.queries(output)
        saved = attended, logsumexp[batch.index, :, : attended.shape[2]]
        operands = batch.operands(query, key, value)
        grads = attention.backward(batch.queries(grad), *operands, *saved, needs_bias_grad)
        batch.store_gradients(results, grads)
        if needs_bias_grad:
            results[3].copy_(grads[3])
