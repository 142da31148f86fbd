"""Runs PyTorch's own operator samples (OpInfo), forward and backward, for --check-precision.

    weir run --check-precision -- python precision_sweep.py [--samples N] [REGEX ...]

PyTorch's kernels should give no finding. Each sample has a call site of its own, which names it.
"""

import argparse
import contextlib
import re
import sys
import types
import unittest
import warnings

import torch
from torch.utils._pytree import tree_leaves

# PyTorch's test package wants this only as the base of a class that the sweep does not use.
sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))

from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402


def call_from(site, function):
    return eval(compile("function()", site, "eval"), {"function": function})


def run_sample(info, sample, site):
    result = call_from(site, lambda: info.op(sample.input, *sample.args, **sample.kwargs))
    outputs = [each for each in tree_leaves(result) if getattr(each, "requires_grad", False)]
    torch.autograd.backward(outputs, [torch.randn_like(each) for each in outputs])


def sweep(info, dtype, device, count):
    gradients = info.supports_autograd and dtype in info.supported_backward_dtypes(device)
    torch.manual_seed(0)
    samples = list(info.sample_inputs(device, dtype, requires_grad=gradients))
    for index in range(len(samples) - 1, -1, -max(1, len(samples) // count)):
        run_sample(info, samples[index], f"<{info.full_name}, {dtype}, sample {index}>")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=4, help="for each operator and type")
    parser.add_argument("--types", default="float32,bfloat16,float16")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("operators", nargs="*", default=[".*"], help="regular expressions")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for info in op_db:
        if any(re.fullmatch(pattern, info.full_name) for pattern in options.operators):
            for dtype in (getattr(torch, name) for name in options.types.split(",")):
                if dtype in info.supported_dtypes(options.device):
                    # Some samples are meant to fail, or need a library that this build lacks.
                    with contextlib.suppress(Exception):
                        sweep(info, dtype, options.device, options.samples)


if __name__ == "__main__":
    main()
