"""Tracks each storage from its allocation to its release, as a buffer in the trace."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from json.encoder import encode_basestring_ascii as quoted

import torch

from weir_torch import _call_stack, _warnings
from weir_torch._channel import TraceEvent
from weir_torch._trace import backends, byte_ranges, gpu_trace
from weir_torch._trace.byte_ranges import TensorAccess
from weir_torch._trace.emitter import EventEmitter
from weir_torch._trace.stream_switches import switch_tracker

# The caching allocator keeps a pool for each stream. Memory moves between pools only through the
# driver's free, which waits for the device and fires no callback. So each pool gets its own address
# range in the trace: its number goes above the bits that a real pointer uses.
_POOL_SHIFT = 52
_MAX_POOLS = 1 << 11


@dataclass(slots=True, eq=False)
class TrackedBuffer:
    """A storage that the trace knows by `name`. `start` is its real address."""

    name: str
    start: int
    size: int
    stream: str | None = None
    """The stream on which it was allocated, if the allocation was seen."""
    from_allocator: bool = False
    """Whether the caching allocator reported its allocation, and so will report its release."""
    pinned: bool = False
    in_graph: bool = False
    storage: weakref.ref[torch.UntypedStorage] | None = None
    used_on: frozenset[str] = frozenset()
    """The streams other than its own on which it has been used."""
    recorded: bool = False
    autograd_origin: str | None = None
    """If it was allocated in backward, the stream that autograd had chosen at that point."""
    free_number: int = 0
    """0 while it is alive, and then the ordinal of its free among all frees."""
    free_site: list[str] | None = None
    device: int = 0


class BufferTracker:
    """Maps addresses to buffers, and emits their `alloc`, `free` and `record_stream` events.

    A device buffer enters the trace at its first operator, since the allocator's callback gives no
    size. Host memory enters only once it is used by a copy or a collective that the host does not
    wait for.

    Nearly every operator allocates and frees, so those lines are formatted without a JSON encoder.
    """

    def __init__(self, emitter: EventEmitter, finalizer: Callable[[TrackedBuffer], None]) -> None:
        self._emitter = emitter
        self._finalizer = finalizer
        self._register_lock = threading.RLock()
        self._numbers = itertools.count(1)
        self._unused_blocks: dict[int, tuple[str | Callable[[], str], bool]] = {}
        """Blocks that no operator has used yet: their stream, and whether a capture made them."""
        self._early_records: dict[int, set[str]] = {}
        """The streams that the allocator has recorded for such blocks."""
        self._devices: set[int] = set()
        self._pools: dict[str, int] = {}
        self.device_buffers: dict[int, TrackedBuffer] = {}
        self.host_buffers: dict[int, TrackedBuffer] = {}
        self.by_name: dict[str, TrackedBuffer] = {}
        self.free_count = 0
        self.has_graphs = False

    def on_allocation(self, start: int, stream: str | Callable[[], str]) -> None:
        """Notes a new block. `stream` is a name, or a function that gives it outside a callback."""
        if start in self.device_buffers:
            self.release(self.device_buffers[start])
        if self._early_records:
            self._early_records.pop(start, None)
        self._unused_blocks[start] = stream, self._emitter.graph_capture is not None

    def on_deallocation(self, start: int) -> bool:
        """Releases a block, and returns whether that free could cause a finding."""
        self._unused_blocks.pop(start, None)
        buffer = self.device_buffers.get(start)
        if buffer is None:
            self._early_records.pop(start, None)
            return False
        self.release(buffer)
        return self._may_be_in_use(buffer)

    def is_unused_block(self, start: int, stream: str) -> bool:
        """Whether a block at `start` was allocated on `stream`, and no operator has used it yet."""
        return self._unused_blocks.get(start) == (stream, False)

    def on_cache_emptied(self) -> None:
        """Emits `reclaim`, since the driver has waited for all users of the cached blocks."""
        for device in sorted(self._devices):
            self._reclaim(0, (1 << 63) - 1, device)

    def device_buffer(
        self,
        tensor: torch.Tensor,
        start: int,
        producer_stream: str | None = None,
        site: list[str] | None = None,
    ) -> TrackedBuffer:
        """The buffer of a device tensor, which enters the trace at the first call.

        `producer_stream` is the stream of the operator that has just returned the tensor.
        """
        buffer = self.device_buffers.get(start)
        if buffer is not None and buffer.storage is not None:
            buffer = self._find_live(self.device_buffers, start)
        if buffer is not None:
            return buffer
        backend, device = backends.for_tensor(tensor), tensor.get_device()
        if device < 0:
            device = 0 if backend is None else backend.current_device()
        with self._register_lock:
            if start not in self.device_buffers:
                storage = tensor.untyped_storage()
                buffer = TrackedBuffer(f"tensor#{next(self._numbers)}", start, storage.nbytes())
                buffer.device = device
                if start in self._unused_blocks:
                    stream, buffer.in_graph = self._unused_blocks.pop(start)
                    if not isinstance(stream, str):  # a capture would record the handle probe
                        stream = (
                            producer_stream if buffer.in_graph and producer_stream else stream()
                        )
                    buffer.stream, buffer.from_allocator = stream, True
                elif producer_stream is not None:
                    buffer.stream = producer_stream
                    buffer.in_graph = self._emitter.graph_capture is not None
                    self._emitter.not_modelled(
                        "the allocator does not report its blocks, so their reuse is not checked",
                        per_call_site=False,
                    )
                if buffer.stream is not None and _call_stack.in_backward():
                    buffer.autograd_origin = switch_tracker.autograd_stream(buffer.stream)
                if backend is not None and backend.name == "cuda":
                    gpu_trace.mark_for_early_release(storage)
                self._register(self.device_buffers, buffer, storage, site)
                if start in self._early_records:
                    for recorded in sorted(self._early_records.pop(start)):
                        self.record_stream(buffer, recorded)
            return self.device_buffers[start]

    def find_host_buffer(self, start: int) -> TrackedBuffer | None:
        return self._find_live(self.host_buffers, start)

    def track_host_buffer(self, tensor: torch.Tensor, start: int, pinned: bool) -> TrackedBuffer:
        with self._register_lock:
            buffer = self.find_host_buffer(start)
            if buffer is None:
                storage = tensor.untyped_storage()
                name = f"{'pinned' if pinned else 'host'}#{next(self._numbers)}"
                buffer = TrackedBuffer(name, start, storage.nbytes(), pinned=pinned)
                self._register(self.host_buffers, buffer, storage, None)
            return buffer

    def record_stream(self, buffer: TrackedBuffer, stream: str, op: str = "record_stream") -> None:
        buffer.recorded = True
        self._emitter.emit_now({"op": op, "buffer": buffer.name, "stream": stream})

    def on_allocator_record(self, start: int, stream: str, op: str) -> None:
        """Handles the allocator's own callback, which may fire before the block's first use."""
        if start in self.device_buffers:
            self.record_stream(self.device_buffers[start], stream, op)
        elif start in self._unused_blocks and op == "record_stream":
            self._early_records.setdefault(start, set()).add(stream)
        elif start in self._early_records:
            self._early_records[start].discard(stream)

    def on_cross_stream_use(self, buffer: TrackedBuffer, stream: str) -> None:
        """Notes a use on a stream other than the one that allocated the buffer."""
        if stream not in buffer.used_on:
            buffer.used_on |= {stream}
            # Autograd calls record_stream on a gradient that it passes between its own streams, and
            # fires no callback for that.
            if (
                _call_stack.in_backward()
                and switch_tracker.autograd_stream(stream) == stream != buffer.autograd_origin
            ):
                self.record_stream(buffer, stream)

    def release(self, buffer: TrackedBuffer) -> None:
        if self.by_name.pop(buffer.name, None) is None:
            return
        on_device = self.device_buffers.get(buffer.start) is buffer
        table = self.device_buffers if on_device else self.host_buffers
        del table[buffer.start]
        self.free_count += 1
        buffer.free_number = self.free_count
        line = f'{{"op":"free","buffer":"{buffer.name}"'
        if buffer.stream is None or buffer.in_graph:
            # A deferred free is never a finding. Pinned memory is held until its copies end, and a
            # graph's memory stays in the graph's pool. Too little is known about any other buffer
            # whose allocation was not seen.
            self._emitter.emit_now(line + ',"deferred":true}')
            return
        line += f',"stream":"{buffer.stream}","cached":true'
        if self._may_be_in_use(buffer):
            buffer.free_site = _call_stack.user_frames()
            line += _site_field(buffer.free_site)
        self._emitter.emit_now(line + "}")
        if not buffer.from_allocator:
            self._reclaim(buffer.start, buffer.size, buffer.device)

    def repeat_free(self, buffer: TrackedBuffer) -> None:
        """Repeats the `alloc` and `free` of a buffer that the sanitizer may have forgotten."""
        identity = {"buffer": buffer.name}
        self._emitter.emit_now(
            {"op": "alloc", **identity, "bytes": buffer.size, "device": buffer.device}
        )
        self._emitter.emit_now(
            {"op": "free", **identity, "deferred": True, "site": buffer.free_site}
        )

    def _reclaim(self, address: int, size: int, device: int) -> None:
        self._emitter.emit_now(
            {"op": "reclaim", "address": address, "bytes": size, "device": device}
        )

    def _find_live(self, table: dict[int, TrackedBuffer], start: int) -> TrackedBuffer | None:
        buffer = table.get(start)
        if buffer is not None and buffer.storage is not None:
            storage = buffer.storage()
            if storage is None or storage.data_ptr() != start:  # resized, with no callback
                self.release(buffer)
                return None
        return buffer

    def _may_be_in_use(self, buffer: TrackedBuffer) -> bool:
        """Whether a finding could name its free. Most buffers are used only on their own stream."""
        return self.has_graphs or buffer.recorded or bool(buffer.used_on)

    def _register(
        self,
        table: dict[int, TrackedBuffer],
        buffer: TrackedBuffer,
        storage: torch.UntypedStorage,
        site: list[str] | None,
    ) -> None:
        address = buffer.start
        if not buffer.from_allocator:
            buffer.storage = weakref.ref(storage, lambda _: self._finalizer(buffer))
        elif buffer.stream is not None:
            address |= self._pool_number(buffer.stream) << _POOL_SHIFT
        line = f'{{"op":"alloc","buffer":"{buffer.name}","bytes":{buffer.size},"address":{address}'
        if table is self.host_buffers:
            line += ',"space":"host"'
        else:
            line += f',"device":{buffer.device}'
            self._devices.add(buffer.device)
        if buffer.stream is not None:
            line += _site_field(site or _call_stack.user_frames())
        self._emitter.emit_now(line + "}")
        table[buffer.start] = self.by_name[buffer.name] = buffer

    def _pool_number(self, stream: str) -> int:
        """The default stream's pool is 0, so that an overlap with DLPack memory is seen."""
        if stream not in self._pools:
            if len(self._pools) == _MAX_POOLS - 1:
                self._emitter.not_modelled(
                    f"more than {_MAX_POOLS - 1:,} streams have allocated, so some are assumed "
                    "to share their cached blocks, and a reuse-race between two streams' blocks "
                    "may be false"
                )
            number = 1 + len(self._pools) % (_MAX_POOLS - 1)
            self._pools[stream] = 0 if stream.startswith("default") else number
        return self._pools[stream]


def _site_field(site: list[str]) -> str:
    return f',"site":[{",".join(map(quoted, site))}]'


def encode_access(buffer: TrackedBuffer, access: TensorAccess) -> TraceEvent:
    """The trace's form of an access: the range of the buffer that the tensor covers."""
    offset = access.offset
    size, exact = byte_ranges.byte_span(access.tensor)
    if offset + size > buffer.size:
        _warnings.warn(
            "a tensor reaches past the storage that was first seen at its address, "
            "and the rest of it is not checked"
        )
        offset = min(offset, buffer.size)
        size = buffer.size - offset
    event = {"buffer": buffer.name, "offset": offset, "bytes": size}
    return event if exact and not access.assumed else event | {"assumed": True}
