"""Describes the ways to a tensor's memory that pass no dispatcher."""

from __future__ import annotations

import weakref

import torch

from weir_torch import _sites
from weir_torch._trace import backend, extent
from weir_torch._trace.memory import Memory, access
from weir_torch._trace.order import Order
from weir_torch._trace.timeline import Timeline


class Views:
    def __init__(self, timeline: Timeline, order: Order, memory: Memory) -> None:
        self._timeline = timeline
        self._order = order
        self._memory = memory
        self._arrays: weakref.WeakValueDictionary[int, object] = weakref.WeakValueDictionary()

    def read_by_host(self, name: str, tensor: torch.Tensor, assumed: bool = False) -> None:
        for part in extent.gather(tensor, []) if self._memory.host else ():
            buffer = self._memory.on_host(extent.base(part))
            if buffer is not None:
                reads = [access(buffer, extent.Touch(part, assumed=assumed))]
                self._timeline.enqueue(
                    {"op": "host_access", "name": name, "reads": reads, "site": _sites.here()}
                )

    def printed(self, tensor: torch.Tensor) -> None:
        """PyTorch turns dispatch modes off to print. Of a long tensor it reads only the edges."""
        self.fetched("repr", tensor, tensor.numel() > torch._tensor_str.PRINT_OPTS.threshold)

    def fetched(self, name: str, tensor: torch.Tensor, partly: bool = False) -> None:
        """The host reads it, wherever it is, and no mode is told."""
        self.read_by_host(name, tensor, assumed=partly)
        for part in extent.gather(tensor, []):
            touch = extent.Touch(part, assumed=partly)
            if touch.owner is not None and touch.start:
                stream = self._order.current_for(touch.owner, part)
                reads = [access(self._memory.on_device(part, touch.start), touch)]
                self._order.tell("launch", name=name, stream=stream, reads=reads)
                self._order.tell("stream_sync", stream=stream)

    def shared_with_numpy(self, tensor: torch.Tensor, array: object) -> None:
        """The array is likely to be read at once, but when it is cannot be seen."""
        for part in extent.gather(tensor, []):
            self._arrays.setdefault(extent.base(part), array)
        self.read_by_host("numpy", tensor, assumed=True)

    def in_flight(self, start: int) -> None:
        if start in self._arrays:
            self._timeline.not_modelled(
                "the host does not wait for this use of memory that a numpy array shares, "
                "and what is done through the array is not checked"
            )

    def pointer_taken(self, tensor: torch.Tensor) -> None:
        if backend.of(tensor) is not None:
            self._timeline.not_modelled(
                "a raw pointer to a device's tensor is taken, and a kernel given it is not checked"
            )

    def opaque(self, name: str, values: object, side: str) -> None:
        """Work whose kernels are unseen, of which only the arguments or the results are known."""
        accesses, stream = [], None
        for tensor in extent.gather(values, []):
            owner, start = backend.of(tensor), extent.base(tensor)
            # A result that is known is an argument, or was written by an operator that was seen.
            if (
                owner is not None
                and start
                and (side == "reads" or start not in self._memory.device)
            ):
                stream = stream or self._order.current_for(owner, tensor)
                buffer = self._memory.on_device(tensor, start)
                if buffer.stream not in (None, stream):
                    self._memory.used(buffer, stream)
                accesses.append(access(buffer, extent.Touch(tensor, assumed=True)))
        if stream is not None:
            self._timeline.not_modelled(
                f"the kernels of {name} are unseen; it is assumed to read its arguments "
                "and write its results, on the current stream",
                at_each_site=False,
            )
            launch = {"op": "launch", "name": name, "stream": stream, side: accesses}
            self._timeline.enqueue(launch | {"site": _sites.here()})
