"""Puts a kernel on each operator of `c10d`, just above the backends' own.

Every call on a process group passes through one of them exactly once: from Python or C++, on any
thread, compiled or not, and with or without a dispatch mode.
"""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch._C import DispatchKey
from torch._subclasses import FakeTensor

from weir_torch._collectives import backend_calls, ddp, fsdp, handles, operations
from weir_torch._collectives.interception import Handler, Invocation, Steps, surrounded
from weir_torch._collectives.operations import Signature, tensors_in
from weir_torch._collectives.recorder import Batch, CollectiveRecorder
from weir_torch._patching import only_callees_compiled

_KEYS_BELOW = torch._C._dispatch_keyset_full_after(DispatchKey.BackendSelect)
_FUNCTIONAL = "_c10d_functional"

_libraries: dict[str, Any] = {}
"""A kernel stays registered for as long as its library lives."""


def install() -> None:
    for name, signature in operations.SIGNATURES.items():
        if hasattr(torch.ops.c10d, name):
            names = [each.name for each in getattr(torch.ops.c10d, name).default._schema.arguments]
            _register("c10d", name, functools.partial(_call_operator, signature, names))
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, name = qualified.partition("::")
        if namespace == _FUNCTIONAL and not name.startswith("_") and "." not in name:
            special = {"wait_tensor": _wait_tensor, "batch_p2p_ops": _call_batched}
            _register(namespace, name, special.get(name, _call_functional))


def _register(namespace: str, name: str, handler: Handler) -> None:
    redispatch = getattr(getattr(torch.ops, namespace), name).default._handle.redispatch_boxed

    @only_callees_compiled
    def run_below(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        return redispatch(keys & _KEYS_BELOW, *args, **kwargs)

    if namespace not in _libraries:
        # `torch.library.Library` would forbid the program to override the same kernels.
        _libraries[namespace] = torch._C._dispatch_library("IMPL", namespace, "")
    kernel = surrounded(run_below, handler)
    _libraries[namespace].impl(name, DispatchKey.BackendSelect, kernel, True)


def _call_operator(
    signature: Signature, names: list[str], recorder: CollectiveRecorder, invocation: Invocation
) -> Steps:
    # PyTorch leaves out the last arguments if they have their defaults.
    arguments = dict(zip(names, invocation.args[1:], strict=False))
    tensors = tensors_in(invocation.args[1]) or tensors_in(invocation.args[2])
    if not tensors or _is_placeholder(tensors[0]):
        return
    group = torch.distributed.ProcessGroup.unbox(arguments["process_group"])
    communicator = recorder.groups.find(group, tensors[0].device.type)
    if communicator is not None:
        scope = recorder.thread.scope
        outer = () if scope is None else scope.arguments
        operation = operations.describe(signature, arguments, len(communicator.members), outer)
        if ddp.is_calling(recorder):
            operation.name = f"DDP:{operation.name}"
        if operation.kind == "all-gather" and (module := fsdp.gathered_module()):
            operation.fields["module"] = module
        yield from backend_calls.call_backend(
            recorder, invocation, group, communicator, [operation], tensors[0]
        )


def _is_placeholder(tensor: torch.Tensor) -> bool:
    return tensor.is_meta or isinstance(tensor, FakeTensor)


def _call_functional(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """A functional collective calls a `c10d` operator, and its result stands for the Work."""
    calls = yield from handles.collect_calls(recorder, invocation)
    for tensor in tensors_in(invocation.result) if calls else ():
        if torch._C._has_storage(tensor):
            recorder.handles[tensor.untyped_storage()] = calls


def _call_batched(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    """It coalesces its sends and receives in C++, which may advance a backend's count."""
    for each in recorder.groups.open:
        each.backend_count = None
    outer, recorder.thread.batch = recorder.thread.batch, Batch()
    yield from handles.collect_calls(recorder, invocation)
    recorder.thread.batch = outer
    for each in recorder.groups.open:
        each.backend_count = None


def _wait_tensor(recorder: CollectiveRecorder, invocation: Invocation) -> Steps:
    tensor = invocation.args[1]
    if recorder.handles and not _is_placeholder(tensor) and torch._C._has_storage(tensor):
        calls = recorder.handles.pop(tensor.untyped_storage(), [])
        yield from handles.wait_for(recorder, invocation, calls)
