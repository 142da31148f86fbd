"""The kernel that stands in for each of PyTorch's CUDA kernels.

It runs the real host code, which checks arguments, allocates and waits as on a GPU, and whose
launches do nothing. If that code launched anything, the kernel then enqueues the CPU computation.

Host code often calls other operators. Until its own first launch, their inputs are right, so they
are computed like any other. After it they are not, and only overwrite their temporaries.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import torch

from weir_torch._patching import never_compiled
from weir_torch._signals import defers_signals
from weir_torch._virtual import random_numbers, skipped_host_code, streams, synchronous, tasks
from weir_torch._virtual.computation import Computation
from weir_torch._virtual.host_views import NotComputableError, host_view
from weir_torch._virtual.library import LAUNCHED, WAITED, begin_operator, end_operator
from weir_torch._virtual.operators import (
    Arguments,
    Keywords,
    Layout,
    Operator,
    device_of,
    tensors_in,
)
from weir_torch._virtual.seeds import Seed
from weir_torch._virtual.wrapped_numbers import NUMBER_TYPES, numbers_as_tensors

_NUMBER_ON_DEVICE = "tensor.device().is_cpu() || "
"""PyTorch's assertion when host code passes a wrapped number on a device to a kernel in Python."""


class _HostCall:
    """A call of real host code that is under way."""

    __slots__ = ("activity", "args", "kernel", "kwargs")

    def __init__(self, kernel: Kernel, args: Arguments, kwargs: Keywords, activity: int) -> None:
        self.kernel = kernel
        self.args = args
        self.kwargs = kwargs
        self.activity = activity
        """The bits LAUNCHED and WAITED."""

    def resume(self) -> None:
        _thread.host_call = self
        # Only `copy_` may use the device's own copies. Elsewhere they could move unset memory.
        begin_operator(self.activity or not self.kernel.is_copy, self.activity)

    def suspend(self) -> None:
        self.activity |= end_operator()
        _thread.host_call = None

    def is_input_among(self, tensors: list[torch.Tensor]) -> bool:
        inputs = self.kernel.operator.input_tensors(self.args, self.kwargs) if tensors else ()
        return any(torch._C._is_alias_of(each, other) for each in tensors for other in inputs)


class _ThreadState(threading.local):
    host_call: _HostCall | None = None


_thread = _ThreadState()


class Kernel:
    """Wraps one overload's real kernel. `real` takes the dispatch keys and then the arguments."""

    def __init__(self, operator: Operator, real: Callable[..., Any]) -> None:
        self.operator = operator
        self._real = real
        self.is_copy = operator.name == "copy_"
        self._synchronous = synchronous.is_synchronous(operator)
        # These either launch or call in-place operators, and the latter may span devices.
        self._delegates_writes = self.is_copy or operator.name.startswith("_foreach_")
        equivalent = operator.equivalent
        self._needs_seed = operator.takes_generator or bool(
            equivalent and equivalent.extra_parameters & {"seed", "generator"}
        )
        self._other_host_code = None if equivalent is None else equivalent.host_code
        dense = operator.layout is Layout.DENSE
        self._always_skipped = dense and skipped_host_code.is_always_skipped(operator)
        self._skipped_for_complex = dense and skipped_host_code.is_skipped_for_complex(operator)

    def __call__(self, keys: Any, args: Arguments, kwargs: Keywords) -> Any:
        outer = _thread.host_call
        if outer is None:
            with torch._C.DisableTorchFunction():
                return self._run(keys, args, kwargs)
        outer.suspend()
        try:
            if not outer.kernel._delegates_writes and outer.is_input_among(
                self.operator.written_tensors(args, kwargs)
            ):
                outer.activity |= LAUNCHED  # its computation needs that input as it was
            if outer.activity & LAUNCHED:
                if not self._returns_to_host(args):
                    return self._run_uncomputed(outer, keys, args, kwargs)
                outer.activity |= WAITED
            return self._run(keys, args, kwargs)
        finally:
            outer.resume()

    def _returns_to_host(self, args: Arguments) -> bool:
        return self._synchronous or (self.is_copy and not args[0].is_cuda)

    def _run(self, keys: Any, args: Arguments, kwargs: Keywords) -> Any:
        operator = self.operator
        if operator.replacement is not None:
            all_args, all_kwargs = operator.with_defaults(args, kwargs)
            return operator.replacement(*all_args, **all_kwargs)
        real_args, activity = args, 0
        for position in operator.tensor_positions:
            if position < len(args) and type(args[position]) in NUMBER_TYPES:
                real_args, activity = numbers_as_tensors(operator, args), LAUNCHED
                args = args if operator.takes_numbers else real_args
                break
        if self._synchronous:
            return synchronous.run(operator, args, kwargs)
        call, seed = _HostCall(self, args, kwargs, activity), None
        if self._needs_seed:
            device = device_of([*args, *kwargs.values()])
            device = torch.cuda.current_device() if device is None else device
            with random_numbers.locks[device]:
                generator = operator.argument("generator", args, kwargs)
                seed = random_numbers.next_seed(generator, device)
                result = self._run_host_code(call, keys, real_args, kwargs)
        else:
            result = self._run_host_code(call, keys, real_args, kwargs)
        if call.activity & LAUNCHED:
            self._enqueue(call, result, seed)
        return result

    def _run_host_code(self, call: _HostCall, keys: Any, args: Arguments, kwargs: Keywords) -> Any:
        if self._always_skipped or (self._skipped_for_complex and _has_complex(args)):
            call.activity |= LAUNCHED
            return skipped_host_code.allocate_results(self.operator, args, kwargs)
        if self._other_host_code is not None:
            call.activity |= LAUNCHED
            all_args, all_kwargs = self.operator.with_defaults(args, kwargs)
            return self._other_host_code(*all_args, **all_kwargs)
        call.resume()
        try:
            return self._real(keys, *args, **kwargs)
        except RuntimeError as failure:
            if _NUMBER_ON_DEVICE not in str(failure):
                raise
        finally:
            call.suspend()
        call.activity |= LAUNCHED
        return skipped_host_code.allocate_results(self.operator, args, kwargs)

    def _enqueue(self, call: _HostCall, result: Any, seed: Callable[[], Seed] | None) -> None:
        operator, args, kwargs = self.operator, call.args, call.kwargs
        # A copy between devices runs on its source's stream.
        device = device_of(args[::-1] if self.is_copy else args)
        if device is None:
            device = device_of([result, *kwargs.values()])
        try:
            if device is None:
                raise NotComputableError("none of its tensors is on a device")
            computation = Computation(operator, args, kwargs, result, seed)
        except NotComputableError as reason:
            tasks.not_computed(operator.name, str(reason))
            return
        tasks.enqueue(operator.name, device, computation)
        # Whatever the host code made wait for its launch must wait for the task too.
        if self.is_copy and args[0].is_cuda and args[0].get_device() != device:
            streams.order_untraced(device, args[0].get_device())
        if call.activity & WAITED:
            streams.wait_untraced(device)

    def _run_uncomputed(
        self, outer: _HostCall, keys: Any, args: Arguments, kwargs: Keywords
    ) -> Any:
        """Runs an inner operator whose work the outer one's computation will cover."""
        call = _HostCall(outer.kernel, outer.args, outer.kwargs, outer.activity)
        result = self._run_host_code(call, keys, numbers_as_tensors(self.operator, args), kwargs)
        outer.activity = call.activity
        kept = tensors_in([*outer.args, *outer.kwargs.values()])
        for tensor in tensors_in([result]) or self.operator.written_tensors(args, kwargs):
            if tensor.is_cuda and not any(torch._C._is_alias_of(tensor, each) for each in kept):
                _overwrite(self.operator, tensor)
        return result


def create_kernel(name: str, real: Callable[..., Any], layout: Layout) -> Callable[..., Any]:
    """The function to register. It examines the operator at its first call, to start up faster."""
    kernel: Kernel | None = None

    @never_compiled
    @defers_signals
    def virtual_kernel(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        nonlocal kernel
        if kernel is None:
            kernel = Kernel(Operator(name, layout), real)
        return kernel(keys, args, kwargs)

    return virtual_kernel


def _has_complex(args: Arguments) -> bool:
    return True in [isinstance(each, torch.Tensor) and each.dtype.is_complex for each in args]


def _overwrite(operator: Operator, temporary: torch.Tensor) -> None:
    """Writes to a temporary as its kernel would, which harms a tensor that was freed too early."""
    try:
        view = host_view(temporary)
    except NotComputableError:
        return
    # Host code may read an integer back as a size or a status, and zero is safe as either.
    value = torch.nan if view.dtype in (torch.float16, torch.float32, torch.float64) else 0
    tasks.enqueue(operator.name, temporary.get_device(), lambda: view.fill_(value))
