"""Dumps a shaken program's tensors without waiting for the device, which would hide its races."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import torch

from weir_torch import _shake
from weir_torch._dump.unobserved import unobserved
from weir_torch._trace import byte_ranges


class Snapshot:
    """A tensor's values, which the scheduler copies to the host once they have been computed."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._request: _shake.SnapshotRequest | None = None
        if not tensor.numel() or not (tensor.is_cuda or tensor.is_pinned()):
            self.values = tensor.to("cpu", non_blocking=True, copy=True)
            return
        tensor = tensor.resolve_conj().resolve_neg()
        self.values = torch.empty_strided(
            tensor.shape, tensor.stride(), dtype=tensor.dtype, device="cpu"
        )
        size, _ = byte_ranges.byte_span(tensor)
        self._request = _shake.SnapshotRequest(
            byte_ranges.data_ptr(self.values), byte_ranges.data_ptr(tensor), size
        )
        self._request.send()

    def is_taken(self) -> bool:
        return self._request is None or bool(self._request.taken)


class Backlog:
    """Runs a dump's writes in order, each once its snapshot is taken."""

    def __init__(self) -> None:
        self._writes: deque[tuple[Callable[[], None], Snapshot | None]] = deque()

    def add(self, write: Callable[[], None], snapshot: Snapshot | None = None) -> None:
        self._writes.append((write, snapshot))
        self.run_ready()

    def run_ready(self) -> None:
        while self._writes and (self._writes[0][1] is None or self._writes[0][1].is_taken()):
            write, _ = self._writes.popleft()
            with unobserved():
                write()
