"""Says from which of the caching allocator's private pools a new block comes."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PrivatePool:
    """A pool that keeps its blocks apart from the allocator's ordinary ones."""

    name: str
    in_capture: bool = False


class _EnteredPools(threading.local):
    def __init__(self) -> None:
        self.stack: list[tuple[int, str]] = []
        """The device and the name of each `MemPool` that this thread has entered."""


class PoolTracker:
    """Follows graph captures and `MemPool`s, which divert allocations to a private pool."""

    def __init__(self) -> None:
        self.capture_pool: PrivatePool | None = None
        self._entered = _EnteredPools()
        self._names: dict[tuple[int, ...], str] = {}

    def name_of(self, pool_id: Sequence[int], default: str | None = None) -> str:
        """The name for PyTorch's id of a pool. It is `default`, if the id is new."""
        key = tuple(pool_id)
        return self._names.setdefault(key, default or "pool" + "_".join(map(str, key)))

    def enter(self, device: int, pool_id: Sequence[int]) -> None:
        self._entered.stack.append((device, self.name_of(pool_id)))

    def leave(self, device: int, pool_id: Sequence[int]) -> None:
        entry = device, self.name_of(pool_id)
        if entry in self._entered.stack:
            self._entered.stack.remove(entry)

    def current(self, device: int) -> PrivatePool | None:
        if self.capture_pool is not None:
            return self.capture_pool
        for entered_device, name in reversed(self._entered.stack):
            if entered_device == device:
                return PrivatePool(name)
        return None


def pool_name(stream: str, private_pool: PrivatePool | None) -> str:
    """The trace's id of a block's pool. A cached block serves only the stream that allocated it."""
    return stream if private_pool is None else f"{private_pool.name}/{stream}"
