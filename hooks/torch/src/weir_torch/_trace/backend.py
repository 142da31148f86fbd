"""What differs between CUDA and Ascend."""

from __future__ import annotations

from typing import Any

import torch


class Backend:
    """One kind of device. Nothing here initializes it."""

    def __init__(self, name: str, native: Any, raw_stream: str) -> None:
        self.name = name
        self.api = getattr(torch, name)
        self.owns = f"is_{name}"
        """The attribute that is true of its tensors."""
        self._native = native
        self._get_device = f"_{name}_getDevice"
        self._raw_stream = raw_stream

    def current_device(self) -> int:
        ask = getattr(self._native, self._get_device, None)
        return 0 if ask is None else int(ask())

    def current_handle(self, device: int) -> int:
        ask = getattr(self._native, self._raw_stream, None)
        return self.handle_of(self.api.current_stream()) if ask is None else int(ask(device))

    def handle_of(self, stream: Any) -> int:
        attribute = f"{self.name}_stream"
        if not hasattr(stream, attribute):
            stream = self.api.Stream(
                stream_id=stream.stream_id,
                device_index=stream.device_index,
                device_type=stream.device_type,
            )
        return int(getattr(stream, attribute))

    def event_handle(self, event: object) -> int:
        return int(getattr(event, f"{self.name}_event"))


known: list[Backend] = []
"""Those whose callbacks are on. Without them no order is seen, and all would seem to race."""


def of(tensor: torch.Tensor) -> Backend | None:
    for backend in known:
        if getattr(tensor, backend.owns, False):
            return backend
    return None
