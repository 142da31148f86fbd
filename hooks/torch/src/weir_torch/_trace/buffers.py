"""Tracks each storage from its allocation to its release, as a buffer in the trace."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Callable

import torch

from weir_torch import _call_stack
from weir_torch._channel import site_field
from weir_torch._trace import backends, safe_release
from weir_torch._trace.backends import Backend
from weir_torch._trace.buffer_records import TrackedBuffer, UnusedBlock
from weir_torch._trace.byte_ranges import TensorAccess
from weir_torch._trace.emitter import EventEmitter, thread_state
from weir_torch._trace.pools import PoolTracker, pool_name
from weir_torch._trace.stream_switches import switch_tracker

_ALLOCATION_SITE = "_weir_allocation_site"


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
        self.unused_blocks: dict[int, UnusedBlock] = {}
        self._early_records: dict[int, set[str]] = {}
        """The streams that the allocator has recorded for such blocks."""
        self._devices: set[int] = set()
        self.pools = PoolTracker()
        self.device_buffers: dict[int, TrackedBuffer] = {}
        self.host_buffers: dict[int, TrackedBuffer] = {}
        self.by_name: dict[str, TrackedBuffer] = {}
        self.registered = 0
        """How many buffers have entered the trace."""
        self.has_graphs = False
        self.on_shared: Callable[[TrackedBuffer], None] = lambda _: None
        """Called before a use that could make a buffer the subject of a finding."""

    def on_allocation(self, start: int, stream: str | Callable[[], str], device: int) -> None:
        if start in self.device_buffers:
            self.release(self.device_buffers[start])
        if self._early_records:
            self._early_records.pop(start, None)
        events = thread_state.inner_events
        self.unused_blocks[start] = UnusedBlock(
            stream, device, self.pools.current(device), events, events[-1] if events else None
        )

    def on_deallocation(self, start: int) -> bool:
        """Releases a block, and returns whether that free could cause a finding."""
        self.unused_blocks.pop(start, None)
        buffer = self.device_buffers.get(start)
        if buffer is None:
            self._early_records.pop(start, None)
            return False
        return self.release(buffer)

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
            # Inductor keeps storages of several sizes at one address of its graphs' pool.
            if buffer.size < tensor.untyped_storage().nbytes():
                self.release(buffer)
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
                if start in self.unused_blocks:
                    _adopt_block(buffer, self.unused_blocks.pop(start), producer_stream)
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
                    safe_release.mark_storage(storage)
                site = None if buffer.stream is None else site or _call_stack.user_frames()
                self._register(self.device_buffers, buffer, storage, site)
                if start in self._early_records:
                    for recorded in sorted(self._early_records.pop(start)):
                        self.record_stream(buffer, recorded)
            return self.device_buffers[start]

    def result_buffer(
        self, tensor: torch.Tensor, start: int, backend: Backend, stream: str, site: list[str]
    ) -> TrackedBuffer | None:
        """What `device_buffer` does for nearly every result, in fewer steps.

        Returns None unless `stream` allocated the block from its own pool, and nothing has used it.
        """
        with self._register_lock:
            block = self.unused_blocks.get(start)
            if block is None or block.stream != stream or block.private_pool or self._early_records:
                return None
            del self.unused_blocks[start]
            storage = tensor.untyped_storage()
            name = f"tensor#{next(self._numbers)}"
            buffer = TrackedBuffer(name, start, storage.nbytes(), stream, stream)
            device = tensor.get_device()
            buffer.device = backend.current_device() if device < 0 else device
            if _call_stack.in_backward():
                buffer.autograd_origin = switch_tracker.autograd_stream(stream)
            if backend.name == "cuda":
                safe_release.mark_storage(storage)
            self._register(self.device_buffers, buffer, storage, site)
            return buffer

    def buffer_for_use(self, access: TensorAccess, stream: str) -> TrackedBuffer:
        """The buffer of a device tensor that `stream` is about to access."""
        buffer = self.device_buffer(access.tensor, access.start)
        if buffer.stream is not None and buffer.stream != stream:
            self.on_cross_stream_use(buffer, stream)
        return buffer

    def find_host_buffer(self, start: int) -> TrackedBuffer | None:
        return self._find_live(self.host_buffers, start)

    def track_host_buffer(self, tensor: torch.Tensor, start: int, pinned: bool) -> TrackedBuffer:
        with self._register_lock:
            buffer = self.find_host_buffer(start)
            if buffer is None:
                storage = tensor.untyped_storage()
                name = f"{'pinned' if pinned else 'host'}#{next(self._numbers)}"
                buffer = TrackedBuffer(name, start, storage.nbytes(), pinned=pinned)
                if pinned:  # its free records an event
                    safe_release.mark_storage(storage)
                site = getattr(storage, _ALLOCATION_SITE, None)
                self._register(self.host_buffers, buffer, storage, site)
        self.on_shared(buffer)
        return buffer

    def record_stream(self, buffer: TrackedBuffer, stream: str, op: str = "record_stream") -> None:
        buffer.recorded = True
        self._emitter.emit_now({"op": op, "buffer": buffer.name, "stream": stream})

    def on_allocator_record(self, start: int, stream: str, op: str) -> None:
        """Handles the allocator's own callback, which may fire before the block's first use."""
        if start in self.device_buffers:
            self.record_stream(self.device_buffers[start], stream, op)
        elif start in self.unused_blocks and op == "record_stream":
            self._early_records.setdefault(start, set()).add(stream)
        elif start in self._early_records:
            self._early_records[start].discard(stream)

    def release(self, buffer: TrackedBuffer) -> bool:
        """Emits a buffer's `free`, and returns whether a finding could name that.

        Most buffers are used only on their own stream, so their `free` needs no call stack.
        """
        if self.by_name.pop(buffer.name, None) is None:
            return False
        on_device = self.device_buffers.get(buffer.start) is buffer
        del (self.device_buffers if on_device else self.host_buffers)[buffer.start]
        if not on_device:
            # PyTorch holds host memory until the copies and collectives that use it have ended.
            fields = ',"deferred":true'
        else:
            fields = "" if buffer.stream is None else f',"stream":"{buffer.stream}","cached":true'
        may_be_in_use = self.has_graphs or buffer.recorded or bool(buffer.used_on)
        if on_device and may_be_in_use:
            fields += site_field(*_call_stack.user_frames())
        self._emitter.channel.add(f'{{"op":"free","buffer":"{buffer.name}"{fields}}}')
        if buffer.pool is None and buffer.stream is not None:
            self._reclaim(buffer.start, buffer.size, buffer.device)
        return may_be_in_use

    def on_cross_stream_use(self, buffer: TrackedBuffer, stream: str) -> None:
        """Notes a use on a stream other than the one that allocated the buffer."""
        if stream not in buffer.used_on:
            buffer.used_on |= {stream}
            self.on_shared(buffer)
            # Autograd fires no callback when it passes a gradient between its own streams.
            if (
                _call_stack.in_backward()
                and switch_tracker.autograd_stream(stream) == stream != buffer.autograd_origin
            ):
                self.record_stream(buffer, stream, "handover")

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

    def _register(
        self,
        table: dict[int, TrackedBuffer],
        buffer: TrackedBuffer,
        storage: torch.UntypedStorage,
        site: list[str] | None,
    ) -> None:
        """Emits the buffer's `alloc`. `site` is where it was allocated, if that was seen."""
        if buffer.pool is None:
            buffer.storage = weakref.ref(storage, lambda _: self._finalizer(buffer))
        identity, size = f'"buffer":"{buffer.name}"', f'"bytes":{buffer.size}'
        buffer.whole_access = f'{{{identity},"offset":0,{size}}}'
        if table is self.host_buffers:
            place = '"space":"host"'
        else:
            place = f'"device":{buffer.device}'
            self._devices.add(buffer.device)
        second_line = ""
        if buffer.pool is not None:
            second_line = f'\n{{"op":"pool",{identity},"pool":"{buffer.pool}"}}'
        elif buffer.in_graph or (buffer.stream is None and not site):
            second_line = f'\n{{"op":"unseen_alloc",{identity}}}'
        self._emitter.channel.add(
            f'{{"op":"alloc",{identity},{size},"address":{buffer.start},{place}'
            f"{site_field(*site) if site else ''}}}{second_line}"
        )
        table[buffer.start] = self.by_name[buffer.name] = buffer
        self.registered += 1


def note_host_allocation(tensor: torch.Tensor, site: list[str]) -> None:
    """Keeps the call stack that allocated host memory, in case that memory enters the trace."""
    setattr(tensor.untyped_storage(), _ALLOCATION_SITE, site)


def _adopt_block(buffer: TrackedBuffer, block: UnusedBlock, producer_stream: str | None) -> None:
    buffer.in_graph = block.private_pool is not None and block.private_pool.in_capture
    if isinstance(block.stream, str):
        buffer.stream = block.stream
    elif buffer.in_graph and producer_stream:  # a capture would record the handle probe
        buffer.stream = producer_stream
    else:
        buffer.stream = block.stream()
    buffer.pool = pool_name(buffer.stream, block.private_pool)
