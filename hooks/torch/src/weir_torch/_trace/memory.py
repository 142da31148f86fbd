"""Follows storages from their allocation to their release."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

import torch

from weir_torch import _sites
from weir_torch._trace import extent, gpu_trace
from weir_torch._trace.channel import Event
from weir_torch._trace.extent import Touch
from weir_torch._trace.switches import switches
from weir_torch._trace.timeline import Timeline

# The allocator keeps a pool for each stream, and memory passes between pools only through the
# driver's free, which waits for the device and fires no callback. So each pool is given addresses
# of its own, by a number above the bits that a pointer has.
_POOL_SHIFT = 52
_POOLS = 1 << 11


@dataclass(slots=True, eq=False)
class Buffer:
    name: str
    start: int
    size: int
    stream: str | None = None
    """Where it was allocated, if that was seen."""
    announced: bool = False
    """Whether the caching allocator told of it, and so will tell of its release."""
    pinned: bool = False
    in_graph: bool = False
    storage: weakref.ref[torch.UntypedStorage] | None = None
    used_on: frozenset[str] = frozenset()
    """The streams besides its own on which it has been used."""
    recorded: bool = False
    handed_from: str | None = None
    """If it was made in backward, the stream on which autograd ran that part."""
    freed_as: int = 0
    """0 while it lives, and then its place among the releases."""


class Memory:
    """A buffer enters the trace at its first operator, since a callback gives no size.

    Host memory enters only once it is in a copy or a collective that the host does not wait for.
    """

    def __init__(self, timeline: Timeline, finalizer: Callable[[Buffer], None]) -> None:
        self._timeline = timeline
        self._finalizer = finalizer
        self._entering = threading.RLock()
        self._numbers = itertools.count(1)
        self._unused: dict[int, tuple[str, bool]] = {}
        self._pools: dict[str, int] = {}
        self.device: dict[int, Buffer] = {}
        self.host: dict[int, Buffer] = {}
        self.by_name: dict[str, Buffer] = {}
        self.releases = 0
        self.has_graphs = False

    def allocated(self, start: int, stream: str) -> None:
        if start in self.device:
            self.release(self.device[start])
        self._unused[start] = stream, self._timeline.capture is not None

    def deallocated(self, start: int) -> bool:
        """Returns whether that may be a fault."""
        self._unused.pop(start, None)
        buffer = self.device.get(start)
        if buffer is None:
            return False
        self.release(buffer)
        return self._may_be_in_use(buffer)

    def is_new(self, start: int, stream: str) -> bool:
        """Whether this stream has been given a block there, which no operator has used yet."""
        return self._unused.get(start) == (stream, False)

    def cache_emptied(self) -> None:
        """The driver has waited for whatever used the blocks that were free."""
        if self._pools:
            self._timeline.state({"op": "reclaim", "address": 0, "bytes": (1 << 63) - 1})

    def on_device(
        self,
        tensor: torch.Tensor,
        start: int,
        made_on: str | None = None,
        site: list[str] | None = None,
    ) -> Buffer:
        """Its buffer. `made_on` is the stream of an operator that has just returned it."""
        buffer = self.device.get(start)
        if buffer is not None and buffer.storage is not None:
            buffer = self._find(self.device, start)
        if buffer is not None:
            return buffer
        with self._entering:
            if start not in self.device:
                storage = tensor.untyped_storage()
                buffer = Buffer(f"tensor#{next(self._numbers)}", start, storage.nbytes())
                if start in self._unused:
                    buffer.stream, buffer.in_graph = self._unused.pop(start)
                    buffer.announced = True
                elif made_on is not None:
                    buffer.stream, buffer.in_graph = made_on, self._timeline.capture is not None
                    self._timeline.not_modelled(
                        "the allocator does not tell of its blocks, so their reuse is not checked",
                        at_each_site=False,
                    )
                if buffer.stream is not None and _sites.in_backward():
                    buffer.handed_from = switches.autograds(buffer.stream)
                gpu_trace.guard(tensor, storage)
                self._enter(self.device, buffer, storage, site)
            return self.device[start]

    def on_host(self, start: int) -> Buffer | None:
        return self._find(self.host, start)

    def follow_on_host(self, tensor: torch.Tensor, start: int, pinned: bool) -> Buffer:
        with self._entering:
            buffer = self.on_host(start)
            if buffer is None:
                storage = tensor.untyped_storage()
                name = f"{'pinned' if pinned else 'host'}#{next(self._numbers)}"
                buffer = Buffer(name, start, storage.nbytes(), pinned=pinned)
                self._enter(self.host, buffer, storage, None)
            return buffer

    def record_stream(self, buffer: Buffer, stream: str, op: str = "record_stream") -> None:
        buffer.recorded = True
        self._timeline.state({"op": op, "buffer": buffer.name, "stream": stream})

    def used(self, buffer: Buffer, stream: str) -> None:
        """Notes a use on another stream than its own."""
        if stream not in buffer.used_on:
            buffer.used_on |= {stream}
            # Autograd records a gradient that it hands between its own streams, and fires nothing.
            if _sites.in_backward() and switches.autograds(stream) == stream != buffer.handed_from:
                self.record_stream(buffer, stream)

    def release(self, buffer: Buffer) -> None:
        if self.by_name.pop(buffer.name, None) is None:
            return
        table = self.device if self.device.get(buffer.start) is buffer else self.host
        del table[buffer.start]
        self.releases += 1
        buffer.freed_as = self.releases
        event: Event = {"op": "free", "buffer": buffer.name}
        if buffer.stream is None or buffer.in_graph:
            # Pinned memory is held until its copies end, and a graph's stays in the graph's own
            # pool. Of the rest too little is known.
            self._timeline.state(event | {"deferred": True})
            return
        event["stream"], event["cached"] = buffer.stream, True
        if self._may_be_in_use(buffer):
            event["site"] = _sites.here()
        self._timeline.state(event)
        if not buffer.announced:
            self._timeline.state({"op": "reclaim", "address": buffer.start, "bytes": buffer.size})

    def _find(self, table: dict[int, Buffer], start: int) -> Buffer | None:
        buffer = table.get(start)
        if buffer is not None and buffer.storage is not None:
            storage = buffer.storage()
            if storage is None or storage.data_ptr() != start:  # resized, with no callback
                self.release(buffer)
                return None
        return buffer

    def _may_be_in_use(self, buffer: Buffer) -> bool:
        """Whether a finding could name its release. Most are used on their own stream alone."""
        return self.has_graphs or buffer.recorded or bool(buffer.used_on)

    def _enter(
        self,
        table: dict[int, Buffer],
        buffer: Buffer,
        storage: torch.UntypedStorage,
        site: list[str] | None,
    ) -> None:
        address = buffer.start
        if not buffer.announced:
            buffer.storage = weakref.ref(storage, lambda _: self._finalizer(buffer))
        elif buffer.stream is not None:
            address |= self._pool(buffer.stream) << _POOL_SHIFT
        event = {"op": "alloc", "buffer": buffer.name, "bytes": buffer.size, "address": address}
        if table is self.host:
            event["space"] = "host"
        if buffer.stream is not None:
            event["site"] = site or _sites.here()
        self._timeline.state(event)
        table[buffer.start] = self.by_name[buffer.name] = buffer

    def _pool(self, stream: str) -> int:
        """The default stream's is 0, and so can be seen to overlap memory that came from DLPack."""
        if stream not in self._pools:
            own = 1 + len(self._pools) % (_POOLS - 1)
            self._pools[stream] = 0 if stream.startswith("default") else own
        return self._pools[stream]


def access(buffer: Buffer, touch: Touch) -> Event:
    """The part of a buffer that a tensor covers."""
    offset = touch.offset
    size, exact = extent.span(touch.tensor)
    if offset + size > buffer.size:
        offset = min(offset, buffer.size)
        size = buffer.size - offset
    event = {"buffer": buffer.name, "offset": offset, "bytes": size}
    return event if exact and not touch.assumed else event | {"assumed": True}
