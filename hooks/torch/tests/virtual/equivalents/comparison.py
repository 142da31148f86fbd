"""Compares a computation on the virtual GPU with the same one on the CPU, gradients included."""

import copy
import inspect

import torch
from torch import nn
from torch.utils._pytree import tree_leaves

TOLERANCES = {torch.float64: 1e-10, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def assert_close(actual, expected, dtype=torch.float32):
    """The tolerance is relative to a tensor's largest element, or to 1 if that is smaller."""
    for got, wanted in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        wanted = wanted.detach().cpu().double()
        scale = max(1, wanted.abs().max().item()) if wanted.numel() else 1
        tolerance = TOLERANCES[dtype] * scale
        torch.testing.assert_close(got.detach().cpu().double(), wanted, atol=tolerance, rtol=0)


def compare(function, *inputs, reference=None, dtype=torch.float32, backward=True):
    """The CPU gets the same rounded inputs, but computes in at least float32.

    An input may be a module, and so may the function. Their buffers are compared too.
    """
    if isinstance(function, nn.Module):
        function, inputs = nn.Module.__call__, (function, *inputs)
    rounded = [converted(each, "cpu", dtype) for each in inputs]
    wide = torch.promote_types(dtype, torch.float32)
    expected = observed(reference or function, rounded, "cpu", wide, backward)
    assert_close(observed(function, rounded, "cuda", dtype, backward), expected, dtype)


def converted(value, device, dtype):
    if isinstance(value, nn.Module):
        return copy.deepcopy(value).to(device, dtype)
    if isinstance(value, torch.Tensor):
        return value.to(device, dtype if value.is_floating_point() else None, copy=True)
    return value


def observed(function, inputs, device, dtype, backward):
    inputs = [converted(each, device, dtype) for each in inputs]
    modules = [each for each in inputs if isinstance(each, nn.Module)]
    leaves = [each.requires_grad_() for each in inputs if is_floating(each)]
    leaves += [each for module in modules for each in module.parameters()]
    with torch.set_grad_enabled(backward):
        outputs = [each for each in tree_leaves(function(*inputs)) if is_floating(each)]
    grads = []
    if backward:
        generator = torch.Generator().manual_seed(0)
        weights = [torch.randn(each.shape, generator=generator).to(each) for each in outputs]
        grads = torch.autograd.grad(outputs, leaves, weights)
    return [*outputs, *grads, *(each for module in modules for each in module.buffers())]


def is_floating(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def checks_in(module):
    functions = inspect.getmembers(module, inspect.isfunction)
    return [function for name, function in functions if name.startswith("check_")]
