"""References for fused attention and recurrent layers, built from a virtual GPU's computations."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from weir_torch._numerics.precision.arguments import Arguments, first_tensor
from weir_torch._virtual.equivalents import layer_norm, recurrence
from weir_torch._virtual.equivalents.attention import Attention, Window
from weir_torch._virtual.equivalents.recurrence import Recurrence, State, Weights

_LSTM_MODE = 2
_PADDED_QUERIES = 32


def _attention_of(inputs: Arguments, aligned_at_end: bool) -> Attention:
    window = Window(after=0 if inputs["is_causal"] else None, aligned_at_end=aligned_at_end)
    bias = inputs.get("attn_bias")
    bias = None if bias is None else bias[(None,) * (4 - bias.dim())]
    return Attention(inputs["scale"], window, bias)


def _attention(inputs: Arguments, aligned_at_end: bool = False) -> tuple[Tensor, Tensor]:
    """Kernels mark a query that sees no key in different ways, so its log-sum-exp is left open."""
    operands = inputs["query"], inputs["key"], inputs["value"]
    output, logsumexp = _attention_of(inputs, aligned_at_end).forward(*operands)
    return output, logsumexp.masked_fill((logsumexp == 0) | (logsumexp < -1e4), math.nan)


def _efficient_attention(inputs: Arguments) -> tuple[Tensor, Tensor]:
    output, logsumexp = _attention(inputs)
    padding = -logsumexp.shape[-1] % _PADDED_QUERIES
    return output, torch.constant_pad_nd(logsumexp, (0, padding), math.nan)


def _attention_backward(inputs: Arguments, aligned_at_end: bool = False) -> tuple[Any, ...]:
    query = inputs["query"]
    logsumexp = inputs["logsumexp"].flatten(2)[..., : query.shape[2]]  # it may be padded
    operands = query, inputs["key"], inputs["value"]
    attention = _attention_of(inputs, aligned_at_end)
    return attention.backward(first_tensor(inputs), *operands, inputs["out"], logsumexp)[:3]


def _lstm_layer(inputs: Arguments) -> Recurrence:
    if inputs["mode"] != _LSTM_MODE or inputs["batch_sizes"]:
        raise NotImplementedError("oneDNN computes only an LSTM on sequences of one length")
    input, for_input, for_hidden, *biases, hidden, cell = list(inputs.values())[:7]
    input_bias, hidden_bias = biases if inputs["has_biases"] else (None, None)
    steps, batch, _ = input.shape
    return Recurrence(
        recurrence.lstm_cell,
        Weights(for_input, for_hidden, input_bias, hidden_bias, None),
        input.flatten(0, 1),
        State(hidden.reshape(batch, -1), cell.reshape(batch, -1)),
        [batch] * steps,
        inputs["reverse"],
    )


def _onednn_lstm(inputs: Arguments) -> tuple[Tensor, ...]:
    layer = _lstm_layer(inputs)
    return layer.output.unflatten(0, inputs["input"].shape[:2]), *layer.final


def _onednn_lstm_backward(inputs: Arguments) -> tuple[Tensor | None, ...]:
    layer = _lstm_layer(inputs)

    def gradient(name: str, of: Tensor) -> Tensor:
        return torch.zeros_like(of) if inputs[name] is None else inputs[name].reshape(of.shape)

    final = State(gradient("grad_hy", layer.final.hidden), gradient("grad_cy", layer.final.cell))
    input, initial, weights = layer.backward(gradient("grad_output", layer.output), final)
    parameters = weights.input, weights.hidden, weights.input_bias, weights.hidden_bias
    return input.view(inputs["input"].shape), *parameters, *initial


def _rms_norm(inputs: Arguments) -> tuple[Tensor, Tensor]:
    """The default epsilon is that of the type in which the kernel computes."""
    input, shape, weight, epsilon = inputs.values()
    epsilon = torch.finfo(torch.float32).eps if epsilon is None else epsilon
    return layer_norm.rms_norm(input, shape, weight, epsilon)


BY_OPERATOR: dict[str, Callable[[Arguments], Any]] = {
    "_scaled_dot_product_flash_attention": functools.partial(_attention, aligned_at_end=True),
    "_scaled_dot_product_flash_attention_backward": functools.partial(
        _attention_backward, aligned_at_end=True
    ),
    "_scaled_dot_product_efficient_attention": _efficient_attention,
    "_scaled_dot_product_efficient_attention_backward": _attention_backward,
    "_scaled_dot_product_cudnn_attention": _attention,
    "_scaled_dot_product_cudnn_attention_backward": _attention_backward,
    "_fused_rms_norm": _rms_norm,
    "mkldnn_rnn_layer": _onednn_lstm,
    "mkldnn_rnn_layer_backward": _onednn_lstm_backward,
}
