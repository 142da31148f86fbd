"""The magnitudes that cancel inside operators' usual formulas, which conditioning does not show.

Each function takes a call's inputs and one result of the reference, and gives its least scale.
"""

from __future__ import annotations

import math

from torch import Tensor

from weir_torch._numerics.precision.arguments import Arguments, first_tensor, tensors_in
from weir_torch._numerics.precision.scales import typical

_LEAST_NORMAL_FLOAT16 = 2.0**-14


def against_one(*_: object) -> float:
    """As in `exp(x) - 1`, or in the logarithm of a sum that is close to 1."""
    return 1.0


def against_input(inputs: Arguments, _result: Tensor) -> Tensor:
    """As in GELU's `x * (1 + erf(x))`."""
    return first_tensor(inputs).abs()


def in_derivative(inputs: Arguments, _result: Tensor) -> Tensor:
    """A saturated activation's derivative is a difference of numbers near 1."""
    return 2 * first_tensor(inputs).abs()


def in_gates(inputs: Arguments, _result: Tensor) -> float:
    """Gates saturate like any activation, and backward multiplies them by a gradient and input."""
    gradients = [typical(each.abs()) for name, each in tensors_in(inputs) if "grad" in name]
    input = inputs.get("input", inputs.get("self", first_tensor(inputs)))
    return max(gradients) * max(1, typical(input.abs())) / 4 if gradients else 1 / 16


def in_attention_weights(inputs: Arguments, _result: Tensor) -> float:
    """Kernels hold the weights in 16 bits, where a small one underflows before it is multiplied."""
    operands = first_tensor(inputs), inputs["query"], inputs["key"], inputs["value"]
    largest = max((float(each.abs().max()) for each in operands if each.numel()), default=0.0)
    return largest * _LEAST_NORMAL_FLOAT16


def in_variance(inputs: Arguments, result: Tensor) -> Tensor | float:
    """The CPU's channels-last group norm subtracts the squared mean from the mean square."""
    groups = inputs["input"].reshape(inputs["N"] * inputs["group"], -1)
    ratio = groups.mean(1).square() / (groups.var(1, correction=0) + inputs["eps"])
    drift = 1 + math.sqrt(groups.shape[1]) / 32
    return (result.abs() + typical(result.abs())) * float(ratio.max()) * drift


def in_coordinates(inputs: Arguments, _result: Tensor) -> float:
    """A position is rounded before it weighs its neighbours, so the error grows with the size."""
    tensors = [each for _, each in tensors_in(inputs) if each.numel()]
    sizes = [*inputs.get("input_size", ()), *(inputs.get("output_size") or ())]
    longest = max(sizes + [size for each in tensors for size in each.shape[2:]], default=1)
    return float(tensors[0].abs().max()) * max(1.0, longest / 32) if tensors else 0.0
