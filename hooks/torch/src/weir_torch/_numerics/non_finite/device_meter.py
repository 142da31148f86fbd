"""Measures tensors on their own streams, and reads the results without waiting for the device.

Each stream has a small buffer of results. A full buffer is copied to pinned memory, and then a flag
is. The host only looks at that flag. An event would do too, but a query of one is a call that
`weir shake` must take for a wait.
"""

from __future__ import annotations

import ctypes
import struct
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from weir_torch._numerics.non_finite.values import Value
from weir_torch._program_errors import call_through_task_queue

_SLOTS = 256
_SLOT_BYTES = 16
_BUFFER_BYTES = _SLOTS * _SLOT_BYTES
_BUFFERS_PER_ALLOCATION = 15
_POLL_SECONDS = 0.001

_FORMATS = {torch.float64: "2d", torch.float32: "2f", torch.float16: "2e", torch.bfloat16: "2H"}

MEASURED_TYPES = frozenset(_FORMATS)


def api_of(tensor: Tensor) -> Any:
    """`torch.cuda` or `torch.npu` for a tensor on such a device, and otherwise None."""
    # `transfer_to_npu` makes `is_cuda` true for an NPU's tensors.
    if getattr(tensor, "is_npu", False):
        return torch.npu
    return torch.cuda if tensor.is_cuda else None


def is_capturing(api: Any) -> bool:
    """Whether the current stream's work goes into a graph, and does not run."""
    query = getattr(api, "is_current_stream_capturing", None)
    return query is not None and api.is_initialized() and bool(query())


class _HostBuffer:
    """Pinned memory for one buffer of results, and the flag that says that they have arrived."""

    def __init__(self, memory: Tensor) -> None:
        self.results, self.flag = memory[:_BUFFER_BYTES], memory[_BUFFER_BYTES:][:1]
        address = torch._C.TensorBase.data_ptr(memory)
        self.bytes = (ctypes.c_ubyte * memory.numel()).from_address(address)
        self.awaited: list[tuple[Value, torch.dtype]] = []

    def has_arrived(self) -> bool:
        return bool(self.bytes[_BUFFER_BYTES])

    def deliver(self) -> None:
        for slot, (value, dtype) in enumerate(self.awaited):
            low, high = struct.unpack_from(_FORMATS[dtype], self.bytes, slot * _SLOT_BYTES)
            if dtype is torch.bfloat16:
                low, high = struct.unpack("2f", struct.pack("2I", low << 16, high << 16))
            value.bounds = low, high
        self.awaited = []


class _StreamMeter:
    """The measurements of one stream, whose order makes it safe to reuse the device's buffer."""

    def __init__(self, api: Any, stream: Any, device: torch.device) -> None:
        self.api, self.stream = api, stream
        self._pinned = device.type != "cpu"
        with torch.inference_mode(False):
            self._results = torch.empty(_BUFFER_BYTES, dtype=torch.uint8, device=device)
            self._true = torch.ones(1, dtype=torch.uint8, device=device)
        self._typed: dict[torch.dtype, Tensor] = {}
        self._free: list[_HostBuffer] = []
        self.unsent: list[tuple[Value, torch.dtype]] = []
        self.in_flight: deque[_HostBuffer] = deque()

    def measure(self, tensor: Tensor) -> Value:
        dtype, value = tensor.dtype, Value()
        typed = self._typed.get(dtype)
        if typed is None:
            typed = self._typed[dtype] = self._results.view(dtype)
        first = len(self.unsent) * _SLOT_BYTES // dtype.itemsize
        torch.aminmax(tensor, out=(typed[first], typed[first + 1]))
        self.unsent.append((value, dtype))
        if len(self.unsent) == _SLOTS:
            self.send()
        return value

    def send(self) -> None:
        """Enqueues the copy of the results so far. Its stream must be the current one."""
        if not self._free:
            self._allocate_host_buffers()
        buffer = self._free.pop()
        buffer.bytes[_BUFFER_BYTES] = 0
        buffer.results.copy_(self._results, non_blocking=True)
        buffer.flag.copy_(self._true, non_blocking=True)
        buffer.awaited, self.unsent = self.unsent, []
        self.in_flight.append(buffer)

    def receive(self) -> None:
        while self.in_flight and self.in_flight[0].has_arrived():
            buffer = self.in_flight.popleft()
            buffer.deliver()
            self._free.append(buffer)

    def _allocate_host_buffers(self) -> None:
        """They are never freed, since PyTorch's allocator would then record and query events."""
        shape = _BUFFERS_PER_ALLOCATION, _BUFFER_BYTES + _SLOT_BYTES
        with torch.inference_mode(False):
            memory = torch.empty(shape, dtype=torch.uint8, device="cpu", pin_memory=self._pinned)
            self._free += map(_HostBuffer, memory)


class DeviceMeter:
    """Measures tensors on any device's streams. Its caller holds a lock, and mutes the trace."""

    def __init__(self) -> None:
        self._streams: dict[tuple[str, int, int], _StreamMeter] = {}

    def measure(self, api: Any, tensor: Tensor) -> Value:
        device = tensor.device
        stream = api.current_stream(device)
        key = device.type, stream.device_index, stream.stream_id

        def enqueue() -> Value:
            if key not in self._streams:
                self._streams[key] = _StreamMeter(api, stream, device)
            return self._streams[key].measure(tensor)

        return enqueue() if api is torch.cuda else call_through_task_queue(enqueue)

    def send(self) -> None:
        """Has every stream copy its results to the host, after the work that it already has."""
        for meter in self._streams.values():
            if meter.unsent:
                _on_stream(meter.api, meter.stream, meter.send)

    def receive(self) -> None:
        """Gives their bounds to the values whose results have arrived."""
        for meter in self._streams.values():
            meter.receive()

    def wait(self, seconds: float) -> None:
        """Waits for all results, but not for ever: the program may be ending because it hung."""
        self.send()
        deadline = time.monotonic() + seconds
        for meter in self._streams.values():
            while meter.in_flight and time.monotonic() < deadline:
                if not meter.in_flight[0].has_arrived() and not meter.stream.query():
                    time.sleep(_POLL_SECONDS)
                meter.receive()


def _on_stream(api: Any, stream: Any, enqueue: Callable[[], None]) -> None:
    """Enqueues work on a stream, unless it is capturing. Setting a stream also sets the device."""
    previous = api.current_stream(stream.device_index), api.current_stream()
    switches = any(each.stream_id != stream.stream_id for each in previous) or (
        previous[1].device_index != stream.device_index
    )
    if switches:
        api.set_stream(stream)
    try:
        if is_capturing(api):
            return
        if api is torch.cuda:
            enqueue()
        else:
            call_through_task_queue(enqueue)
    finally:
        for each in previous if switches else ():
            api.set_stream(each)
