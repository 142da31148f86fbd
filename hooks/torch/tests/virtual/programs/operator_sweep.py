"""Compares a virtual GPU with the CPU on PyTorch's own operator samples (OpInfo).

It prints a JSON line for each operator: how many calls had each outcome, and the first example of
each but `computed`. It fails if a result differs with no warning.
"""

import argparse
import collections
import json
import re
import sys
import types
import unittest
import warnings

import torch
from torch.utils._pytree import tree_leaves, tree_map

from weir_torch import _warnings

# PyTorch's test package wants this only as the base of a class that the sweep does not use.
sys.modules.setdefault("expecttest", types.SimpleNamespace(TestCase=unittest.TestCase))

from torch.testing._internal.common_methods_invocations import op_db  # noqa: E402

# Only the shapes and types of these can be compared.
UNSET_OR_RANDOM = re.compile(
    r"(new_)?empty.*|rand.*|bernoulli|cauchy|exponential|geometric|log_normal|multinomial|normal.*"
    r"|uniform|(svd|pca)_lowrank|nn\.functional\.(.*dropout.*|rrelu)"
)
# CUDA gives the statistics that these save for the backward pass another shape or type.
SAVES_STATISTICS = re.compile(r"_?native_(layer|batch)_norm.*|_batch_norm_with_update")
TOLERANCES = {
    torch.float16: 2e-2,
    torch.complex32: 2e-2,
    torch.bfloat16: 1e-1,
    torch.float32: 2e-4,
    torch.complex64: 2e-4,
}

warned = []
_warnings.warn_at = lambda message, site: warned.append(message)


def copy_to(device, value, gradients):
    """A deep copy with the same strides. Tensors that a sample keeps on the CPU stay there."""
    if isinstance(value, torch.Tensor):
        target = device if value.is_cuda else "cpu"
        source = value.detach()
        if value.layout is not torch.strided or value.is_conj() or value.is_neg():
            copy = source.to(target, copy=True)
        else:
            storage = torch.empty(0, dtype=torch.uint8, device=value.device)
            storage = storage.set_(source.untyped_storage()).to(target, copy=True)
            copy = torch.empty(0, dtype=value.dtype, device=target).set_(
                storage.untyped_storage(), value.storage_offset(), value.shape, value.stride()
            )
        return copy.requires_grad_(gradients and value.requires_grad)
    is_device = isinstance(value, (str, torch.device)) and str(value).startswith("cuda")
    return device if is_device else value


def arguments_on(device, sample, gradients=False):
    def convert(value):
        if isinstance(value, torch.Size):
            return value
        if isinstance(value, (list, tuple)):
            return type(value)(map(convert, value))
        return copy_to(device, value, gradients)

    args = convert([sample.input, *sample.args])
    return args, {name: convert(value) for name, value in sample.kwargs.items()}


def comparable(info, results):
    return results[0] if SAVES_STATISTICS.fullmatch(info.name) else results


def forward(info, sample, device):
    args, kwargs = arguments_on(device, sample)
    return comparable(info, info.op(*args, **kwargs)), args[0]


def in_place(info, sample, device):
    args, kwargs = arguments_on(device, sample)
    return info.inplace_variant(*args, **kwargs), args[0]


def into_empty_out(info, sample, device):
    args, kwargs = arguments_on(device, sample)
    result = info.op(*args, **kwargs)
    out = [each.new_empty(0) for each in tree_leaves(result)]
    info.op(*args, **kwargs, out=out[0] if isinstance(result, torch.Tensor) else tuple(out))
    return comparable(info, out)


def backward(info, sample, device):
    args, kwargs = arguments_on(device, sample, gradients=True)
    result = sample.output_process_fn_grad(info.op(*args, **kwargs))
    inputs, outputs = (
        [each for each in tree_leaves(tree) if getattr(each, "requires_grad", False)]
        for tree in ((args, kwargs), result)
    )
    weights = [
        torch.linspace(0.5, 1.5, each.numel()).reshape(each.shape).to(device, each.dtype)
        for each in outputs
    ]
    return torch.autograd.grad(outputs, inputs, weights, allow_unused=True)


def is_random(info, sample):
    dropout = sample.kwargs.get("dropout_p", 0) or "multi_head_attention" in info.name
    pools = "fractional_max_pool" in info.name and sample.kwargs.get("_random_samples") is None
    return bool(UNSET_OR_RANDOM.fullmatch(info.name) or dropout or pools)


def compare(actual, expected, dtype, values):
    for got, wanted in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        if not isinstance(wanted, torch.Tensor):
            assert got == wanted or wanted != wanted or not values, f"{got} is not {wanted}"
            continue
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype), (
            f"{got.dtype}{list(got.shape)} is not {wanted.dtype}{list(wanted.shape)}"
        )
        if values:
            tolerance = max(TOLERANCES.get(each, 1e-7) for each in (dtype, wanted.dtype))
            got, wanted = (each.to_dense().detach() for each in (got, wanted))
            exact = not (wanted.is_floating_point() or wanted.is_complex())
            if not exact:
                got, wanted = got.to(torch.complex128), wanted.to(torch.complex128)
            finite = wanted[wanted.isfinite()]
            # In a narrow type, a small element may be the difference of large, rounded ones.
            typical = torch.max if dtype in (torch.float16, torch.bfloat16) else torch.median
            scale = 1 if exact or not finite.numel() else max(1, typical(finite.abs()).item())
            limits = {} if exact else {"rtol": tolerance, "atol": tolerance * scale}
            torch.testing.assert_close(got, wanted, equal_nan=True, **limits)


def matches_single_precision(actual, expected, call, info, sample, dtype):
    """In a narrow type, the CPU's own round-off may be the larger."""

    def widen(value):
        if not isinstance(value, torch.Tensor) or value.dtype is not dtype:
            return value
        return value.detach().float().requires_grad_(value.requires_grad)

    def narrow(wide, like):
        return wide.to(like.dtype) if isinstance(like, torch.Tensor) else wide

    if dtype not in (torch.float16, torch.bfloat16):
        return False
    try:
        precise = call(info, sample.transform(widen), "cpu")
        compare(actual, tree_map(narrow, precise, expected), dtype, values=True)
    except (AssertionError, ValueError, RuntimeError):
        return False
    return True


def outcome_of(call, info, sample, dtype):
    """An outcome and its reason. It is `invalid` if the CPU refuses the call."""
    warned.clear()
    try:
        expected = call(info, sample, "cpu")
    except Exception:
        return "invalid", ""
    try:
        actual = call(info, sample, "cuda")
        actual = tree_map(lambda x: x.cpu() if isinstance(x, torch.Tensor) else x, actual)
    except Exception as failure:
        torch.cuda.synchronize()  # which ends the sweep if the device is lost
        return "refused", f"{type(failure).__name__}: {failure}"
    if warned:
        return "warned", warned[0]
    try:
        compare(actual, expected, dtype, values=not is_random(info, sample))
    except (AssertionError, ValueError) as failure:
        if not matches_single_precision(actual, expected, call, info, sample, dtype):
            return "different", str(failure)
    return "computed", ""


def spread(samples, count):
    """At most `count` of the samples, from all over the list."""
    if count is None or len(samples) <= count:
        return samples
    return [samples[index * (len(samples) - 1) // max(count - 1, 1)] for index in range(count)]


def plan(info, wide):
    """Pairs of a type and how many samples to take of it."""
    supported = sorted(info.supported_dtypes("cuda") & info.supported_dtypes("cpu"), key=str)
    if wide:
        return [(dtype, None) for dtype in supported]
    others = (torch.float16, torch.complex64, torch.int64)
    main = torch.float32 if torch.float32 in supported else next(iter(supported), None)
    extra = [(dtype, 1) for dtype in others if dtype in supported and dtype is not main]
    return [(main, 6), *extra] if main else []


def sweep(info, wide):
    counts, examples = collections.Counter(), {}
    for dtype, count in plan(info, wide):
        gradients = info.supports_autograd and dtype in info.supported_backward_dtypes("cuda")
        gradients &= not (info.name == "renorm" and dtype.is_complex)  # the CPU's are NaN
        torch.manual_seed(0)
        samples = list(info.sample_inputs("cuda", dtype, requires_grad=gradients))
        chosen = samples[len(samples) // 2 :][:1] if count == 1 else spread(samples, count)
        for index, sample in enumerate(chosen):
            calls = [forward] + [backward] * gradients
            if wide or index % 3 == 1:
                calls += [in_place] * bool(info.inplace_variant and not sample.broadcasts_input)
                calls += [into_empty_out] * info.supports_out
            for call in calls:
                outcome, reason = outcome_of(call, info, sample, dtype)
                counts[outcome] += 1
                if reason:
                    example = f"{call.__name__}, {dtype}: {reason:.300}; {sample.summary():.300}"
                    examples.setdefault(outcome, example)
    del counts["invalid"]
    return {"operator": info.full_name, "counts": counts, "examples": examples}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wide", action="store_true", help="take every sample of every type")
    parser.add_argument("operators", nargs="*", default=[".*"], help="regular expressions")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    different = []
    for info in op_db:
        if any(re.fullmatch(pattern, info.full_name) for pattern in options.operators):
            result = sweep(info, options.wide)
            print(json.dumps(result), flush=True)
            if result["counts"]["different"]:
                different.append(info.full_name)
    sys.exit(f"these differ from the CPU: {', '.join(different)}" if different else 0)


if __name__ == "__main__":
    main()
