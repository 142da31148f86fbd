"""One time step of an LSTM or a GRU. `LSTMCell` and `GRUCell` call these, and so do whole layers.

A gates tensor has a row for each sequence, and its gates side by side. Each cell returns a
workspace, which holds the activations that its backward function needs.
"""

from __future__ import annotations

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents.precision import widened

_through_sigmoid = torch.ops.aten.sigmoid_backward.default
_through_tanh = torch.ops.aten.tanh_backward.default


@cpu_equivalent("_thnn_fused_lstm_cell")
def lstm_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    previous_cell: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the hidden state, the cell state and the workspace."""
    workspace = _biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)
    input, forget, candidate, output = workspace.tensor_split(4, 1)
    cell = forget.sigmoid_() * previous_cell + input.sigmoid_() * candidate.tanh_()
    return output.sigmoid_() * cell.tanh(), cell, workspace


@cpu_equivalent("_thnn_fused_lstm_cell_backward_impl")
def lstm_cell_backward(
    grad_hidden: Tensor | None,
    grad_cell: Tensor | None,
    previous_cell: Tensor,
    cell: Tensor,
    workspace: Tensor,
    has_bias: bool = False,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """Returns the gradients of either gates tensor, of the previous cell state and of a bias."""
    input, forget, candidate, output = widened(workspace).tensor_split(4, 1)
    squashed_cell = widened(cell).tanh()
    grad_hidden = torch.zeros_like(squashed_cell) if grad_hidden is None else widened(grad_hidden)
    total_grad_cell = _through_tanh(grad_hidden * output, squashed_cell)
    if grad_cell is not None:
        total_grad_cell += grad_cell
    gates = (
        _through_sigmoid(total_grad_cell * candidate, input),
        _through_sigmoid(total_grad_cell * previous_cell, forget),
        _through_tanh(total_grad_cell * input, candidate),
        _through_sigmoid(grad_hidden * squashed_cell, output),
    )
    grad_gates = torch.cat(gates, 1)
    return grad_gates, total_grad_cell * forget, grad_gates.sum(0) if has_bias else None


@cpu_equivalent("_thnn_fused_gru_cell")
def gru_cell(
    input_gates: Tensor,
    hidden_gates: Tensor,
    previous: Tensor,
    input_bias: Tensor | None = None,
    hidden_bias: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns the hidden state and the workspace."""
    input_reset, input_update, input_new = _biased(input_gates, input_bias).tensor_split(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(hidden_gates, hidden_bias).tensor_split(3, 1)
    reset = (input_reset + hidden_reset).sigmoid_()
    update = (input_update + hidden_update).sigmoid_()
    new = (input_new + reset * hidden_new).tanh_()
    workspace = torch.cat((reset, update, new, previous, hidden_new), 1)
    return new + update * (previous - new), workspace


@cpu_equivalent("_thnn_fused_gru_cell_backward")
def gru_cell_backward(
    grad: Tensor, workspace: Tensor, has_bias: bool = False
) -> tuple[Tensor, Tensor, Tensor, Tensor | None, Tensor | None]:
    """Returns the gradients of both gates tensors, of the previous state and of both biases."""
    reset, update, new, previous, hidden_new = widened(workspace).tensor_split(5, 1)
    grad_new = _through_tanh(grad * (1 - update), new)
    grad_reset = _through_sigmoid(grad_new * hidden_new, reset)
    grad_update = _through_sigmoid(grad * (previous - new), update)
    grad_input = torch.cat((grad_reset, grad_update, grad_new), 1)
    grad_hidden = torch.cat((grad_reset, grad_update, grad_new * reset), 1)
    grad_biases = (grad_input.sum(0), grad_hidden.sum(0)) if has_bias else (None, None)
    return grad_input, grad_hidden, grad * update, *grad_biases


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return widened(gates) if bias is None else widened(gates) + bias
