"""The lengths of the sums in each family of operators. Each may overestimate."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from weir_torch._numerics.precision.arguments import Arguments, first_tensor, tensors_in
from weir_torch._numerics.precision.error_model import Sums, SumsOf

_ATTENTION_BLOCK = 32
_CASCADE_DEPTH = 64


def _ratio(inputs: Arguments, result: Tensor) -> int:
    largest = max((each.numel() for _, each in tensors_in(inputs)), default=1)
    return max(1, int(-(-largest // max(result.numel(), 1))))


def stored(sums: SumsOf) -> SumsOf:
    """The same sums, where a kernel adds each term to a partial sum in the result's type."""

    def with_stores(inputs: Arguments, key: str, result: Tensor) -> Sums:
        terms = sums(inputs, key, result).terms
        return Sums(terms, terms)

    return with_stores


def reduction(inputs: Arguments, _key: str, result: Tensor) -> Sums:
    return Sums(_ratio(inputs, result))


def loss(inputs: Arguments, _key: str, result: Tensor) -> Sums:
    """Each sample's loss is stored, and some kernels add them up in a tree of stored sums."""
    terms = _ratio(inputs, result)
    return Sums(terms, min(terms, _CASCADE_DEPTH))


def likelihood(inputs: Arguments, key: str, result: Tensor) -> Sums:
    return loss({"target": inputs["target"]}, key, result)


def along_dim(inputs: Arguments, *_: object) -> Sums:
    tensor = first_tensor(inputs)
    return Sums(tensor.shape[inputs["dim"]] if tensor.dim() else 1)


def product(left: str) -> SumsOf:
    def sums(inputs: Arguments, *_: object) -> Sums:
        return Sums(inputs[left].shape[-1] + 1)

    return sums


def summed_products(inputs: Arguments, *_: object) -> Sums:
    matrices, _, length = inputs["batch1"].shape
    return Sums(matrices * length + 1, matrices)


def convolution(inputs: Arguments, key: str, _result: Tensor) -> Sums:
    weight, input, grad = inputs["weight"], inputs["input"], inputs.get("grad_output")
    if key != "0":
        positions = max(math.prod(each.shape[2:]) for each in (input, inputs["grad_output"]))
        return Sums(len(input) * positions, len(input))
    kernel = math.prod(weight.shape[2:])
    spreads = inputs.get("transposed", "output_padding" in inputs) == (grad is None)
    channels = weight.shape[0] // inputs["groups"] if spreads else weight.shape[1]
    return Sums(channels * kernel + 1, kernel if spreads else 1)


def pooling(inputs: Arguments, _key: str, result: Tensor) -> Sums:
    """Adaptive windows overlap by up to one element on each side."""
    kernel = inputs.get("kernel_size")
    if not kernel:
        return Sums(8 * _ratio({"": first_tensor(inputs)}, result))
    return Sums(math.prod(kernel) if len(kernel) > 1 else kernel[0] ** 3)


def bags(inputs: Arguments, *_: object) -> Sums:
    return Sums(inputs["indices"].numel())


def layer_norm(inputs: Arguments, key: str, result: Tensor) -> Sums:
    if key != "0" and "grad_out" in inputs:
        rows = _ratio(inputs, result)
        return Sums(rows, rows)
    return Sums(math.prod(inputs["normalized_shape"]))


def batch_norm(inputs: Arguments, *_: object) -> Sums:
    input = inputs["input"]
    return Sums(input.numel() // max(input.shape[1], 1))


def group_norm(inputs: Arguments, key: str, _result: Tensor) -> Sums:
    of_parameter = key != "0" and "grad_out" in inputs
    return Sums(inputs["HxW"] * (inputs["N"] if of_parameter else inputs["C"] // inputs["group"]))


def attention(inputs: Arguments, *_: object) -> Sums:
    """The backward kernels add each block of positions to the stored gradients."""
    query, key = inputs["query"], inputs["key"]
    positions = max(query.shape[-2], key.shape[-2])
    blocks = 1 + positions // _ATTENTION_BLOCK
    return Sums(positions + query.shape[-1], blocks if "logsumexp" in inputs else 0)


def unknown(inputs: Arguments, _key: str, result: Tensor) -> Sums:
    operands = [each for _, each in tensors_in(inputs) if each.dtype is not torch.uint8]
    longest = max((max(each.shape, default=1) for each in operands), default=1)
    terms = max(_ratio({"": operands}, result), longest)
    return Sums(terms, terms)
