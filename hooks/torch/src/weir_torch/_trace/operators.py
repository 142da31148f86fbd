"""Traces an operator that has just run. This is the general path, beside `fast_path`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from weir_torch import _call_stack
from weir_torch._channel import TraceEvent
from weir_torch._trace import backends, byte_ranges
from weir_torch._trace.buffer_records import TrackedBuffer, encode_access
from weir_torch._trace.buffers import BufferTracker, note_host_allocation
from weir_torch._trace.byte_ranges import TensorAccess
from weir_torch._trace.emitter import EventEmitter
from weir_torch._trace.schemas import OperatorEffects
from weir_torch._trace.streams import StreamTracker
from weir_torch._trace.undispatched import UndispatchedTracer

_HOOK_FRAMES = 5
"""At least this many frames lie between `OperatorCall.site` and the user's code."""


@dataclass(slots=True)
class OperatorCall:
    """One finished call of an operator."""

    effects: OperatorEffects
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    result: Any
    inner_events: list[TraceEvent]
    """The waits and records that fired while it ran. Its own events are inserted among them."""
    switched_streams: bool = False
    """Whether it was seen to change the current stream."""
    _site: list[str] | None = None

    def site(self) -> list[str]:
        if self._site is None:
            self._site = _call_stack.user_frames(_HOOK_FRAMES)
        return self._site

    def value(self, name: str) -> Any:
        return self.effects.value(name, self.args, self.kwargs)

    def command(self, op: str, **fields: object) -> TraceEvent:
        return {"op": op, "name": self.effects.name, **fields, "site": self.site()}

    def uses_unjoined_stream(self, stream: str) -> bool:
        """Whether an extension's operator used another stream without forking and joining it."""
        if self.effects.namespace == "aten":
            return False
        waits = [event["stream"] for event in self.inner_events if event["op"] == "event_wait"]
        forked = any(waiter != stream for waiter in waits)
        joined = forked and (waits[-1] == stream or self.inner_events[-1]["op"].endswith("_sync"))
        return (forked or self.switched_streams) and not joined

    def insert_launch(self, launch: TraceEvent, after_every_wait: bool = False) -> None:
        """Inserts the launch after the operator's waits, and before its first record or sync.

        With `after_every_wait`, a record that precedes a wait of its stream does not count.
        """
        events, stream = self.inner_events, launch["stream"]
        waits = [
            index
            for index, event in enumerate(events if after_every_wait else ())
            if event["op"] == "event_wait" and event["stream"] == stream
        ]
        events.insert(launch_position(events, stream, max(waits, default=0)), launch)


def launch_position(inner_events: Sequence[TraceEvent], stream: str, start: int = 0) -> int:
    """The index of the first record or sync of `stream` from `start` on, or else of the end."""
    for index, event in enumerate(inner_events[start:], start):
        if event["op"] == "device_sync" or (
            event["op"] in ("event_record", "stream_sync") and event["stream"] == stream
        ):
            return index
    return len(inner_events)


def add_access(command: TraceEvent, buffer: TrackedBuffer, access: TensorAccess) -> None:
    access_mode = "writes" if access.write else "reads"
    command.setdefault(access_mode, []).append(encode_access(buffer, access))


def _new_results(
    arguments: Sequence[TensorAccess], results: Sequence[torch.Tensor]
) -> list[TensorAccess]:
    """The results whose storage is not that of an argument."""
    new_results = []
    for tensor in results:
        if not arguments or tensor is not arguments[0].tensor:
            access = TensorAccess(tensor, True)
            # An empty view has no pointer of its own.
            start = access.start if tensor.numel() else tensor.untyped_storage().data_ptr()
            if start not in [each.start for each in arguments]:
                new_results.append(access)
    return new_results


def _parts_by_device(call: OperatorCall, accesses: list[TensorAccess]) -> list[list[TensorAccess]]:
    """Splits a `_foreach_` operator, which runs each element on that element's device."""
    if not call.effects.name.startswith("_foreach_"):
        return [accesses]
    # A copy is one piece of work even if its two tensors are in different places.
    count = len(call.args[0] if call.effects.name.startswith("_foreach_copy") else accesses)
    parts: dict[tuple[int | None, ...], list[TensorAccess]] = {}
    for index in range(count):
        element = accesses[index::count]
        devices = (None if each.backend is None else each.tensor.get_device() for each in element)
        parts.setdefault(tuple(devices), []).extend(element)
    return list(parts.values())


class OperatorTracer:
    """Turns an operator call into a `launch` on a device or a `host_access`."""

    def __init__(
        self,
        emitter: EventEmitter,
        streams: StreamTracker,
        buffers: BufferTracker,
        undispatched: UndispatchedTracer,
    ) -> None:
        self._emitter = emitter
        self._streams = streams
        self._buffers = buffers
        self._undispatched = undispatched

    def trace(self, call: OperatorCall) -> None:
        if call.effects.name == "record_stream":
            self.record_stream(*call.args)
            return
        accesses = call.effects.accesses(call.args, call.kwargs)
        results = byte_ranges.strided_tensors(call.result, [])
        new_results = _new_results(accesses, results)
        stream = self.stream_of(accesses + new_results)
        if call.effects.may_pin_results(call.args, call.kwargs):
            for access in new_results:
                if access.backend is None:
                    note_host_allocation(access.tensor, call.site())
        if stream is None and not self._buffers.host_buffers:
            return
        if results and not new_results and not any([access.write for access in accesses]):
            return  # a view, though its schema does not say so
        for access in new_results:
            if access.backend is not None and access.start:
                # A copy between devices runs on one of them, and allocates on the other.
                producer = self._streams.current_stream_for(access.backend, access.tensor)
                buffer = self._buffers.device_buffer(
                    access.tensor, access.start, producer, call.site()
                )
                # torch_npu's dropout creates its mask on a second stream, for use on the caller's.
                on_other_stream = buffer.stream not in (None, stream) and not call.switched_streams
                silent = access.backend.records_streams_silently
                if on_other_stream and silent and stream is not None:
                    self._buffers.record_stream(buffer, stream, "handover")
        if call.effects.writes_results:
            accesses += new_results
        for part in _parts_by_device(call, accesses):
            part_stream = stream if part is accesses else self.stream_of(part)
            if part_stream is None:
                self.trace_host_access(call, part)
            else:
                self._trace_launch(call, part_stream, part, new_results)

    def stream_of(self, accesses: Sequence[TensorAccess]) -> str | None:
        """The operator's stream, or None on the host.

        A copy between devices runs on its source's stream, so the tensor that is read decides.
        """
        backend = tensor = None
        for access in accesses:
            if access.backend is not None and (backend is None or not access.write):
                backend, tensor = access.backend, access.tensor
                if not access.write:
                    break
        return None if backend is None else self._streams.current_stream_for(backend, tensor)

    def trace_host_access(self, call: OperatorCall, accesses: Sequence[TensorAccess]) -> None:
        command = None
        for access in accesses:
            buffer = self._buffers.find_host_buffer(access.start)
            if buffer is not None:
                command = command or call.command("host_access")
                add_access(command, buffer, access)
        if command is not None:
            call.inner_events.append(command)

    def _trace_launch(
        self,
        call: OperatorCall,
        stream: str,
        accesses: Sequence[TensorAccess],
        new_results: Sequence[TensorAccess],
    ) -> None:
        launch = call.command("launch", stream=stream)
        host_accesses = []
        unjoined = call.uses_unjoined_stream(stream)
        if unjoined:
            self._emitter.not_modelled(
                f"`{call.effects.name}` uses another stream than its caller's, "
                "and what it does there is not checked"
            )
        for access in accesses:
            access.assumed |= unjoined
            if not access.start:
                continue
            if access.backend is None:
                host_accesses.append(access)
                continue
            add_access(launch, self._buffers.buffer_for_use(access, stream), access)
        if "reads" not in launch and "writes" not in launch:
            return
        if host_accesses and "non_blocking" in call.effects.positions:
            same_dtype = len({access.tensor.dtype for access in accesses}) == 1
            self._trace_host_device_copy(call, launch, host_accesses, same_dtype)
        elif host_accesses:
            self.trace_host_access(call, host_accesses)
        # The first copy between two devices records a whole pool of events before its barrier.
        devices = {access.tensor.get_device() for access in accesses if access.backend is not None}
        call.insert_launch(launch, after_every_wait=len(devices) > 1)
        if call.effects.waits_midway and call.inner_events[-1] is not launch:
            # The operator writes its results only after its wait. Which arguments it still uses
            # then is unknown.
            second_launch = call.command("launch", stream=stream)
            for access in accesses:
                if access.backend is not None and access.start:
                    access.assumed = access not in new_results
                    buffer = self._buffers.device_buffer(access.tensor, access.start)
                    add_access(second_launch, buffer, access)
            call.inner_events.append(second_launch)

    def _trace_host_device_copy(
        self,
        call: OperatorCall,
        launch: TraceEvent,
        host_accesses: Sequence[TensorAccess],
        same_dtype: bool,
    ) -> None:
        """Adds the host's side of a copy between the host and a device."""
        waits = not call.value("non_blocking")
        for access in host_accesses:
            tensor = access.tensor
            buffer = self.host_buffer_of_copy(tensor, access.start, waits)
            if buffer is not None and buffer.pinned:
                # A copy that changes the type or the layout may use a temporary on the host.
                direct = same_dtype and tensor.is_contiguous()
                add_access(launch, buffer, TensorAccess(tensor, access.write, assumed=not direct))
            else:
                # The driver stages pageable memory, and waits for a copy into it.
                self.trace_host_access(call, [access])
                waits = waits or access.write
        if waits and not any(event["op"] == "stream_sync" for event in call.inner_events):
            call.inner_events.append({"op": "stream_sync", "stream": launch["stream"]})

    def host_buffer_of_copy(
        self, tensor: torch.Tensor, start: int, waits: bool
    ) -> TrackedBuffer | None:
        """The buffer of a copy's host tensor. It enters the trace if the host does not wait."""
        buffer = self._buffers.find_host_buffer(start)
        if waits:
            return buffer
        if buffer is not None and buffer.pinned and not self._undispatched.has_numpy_view(start):
            self._buffers.on_shared(buffer)
            return buffer  # without asking the driver again
        with torch._C._DisableTorchDispatch():
            if not tensor.is_pinned():
                return buffer
        buffer = self._buffers.track_host_buffer(tensor, start, pinned=True)
        self._undispatched.warn_if_shared_with_numpy(start)
        return buffer

    def record_stream(self, tensor: torch.Tensor, stream: Any) -> None:
        for part in byte_ranges.strided_tensors(tensor, []):
            backend = backends.for_tensor(part)
            start = part.untyped_storage().data_ptr()  # an empty view records its storage too
            if backend is not None and start:
                name = self._streams.stream_name(
                    backend, backend.handle_of(stream), stream.device_index
                )
                self._buffers.record_stream(self._buffers.device_buffer(part, start), name)
