"""Gives PyTorch's own kernels the inputs on which round-off is worst. None may be reported.

weir run --check-precision -- python hard_inputs.py
"""

import argparse
import itertools
import math

import torch
from torch import nn
from torch.nn import functional

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="cpu")
parser.add_argument("--size", type=int, default=1, help="multiplies the rows and the columns")
parser.add_argument("--types", default="float32,bfloat16,float16")
parser.add_argument("--share", type=int, default=1, help="run one in so many combinations")
options = parser.parse_args()
DEVICE, SIZE = options.device, options.size
ROWS, COLUMNS = 16 * SIZE, 48 * SIZE


def alternating_halves(shape):
    """The partial sums are large, and the total is small."""
    values = 1 + 0.1 * torch.rand(shape)
    values[len(values) // 2 :] *= -1
    return values


DISTRIBUTIONS = {
    "normal": torch.randn,
    "constant": lambda shape: torch.full(shape, 0.1),
    "offset": lambda shape: 100 + torch.randn(shape),
    "cancelling": alternating_halves,
    "saturating": lambda shape: 30 * torch.randn(shape),
    "negative": lambda shape: torch.randn(shape) - 7,
    "heavy tails": lambda shape: torch.randn(shape) * (2 * torch.randn(shape)).exp(),
    "subnormal in float16": lambda shape: 1e-6 * torch.randn(shape),
    "subnormal": lambda shape: 1e-39 * torch.randn(shape),
    "ties": lambda shape: torch.randint(-2, 3, shape) / 10,
}


def images(x):
    return x.view(4, 4, 4 * SIZE, 12 * SIZE)


def channels_last(x):
    return images(x).contiguous(memory_format=torch.channels_last)


def attention(x, mask_value=None):
    heads = x.view(1, ROWS, -1, 16).transpose(1, 2)
    mask = None
    if mask_value is not None:
        mask = torch.full((ROWS, ROWS), mask_value).triu().to(x)  # the first row is all mask
    return functional.scaled_dot_product_attention(
        heads, heads, heads, mask, is_causal=mask is None
    )


def layer(module, shaped=lambda x: x):
    def apply(x):
        result = module.to(x)(shaped(x))
        return result[0] if isinstance(result, tuple) else result

    return apply


def labels(count):
    return torch.arange(ROWS, device=DEVICE) % count


FUNCTIONS = {
    "activations": lambda x: functional.gelu(x) + functional.silu(x) + x.tanh() + x.sigmoid(),
    "more activations": lambda x: (
        functional.gelu(x, approximate="tanh")
        + functional.elu(x)
        + functional.softplus(x)
        + x.erf()
    ),
    "numbers": lambda x: torch.where(x > 0.1, x - 0.1, x.abs() ** 0.3).lerp(x, 0.999) % 0.3,
    "sums": lambda x: x.sum(0) + x.mean() + x.norm() + x.var(0) + images(x).sum((0, 2)).sum(),
    "scan": lambda x: x.cumsum(0),
    "products": lambda x: functional.linear(x.T, x.T.abs(), x[0]),
    "softmax": lambda x: x.softmax(-1) + x.log_softmax(0) + x.logsumexp(-1, keepdim=True),
    "masked softmax": lambda x: (x + torch.full_like(x, -math.inf).triu(1)).softmax(-1),
    "losses": lambda x: (
        functional.cross_entropy(x, labels(3), label_smoothing=0.1)
        + functional.huber_loss(x, x.flip(0))
        + functional.binary_cross_entropy_with_logits(x, torch.ones_like(x))
    ),
    "selections": lambda x: x.topk(3).values.sum(1) + x.max(1).values + x.sort(1).values[:, 0],
    "embedding": lambda x: functional.embedding(labels(2).repeat(8), x),
    "attention": attention,
    "masked attention": lambda x: attention(x, torch.finfo(x.dtype).min) + attention(x, -1e4),
    "layer norm": layer(nn.LayerNorm(COLUMNS)),
    "batch norm": layer(nn.BatchNorm2d(4), images),
    "batch norm, channels last": layer(nn.BatchNorm2d(4), channels_last),
    "group norm": layer(nn.GroupNorm(2, 4), images),
    "group norm, channels last": layer(nn.GroupNorm(2, 4), channels_last),
    "convolution": layer(nn.Conv2d(4, 6, 3, padding=1), images),
    "transposed convolution": layer(nn.ConvTranspose2d(4, 4, 3, 2, groups=2), channels_last),
    "pooling": layer(nn.Sequential(nn.MaxPool2d(2, 1), nn.AdaptiveAvgPool2d(2)), images),
    "upsampling": layer(nn.Upsample(scale_factor=1.7, mode="bilinear"), images),
    "lstm": layer(nn.LSTM(COLUMNS // 4, 8), lambda x: x.view(ROWS, 4, -1)),
}


def run(function, distribution, dtype, site):
    """Each call has a site of its own, so that the sampling passes over none."""
    x = distribution((ROWS, COLUMNS)).to(DEVICE, dtype).requires_grad_()
    result = eval(compile("function(x)", site, "eval"), {"function": function, "x": x})
    result.backward(distribution(result.shape or (1,)).view(result.shape).to(result))


if __name__ == "__main__":
    torch.manual_seed(0)
    dtypes = [getattr(torch, name) for name in options.types.split(",")]
    combinations = list(itertools.product(dtypes, DISTRIBUTIONS, FUNCTIONS))
    for dtype, kind, name in combinations[:: options.share]:
        torch.backends.mkldnn.enabled = dtype is torch.float32  # it needs new CPUs for the others
        run(FUNCTIONS[name], DISTRIBUTIONS[kind], dtype, f"<{name}, {kind}, {dtype}>")
