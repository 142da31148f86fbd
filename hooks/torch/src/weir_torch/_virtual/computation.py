"""Computes one call of a CUDA operator on the CPU, over views of the device's memory."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch

from weir_torch._virtual import composite_tensors, widening
from weir_torch._virtual.host_views import CPU, NotComputableError, host_view, unobserved
from weir_torch._virtual.operators import Arguments, Keywords, Operator
from weir_torch._virtual.seeds import Seed, cpu_generator
from weir_torch._virtual.tasks import DeviceAssertionError

_MISSING_TYPE = re.compile(r"not implemented for|[Uu]nsupported dtype")

# The host code has checked shapes and types already. These errors are about the elements, which a
# CUDA kernel checks with an assertion.
_INVALID_ELEMENTS = re.compile(
    r"out of (bounds|range)|not in the valid range|[Ii]nvalid (max )?index|Expected idx >= 0"
    r"|should be between 0 and 1|p_in >= 0|invalid multinomial distribution|invalid Poisson rate"
    r"|number of ones in mask|repeats can not be negative|does not match required size"
)


class Computation:
    """A task for `tasks.enqueue`. It holds the host's scalars by value, as a kernel launch does."""

    __slots__ = ("_args", "_kwargs", "_operator", "_results", "_seed")

    def __init__(
        self,
        operator: Operator,
        args: Arguments,
        kwargs: Keywords,
        result: Any,
        seed: Callable[[], Seed] | None = None,
    ) -> None:
        if operator.written_names and not all(
            [each.is_cuda for each in operator.written_tensors(args, kwargs)]
        ):
            raise NotComputableError("its kernel writes to the host's memory")
        self._operator = operator
        self._args = [to_host(each) for each in args]
        self._kwargs = {name: to_host(each) for name, each in kwargs.items()} if kwargs else kwargs
        self._seed = seed
        self._results: tuple[Any, ...] = ()
        if True in operator.result_is_new or operator.equivalent is not None:
            self._results = tuple(map(_result_view, as_tuple(operator, result)))

    def __call__(self) -> None:
        operator = self._operator
        try:
            self._compute()
        except (RuntimeError, IndexError) as failure:
            if "assert" in operator.name or _INVALID_ELEMENTS.search(str(failure)):
                raise DeviceAssertionError(str(failure)) from failure
            raise

    def _compute(self) -> None:
        operator, args, kwargs, results = self._operator, self._args, self._kwargs, self._results
        if operator.out_variant is not None and self._compute_into_results(*operator.out_variant):
            return
        outs = []
        if operator.out_names and (operator.equivalent or not operator.writes_any_strides):
            # A CPU operator may reshape its `out` arguments, or assume that they are contiguous.
            outs = [kwargs[name] for name in operator.out_names]
            kwargs = {**kwargs, **{name: _blank(kwargs[name]) for name in operator.out_names}}
        seed = None if self._seed is None else self._seed()
        computed = as_tuple(operator, call_on_cpu(operator, args, kwargs, results, seed))
        if outs and operator.equivalent_omits_out:
            _store(outs, computed)
        elif outs:
            _store(outs, [kwargs[name] for name in operator.out_names])
        elif results:
            for is_new, result, values in zip(
                operator.result_is_new, results, computed, strict=False
            ):
                if is_new:
                    _store(result, values)

    def _compute_into_results(self, out_variant: Any, names: tuple[str, ...]) -> bool:
        """Saves an allocation and a copy. Any failure is left for the general path to handle."""
        if self._operator.name in _SLOW_WHEN_NARROW and self._results[0].dtype.itemsize < 4:
            return False
        try:
            out_variant(*self._args, **self._kwargs, **dict(zip(names, self._results, strict=True)))
        except RuntimeError:
            return False
        return True


_SLOW_WHEN_NARROW = frozenset(
    {"mm", "bmm", "addmm", "addmm_", "baddbmm", "baddbmm_", "addbmm", "addbmm_", "addmv", "addmv_"}
    | {"_addmm_activation"}
)
"""Most CPUs multiply narrow matrices a hundred times slower. A GPU accumulates in float too."""


def call_on_cpu(
    operator: Operator,
    args: Arguments,
    kwargs: Keywords,
    results: tuple[Any, ...] = (),
    seed: Seed | None = None,
) -> Any:
    """Calls the operator's CPU equivalent, or else its CPU kernel, with CPU tensors."""
    function, equivalent = operator.overload._op, operator.equivalent
    if equivalent is not None:
        args, kwargs = operator.with_defaults(args, kwargs)
    if seed is not None and operator.takes_generator:
        args, kwargs = operator.with_argument("generator", cpu_generator(seed), args, kwargs)
    if equivalent is not None:
        function = _with_extra_parameters(operator, results, seed)
    elif operator.is_random and not operator.takes_generator:
        raise NotComputableError("its CPU kernel would draw from the program's CPU generator")
    if operator.name not in _SLOW_WHEN_NARROW or not widening.has_narrow_type(args, kwargs):
        try:
            return function(*args, **kwargs)
        except RuntimeError as failure:
            # After any other failure, an argument may have been partly updated.
            repeatable = not operator.written_names or _MISSING_TYPE.search(str(failure))
            if not repeatable or not widening.has_narrow_type(args, kwargs):
                raise
    return widening.call_widened(function, args, kwargs, operator.written_tensors(args, kwargs))


def to_host(value: Any) -> Any:
    """An argument as a task must hold it."""
    if isinstance(value, torch.Tensor):
        return _view(value) if value.is_cuda else unobserved(value.clone)
    kind = type(value)
    if kind is list or kind is tuple:
        return [to_host(each) for each in value]
    return CPU if kind is torch.device else value


def as_tuple(operator: Operator, result: Any) -> tuple[Any, ...]:
    """One item for each of the schema's results."""
    count = len(operator.result_is_new)
    if count == 1:
        return (result,)
    return () if count == 0 or result is None else tuple(result)


def _view(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_nested:
        return unobserved(composite_tensors.map_parts, tensor, host_view)
    return host_view(tensor)


def _result_view(result: Any) -> Any:
    if isinstance(result, torch.Tensor):
        return _view(result) if result.is_cuda else result
    return [_result_view(each) for each in result] if isinstance(result, list) else result


def _blank(out: Any) -> Any:
    if isinstance(out, list):
        return [_blank(each) for each in out]
    return torch.empty(out.shape, dtype=out.dtype, device=CPU)


def _with_extra_parameters(
    operator: Operator, results: tuple[Any, ...], seed: Seed | None
) -> Callable[..., Any]:
    equivalent = operator.equivalent
    assert equivalent is not None
    extras: dict[str, Any] = {"results": results, "seed": seed}
    if "generator" in equivalent.extra_parameters and seed is not None:
        extras["generator"] = cpu_generator(seed)
    extras = {name: each for name, each in extras.items() if name in equivalent.extra_parameters}

    def call(*args: Any, **kwargs: Any) -> Any:
        if operator.equivalent_omits_out:
            for name in operator.out_names:
                del kwargs[name]
        return equivalent.compute(*args, **{**kwargs, **extras})

    return call


def _store(destination: Any, values: Any) -> None:
    if values is None or destination is None:
        return
    if isinstance(destination, list):
        for each, its_values in zip(destination, values, strict=True):
            _store(each, its_values)
    elif not isinstance(destination, torch.Tensor):
        if destination != values:
            raise NotComputableError("it returns a number that depends on the device's memory")
    elif destination.is_nested:
        for each, its_values in zip(destination.unbind(), values.unbind(), strict=True):
            each.copy_(its_values)
    elif destination.shape == values.shape:
        destination.copy_(values)
    elif destination.numel() == values.numel() == 1:
        destination.copy_(values.reshape(destination.shape))
    elif destination.numel():
        raise NotComputableError(
            f"a result has the shape {list(destination.shape)} on CUDA, "
            f"but {list(values.shape)} on the CPU"
        )
