"""Replaces one of PyTorch's kernels at a time with a faulty one, as a new device might have.

    python faulty_kernels.py FOLDER

Each case is watched into FOLDER/CASE. A comment names the operator that must be reported there.
"""

import itertools
import sys
import warnings
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional

import weir_torch

aten = torch.ops.aten
CASES = {}


def replacing(operator, kernel):
    def register(use):
        CASES[use.__name__] = operator, kernel, use
        return use

    return register


def original(operator, *args, **kwargs):
    """PyTorch's own kernel, through the `out` overload that no case replaces."""
    return operator(*args, **kwargs, out=torch.empty(0, dtype=args[0].dtype))


def through(narrow, operator):
    def kernel(x):
        result = original(operator, x)
        return result.to(narrow).to(x.dtype) if x.dtype is torch.float32 else result

    return kernel


@replacing("tanh", through(torch.float16, torch.tanh))
def float32_through_float16():
    model = nn.Sequential(nn.Linear(16, 32), nn.Tanh(), nn.Linear(32, 4))
    for _ in range(2):
        model(torch.randn(8, 16)).square().mean().backward()  # imprecise: tanh
    torch.tanh(torch.randn(8))


@replacing("sigmoid", through(torch.bfloat16, torch.sigmoid))
def float32_through_bfloat16():
    torch.randn(8).sigmoid()  # imprecise: sigmoid


@replacing("mm", lambda a, b: original(torch.mm, a.half().to(a.dtype), b.half().to(b.dtype)))
def factors_rounded_to_float16():
    torch.randn(32, 1024) @ torch.randn(1024, 32)  # imprecise: mm


def mm_in_its_own_type(a, b):
    total = a.new_zeros(len(a), b.shape[1])
    for column, row in zip(a.T, b, strict=True):
        total += column[:, None] * row
    return total


@replacing("mm", mm_in_its_own_type)
def product_accumulated_in_bfloat16():
    torch.randn(32, 1024).bfloat16() @ torch.randn(1024, 32).bfloat16()  # imprecise: mm


@replacing("sum.dim_IntList", lambda x, dim, *_, **__: sum(x.unbind(dim[0])))
def sum_accumulated_in_float16():
    torch.rand(16, 2048).half().sum(1)  # imprecise: sum


@replacing("mm", lambda a, b: original(torch.mm, a[:, : len(b) // 8 * 8], b[: len(b) // 8 * 8]))
def tail_dropped_for_some_shapes():
    for length in 64, 128, 129:
        torch.randn(4, length) @ torch.randn(length, 4)  # imprecise: mm


@replacing("sum.dim_IntList", lambda x, dim, *_, **__: original(torch.sum, x.flatten()[:-1], 0))
def tail_dropped_inside_another_operator():
    torch.randn(100).sum()  # imprecise: sum


def with_last_element_off(x):
    result = original(torch.exp, x)
    result.view(-1)[-1] *= 1.001
    return result


@replacing("exp", with_last_element_off)
def one_element_of_a_huge_tensor():
    torch.zeros(2100, 2048).exp()  # imprecise: exp


def bmm_without_a_row(a, b):
    result = original(torch.bmm, a, b)
    result[1, 2] = 0
    return result


@replacing("bmm", bmm_without_a_row)
def one_row_in_bfloat16():
    torch.randn(4, 8, 64).bfloat16() @ torch.randn(4, 64, 8).bfloat16()  # imprecise: bmm


@replacing("exp", lambda x: original(torch.exp, x) * (1 + 1e-5 * x.sin()))
def fast_exponential():
    torch.randn(64).exp()  # imprecise: exp


@replacing("gelu", lambda x, **_: original(aten.gelu, x, approximate="tanh"))
def approximation_in_float64_too():
    functional.gelu(torch.randn(64, dtype=torch.float64))  # imprecise: gelu


def layer_norm_with_another_epsilon(x, shape, weight, bias, _epsilon):
    variance, mean = torch.var_mean(x, -1, correction=0, keepdim=True)
    inverse = (variance + 1e-4).rsqrt()
    return (x - mean) * inverse * weight + bias, mean, inverse


@replacing("native_layer_norm", layer_norm_with_another_epsilon)
def wrong_epsilon():
    nn.LayerNorm(64)(torch.randn(8, 64))  # imprecise: native_layer_norm


@replacing("_softmax", lambda x, dim, _: x.exp() / x.exp().sum(dim, keepdim=True))
def softmax_without_its_maximum():
    torch.randn(4, 16).softmax(-1)
    (100 * torch.randn(4, 16)).softmax(-1)  # imprecise: _softmax


@replacing("tanh_backward", lambda grad, y: grad * (1 - 1.001 * y * y))
def wrong_backward():
    x = torch.randn(16, requires_grad=True)
    y = x.tanh()  # imprecise: tanh_backward
    y.sum().backward()


@replacing("addcdiv_", lambda x, a, b, value=1: x.add_(a / b, alpha=1.01 * value))
def wrong_update():
    model = nn.Linear(4, 4)
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(2, 4)).sum().backward()
    optimizer.step()  # imprecise: addcdiv_


def truncating_conversion(x, dtype=None, **_):
    x = torch.as_tensor(x)  # a kernel is also given the numbers in `x & n`
    if x.dtype is torch.float32 and dtype is torch.bfloat16:
        x = (x.view(torch.int32) & -65536).view(torch.float32)
    return torch.empty_like(x, dtype=dtype).copy_(x)


@replacing("_to_copy", truncating_conversion)
def truncation():
    torch.randn(16).bfloat16()  # imprecise: _to_copy


@replacing("cumsum", lambda x, dim, **_: original(torch.cumsum, x.float(), dim).long())
def integers_through_float32():
    torch.tensor([1 << 24, 1, 2]).cumsum(0)  # imprecise: cumsum


@replacing("argmax", lambda x, dim=None, keepdim=False: x[..., :-1].max(dim, keepdim).indices)
def wrong_index():
    torch.eye(4).argmax(1)  # imprecise: argmax


def wrong_from_call(first):
    calls = itertools.count(1)
    return lambda x: original(torch.sin, x) + (1e-3 if next(calls) >= first else 0)


@replacing("sin", wrong_from_call(80))
def wrong_only_later():
    for _ in range(100):
        torch.ones(4).sin()  # imprecise: sin


@replacing("argmax", lambda x, dim, keepdim=False: len(x[0]) - 1 - x.flip(1).max(1).indices)
def harmless_last_of_equal_values():
    torch.ones(3, 5).argmax(1)


@replacing("tanh", lambda x: 2 * torch.sigmoid(2 * x) - 1)
def harmless_other_formula():
    for dtype in torch.float32, torch.float64:
        torch.randn(1000, dtype=dtype).tanh()


@replacing("mm", mm_in_its_own_type)
def harmless_order_of_terms():
    torch.randn(8, 1024) @ torch.randn(1024, 8)
    torch.full((8, 1024), 0.1) @ torch.full((1024, 8), 0.7)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # PyTorch warns of a replaced kernel
    for name, (operator, kernel, use) in CASES.items():
        torch.manual_seed(0)
        library = torch.library.Library("aten", "IMPL")
        library.impl(operator, kernel, "CPU")
        with weir_torch.watch(Path(sys.argv[1], name), check_precision=True):
            use()
        library._destroy()
