"""Computes the functions of CUDA's math library, which a kernel calls through `libdevice`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

import numpy as np
import torch

from weir_torch._virtual.host_views import NotComputableError
from weir_torch._virtual.triton_kernels import elements
from weir_torch._virtual.triton_kernels.elements import Array

MathFunction = Callable[..., Array]

_CONVERSION = re.compile(r"(u?)(?:float|double|int|ll)2(?:float|double|u?int|u?ll)_r([nzdu])")
_ROUNDING = {"n": np.rint, "z": np.trunc, "d": np.floor, "u": np.ceil}


def _from_torch(function: Callable[[torch.Tensor], torch.Tensor]) -> MathFunction:
    return lambda x: function(torch.from_numpy(x.astype(np.float64))).numpy()


def _in_double(function: MathFunction) -> MathFunction:
    return lambda *operands: function(*(each.astype(np.float64) for each in operands))


def _on_bits(function: Callable[[int, int], int]) -> MathFunction:
    """`function` receives an unsigned integer and its width."""
    each_element = np.vectorize(lambda x, bits: function(int(x), int(bits)), otypes=[np.uint64])
    return lambda x: each_element(elements.unsigned(x), 8 * x.itemsize)


def _round_half_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _ilogb(x: Array) -> Array:
    limits = np.iinfo(np.int32)
    exponent = np.where(np.isinf(x), limits.max, np.frexp(x)[1] - 1)
    return np.where((x == 0) | np.isnan(x), limits.min, exponent)


def _gamma(x: Array) -> Array:
    negative = (x < 0) & (np.floor(x) % 2 == 1) | (x == 0) & np.signbit(x)
    magnitude = np.exp(_from_torch(torch.lgamma)(x))
    return np.where((x < 0) & (x == np.floor(x)), np.nan, np.where(negative, -magnitude, magnitude))


_NUMPY_NAMES = (
    "abs cbrt ceil copysign cos cosh exp exp2 expm1 fabs floor fmod hypot isinf isnan ldexp log "
    "log10 log1p log2 nextafter rint signbit sin sinh sqrt tan tanh trunc"
)
_TORCH_FUNCTIONS = {
    "erf": torch.erf,
    "erfc": torch.erfc,
    "erfcx": torch.special.erfcx,
    "erfinv": torch.erfinv,
    "erfcinv": lambda x: -torch.special.ndtri(x / 2) / math.sqrt(2),
    "normcdf": torch.special.ndtr,
    "normcdfinv": torch.special.ndtri,
    "lgamma": torch.lgamma,
    "cyl_bessel_i0": torch.special.i0,
    "cyl_bessel_i1": torch.special.i1,
    "j0": torch.special.bessel_j0,
    "j1": torch.special.bessel_j1,
    "y0": torch.special.bessel_y0,
    "y1": torch.special.bessel_y1,
}
_FUNCTIONS: dict[str, MathFunction] = {
    **{name: getattr(np, name) for name in _NUMPY_NAMES.split()},
    **{name: _from_torch(function) for name, function in _TORCH_FUNCTIONS.items()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
    },
    "llabs": np.abs,
    "pow": np.power,
    "powi": np.power,
    "exp10": _in_double(lambda x: 10.0**x),
    "rsqrt": _in_double(lambda x: 1 / np.sqrt(x)),
    "rcbrt": _in_double(lambda x: 1 / np.cbrt(x)),
    "rhypot": _in_double(lambda x, y: 1 / np.hypot(x, y)),
    "sinpi": _in_double(lambda x: np.sin(np.pi * np.fmod(x, 2))),
    "cospi": _in_double(lambda x: np.cos(np.pi * np.fmod(x, 2))),
    "fma": _in_double(lambda x, y, z: x * y + z),
    "tgamma": _gamma,
    "fdim": lambda x, y: np.where(x <= y, 0, x - y),
    "fdivide": np.divide,
    "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "scalbn": np.ldexp,
    "ilogb": _ilogb,
    "nearbyint": np.rint,
    "llrint": np.rint,
    "round": _round_half_away,
    "llround": _round_half_away,
    "finite": np.isfinite,
    "isfinite": np.isfinite,
    "popc": _on_bits(lambda x, _: x.bit_count()),
    "clz": _on_bits(lambda x, bits: bits - x.bit_length()),
    "ffs": _on_bits(lambda x, _: (x & -x).bit_length()),
    "brev": _on_bits(lambda x, bits: int(f"{x:0{bits}b}"[::-1], 2)),
    "float_as_int": lambda x: x.view(np.int32),
    "float_as_uint": lambda x: x.view(np.int32),
    "int_as_float": lambda x: x.view(np.float32),
    "uint_as_float": lambda x: x.view(np.float32),
    "double_as_longlong": lambda x: x.view(np.int64),
    "longlong_as_double": lambda x: x.view(np.float64),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "rcp": np.reciprocal,
}


def call(symbol: str, *operands: Array) -> Array:
    """The result of a function such as `__nv_expf`, which the caller converts to its type."""
    name = symbol.removeprefix("__nv_").removeprefix("fast_")
    conversion = _CONVERSION.fullmatch(name)
    if conversion is not None and not re.search("2float|2double", name):
        whole = _ROUNDING[conversion[2]](operands[0])
        return np.fmax(whole, 0).astype(np.uint64) if "2u" in name else whole
    if conversion is not None and conversion[2] == "n":
        return elements.unsigned(operands[0]) if conversion[1] else operands[0]
    # A prefix or a suffix gives the type. Of the rounding modes, only the nearest is computed.
    stem = name.removesuffix("_rn")
    for candidate in (stem, re.sub("(f|d|ll)$", "", stem), re.sub("^[fd](.*)_rn$", r"\1", name)):
        if symbol.startswith("__nv_") and candidate in _FUNCTIONS:
            return _FUNCTIONS[candidate](*operands)
    raise NotComputableError(f"it calls the external function `{symbol}`")
