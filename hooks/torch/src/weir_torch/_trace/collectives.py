"""Describes collectives, whose schemas declare no writes and whose work goes on after the call."""

from __future__ import annotations

import threading
import weakref
from dataclasses import dataclass
from typing import Any, cast

import torch

from weir_torch import _sites
from weir_torch._trace import backend, extent
from weir_torch._trace.channel import Event
from weir_torch._trace.extent import Touch
from weir_torch._trace.memory import Buffer, Memory
from weir_torch._trace.operators import Call, Operators, add
from weir_torch._trace.order import Order
from weir_torch._trace.views import Views

HCCL = "npu_custom_dist"
"""That of torch_npu's batched and uneven calls."""

NAMESPACES = ("c10d", "_c10d_functional", HCCL)

_NO_DEVICE = 1 << 30
"""Where the host's collectives run, so that no device's synchronization ends them."""

_ONLY_READ = ("c10d.send", "_c10d_functional.isend")
_WORK_ON_A_COPY = tuple(
    f"_c10d_functional.{name}" for name in ("all_reduce", "all_reduce_coalesced", "broadcast")
)
_BARRIERS = ("c10d.barrier", "c10d.monitored_barrier_")

# A collective that is started from any other place is PyTorch's own, as DDP's are, and the wait
# for it is made in C++.
_PYTHON_API = "distributed_c10d.py"


@dataclass(eq=False)
class _Pending:
    event: str
    owner: backend.Backend | None
    device: int
    stops_the_host: bool


class Collectives:
    def __init__(self, order: Order, memory: Memory, operators: Operators, views: Views) -> None:
        self._order = order
        self._memory = memory
        self._operators = operators
        self._views = views
        self._works: weakref.WeakKeyDictionary[object, _Pending] = weakref.WeakKeyDictionary()
        self._results: weakref.WeakKeyDictionary[object, _Pending] = weakref.WeakKeyDictionary()
        # The program is handed the same object for a Work only if this one is still alive then.
        self.just_made = threading.local()

    def describe(self, call: Call) -> None:
        if call.plan.name == "_c10d_functional.wait_tensor":
            for tensor in extent.gather(call.args, []):
                self._await(self._results.pop(tensor.untyped_storage(), None))
            return
        communicates = "process_group" in call.plan.places or "group_name" in call.plan.places
        touches = self._touches(call) if communicates or call.plan.namespace == HCCL else []
        if not touches:
            return
        tensor = touches[0].tensor
        owner = backend.of(tensor)
        current = self._operators.stream_of(touches[:1])
        if call.plan.name in _WORK_ON_A_COPY:
            self._in_order(call, current, [touch for touch in touches if not touch.write])
            touches = [touch for touch in touches if touch.write]
        functional = call.plan.namespace == "_c10d_functional"
        work = None if functional else _work_of(call)
        from_python = call.plan.namespace == HCCL or _called_from_python()
        awaitable = functional or (work is not None and from_python)
        goes_on = awaitable and call.value("async_op") is not False
        barrier = call.plan.name in _BARRIERS
        # NCCL and HCCL make their stream wait for the current one, and so give it away.
        stream = next((e["stream"] for e in call.held if e["op"] == "event_wait"), None)
        if stream is None and not goes_on and not barrier:
            self._in_order(call, current, touches)
            return
        if stream is None:
            stream = self._stream_for(call, owner, tensor, current)
        self._launch(call, stream, [] if barrier else touches, on_host=owner is None)
        pending = _Pending(self._order.new_event(), owner, tensor.get_device(), barrier)
        weakref.finalize(pending, self._order.destroy, pending.event)
        if owner is None and not barrier:
            call.held[-1]["signals"] = pending.event
        else:
            call.held.append({"op": "event_record", "event": pending.event, "stream": stream})
        if functional:
            for result in extent.gather(call.result, []):
                self._results[result.untyped_storage()] = pending
        elif goes_on:
            self._works[work] = pending
            self.just_made.work = work
        elif barrier:
            call.held.extend(self._waits(pending))

    def waited(self, work: object) -> None:
        self._await(self._works.get(work))

    def seen_complete(self, work: object) -> None:
        if work in self._works:
            self._order.tell("event_sync", event=self._works[work].event)

    def _await(self, pending: _Pending | None) -> None:
        for event in self._waits(pending) if pending is not None else ():
            self._order.tell(**event)

    def _waits(self, pending: _Pending) -> list[Event]:
        if pending.owner is None:
            return [{"op": "event_sync", "event": pending.event}]
        stream = self._order.current(pending.owner, pending.device)
        wait = {"op": "event_wait", "event": pending.event, "stream": stream}
        return [wait, {"op": "stream_sync", "stream": stream}] if pending.stops_the_host else [wait]

    def _touches(self, call: Call) -> list[Touch]:
        plan = call.plan
        if "op_type" in plan.places:
            batch = zip(call.value("op_type"), call.value("tensors"), strict=True)
            return [Touch(tensor, kind == "irecv") for kind, tensor in batch]
        if plan.namespace == "_c10d_functional":
            touches = plan.touches(call.args, call.kwargs)
            if plan.name == "_c10d_functional.irecv":
                return [Touch(touch.tensor, True) for touch in touches]
            given = {touch.start for touch in touches}
            made = [t for t in extent.gather(call.result, []) if extent.base(t) not in given]
            return touches + [Touch(tensor, True, False) for tensor in made]
        write, assumed = plan.name not in _ONLY_READ, False
        if plan.name in ("c10d.broadcast_", "c10d.reduce_"):
            root = _group_of(call).rank() == call.value("root_rank")
            # Away from the root, gloo uses a reduction's tensor as scratch, and NCCL does not.
            write, assumed = (
                (not root, False) if plan.name == "c10d.broadcast_" else (True, not root)
            )
        return [
            Touch(tensor, write and name.startswith(("output", "tensors")), assumed)
            for name, *_ in plan.arguments
            for tensor in extent.gather(call.value(name), [])
        ]

    def _in_order(self, call: Call, current: str | None, touches: list[Touch]) -> None:
        if current is None:
            self._operators.on_host(call, touches)
        else:
            self._launch(call, current, touches, on_host=False)

    def _stream_for(
        self, call: Call, owner: backend.Backend | None, tensor: torch.Tensor, current: str | None
    ) -> str:
        """Stands for a stream or a pool of threads that cannot be seen."""
        if owner is None:
            return self._order.named("host_collectives", _NO_DEVICE, "unordered")
        device = tensor.get_device()
        device = owner.current_device() if device < 0 else device
        stream = self._order.named(f"collectives_{device}" if device else "collectives", device)
        start = self._order.new_event()
        call.held.append({"op": "event_record", "event": start, "stream": current})
        call.held.append({"op": "event_wait", "event": start, "stream": stream})
        self._order.destroy(start)
        return stream

    def _launch(self, call: Call, stream: str, touches: list[Touch], on_host: bool) -> None:
        launch = call.command("launch", stream=stream)
        for touch in touches:
            if touch.start:
                add(launch, self._buffer(touch.tensor, touch.start, stream), touch)
        if on_host:
            call.held.append(launch)
        else:
            call.place(launch)

    def _buffer(self, tensor: torch.Tensor, start: int, stream: str) -> Buffer:
        if backend.of(tensor) is None:
            self._views.in_flight(start)
            return self._memory.follow_on_host(tensor, start, pinned=False)
        buffer = self._memory.on_device(tensor, start)
        if buffer.stream != stream:  # the library keeps it from being reused meanwhile
            self._memory.record_stream(buffer, stream)
        return buffer


def _group_of(call: Call) -> Any:
    return torch.distributed.ProcessGroup.unbox(call.value("process_group"))


def _work_of(call: Call) -> object | None:
    boxed = call.result[-1] if isinstance(call.result, tuple) else call.result
    if isinstance(boxed, torch.distributed.Work):
        return cast(object, boxed)
    if not isinstance(boxed, torch.ScriptObject) or call.value("async_op") is False:
        return None
    work: object = torch.distributed.Work.unbox(boxed)
    return work


def _called_from_python() -> bool:
    caller = next(_sites.callers(), None)
    return caller is not None and caller.f_code.co_filename.endswith(_PYTHON_API)
