"""Calls torch_npu's fused operators on the mock, with kernels that are written another way."""

import torch_npu

# isort: split
import torch
from torch.nn import functional


def rms_norm(x, gamma, epsilon=1e-6):
    inverse = (x.float().square().mean(-1, keepdim=True) + epsilon).rsqrt()
    return (x * inverse * gamma).to(x.dtype), inverse


def rms_norm_backward(dy, x, gamma, inverse):
    dx = dy * gamma * inverse - x * inverse**3 * (dy * gamma * x).mean(-1, keepdim=True)
    return dx.to(x.dtype), (dy * x * inverse).flatten(0, -2).sum(0)


def swiglu_backward(dy, x, dim=-1):
    a, b = x.chunk(2, dim)
    s = a.sigmoid()
    return torch.cat([dy * b * (s + a * s * (1 - s)), dy * a * s], dim)


def rotary_mul(x, cos, sin, rotary_mode="half"):
    if rotary_mode == "half":
        return x * cos + torch.cat([-x[..., 4:], x[..., :4]], -1) * sin
    return x * cos + torch.stack([-x[..., 1::2], x[..., ::2]], -1).view(x.shape) * sin


def imprecise_swiglu(x, dim=-1):
    return (functional.silu(x[..., :4]) * x[..., 4:]).bfloat16().to(x.dtype)


KERNELS = {
    "npu_rms_norm(Tensor input, Tensor gamma, float epsilon=1e-06) -> (Tensor, Tensor)": rms_norm,
    "npu_rms_norm_backward(Tensor dy, Tensor self, Tensor gamma, Tensor rstd)"
    " -> (Tensor, Tensor)": rms_norm_backward,
    "npu_add_rms_norm(Tensor x1, Tensor x2, Tensor gamma, float epsilon=1e-06)"
    " -> (Tensor, Tensor, Tensor)": lambda a, b, *others: (*rms_norm(a + b, *others), a + b),
    "npu_swiglu(Tensor input, int dim=-1) -> Tensor": imprecise_swiglu,
    "npu_swiglu_backward(Tensor grad_output, Tensor input, int dim=-1) -> Tensor": swiglu_backward,
    "npu_rotary_mul(Tensor self, Tensor r1, Tensor r2, str rotary_mode='half') -> Tensor": (
        rotary_mul
    ),
}
library, npu = torch.library.Library("npu", "FRAGMENT"), torch.ops.npu
for schema, kernel in KERNELS.items():
    library.impl(library.define(schema), kernel, "CPU")

torch.manual_seed(0)
torch_npu.npu.current_stream()
for dtype in torch.float32, torch.bfloat16:
    x, y = torch.randn(2, 2, 3, 5, 8).to(dtype)
    gamma = torch.randn(8).to(dtype)
    npu.npu_rms_norm_backward(y, x, gamma, npu.npu_rms_norm(x, gamma)[1])
    npu.npu_add_rms_norm(x, y, gamma, 1e-3)
    npu.npu_swiglu_backward(y[..., :4], x)
    npu.npu_rotary_mul(x, y.cos(), y.sin())
    npu.npu_rotary_mul(x, y.cos(), y.sin(), "interleave")
    npu.npu_swiglu(x)  # found: imprecise
