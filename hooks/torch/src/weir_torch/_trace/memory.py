"""Follows storages from their allocation to their release."""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from json.encoder import encode_basestring_ascii as quoted

import torch

from weir_torch import _sites, _warnings
from weir_torch._trace import backend, extent, gpu_trace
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
    freed_at: list[str] | None = None
    device: int = 0


class Memory:
    """A buffer enters the trace at its first operator, since a callback gives no size.

    Host memory enters only once it is in a copy or a collective that the host does not wait for.
    Nearly every operator allocates and frees, so those lines are written without an encoder.
    """

    def __init__(self, timeline: Timeline, finalizer: Callable[[Buffer], None]) -> None:
        self._timeline = timeline
        self._finalizer = finalizer
        self._entering = threading.RLock()
        self._numbers = itertools.count(1)
        self._unused: dict[int, tuple[str | Callable[[], str], bool]] = {}
        self._unused_records: dict[int, set[str]] = {}
        self._devices: set[int] = set()
        self._pools: dict[str, int] = {}
        self.device: dict[int, Buffer] = {}
        self.host: dict[int, Buffer] = {}
        self.by_name: dict[str, Buffer] = {}
        self.releases = 0
        self.has_graphs = False

    def allocated(self, start: int, stream: str | Callable[[], str]) -> None:
        """`stream` may be what gives the name later, outside any callback."""
        if start in self.device:
            self.release(self.device[start])
        if self._unused_records:
            self._unused_records.pop(start, None)
        self._unused[start] = stream, self._timeline.capture is not None

    def deallocated(self, start: int) -> bool:
        """Returns whether that may be a fault."""
        self._unused.pop(start, None)
        buffer = self.device.get(start)
        if buffer is None:
            self._unused_records.pop(start, None)
            return False
        self.release(buffer)
        return self._may_be_in_use(buffer)

    def is_new(self, start: int, stream: str) -> bool:
        """Whether this stream has been given a block there, which no operator has used yet."""
        return self._unused.get(start) == (stream, False)

    def cache_emptied(self) -> None:
        """The driver has waited for whatever used the blocks that were free."""
        for device in sorted(self._devices):
            self._reclaim(0, (1 << 63) - 1, device)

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
        owner, device = backend.of(tensor), tensor.get_device()
        if device < 0:
            device = 0 if owner is None else owner.current_device()
        with self._entering:
            if start not in self.device:
                storage = tensor.untyped_storage()
                buffer = Buffer(f"tensor#{next(self._numbers)}", start, storage.nbytes())
                buffer.device = device
                if start in self._unused:
                    stream, buffer.in_graph = self._unused.pop(start)
                    if not isinstance(stream, str):  # a capture would take in the question
                        stream = made_on if buffer.in_graph and made_on else stream()
                    buffer.stream, buffer.announced = stream, True
                elif made_on is not None:
                    buffer.stream, buffer.in_graph = made_on, self._timeline.capture is not None
                    self._timeline.not_modelled(
                        "the allocator does not tell of its blocks, so their reuse is not checked",
                        at_each_site=False,
                    )
                if buffer.stream is not None and _sites.in_backward():
                    buffer.handed_from = switches.autograds(buffer.stream)
                if owner is not None and owner.name == "cuda":
                    gpu_trace.guard(storage)
                self._enter(self.device, buffer, storage, site)
                if start in self._unused_records:
                    for recorded in sorted(self._unused_records.pop(start)):
                        self.record_stream(buffer, recorded)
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

    def record_block(self, start: int, stream: str, op: str) -> None:
        """For the allocator's own word, which may come inside the operator that makes the block."""
        if start in self.device:
            self.record_stream(self.device[start], stream, op)
        elif start in self._unused and op == "record_stream":
            self._unused_records.setdefault(start, set()).add(stream)
        elif start in self._unused_records:
            self._unused_records[start].discard(stream)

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
        line = f'{{"op":"free","buffer":"{buffer.name}"'
        if buffer.stream is None or buffer.in_graph:
            # Pinned memory is held until its copies end, and a graph's stays in the graph's own
            # pool. Of the rest too little is known.
            self._timeline.state(line + ',"deferred":true}')
            return
        line += f',"stream":"{buffer.stream}","cached":true'
        if self._may_be_in_use(buffer):
            buffer.freed_at = _sites.here()
            line += _site_field(buffer.freed_at)
        self._timeline.state(line + "}")
        if not buffer.announced:
            self._reclaim(buffer.start, buffer.size, buffer.device)

    def restate_release(self, buffer: Buffer) -> None:
        """Tells again of a buffer that was freed so long ago that the sanitizer may not know it."""
        named = {"buffer": buffer.name}
        self._timeline.state(
            {"op": "alloc", **named, "bytes": buffer.size, "device": buffer.device}
        )
        self._timeline.state({"op": "free", **named, "deferred": True, "site": buffer.freed_at})

    def _reclaim(self, address: int, size: int, device: int) -> None:
        self._timeline.state({"op": "reclaim", "address": address, "bytes": size, "device": device})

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
        line = f'{{"op":"alloc","buffer":"{buffer.name}","bytes":{buffer.size},"address":{address}'
        if table is self.host:
            line += ',"space":"host"'
        else:
            line += f',"device":{buffer.device}'
            self._devices.add(buffer.device)
        if buffer.stream is not None:
            line += _site_field(site or _sites.here())
        self._timeline.state(line + "}")
        table[buffer.start] = self.by_name[buffer.name] = buffer

    def _pool(self, stream: str) -> int:
        """The default stream's is 0, and so can be seen to overlap memory that came from DLPack."""
        if stream not in self._pools:
            if len(self._pools) == _POOLS - 1:
                self._timeline.not_modelled(
                    f"more than {_POOLS - 1:,} streams have allocated, so some are taken to share "
                    "their cached blocks, and a reuse-race between two streams' blocks may be false"
                )
            own = 1 + len(self._pools) % (_POOLS - 1)
            self._pools[stream] = 0 if stream.startswith("default") else own
        return self._pools[stream]


def _site_field(site: list[str]) -> str:
    return f',"site":[{",".join(map(quoted, site))}]'


def access(buffer: Buffer, touch: Touch) -> Event:
    """The part of a buffer that a tensor covers."""
    offset = touch.offset
    size, exact = extent.span(touch.tensor)
    if offset + size > buffer.size:
        _warnings.warn(
            "a tensor reaches past the storage that was first seen at its address, "
            "and the rest of it is not checked"
        )
        offset = min(offset, buffer.size)
        size = buffer.size - offset
    event = {"buffer": buffer.name, "offset": offset, "bytes": size}
    return event if exact and not touch.assumed else event | {"assumed": True}
