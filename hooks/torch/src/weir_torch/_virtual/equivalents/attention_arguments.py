"""What the fused attention operators share: their batches and their random state.

Flash and memory-efficient attention take tensors of the shape (batch, positions, heads, features).
The `_scaled_dot_product_*` operators need no equivalents, since they only call the fused ones.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.equivalents.dropout_masks import DropoutMasks
from weir_torch._virtual.host_views import NotComputableError
from weir_torch._virtual.seeds import Seed


@dataclass(frozen=True)
class Batch:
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


def batches(
    query_starts: Tensor | None, key_starts: Tensor | None, key_counts: Tensor | None = None
) -> Iterator[Batch]:
    if query_starts is None or key_starts is None:
        yield Batch(slice(None), slice(None), slice(None))
        return
    bounds = (itertools.pairwise(map(int, starts)) for starts in (query_starts, key_starts))
    for index, (queries, (first_key, end)) in enumerate(zip(*bounds, strict=True)):
        if key_counts is not None:
            end = first_key + int(key_counts[index])
        yield Batch(slice(index, index + 1), slice(*queries), slice(first_key, end))


def dropout_masks(probability: float, *random_state: Tensor) -> DropoutMasks | None:
    if not probability:
        return None
    seed, offset = (int(each.view(torch.int64)) for each in random_state)
    return DropoutMasks(probability, (seed, offset))


def store_random_state(seed: Seed, *tensors: Tensor) -> None:
    for tensor, number in zip(tensors, seed, strict=True):
        tensor.view(torch.int64).fill_((number + 2**63) % 2**64 - 2**63)


def decline_if_given(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and value is not False:
            raise NotComputableError(f"its argument `{name}` is not supported")
