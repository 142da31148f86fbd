"""What differs between CUDA and Ascend."""

from __future__ import annotations

from typing import Any

import torch


class Backend:
    """One kind of device. Nothing here initializes it."""

    hides_records = False
    """Whether its own operators record their results' streams, and no callback tells of that."""

    def __init__(self, name: str, native: Any, raw_stream: str) -> None:
        self.name = name
        self.api = getattr(torch, name)
        self._native = native
        self._get_device = f"_{name}_getDevice"
        self._raw_stream = raw_stream

    def current_device(self) -> int:
        ask = getattr(self._native, self._get_device, None)
        return 0 if ask is None else int(ask())

    def current_handle(self, device: int) -> int:
        ask = getattr(self._native, self._raw_stream, None)
        return self.handle_of(self.api.current_stream()) if ask is None else int(ask(device))

    def known_current_handle(self, device: int) -> int | None:
        """For a callback, which gets None where the device would have to be asked."""
        ask = getattr(self._native, self._raw_stream, None)
        return self.current_handle(device) if ask is None else int(ask(device))

    def handle_of(self, stream: Any) -> int:
        attribute = f"{self.name}_stream"
        if not hasattr(stream, attribute):
            stream = self.own_stream(stream)
        return int(getattr(stream, attribute))

    def own_stream(self, stream: Any) -> Any:
        """The same stream in this backend's class, given the dispatcher's."""
        return self.api.Stream(
            stream_id=stream.stream_id,
            device_index=stream.device_index,
            device_type=stream.device_type,
        )

    def event_handle(self, event: object) -> int:
        return int(getattr(event, f"{self.name}_event"))


_claims: list[tuple[str, Backend | None]] = []


def claim(attribute: str, backend: Backend | None) -> None:
    """Gives a backend the tensors of which an attribute is true.

    None is for a device whose callbacks are off, where no order is seen and all would seem to race.
    The NPU is asked first, since `transfer_to_npu` makes `is_cuda` true of its tensors.
    """
    others = [each for each in _claims if each[0] != attribute]
    _claims[:] = sorted([*others, (attribute, backend)], key=lambda each: each[0] != "is_npu")


def of(tensor: torch.Tensor) -> Backend | None:
    for attribute, backend in _claims:
        if getattr(tensor, attribute, False):
            return backend
    return None
