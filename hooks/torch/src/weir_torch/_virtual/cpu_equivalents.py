"""The registry of CPU computations for operators whose own CPU kernel is missing or differs.

    @cpu_equivalent("cudnn_grid_sampler")
    def _grid_sampler(input: Tensor, grid: Tensor) -> Tensor:
        return aten.grid_sampler_2d(input, grid, 0, 0, True)

The function runs as a task (see `tasks.enqueue`). It gets every argument of the schema, defaults
included: the positional ones by position and the others by name. Each tensor is a CPU tensor over
the device's memory, and each device is the CPU. It updates mutable arguments in place.

It returns the schema's results, which are converted and copied to the tensors that the host code
allocated. Each must have that tensor's shape. None leaves a result as it is, which suits a
workspace, a result that was written through `results`, and one that is not a tensor. To decline
a call, the function raises `NotComputableError`, which becomes a warning.

It may also declare these keyword-only parameters:

    results      a tuple of the results, nested as in the schema, with views for device tensors
    seed         the CUDA generator's seed and offset, as a pair
    generator    a CPU generator seeded from them; never draw from PyTorch's default one
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_EXTRA_PARAMETERS = frozenset({"results", "seed", "generator"})


@dataclass(frozen=True, slots=True)
class CpuEquivalent:
    compute: Callable[..., Any]
    host_code: Callable[..., Any] | None
    extra_parameters: frozenset[str]


_equivalents: dict[str, CpuEquivalent] = {}
_nested_equivalents: dict[str, CpuEquivalent] = {}
_replacements: dict[str, Callable[..., Any]] = {}


def cpu_equivalent(
    *operators: str, host_code: Callable[..., Any] | None = None, nested: bool = False
) -> Callable[[Function], Function]:
    """Registers a function for aten overloads, named as in `_fused_adam_` or `mm.dtype`.

    It also serves the overload's `out=` variant, and is then called without the `out` arguments.

    By default the operator's real host code runs first, and allocates the results. If it cannot run
    on libraries that do no work, `host_code` replaces it. That function gets the same arguments,
    but with the device's tensors, and returns the results with their elements unset.

    With `nested`, it serves the calls on nested tensors, in place of those on dense ones.
    """
    registry = _nested_equivalents if nested else _equivalents

    def register(compute: Function) -> Function:
        parameters = inspect.signature(compute).parameters.values()
        keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
        for name in operators:
            if name in registry:
                raise ValueError(f"`{name}` has a CPU equivalent already")
            registry[name] = CpuEquivalent(compute, host_code, _EXTRA_PARAMETERS & keywords)
        return compute

    return register


def replaces_kernel(*operators: str) -> Callable[[Function], Function]:
    """Registers a function that runs in place of these overloads' CUDA kernels, and is no task.

    It gets every argument, with the device's tensors. It may call other CUDA operators, which are
    computed as usual, and `tasks.enqueue`.
    """

    def register(replacement: Function) -> Function:
        _replacements.update(dict.fromkeys(operators, replacement))
        return replacement

    return register


def find(operator: str) -> CpuEquivalent | None:
    return _equivalents.get(operator)


def find_nested(operator: str) -> CpuEquivalent | None:
    return _nested_equivalents.get(operator)


def find_replacement(operator: str) -> Callable[..., Any] | None:
    return _replacements.get(operator)


def registered_operators() -> list[str]:
    return [*_equivalents, *_replacements]
