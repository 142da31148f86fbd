"""Measures the scale of each element of a result: the magnitude that its round-off grows with.

For a sum that is the sum of its terms' magnitudes. For anything else it is the conditioning: how
far the element moves when the inputs move by a small fraction, divided by that fraction.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from weir_torch._numerics.precision.arguments import (
    Arguments,
    Results,
    is_inexact,
    map_tensors,
    map_values,
    tensors_in,
)
from weir_torch._numerics.precision.conversions import unit_roundoff

Compute = Callable[[Arguments], Results]

HUGE = 2.0**60
"""Beyond this a square overflows float32, so a right kernel may return anything."""

_RANDOM_PROBES = 8
_SMALL_STEP = 2.0**-23
_MEDIAN_SAMPLES = 4093  # a prime, so that the samples do not all fall in one column


def sums_of_magnitudes(compute: Compute, inputs: Arguments) -> Results:
    """For an operator that only multiplies its inputs and adds the products."""

    def magnitude(name: str, value: object) -> object:
        if isinstance(value, Tensor) and is_inexact(value):
            return value.abs().to(value.dtype)
        is_factor = name in ("alpha", "beta") and isinstance(value, (int, float, complex))
        return abs(value) if is_factor else value  # type: ignore[arg-type]

    return {key: each.abs() for key, each in compute(map_values(magnitude, inputs)).items()}


def counts_of_terms(compute: Compute, inputs: Arguments) -> Results:
    """For an operator that adds its inputs' elements at the places that its indices give."""
    ones = map_tensors(lambda _, each: torch.ones_like(each) if is_inexact(each) else each, inputs)
    plain = {"alpha": 1, "scale_grad_by_freq": False}
    counts = compute(ones | {name: plain[name] for name in plain.keys() & inputs.keys()})
    return {key: each.abs().clamp(min=1) for key, each in counts.items()}


def elementwise_conditioning(
    compute: Compute, inputs: Arguments, expected: Results, dtype: torch.dtype
) -> Iterator[Results]:
    """Moves one input at a time, both ways, so that a nearby discontinuity counts too."""
    step = 2 * unit_roundoff(dtype)
    for moved in {name: None for name, each in tensors_in(inputs) if is_inexact(each)}:
        for factor in 1 - step, 1 + step:
            probe = inputs | _perturbed(
                {moved: inputs[moved]}, functools.partial(torch.mul, other=factor)
            )
            yield _movement(compute, probe, expected, step)


def random_conditioning(
    compute: Compute, inputs: Arguments, expected: Results, dtype: torch.dtype
) -> Iterator[Results]:
    """Moves all inputs at once. The first probe moves them one way, so that no terms cancel.

    The others shrink each element at random, which keeps it in its operator's domain. A subnormal
    one moves as far as the least normal one does, since it is rounded as coarsely.
    """
    step, least_normal = 2 * unit_roundoff(dtype), torch.finfo(dtype).tiny
    yield _movement(
        compute, _perturbed(inputs, lambda each: each - step * each.abs()), expected, step
    )
    generator = torch.Generator("cpu").manual_seed(0)

    def shrunk(tensor: Tensor, by: float) -> Tensor:
        shares = torch.empty(tensor.shape, dtype=torch.float64, device="cpu")
        shares.uniform_(0, 2 * by, generator=generator)
        return tensor - shares * tensor.sgn() * tensor.abs().clamp(min=least_normal)

    # A step as large as a 16-bit type's finds nearby jumps, but can make a softmax of large logits
    # vanish, and so hide what cancels in its gradient.
    for by in (step, min(step, _SMALL_STEP)) * (_RANDOM_PROBES // 2):
        probe = _perturbed(inputs, functools.partial(shrunk, by=by))
        yield _movement(compute, probe, expected, by)


def typical(magnitudes: Tensor) -> float:
    """The median of those that are neither zero nor a mask's."""
    samples = magnitudes.flatten()[:: magnitudes.numel() // _MEDIAN_SAMPLES | 1]
    samples = samples[(samples > 0) & (samples < HUGE)]
    return float(samples.median()) if samples.numel() else 0.0


def _perturbed(inputs: Arguments, move: Callable[[Tensor], Tensor]) -> Arguments:
    """Leaves a mask's huge values alone. Moving those would make every result ill-conditioned."""

    def perturb(_: str, tensor: Tensor) -> Tensor:
        if tensor.dtype not in (torch.float64, torch.complex128):
            return tensor
        return torch.where(tensor.abs() < HUGE, move(tensor), tensor)

    return map_tensors(perturb, inputs)


def _movement(compute: Compute, probe: Arguments, expected: Results, step: float) -> Results:
    """A probe that leaves the operator's domain says nothing."""
    try:
        moved = compute(probe)
    except RuntimeError:
        return {}
    return {
        key: ((moved[key] - each).abs() / step).nan_to_num(0.0, math.inf)
        for key, each in expected.items()
        if is_inexact(each) and key in moved and moved[key].shape == each.shape
    }
