"""Traces collectives, whose schemas declare no writes and whose work continues after the call."""

from __future__ import annotations

import threading
import weakref
from dataclasses import dataclass
from typing import Any, cast

import torch

from weir_torch import _call_stack
from weir_torch._channel import TraceEvent
from weir_torch._trace import backends, byte_ranges
from weir_torch._trace.buffers import BufferTracker, TrackedBuffer
from weir_torch._trace.byte_ranges import TensorAccess
from weir_torch._trace.operators import OperatorCall, OperatorTracer, add_access
from weir_torch._trace.streams import StreamTracker
from weir_torch._trace.undispatched import UndispatchedTracer

HCCL_NAMESPACE = "npu_custom_dist"
"""The operator namespace of torch_npu's batched and uneven collectives."""

NAMESPACES = ("c10d", "_c10d_functional", HCCL_NAMESPACE)

_HOST_PSEUDO_DEVICE = 1 << 30
"""The device number of host collectives, so that no real device's sync completes them."""

_READ_ONLY = ("c10d.send", "_c10d_functional.isend")
_COPY_INPUT_FIRST = tuple(
    f"_c10d_functional.{name}" for name in ("all_reduce", "all_reduce_coalesced", "broadcast")
)
_BARRIERS = ("c10d.barrier", "c10d.monitored_barrier_")

# A collective that is called from any other file is PyTorch's own, as DDP's are. Its wait is made
# in C++, where the hook cannot see it.
_PYTHON_API_FILE = "distributed_c10d.py"


@dataclass(eq=False)
class _PendingCollective:
    """A collective in flight. Its `event` completes when the collective does."""

    event: str
    backend: backends.Backend | None
    device: int
    blocks_host: bool


class CollectiveTracer:
    """Traces a collective as a launch on its own stream, and its `wait()` as an event wait."""

    def __init__(
        self,
        streams: StreamTracker,
        buffers: BufferTracker,
        operators: OperatorTracer,
        undispatched: UndispatchedTracer,
    ) -> None:
        self._streams = streams
        self._buffers = buffers
        self._operators = operators
        self._undispatched = undispatched
        self._works: weakref.WeakKeyDictionary[object, _PendingCollective] = (
            weakref.WeakKeyDictionary()
        )
        self._results: weakref.WeakKeyDictionary[object, _PendingCollective] = (
            weakref.WeakKeyDictionary()
        )
        # The program receives the same Python object for a Work only while this keeps it alive.
        self.latest = threading.local()

    def trace(self, call: OperatorCall) -> None:
        effects = call.effects
        if effects.name == "_c10d_functional.wait_tensor":
            for tensor in byte_ranges.strided_tensors(call.args, []):
                self._emit_wait(self._results.pop(tensor.untyped_storage(), None))
            return
        is_hccl = effects.namespace == HCCL_NAMESPACE
        has_group = "process_group" in effects.positions or "group_name" in effects.positions
        accesses = self._accesses_of(call) if has_group or is_hccl else []
        if not accesses:
            return
        tensor = accesses[0].tensor
        backend = backends.for_tensor(tensor)
        current = self._operators.stream_of(accesses[:1])
        if effects.name in _COPY_INPUT_FIRST:
            reads = [access for access in accesses if not access.write]
            self._trace_synchronous(call, current, reads)
            accesses = [access for access in accesses if access.write]
        functional = effects.namespace == "_c10d_functional"
        work = None if functional else _work_of(call)
        from_python = is_hccl or _called_from_python()
        awaitable = functional or (work is not None and from_python)
        asynchronous = awaitable and call.value("async_op") is not False
        barrier = effects.name in _BARRIERS
        # NCCL and HCCL make their stream wait for the current one, which reveals that stream.
        stream = next((e["stream"] for e in call.inner_events if e["op"] == "event_wait"), None)
        if stream is None and not asynchronous and not barrier:
            self._trace_synchronous(call, current, accesses)
            return
        if stream is None:
            stream = self._fork_synthetic_stream(call, backend, tensor, current)
        self._add_launch(call, stream, [] if barrier else accesses, on_host=backend is None)
        pending = _PendingCollective(
            self._streams.new_event_name(), backend, tensor.get_device(), barrier
        )
        weakref.finalize(pending, self._streams.destroy_event, pending.event)
        if backend is None and not barrier:
            call.inner_events[-1]["signals"] = pending.event
        else:
            call.inner_events.append(
                {"op": "event_record", "event": pending.event, "stream": stream}
            )
        if functional:
            for result in byte_ranges.strided_tensors(call.result, []):
                self._results[result.untyped_storage()] = pending
        elif asynchronous:
            self._works[work] = pending
            self.latest.work = work
        elif barrier:
            call.inner_events.extend(self._wait_events(pending))

    def on_wait(self, work: object) -> None:
        self._emit_wait(self._works.get(work))

    def on_complete(self, work: object) -> None:
        if work in self._works:
            self._streams.emit("event_sync", event=self._works[work].event)

    def _emit_wait(self, pending: _PendingCollective | None) -> None:
        for event in self._wait_events(pending) if pending is not None else ():
            self._streams.emit(**event)

    def _wait_events(self, pending: _PendingCollective) -> list[TraceEvent]:
        if pending.backend is None:
            return [{"op": "event_sync", "event": pending.event}]
        stream = self._streams.current_stream(pending.backend, pending.device)
        wait = {"op": "event_wait", "event": pending.event, "stream": stream}
        return [wait, {"op": "stream_sync", "stream": stream}] if pending.blocks_host else [wait]

    def _accesses_of(self, call: OperatorCall) -> list[TensorAccess]:
        effects = call.effects
        if "op_type" in effects.positions:
            batch = zip(call.value("op_type"), call.value("tensors"), strict=True)
            return [TensorAccess(tensor, kind == "irecv") for kind, tensor in batch]
        if effects.namespace == "_c10d_functional":
            accesses = effects.accesses(call.args, call.kwargs)
            if effects.name == "_c10d_functional.irecv":
                return [TensorAccess(access.tensor, True) for access in accesses]
            input_starts = {access.start for access in accesses}
            new_results = [
                t
                for t in byte_ranges.strided_tensors(call.result, [])
                if byte_ranges.storage_start(t) not in input_starts
            ]
            return accesses + [TensorAccess(tensor, True, False) for tensor in new_results]
        write, assumed = effects.name not in _READ_ONLY, False
        if effects.name in ("c10d.broadcast_", "c10d.reduce_"):
            root = _group_of(call).rank() == call.value("root_rank")
            # On ranks other than the root, gloo uses a reduction's tensor as scratch space, and
            # NCCL does not.
            write, assumed = (
                (not root, False) if effects.name == "c10d.broadcast_" else (True, not root)
            )
        return [
            TensorAccess(tensor, write and name.startswith(("output", "tensors")), assumed)
            for name, *_ in effects.arguments
            for tensor in byte_ranges.strided_tensors(call.value(name), [])
        ]

    def _trace_synchronous(
        self, call: OperatorCall, current: str | None, accesses: list[TensorAccess]
    ) -> None:
        if current is None:
            self._operators.trace_host_access(call, accesses)
        else:
            self._add_launch(call, current, accesses, on_host=False)

    def _fork_synthetic_stream(
        self,
        call: OperatorCall,
        backend: backends.Backend | None,
        tensor: torch.Tensor,
        current: str | None,
    ) -> str:
        """Returns a synthetic stream, in place of a stream or a thread pool that cannot be seen."""
        if backend is None:
            return self._streams.ensure_stream("host_collectives", _HOST_PSEUDO_DEVICE, "unordered")
        device = tensor.get_device()
        device = backend.current_device() if device < 0 else device
        stream = self._streams.ensure_stream(
            f"collectives_{device}" if device else "collectives", device
        )
        start = self._streams.new_event_name()
        call.inner_events.append({"op": "event_record", "event": start, "stream": current})
        call.inner_events.append({"op": "event_wait", "event": start, "stream": stream})
        self._streams.destroy_event(start)
        return stream

    def _add_launch(
        self, call: OperatorCall, stream: str, accesses: list[TensorAccess], on_host: bool
    ) -> None:
        launch = call.command("launch", stream=stream)
        for access in accesses:
            if access.start:
                add_access(launch, self._buffer_in_use(access.tensor, access.start, stream), access)
        if on_host:
            call.inner_events.append(launch)
        else:
            call.insert_launch(launch)

    def _buffer_in_use(self, tensor: torch.Tensor, start: int, stream: str) -> TrackedBuffer:
        if backends.for_tensor(tensor) is None:
            self._undispatched.warn_if_shared_with_numpy(start)
            return self._buffers.track_host_buffer(tensor, start, pinned=False)
        buffer = self._buffers.device_buffer(tensor, start)
        if buffer.stream != stream:  # the library prevents its reuse meanwhile
            self._buffers.record_stream(buffer, stream)
        return buffer


def _group_of(call: OperatorCall) -> Any:
    return torch.distributed.ProcessGroup.unbox(call.value("process_group"))


def _work_of(call: OperatorCall) -> object | None:
    boxed = call.result[-1] if isinstance(call.result, tuple) else call.result
    if isinstance(boxed, torch.distributed.Work):
        return cast(object, boxed)
    if not isinstance(boxed, torch.ScriptObject) or call.value("async_op") is False:
        return None
    work: object = torch.distributed.Work.unbox(boxed)
    return work


def _called_from_python() -> bool:
    caller = next(_call_stack.caller_frames(), None)
    return caller is not None and caller.f_code.co_filename.endswith(_PYTHON_API_FILE)
