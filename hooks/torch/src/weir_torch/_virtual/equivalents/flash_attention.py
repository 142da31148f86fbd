"""Flash attention, whose causal masks and windows are aligned at the last key."""

from __future__ import annotations

import math

from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.attention import Attention, Window
from weir_torch._virtual.equivalents.attention_arguments import (
    Batch,
    batches,
    decline_if_given,
    dropout_masks,
    store_random_state,
)
from weir_torch._virtual.seeds import Seed


def _flash_window(is_causal: bool, left: int | None, right: int | None) -> Window:
    before, after = (None if size is None or size < 0 else size for size in (left, right))
    return Window(before, 0 if is_causal else after, aligned_at_end=True)


def _flash_logsumexp(batch: Batch, logsumexp: Tensor) -> Tensor:
    return (logsumexp if logsumexp.dim() == 3 else logsumexp[None])[..., batch.query_positions]


@cpu_equivalent("_flash_attention_forward")
def _flash_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    _longest_query: int,
    _longest_key: int,
    dropout: float,
    is_causal: bool,
    return_debug_mask: bool,
    *,
    scale: float | None,
    window_size_left: int | None,
    window_size_right: int | None,
    seqused_k: Tensor | None,
    num_splits: int | None = None,
    results: tuple[Tensor, ...],
    seed: Seed,
    **unsupported: object,
) -> None:
    decline_if_given(return_debug_mask=return_debug_mask, **unsupported)
    output, logsumexp, random_state = results[:3]
    store_random_state(seed, *random_state)
    window = _flash_window(is_causal, window_size_left, window_size_right)
    attention = Attention(scale, window, dropout=dropout_masks(dropout, *random_state))
    for batch in batches(query_starts, key_starts, seqused_k):
        queries, keys, values = batch.operands(query, key, value)
        attended, sums = attention.forward(queries, keys, values)
        # Flash attention marks the queries that see no key. They precede those that see one.
        if window.after is not None:
            sums[..., : max(0, queries.shape[2] - keys.shape[2] - window.after)] = math.inf
        batch.queries(output).copy_(attended)
        _flash_logsumexp(batch, logsumexp).copy_(sums)


@cpu_equivalent("_flash_attention_backward")
def _flash_backward(
    grad: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    output: Tensor,
    logsumexp: Tensor,
    query_starts: Tensor | None,
    key_starts: Tensor | None,
    _longest_query: int,
    _longest_key: int,
    dropout: float,
    is_causal: bool,
    random_state: Tensor,
    _unused: Tensor,
    *,
    scale: float | None,
    window_size_left: int | None,
    window_size_right: int | None,
    results: tuple[Tensor, ...],
) -> None:
    window = _flash_window(is_causal, window_size_left, window_size_right)
    masks = dropout_masks(dropout, *random_state) if dropout else None
    attention = Attention(scale, window, dropout=masks)
    for batch in batches(query_starts, key_starts):
        saved = batch.queries(output), _flash_logsumexp(batch, logsumexp)
        grads = attention.backward(batch.queries(grad), *batch.operands(query, key, value), *saved)
        batch.store_gradients(results, grads)
