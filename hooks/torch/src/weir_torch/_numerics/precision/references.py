"""Finds the functions that can compute an operator in float64 on the CPU."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from weir_torch._numerics.precision import fused_references, npu_references
from weir_torch._numerics.precision.arguments import Arguments, unbind
from weir_torch._virtual import cpu_equivalents

Reference = Callable[[Arguments], Any]

_COMPOSITE_KEYS = (
    "CompositeExplicitAutogradNonFunctional",
    "CompositeExplicitAutograd",
    "CompositeImplicitAutograd",
)
_WHOLE_REDUCTIONS = {"sum": "dim_IntList", "mean": "dim"}
"""These only call another overload, whose kernel is the one that a program would replace."""

_REGISTRATION = re.compile(r"^(\w+)(?:\[alias\])?: (.*?) ::", re.MULTILINE)


@dataclass(frozen=True)
class Candidates:
    """The references to try, best first."""

    independent: list[Reference]
    cpu_kernel: Reference | None
    """The operator itself. For a call on the CPU it is a reference only if it changes the type."""


def candidates(operator: Any, device: str) -> Candidates:
    name = operator.name().removeprefix("aten::")
    if name in npu_references.BY_OPERATOR:
        return Candidates([_with_schema(operator, npu_references.BY_OPERATOR[name])], None)
    if name in fused_references.BY_OPERATOR:
        return Candidates([fused_references.BY_OPERATOR[name]], None)
    if device == "npu" and name == "native_batch_norm_backward":
        return Candidates([npu_references.batch_norm_backward], None)
    functions = _builtin_kernels(operator)
    if name in _WHOLE_REDUCTIONS:
        delegate = getattr(operator.overloadpacket, _WHOLE_REDUCTIONS[name])
        functions += [functools.partial(each, dim=None) for each in _builtin_kernels(delegate)]
    equivalent = cpu_equivalents.find(name) if device != "cpu" else None
    if equivalent is not None:
        unused = dict.fromkeys(equivalent.extra_parameters)
        functions.append(functools.partial(equivalent.compute, **unused))
    return Candidates(
        [_with_schema(operator, each) for each in functions], _with_schema(operator, operator)
    )


def _builtin_kernels(operator: Any) -> list[Callable[..., Any]]:
    """Ways around a CPU kernel that the program has replaced, which may be wrong in float64 too."""
    sources = dict(_REGISTRATION.findall(torch._C._dispatch_dump(operator.name())))
    is_builtin = {
        key: "ATen" in sources[key] for key in ("CPU", *_COMPOSITE_KEYS) if key in sources
    }
    if next(iter(is_builtin.values()), True):
        return []
    functions: list[Callable[..., Any]] = [
        functools.partial(operator._op_dk, torch._C._parse_dispatch_key(key))
        for key in _COMPOSITE_KEYS
        if is_builtin.get(key)
    ]
    decomposition = torch._decomp.decomposition_table.get(operator)
    return functions if decomposition is None else [*functions, decomposition]


def _with_schema(operator: Any, function: Callable[..., Any]) -> Reference:
    def call(arguments: Arguments) -> Any:
        args, kwargs = unbind(operator, arguments)
        return function(*args, **kwargs)

    return call
