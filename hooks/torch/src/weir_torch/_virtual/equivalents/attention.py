"""Scaled dot-product attention, forward and backward, as CUDA's fused kernels define it.

Queries, keys and values have the shape (batch, heads, positions, features). Several query heads
may share one head of keys and values.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from weir_torch._virtual.equivalents.dropout_masks import DropoutMasks
from weir_torch._virtual.equivalents.precision import widened

aten = torch.ops.aten


@dataclass(frozen=True)
class Window:
    """How many keys a query sees on each side of its own position. None is no limit."""

    before: int | None = None
    after: int | None = None
    aligned_at_end: bool = False
    """Whether the last query's position is the last key's. If not, the first ones coincide."""

    def is_plain_causal(self, queries: int, keys: int) -> bool:
        is_aligned_at_start = queries == keys or not self.aligned_at_end
        return self.before is None and self.after == 0 and is_aligned_at_start

    def hidden_keys(self, queries: int, keys: int) -> Tensor | None:
        if self.before is None and self.after is None:
            return None
        diagonal = keys - queries if self.aligned_at_end else 0
        visible = torch.ones(queries, keys, dtype=torch.bool, device="cpu")
        if self.before is not None:
            visible.triu_(diagonal - self.before)
        if self.after is not None:
            visible.tril_(diagonal + self.after)
        return ~visible


@dataclass(frozen=True)
class Attention:
    """Dropout's masks are drawn in the order of the calls, so a backward pass needs new masks."""

    scale: float | None
    window: Window
    bias: Tensor | None = None
    dropout: DropoutMasks | None = None

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the output and each query's log-sum-exp. Both are 0 if it sees no key."""
        query, key, value = _prepared(query, key, value)
        if self._suits_cpu_kernel(query, key, value):
            is_causal, mask = self._kernel_mask(query, key)
            output, logsumexp = aten._scaled_dot_product_flash_attention_for_cpu(
                query, key, value, 0.0, is_causal, attn_mask=mask, scale=self.scale
            )
            return output, logsumexp
        scores = self._scores(query, key)
        logsumexp = scores.logsumexp(-1)
        logsumexp.masked_fill_(logsumexp.isneginf(), 0)
        weights = scores.sub_(logsumexp[..., None]).exp_()
        if self.dropout is not None:
            weights *= self.dropout.next_factors(weights)
        return weights @ value, logsumexp

    def backward(
        self,
        grad: Tensor,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        output: Tensor,
        logsumexp: Tensor,
        needs_bias_grad: bool = False,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """Returns the gradients of the query, the key, the value and the bias.

        It trusts `output` and `logsumexp`. Ring attention passes those of the whole sequence with
        one block of its keys.
        """
        key_heads = key.shape[1]
        grad, output = widened(grad), widened(output)
        query, key, value = _prepared(query, key, value)
        grad_bias = None
        if self._suits_cpu_kernel(query, key, value) and not needs_bias_grad:
            is_causal, mask = self._kernel_mask(query, key)
            tensors = grad, query, key, value, output, logsumexp
            kernel = aten._scaled_dot_product_flash_attention_for_cpu_backward
            grad_query, grad_key, grad_value = kernel(
                *tensors, 0.0, is_causal, attn_mask=mask, scale=self.scale
            )
        else:
            weights = self._scores(query, key).sub_(logsumexp[..., None]).exp_()
            factors = 1 if self.dropout is None else self.dropout.next_factors(weights)
            grad_weights = (grad @ value.mT).mul_(factors)
            grad_scores = grad_weights.sub_((grad * output).sum(-1, keepdim=True)).mul_(weights)
            grad_query = grad_scores @ key * self._scale_for(query)
            grad_key = grad_scores.mT @ query * self._scale_for(query)
            grad_value = weights.mul_(factors).mT @ grad
            if needs_bias_grad and self.bias is not None:
                grad_bias = grad_scores.sum_to_size(self.bias.shape)
        return grad_query, _merged(grad_key, key_heads), _merged(grad_value, key_heads), grad_bias

    def _suits_cpu_kernel(self, query: Tensor, key: Tensor, value: Tensor) -> bool:
        """The CPU's fused kernel is preferred, since it never holds all the scores in memory."""
        is_empty = not query.numel() or not key.numel()
        return self.dropout is None and query.shape[-1] == value.shape[-1] and not is_empty

    def _kernel_mask(self, query: Tensor, key: Tensor) -> tuple[bool, Tensor | None]:
        if self.bias is None and self.window.is_plain_causal(query.shape[2], key.shape[2]):
            return True, None
        return False, self._additive_mask(query, key)

    def _additive_mask(self, query: Tensor, key: Tensor) -> Tensor | None:
        hidden = self.window.hidden_keys(query.shape[2], key.shape[2])
        if hidden is None:
            return widened(self.bias)
        bias = query.new_zeros(()) if self.bias is None else widened(self.bias)
        return torch.where(hidden, -math.inf, bias)

    def _scores(self, query: Tensor, key: Tensor) -> Tensor:
        scores = (query @ key.mT).mul_(self._scale_for(query))
        mask = self._additive_mask(query, key)
        return scores if mask is None else scores.add_(mask)

    def _scale_for(self, query: Tensor) -> float:
        return 1 / math.sqrt(query.shape[-1]) if self.scale is None else self.scale


def _prepared(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Widens the tensors, and gives each query head its own keys and values."""
    if key.shape[1] != query.shape[1]:
        sharing = query.shape[1] // key.shape[1]
        key, value = key.repeat_interleave(sharing, 1), value.repeat_interleave(sharing, 1)
    return widened(query), widened(key), widened(value)


def _merged(grad: Tensor, key_heads: int) -> Tensor:
    return grad if grad.shape[1] == key_heads else grad.unflatten(1, (key_heads, -1)).sum(2)
