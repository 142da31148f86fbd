"""Describes each collective as a `collective` event, and each use of its handle as a `work_call`.

The sanitizer decides from these what a collective reads and writes, and when it is complete.
"""

from __future__ import annotations

import datetime
import os
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch

from weir_torch import _call_stack, _versions
from weir_torch._channel import TraceEvent
from weir_torch._trace import backends, byte_ranges, collective_calls
from weir_torch._trace.buffer_records import TrackedBuffer, encode_access
from weir_torch._trace.buffers import BufferTracker
from weir_torch._trace.byte_ranges import TensorAccess
from weir_torch._trace.collective_calls import FUNCTIONAL_NAMESPACE, HCCL_NAMESPACE, Operation
from weir_torch._trace.emitter import EventEmitter
from weir_torch._trace.operators import OperatorCall, OperatorTracer, add_access
from weir_torch._trace.streams import StreamTracker
from weir_torch._trace.undispatched import UndispatchedTracer

NAMESPACES = ("c10d", FUNCTIONAL_NAMESPACE, HCCL_NAMESPACE)

_PYTHON_API_MODULE = "torch.distributed.distributed_c10d"

# Each of these variables makes every wait of its backend block the host.
_BLOCKING_WAIT_VARIABLES = {
    "nccl": ("TORCH_NCCL_BLOCKING_WAIT", "NCCL_BLOCKING_WAIT"),
    "hccl": ("HCCL_BLOCKING_WAIT",),
}
_NCCL_TIMEOUT_BLOCKS = _versions.major_minor(torch.__version__) >= (2, 6)

_SHORTEST_TIMEOUT = datetime.timedelta(milliseconds=1)
"""PyTorch rounds a shorter one down to 0, which means no timeout."""


@dataclass(eq=False)
class PendingCollective:
    """A collective that outlasts its call. The trace knows it by `event`."""

    event: str
    library: str
    backend: backends.Backend | None
    device: int


class _ThreadState(threading.local):
    work: object = None
    """The program receives the same Python object for a Work only while this keeps it alive."""

    coalesced: list[PendingCollective] | None = None
    """Between the start and the end of coalescing, the collectives that will share one Work."""


class CollectiveTracer:
    """Emits the events of collectives, and knows which ones each of the program's handles holds."""

    def __init__(
        self,
        emitter: EventEmitter,
        streams: StreamTracker,
        buffers: BufferTracker,
        operators: OperatorTracer,
        undispatched: UndispatchedTracer,
    ) -> None:
        self._emitter = emitter
        self._streams = streams
        self._buffers = buffers
        self._operators = operators
        self._undispatched = undispatched
        self.latest = _ThreadState()
        self.handles: weakref.WeakKeyDictionary[object, list[PendingCollective]] = (
            weakref.WeakKeyDictionary()
        )
        """Keyed by a Work, a future, or the storage of a functional collective's result."""
        self.status_futures: weakref.WeakSet[object] = weakref.WeakSet()
        """The futures of `get_future_result`, which complete only when their collectives have."""

    def trace(self, call: OperatorCall) -> None:
        if call.effects.name == f"{FUNCTIONAL_NAMESPACE}.wait_tensor":
            for tensor in byte_ranges.strided_tensors(call.args, []):
                self.emit_wait(self.handles.pop(tensor.untyped_storage(), ()), has_timeout=False)
        elif collective_calls.is_collective(call):
            accesses = call.effects.accesses(call.args, call.kwargs)
            if accesses:
                self._trace_collective(call, accesses[0].tensor)

    def emit_wait(self, collectives: Sequence[PendingCollective], has_timeout: bool) -> None:
        for each in collectives:
            blocked = wait_blocks_host(each.library, has_timeout)
            self.emit_calls([each], "blocking-wait" if blocked else "wait")

    def emit_calls(self, collectives: Sequence[PendingCollective], kind: str) -> None:
        """Emits a `work_call` for each collective, even on a thread that is muted."""
        for each in collectives:
            event = {"op": "work_call", "event": each.event, "kind": kind}
            backend = each.backend or (
                backends.cuda_if_started() if kind == "stream-wait" else None
            )
            if backend is not None and kind != "poll":
                event["stream"] = self._streams.current_stream(backend, each.device)
            self._emitter.emit(event | {"site": _call_stack.user_frames()})

    def _trace_collective(self, call: OperatorCall, tensor: torch.Tensor) -> None:
        group = collective_calls.group_of(call, tensor.device)
        operations = collective_calls.operations_of(call)
        on_gloo = group.backend == "gloo"
        backend = (
            None if on_gloo and operations[0].kind == "barrier" else backends.for_tensor(tensor)
        )
        device = tensor.get_device() if backend is not None else -1
        caller, stream = (
            (None, None) if backend is None else self._streams_of(call, backend, device)
        )
        work = _work_of(call)
        handle = _handle_of(call, work, waits_are_seen=stream is not None and not on_gloo)
        asynchronous = handle is not None
        if not asynchronous and (stream is None or call.value("async_op") is not False):
            stream = caller
        if backend is not None and on_gloo:
            self._streams.stream_name(backend, 0, device)  # gloo's thread makes that stream wait
        self._trace_copy(call, caller, collective_calls.copied_inputs(call, operations[0]))
        fields = {"backend": group.backend, "group": group.name, "rank": group.rank}
        fields |= {"caller": caller, "stream": stream, "handle": handle}
        pending = []
        for operation in operations:
            event = self._describe(call, operation, fields)
            if asynchronous:
                pending.append(self._new_pending(group.backend, backend, device))
                event["signals"] = pending[-1].event
            elif caller is None and operation.kind != "barrier" and not _has_accesses(event):
                continue  # a program that only makes such calls has nothing to check
            _insert(call, event)
        # A wait for captured work is made through events, which the graph captures too.
        if pending and self._emitter.graph_capture is None:
            self._attach(call, work, pending)

    def _streams_of(
        self, call: OperatorCall, backend: backends.Backend, device: int
    ) -> tuple[str, str | None]:
        """The caller's stream, and the stream that the library made wait for it, if any."""
        first = {event["op"]: event.get("stream") for event in reversed(call.inner_events)}
        # A barrier may choose another device than its tensor's, which only its events reveal.
        caller = first.get("event_record") or self._streams.current_stream(backend, device)
        return caller, first.get("event_wait")

    def _describe(self, call: OperatorCall, operation: Operation, fields: TraceEvent) -> TraceEvent:
        present = fields | {"kind": operation.kind, "peer": operation.peer}
        event = call.command("collective", **{k: v for k, v in present.items() if v is not None})
        # The others may take a view's elements to be consecutive, as gloo's all-reduce does.
        follows_strides = operation.kind == "all-gather"
        for role, tensors in (("inputs", operation.inputs), ("outputs", operation.outputs)):
            accesses = [access for access in map(TensorAccess, tensors) if access.start]
            buffers = [self._buffer_of(access, event) for access in accesses]
            event[role] = [
                encode_access(buffer, access, follows_strides)
                for buffer, access in zip(buffers, accesses, strict=True)
                if buffer is not None
            ]
        return event

    def _buffer_of(self, access: TensorAccess, event: TraceEvent) -> TrackedBuffer | None:
        """Host memory enters the trace only if the collective outlasts its call."""
        if access.backend is None:
            if "handle" not in event:
                return self._buffers.find_host_buffer(access.start)
            self._undispatched.warn_if_shared_with_numpy(access.start)
            return self._buffers.track_host_buffer(access.tensor, access.start, pinned=False)
        if event.get("stream") == event["caller"]:
            return self._buffers.buffer_for_use(access, event["caller"])
        buffer = self._buffers.device_buffer(access.tensor, access.start)
        self._buffers.on_shared(buffer)
        return buffer

    def _trace_copy(
        self, call: OperatorCall, caller: str | None, tensors: Sequence[torch.Tensor]
    ) -> None:
        accesses = [access for access in map(TensorAccess, tensors) if access.start]
        if caller is None:
            self._operators.trace_host_access(call, accesses)
        elif accesses:
            launch = call.command("launch", stream=caller)
            for access in accesses:
                add_access(launch, self._buffers.buffer_for_use(access, caller), access)
            call.insert_launch(launch)

    def _new_pending(
        self, library: str, backend: backends.Backend | None, device: int
    ) -> PendingCollective:
        pending = PendingCollective(self._streams.new_event_name(), library, backend, device)
        weakref.finalize(pending, self._streams.destroy_event, pending.event)
        return pending

    def _attach(self, call: OperatorCall, work: object, pending: list[PendingCollective]) -> None:
        if self.latest.coalesced is not None:
            self.latest.coalesced += pending
        if work is not None:
            self.handles[work] = pending
            self.latest.work = work
        elif call.effects.namespace == FUNCTIONAL_NAMESPACE:
            results = byte_ranges.strided_tensors(call.result, [])
            for index, result in enumerate(results):
                own = [pending[index]] if len(pending) == len(results) else pending
                self.handles.setdefault(result.untyped_storage(), []).extend(own)


def _insert(call: OperatorCall, event: TraceEvent) -> None:
    if "stream" in event:
        call.insert_launch(event)
    else:
        call.inner_events.append(event)


def _has_accesses(event: TraceEvent) -> bool:
    return bool(event["inputs"] or event["outputs"])


def _work_of(call: OperatorCall) -> object | None:
    """None also for a call that is coalesced, whose Work comes at the end."""
    boxed = call.result[-1] if isinstance(call.result, tuple) else call.result
    if isinstance(boxed, torch.distributed.Work):
        return cast(object, boxed)
    if not isinstance(boxed, torch.ScriptObject) or call.value("async_op") is False:
        return None
    work: object = torch.distributed.Work.unbox(boxed)
    return work


def _handle_of(call: OperatorCall, work: object, waits_are_seen: bool) -> str | None:
    """What the program can wait on, or None if the collective counts as over when its call is.

    PyTorch starts some collectives in C++, as DDP does, and waits for them there. That wait is seen
    only if it is made through the device's events.
    """
    if call.effects.namespace == FUNCTIONAL_NAMESPACE:
        return "tensor"
    if call.effects.name == "c10d.monitored_barrier_":
        return "none"  # it is made of sends and receives, and waits for no earlier collective
    if call.value("async_op") is False:
        return None
    frame = next(_call_stack.caller_frames(), None)
    module = "torch" if frame is None else frame.f_globals.get("__name__", "")
    if module == _PYTHON_API_MODULE or call.effects.namespace == HCCL_NAMESPACE:
        return "work" if work is not None or waits_are_seen else None
    if not waits_are_seen:
        return None
    return "none" if module.partition(".")[0] == "torch" else "work"


def is_timeout(argument: object) -> bool:
    """Whether this argument of `Work.wait` limits the wait."""
    if isinstance(argument, datetime.timedelta):
        return argument >= _SHORTEST_TIMEOUT
    return isinstance(argument, float) and argument >= _SHORTEST_TIMEOUT.total_seconds()


def wait_blocks_host(library: str, has_timeout: bool) -> bool:
    if has_timeout and library == "nccl" and _NCCL_TIMEOUT_BLOCKS:
        return True
    values = (os.environ.get(name, "") for name in _BLOCKING_WAIT_VARIABLES.get(library, ()))
    return any(value.lower() in ("1", "y", "yes", "t", "true") for value in values)
