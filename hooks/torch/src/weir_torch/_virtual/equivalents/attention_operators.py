"""The operators of flash, memory-efficient and cuDNN attention.

They differ in the layout of their tensors, and in how they describe masks and random state. The
`_scaled_dot_product_*` operators only call these.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.attention import Attention, Window
from weir_torch._virtual.equivalents.dropout_masks import DropoutMasks
from weir_torch._virtual.host_views import NotComputableError
from weir_torch._virtual.random_numbers import Seed

_NO_MASK, _CAUSAL_FROM_START, _CAUSAL_FROM_END = range(3)


@dataclass(frozen=True)
class _Batch:
    """Sequences of one length: a whole dense batch, or one of several that lie end to end."""

    index: slice
    query_positions: slice
    key_positions: slice

    def queries(self, tensor: Tensor) -> Tensor:
        return _heads_first(tensor)[:, :, self.query_positions]

    def keys(self, tensor: Tensor) -> Tensor:
        return _heads_first(tensor)[:, :, self.key_positions]

    def operands(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.queries(query), self.keys(key), self.keys(value)

    def store_gradients(self, results: tuple[Tensor, ...], grads: tuple[Any, ...]) -> None:
        for result, grad in zip(self.operands(*results[:3]), grads[:3], strict=True):
            result.copy_(grad)


def _heads_first(tensor: Tensor) -> Tensor:
    return (tensor if tensor.dim() == 4 else tensor[None]).transpose(1, 2)


def _batches(
    query_starts: Tensor | None, key_starts: Tensor | None, key_counts: Tensor | None = None
) -> Iterator[_Batch]:
    if query_starts is None or key_starts is None:
        yield _Batch(slice(None), slice(None), slice(None))
        return
    bounds = (itertools.pairwise(map(int, starts)) for starts in (query_starts, key_starts))
    for index, (queries, (first_key, end)) in enumerate(zip(*bounds, strict=True)):
        if key_counts is not None:
            end = first_key + int(key_counts[index])
        yield _Batch(slice(index, index + 1), slice(*queries), slice(first_key, end))


def _dropout(probability: float, *random_state: Tensor) -> DropoutMasks | None:
    if not probability:
        return None
    seed, offset = (int(each.view(torch.int64)) for each in random_state)
    return DropoutMasks(probability, (seed, offset))


def _store_random_state(seed: Seed, *tensors: Tensor) -> None:
    for tensor, number in zip(tensors, seed, strict=True):
        tensor.view(torch.int64).fill_((number + 2**63) % 2**64 - 2**63)


def _decline_if_given(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise NotComputableError(f"its argument `{name}` is not supported")


def _flash_window(is_causal: bool, left: int | None, right: int | None) -> Window:
    before, after = (None if size is None or size < 0 else size for size in (left, right))
    return Window(before, 0 if is_causal else after, aligned_at_end=True)


def _flash_logsumexp(batch: _Batch, logsumexp: Tensor) -> Tensor:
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
    _decline_if_given(return_debug_mask=return_debug_mask, **unsupported)
    output, logsumexp, random_state = results[:3]
    _store_random_state(seed, *random_state)
    window = _flash_window(is_causal, window_size_left, window_size_right)
    attention = Attention(scale, window, dropout=_dropout(dropout, *random_state))
    for batch in _batches(query_starts, key_starts, seqused_k):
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
    masks = _dropout(dropout, *random_state) if dropout else None
    attention = Attention(scale, window, dropout=masks)
    for batch in _batches(query_starts, key_starts):
        saved = batch.queries(output), _flash_logsumexp(batch, logsumexp)
        grads = attention.backward(batch.queries(grad), *batch.operands(query, key, value), *saved)
        batch.store_gradients(results, grads)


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
        _decline_if_given(bias=bias)
    output, logsumexp, *random_state = results[:4]
    if dropout:
        # The host code has stored the same numbers already, unless a graph is capturing.
        _store_random_state(seed, *random_state)
    window = _efficient_window(mask_type, window_size)
    attention = Attention(scale, window, bias, _dropout(dropout, *random_state))
    logsumexp.fill_(math.inf)  # Its rows are padded to a multiple of 32.
    for batch in _batches(query_starts, key_starts, seqlen_k):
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
    results: tuple[Tensor, ...],
    **_scheduling_options: object,
) -> None:
    window = _efficient_window(mask_type, window_size)
    attention = Attention(scale, window, bias, _dropout(dropout, seed, offset))
    for batch in _batches(query_starts, key_starts):
        attended = batch.queries(output)
        saved = attended, logsumexp[batch.index, :, : attended.shape[2]]
        operands = batch.operands(query, key, value)
        grads = attention.backward(batch.queries(grad), *operands, *saved, needs_bias_grad)
        batch.store_gradients(results, grads)
        if needs_bias_grad:
            results[3].copy_(grads[3])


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
    _decline_if_given(cum_seq_q=query_starts)
    output, logsumexp, *_, seed, offset, _ = results
    window = Window(after=0 if is_causal else None)
    attention = Attention(scale, window, _four_dimensional(bias), _dropout(dropout, seed, offset))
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
    _decline_if_given(cum_seq_q=query_starts)
    window = Window(after=0 if is_causal else None)
    attention = Attention(scale, window, _four_dimensional(bias), _dropout(dropout, seed, offset))
    sums = logsumexp.reshape(query.shape[:-1])
    return attention.backward(grad, query, key, value, output, sums)[:3]


def _four_dimensional(bias: Tensor | None) -> Tensor | None:
    return None if bias is None else bias[(None,) * (4 - bias.dim())]
