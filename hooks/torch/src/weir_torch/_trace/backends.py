"""Hides the differences between CUDA and Ascend, and finds the backend of a tensor."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch


class FreeTotals(NamedTuple):
    """What a device's caching allocator has freed since the process began."""

    calls: int
    blocks: int
    """Lags behind `calls` for a block that waits for a recorded stream."""
    requested_bytes: int


class Backend:
    """Reads the stream and event handles of one kind of device, and never initializes it."""

    records_streams_silently = False
    """Whether its operators call `record_stream` on their results without firing a callback."""

    def __init__(self, name: str, native: Any, raw_stream_getter: str) -> None:
        self.name = name
        self.api = getattr(torch, name)
        self._native = native
        self._device_getter = f"_{name}_getDevice"
        self._raw_stream_getter = raw_stream_getter

    def current_device(self) -> int:
        getter = getattr(self._native, self._device_getter, None)
        return 0 if getter is None else int(getter())

    def current_handle(self, device: int) -> int:
        getter = getattr(self._native, self._raw_stream_getter, None)
        return self.handle_of(self.api.current_stream()) if getter is None else int(getter(device))

    def cached_current_handle(self, device: int) -> int | None:
        """Safe inside a callback: returns None where the device would have to be queried."""
        getter = getattr(self._native, self._raw_stream_getter, None)
        return self.current_handle(device) if getter is None else int(getter(device))

    def handle_of(self, stream: Any) -> int:
        attribute = f"{self.name}_stream"
        if not hasattr(stream, attribute):
            stream = self.to_backend_stream(stream)
        return int(getattr(stream, attribute))

    def to_backend_stream(self, stream: Any) -> Any:
        """Converts the dispatcher's device-neutral stream to this backend's stream class."""
        return self.api.Stream(
            stream_id=stream.stream_id,
            device_index=stream.device_index,
            device_type=stream.device_type,
        )

    def event_handle(self, event: object) -> int:
        return int(getattr(event, f"{self.name}_event"))

    def stream_kind(self, handle: int) -> str:
        """The trace's kind of a stream: whether it is implicitly ordered with the default one."""
        return "independent"

    def resolve_handle(self, handle: int) -> int:
        """Replaces a special handle, which stands for another stream, with that stream's."""
        return handle

    def free_totals(self, device: int) -> FreeTotals | None:
        """None if the allocator keeps no statistics that are safe to read in a callback."""
        return None


_registered: list[tuple[str, Backend | None]] = []


def register(attribute: str, backend: Backend | None) -> None:
    """Assigns to a backend the tensors whose `attribute`, such as `is_cuda`, is true.

    None leaves a device untraced. That is for one whose callbacks are off: no wait would be seen,
    and everything would seem to race. The NPU is tested first, since `transfer_to_npu` makes
    `is_cuda` true for its tensors.
    """
    others = [each for each in _registered if each[0] != attribute]
    _registered[:] = sorted([*others, (attribute, backend)], key=lambda each: each[0] != "is_npu")


def for_device(device: torch.device) -> Backend | None:
    return next((each for _, each in _registered if each and each.name == device.type), None)


def cuda_if_started() -> Backend | None:
    return for_device(torch.device("cuda")) if torch.cuda.is_initialized() else None


def for_tensor(tensor: torch.Tensor) -> Backend | None:
    """The backend of a device tensor, or None for a host tensor or an untraced device."""
    for attribute, backend in _registered:
        if getattr(tensor, attribute, False):
            return backend
    return None
