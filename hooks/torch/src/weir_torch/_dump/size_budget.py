"""Counts a dump's bytes against its size limit."""

from __future__ import annotations

from weir_torch._dump.settings import DumpSettings

_OVERHEAD_BYTES = 1024
"""What a tensor's header and its line in the index count against the size limit."""


class SizeBudget:
    """State only explains, so it takes what the other tensors are expected to leave over."""

    def __init__(self, settings: DumpSettings) -> None:
        self._limit = settings.limit
        self._steps_left = len(settings.steps)
        self._used_bytes = 0
        self._state_bytes = 0
        self._step_bytes = 0
        self._largest_step_bytes = 0

    def take(self, size: int) -> bool:
        """Counts a tensor that is not state, and returns whether it fits."""
        self._step_bytes += _OVERHEAD_BYTES + size
        self._used_bytes += _OVERHEAD_BYTES + size
        return self._used_bytes <= self._limit

    def take_for_state(self, size: int) -> bool:
        """Counts a tensor of state if it fits. Its statistics have a size of zero."""
        # A step has dumped its parameters before its state, and has at most as much still to come.
        step_bytes = max(self._largest_step_bytes, 2 * self._step_bytes)
        reserved = step_bytes * self._steps_left - self._step_bytes if size else 0
        needed = _OVERHEAD_BYTES + size
        fits = self._used_bytes + self._state_bytes + needed + reserved <= self._limit
        if fits:
            self._state_bytes += needed
        return fits

    def end_step(self) -> None:
        self._largest_step_bytes = max(self._largest_step_bytes, self._step_bytes)
        self._step_bytes = 0
        self._steps_left -= 1
