"""What is known of how an operator's round-off arises."""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from weir_torch._numerics.precision import windows
from weir_torch._numerics.precision.arguments import Arguments


class Arithmetic(enum.Enum):
    """The `kind` of a `recomputed` event. The sanitizer has a bound for each."""

    EXACT = "exact"
    ELEMENTWISE = "elementwise"
    SUM = "sum"
    CONVOLUTION = "convolution"
    NORMALIZATION = "normalization"
    GENERAL = "general"


@dataclass(frozen=True)
class Sums:
    """The sums behind each element of a result."""

    terms: int = 1
    stores: int = 0
    """How often PyTorch's own kernels may round a partial sum to the result's type."""


SumsOf = Callable[[Arguments, str, Tensor], Sums]
"""From a call's inputs, and a result's key and value."""

LeastScale = Callable[[Arguments, Tensor], Tensor | float]


@dataclass(frozen=True)
class ErrorModel:
    arithmetic: Arithmetic
    sums: SumsOf = lambda *_: Sums()
    axes: windows.Axes = windows.no_axes
    least_scale: LeastScale | None = None
    """The magnitude of what cancels inside the usual formula, such as the 1 in `1 + erf(x)`."""
    is_approximated: bool = False
    """Whether kernels fit it with polynomials, which may lose relative accuracy near its zeros."""
    is_scatter: bool = False
    """Whether its indices decide how many terms an element has, all added in the result's type."""
    is_product: bool = False
    """Whether the settings of matrix products apply, such as TF32."""
    keeps_types: bool = False
    """Whether its meaning depends on its type, so that the reference must use the same one."""
