"""cuDNN's recurrent networks: `RNN`, `LSTM` and `GRU`.

The backward operator runs the forward pass again, so cuDNN's reserve space holds only the seed of
the dropout masks. The virtual cuDNN makes that space, and the dropout state, large enough for one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from weir_torch._virtual.cpu_equivalents import cpu_equivalent
from weir_torch._virtual.equivalents import recurrence
from weir_torch._virtual.equivalents.dropout_masks import DropoutMasks
from weir_torch._virtual.equivalents.precision import widened
from weir_torch._virtual.equivalents.recurrence import Recurrence, State, Weights

_CELLS_BY_MODE = (
    recurrence.relu_cell,
    recurrence.tanh_cell,
    recurrence.lstm_cell,
    recurrence.gru_cell,
)


@dataclass(frozen=True)
class _Options:
    """The arguments that both operators take, in their order."""

    mode: int
    hidden_size: int
    projection_size: int
    layers: int
    batch_first: bool
    dropout: float
    training: bool
    bidirectional: bool
    packed_batch_sizes: list[int]

    @property
    def has_dropout(self) -> bool:
        return self.training and self.dropout > 0


class _Network:
    """The forward pass through all layers, which runs at construction."""

    def __init__(
        self, options: _Options, input: Tensor, weights: list[Tensor], initial: State, seed: int
    ) -> None:
        self._options = options
        self._layers: list[list[Recurrence]] = []
        self._dropout_factors: list[Tensor | None] = []
        self._leading_shape = self._time_first(input).shape[:-1]

        directions = 2 if options.bidirectional else 1
        weights_each = len(weights) // (options.layers * directions)
        batch_sizes = options.packed_batch_sizes or (
            [self._leading_shape[1]] * self._leading_shape[0]
        )
        masks = DropoutMasks(options.dropout, (seed, 0))
        rows = self._packed(input)
        for layer in range(options.layers):
            factors = masks.next_factors(rows) if layer and options.has_dropout else None
            self._dropout_factors.append(factors)
            rows = rows if factors is None else rows * factors
            recurrences = []
            for index in range(layer * directions, (layer + 1) * directions):
                own = weights[index * weights_each : (index + 1) * weights_each]
                recurrences.append(
                    Recurrence(
                        _CELLS_BY_MODE[options.mode],
                        self._named(own, input_size=rows.shape[1]),
                        rows,
                        State(initial.hidden[index], initial.cell[index]),
                        batch_sizes,
                        reverse=index % directions == 1,
                    )
                )
            self._layers.append(recurrences)
            rows = torch.cat([each.output for each in recurrences], 1)
        self.output = self._unpacked(rows)
        self.final = _stacked([each.final for layer in self._layers for each in layer])

    def backward(
        self, grad_output: Tensor, grad_final: State
    ) -> tuple[Tensor, State, list[Tensor]]:
        """Returns the gradients of the input, of the initial state and of the weights."""
        grad_rows = self._packed(grad_output)
        grad_finals = list(map(State, grad_final.hidden, grad_final.cell))
        grad_initials: list[State] = []
        grad_weights: list[Tensor] = []
        for layer, factors in zip(self._layers[::-1], self._dropout_factors[::-1], strict=True):
            grad_outputs = list(grad_rows.tensor_split(len(layer), 1))
            grad_inputs = []
            for each in reversed(layer):
                grad_input, grad_initial, own = each.backward(grad_outputs.pop(), grad_finals.pop())
                grad_inputs.append(grad_input)
                grad_initials.insert(0, grad_initial)
                grad_weights[:0] = [grad for grad in vars(own).values() if grad is not None]
            grad_rows = torch.stack(grad_inputs).sum(0)
            if factors is not None:
                grad_rows *= factors
        return self._unpacked(grad_rows), _stacked(grad_initials), grad_weights

    def _named(self, weights: list[Tensor], input_size: int) -> Weights:
        """Also restores the shapes, since autocast passes each weight as a single column."""
        options = self._options
        input, hidden, *others = map(widened, weights)
        projection = others.pop().view(-1, options.hidden_size) if options.projection_size else None
        input_bias, hidden_bias = [bias.flatten() for bias in others] or [None, None]
        input = input.reshape(-1, input_size)
        return Weights(input, hidden.reshape(len(input), -1), input_bias, hidden_bias, projection)

    def _time_first(self, sequences: Tensor) -> Tensor:
        transposed = self._options.batch_first and not self._options.packed_batch_sizes
        return sequences.transpose(0, 1) if transposed else sequences

    def _packed(self, sequences: Tensor) -> Tensor:
        return widened(self._time_first(sequences).flatten(0, -2))

    def _unpacked(self, rows: Tensor) -> Tensor:
        return self._time_first(rows.unflatten(0, self._leading_shape))


@cpu_equivalent("_cudnn_init_dropout_state")
def _initialize_dropout_state(
    _dropout: float, _training: bool, seed: int, *, results: tuple[Tensor], **_tensor_options: Any
) -> None:
    _seed_in(results[0]).fill_(seed)


@cpu_equivalent("_cudnn_rnn")
def _forward(
    input: Tensor,
    weights: list[Tensor],
    _weights_each: int,
    _flat_weights: Tensor | None,
    hidden: Tensor,
    cell: Tensor | None,
    *others: Any,
    results: tuple[Tensor, ...],
) -> tuple[Tensor | None, ...]:
    *settings, dropout_state = others
    options = _Options(*settings)
    seed = 0
    if options.has_dropout:
        # As in cuDNN, the state advances, and PyTorch's generator does not.
        seed = int(_seed_in(dropout_state).add_(1))
        _seed_in(results[3]).fill_(seed)
    network = _Network(options, input, weights, _state(hidden, cell), seed)
    final_cell = None if cell is None else network.final.cell
    return network.output, network.final.hidden, final_cell, None, None


@cpu_equivalent("_cudnn_rnn_backward")
def _backward(
    input: Tensor,
    weights: list[Tensor],
    _weights_each: int,
    _flat_weights: Tensor,
    hidden: Tensor,
    cell: Tensor | None,
    output: Tensor,
    grad_output: Tensor | None,
    grad_hidden: Tensor | None,
    grad_cell: Tensor | None,
    *others: Any,
) -> tuple[Tensor, Tensor, Tensor | None, list[Tensor]]:
    *settings, _dropout_state, reserve, output_mask = others
    options = _Options(*settings)
    seed = int(_seed_in(reserve)) if options.has_dropout else 0
    initial = _state(hidden, cell)
    grad_final = State(
        _or_zeros(grad_hidden, initial.hidden),
        _or_zeros(None if cell is None else grad_cell, initial.cell),
    )
    network = _Network(options, input, weights, initial, seed)
    grad_input, grad_initial, grads = network.backward(_or_zeros(grad_output, output), grad_final)
    shaped = [grad.view(weight.shape) for grad, weight in zip(grads, weights, strict=True)]
    grad_cell = None if cell is None else grad_initial.cell
    return grad_input, grad_initial.hidden, grad_cell, shaped if output_mask[3] else []


def _seed_in(space: Tensor) -> Tensor:
    return space[: torch.int64.itemsize].view(torch.int64)


def _state(hidden: Tensor, cell: Tensor | None) -> State:
    return State(widened(hidden), widened(hidden[..., :0] if cell is None else cell))


def _stacked(states: list[State]) -> State:
    return State(*map(torch.stack, zip(*states, strict=True)))


def _or_zeros(grad: Tensor | None, like: Tensor) -> Tensor:
    return widened(torch.zeros_like(like) if grad is None else grad)
