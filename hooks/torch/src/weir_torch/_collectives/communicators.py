"""One backend of one process group, which is what the trace calls a group."""

from __future__ import annotations

import datetime
from dataclasses import dataclass, field
from typing import Any

import torch

_HOST_BACKENDS = ("gloo", "mpi")
_STREAM_BACKENDS = ("nccl", "hccl")

_SHORTEST_DEFAULT_TIMEOUT = datetime.timedelta(minutes=10)
"""NCCL's. A timeout this long is a last resort, and not something that the program plans for."""


@dataclass(eq=False)
class Communicator:
    """It holds no reference to PyTorch's group, whose destructor must run when it would anyway."""

    id: str
    backend: str
    members: list[int]
    device: torch.device
    """A device for which the process group chooses this backend."""
    next_seq: int = 1
    is_open: bool = True
    """False once the trace says that this rank has left, after which it gets no more events."""
    is_destroyed: bool = False
    is_wrapped: bool = False
    """Whether TORCH_DISTRIBUTED_DEBUG=DETAIL makes each collective wait for all members first."""
    has_short_timeout: bool = False
    connects_lazily: bool = False
    connected: set[int | None] = field(default_factory=set)
    """The peers that a lazy backend has connected to. None stands for the whole group."""
    last_collective: int | None = None
    collectives_inside: int = 0
    """How many threads are inside the backend with a collective."""
    backend_count: int | None = None
    """The backend's own count of calls after the last one that the hook saw, if that is known."""
    _inside: int = 0
    _entries: int = 0

    @property
    def waits_on_host(self) -> bool:
        """Whether a wait for one of its calls blocks the thread."""
        return self.backend in _HOST_BACKENDS

    @property
    def runs_on_streams(self) -> bool:
        """Whether its calls run in order, on a device's streams."""
        return self.backend in _STREAM_BACKENDS

    def set_timeout(self, timeout: object) -> None:
        if isinstance(timeout, datetime.timedelta):
            self.has_short_timeout = timeout < _SHORTEST_DEFAULT_TIMEOUT

    def read_count(self, group: Any) -> int | None:
        """The backend's own count of calls, if it keeps one. Gloo's includes sends and receives."""
        try:
            return int(group._get_backend(self.device)._get_sequence_number_for_group())
        except (RuntimeError, AttributeError):
            return None

    def enter_backend(self, group: Any) -> bool:
        """Returns False if the backend has had a call that the hook did not see."""
        self._inside += 1
        self._entries += 1
        entry, expected = self._entries, self.backend_count
        if self._inside > 1 or expected is None:
            return True
        return self.read_count(group) in (expected, None) or entry != self._entries

    def leave_backend(self, group: Any) -> bool:
        """Returns False if the backend is known not to have counted the call."""
        entry, before = self._entries, self.backend_count
        count = self.read_count(group)
        alone = self._inside == 1 and entry == self._entries
        self.backend_count = count if alone else None
        self._inside -= 1
        return not alone or count is None or count != before
