"""Prints what higher-order operators give, unwatched and then watched: higher_order.py FOLDER"""

import sys
from pathlib import Path

import torch
from torch._higher_order_ops.while_loop import while_loop

import mock_devices.cuda  # noqa: F401
import weir_torch

try:
    from torch.nn.attention.flex_attention import flex_attention
except ImportError:  # its place in PyTorch 2.4
    from torch.nn.attention._flex_attention import _flex_attention as flex_attention


class ByKeyword(torch._ops.HigherOrderOperator):
    """Takes its tensors in a dictionary, as the one for Triton's kernels does."""

    def __call__(self, **kwargs):
        return super().__call__(**kwargs)


by_keyword = ByKeyword("weir_test_by_keyword")
by_keyword.py_impl(torch._C.DispatchKey.CPU)(lambda tensors: tensors["x"].mul_(1).sum().item())
by_keyword.fallthrough(torch._C.DispatchKey.AutogradCPU)

x = torch.arange(4.0)
heads = torch.linspace(0, 1, 2048).view(1, 1, 128, 16)
CALLS = {
    "cond": lambda: torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,)).tolist(),
    "while_loop": lambda: while_loop(lambda x: x.sum() < 50, lambda x: (x * 2,), (x,))[0].tolist(),
    "flex_attention": lambda: flex_attention(heads, heads, heads, lambda s, *_: s * 2).sum().item(),
    "weir_test_by_keyword": lambda: by_keyword(tensors={"x": x}),
}

for name, call in CALLS.items():
    print(name, call())
    torch._dynamo.reset()
    with weir_torch.watch(Path(sys.argv[1], name)):
        print(name, call())
