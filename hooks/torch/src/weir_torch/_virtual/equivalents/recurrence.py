"""Runs one direction of one recurrent layer over a batch of sequences, forward and backward.

Sequences are packed: the rows of each time step follow those of the step before, and the sequences
that are still running at a step are the first of the batch.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import linear

from weir_torch._virtual.equivalents import recurrent_cells


class State(NamedTuple):
    """A row for each sequence. Only an LSTM has a cell state: in the others, it has no columns."""

    hidden: Tensor
    cell: Tensor

    def copy_of_first(self, rows: int) -> State:
        return State(self.hidden[:rows].clone(), self.cell[:rows].clone())

    def replace_first(self, rows: int, new: State) -> None:
        self.hidden[:rows] = new.hidden
        self.cell[:rows] = new.cell


CellBackward = Callable[[State], tuple[Tensor, Tensor, State]]
"""From the new state's gradient to those of the input gates, hidden gates and previous state."""

Cell = Callable[[Tensor, Tensor, State], tuple[State, CellBackward]]
"""From the input gates, the hidden gates and the previous state to the new state."""


def relu_cell(input: Tensor, hidden: Tensor, previous: State) -> tuple[State, CellBackward]:
    output = (input + hidden).relu_()
    return _elman_step(output, output > 0, previous)


def tanh_cell(input: Tensor, hidden: Tensor, previous: State) -> tuple[State, CellBackward]:
    output = (input + hidden).tanh_()
    return _elman_step(output, 1 - output.square(), previous)


def _elman_step(output: Tensor, slope: Tensor, previous: State) -> tuple[State, CellBackward]:
    def backward(grad: State) -> tuple[Tensor, Tensor, State]:
        grad_gates = grad.hidden * slope
        return grad_gates, grad_gates, State(torch.zeros_like(output), grad.cell)

    return State(output, previous.cell), backward


def lstm_cell(input: Tensor, hidden: Tensor, previous: State) -> tuple[State, CellBackward]:
    output, cell, workspace = recurrent_cells.lstm_cell(input, hidden, previous.cell)

    def backward(grad: State) -> tuple[Tensor, Tensor, State]:
        grad_gates, grad_cell, _ = recurrent_cells.lstm_cell_backward(
            grad.hidden, grad.cell, previous.cell, cell, workspace
        )
        return grad_gates, grad_gates, State(torch.zeros_like(previous.hidden), grad_cell)

    return State(output, cell), backward


def gru_cell(input: Tensor, hidden: Tensor, previous: State) -> tuple[State, CellBackward]:
    output, workspace = recurrent_cells.gru_cell(input, hidden, previous.hidden)

    def backward(grad: State) -> tuple[Tensor, Tensor, State]:
        grads = recurrent_cells.gru_cell_backward(grad.hidden, workspace)
        return grads[0], grads[1], State(grads[2], grad.cell)

    return State(output, previous.cell), backward


@dataclass(frozen=True)
class Weights:
    input: Tensor
    hidden: Tensor
    input_bias: Tensor | None
    hidden_bias: Tensor | None
    projection: Tensor | None


class _Step(NamedTuple):
    rows: slice
    previous_hidden: Tensor
    unprojected_hidden: Tensor
    backward: CellBackward


class Recurrence:
    """The forward pass, which runs at construction and keeps what the backward pass needs."""

    def __init__(
        self,
        cell: Cell,
        weights: Weights,
        input: Tensor,
        initial: State,
        batch_sizes: Sequence[int],
        reverse: bool,
    ) -> None:
        self._weights = weights
        self._input = input
        self._steps: list[_Step] = []
        self.output = input.new_empty(len(input), initial.hidden.shape[1])
        self.final = initial.copy_of_first(len(initial.hidden))

        input_gates = linear(input, weights.input, weights.input_bias)
        bounds = list(itertools.pairwise(itertools.accumulate(batch_sizes, initial=0)))
        for start, end in reversed(bounds) if reverse else bounds:
            previous = self.final.copy_of_first(end - start)
            hidden_gates = linear(previous.hidden, weights.hidden, weights.hidden_bias)
            new, backward = cell(input_gates[start:end], hidden_gates, previous)
            self._steps.append(_Step(slice(start, end), previous.hidden, new.hidden, backward))
            if weights.projection is not None:
                new = State(linear(new.hidden, weights.projection), new.cell)
            self.output[start:end] = new.hidden
            self.final.replace_first(end - start, new)

    def backward(self, grad_output: Tensor, grad_final: State) -> tuple[Tensor, State, Weights]:
        """Returns the gradients of the input, of the initial state and of the weights."""
        weights = self._weights
        grad_state = grad_final.copy_of_first(len(grad_final.hidden))
        grad_input_gates = self._input.new_empty(len(self._input), len(weights.input))
        grad_hidden_gates = torch.empty_like(grad_input_gates)
        previous_hidden = torch.empty_like(self.output)
        projection = weights.projection
        grad_projection = None if projection is None else torch.zeros_like(projection)

        for step in reversed(self._steps):
            running = len(step.previous_hidden)
            grad = grad_state.copy_of_first(running)
            grad.hidden.add_(grad_output[step.rows])
            if grad_projection is not None:
                grad_projection.addmm_(grad.hidden.T, step.unprojected_hidden)
                grad = State(grad.hidden @ projection, grad.cell)
            grad_input_gates[step.rows], grad_hidden_gates[step.rows], grad = step.backward(grad)
            grad.hidden.addmm_(grad_hidden_gates[step.rows], weights.hidden)
            grad_state.replace_first(running, grad)
            previous_hidden[step.rows] = step.previous_hidden

        grad_weights = Weights(
            grad_input_gates.T @ self._input,
            grad_hidden_gates.T @ previous_hidden,
            None if weights.input_bias is None else grad_input_gates.sum(0),
            None if weights.hidden_bias is None else grad_hidden_gates.sum(0),
            grad_projection,
        )
        return grad_input_gates @ weights.input, grad_state, grad_weights
