"""What only CUDA has: the legacy default stream's implicit order, and the allocator's totals."""

from __future__ import annotations

import ctypes
import functools
import os
import threading

import torch

from weir_torch._trace.backends import Backend, FreeTotals

# From cuda.h.
_STREAM_LEGACY, _STREAM_PER_THREAD = 1, 2
_STREAM_NON_BLOCKING = 1


class CudaBackend(Backend):
    def __init__(self) -> None:
        super().__init__("cuda", torch._C, "_cuda_getCurrentRawStream")

    def stream_kind(self, handle: int) -> str:
        if handle == 0:
            return "default"
        return "blocking" if handle < 0 or _is_blocking(handle) else "independent"

    def resolve_handle(self, handle: int) -> int:
        """A thread's own default stream gets a negative handle, which no real stream has."""
        if handle == _STREAM_PER_THREAD:
            return -threading.get_native_id()
        return 0 if handle == _STREAM_LEGACY else handle

    def free_totals(self, device: int) -> FreeTotals | None:
        if not hasattr(torch._C, "_cuda_memoryStats"):
            return None
        statistics = torch._C._cuda_memoryStats(device)
        names = ("allocation", "active", "requested_bytes")
        return FreeTotals(*(statistics[name]["all"]["freed"] for name in names))


def _is_blocking(handle: int) -> bool:
    """PyTorch's own streams never are, but one that another library created is by default."""
    driver = _loaded_driver()
    if driver is None:
        return False
    stream, capturing, flags = ctypes.c_void_p(handle), ctypes.c_int(), ctypes.c_uint()
    # A call that a capture does not allow would invalidate it.
    if driver.cuStreamIsCapturing(stream, ctypes.byref(capturing)) or capturing.value:
        return False
    failed = driver.cuStreamGetFlags(stream, ctypes.byref(flags))
    return not failed and not flags.value & _STREAM_NON_BLOCKING


@functools.cache
def _loaded_driver() -> ctypes.CDLL | None:
    """The driver that PyTorch has loaded by the time that it has a stream."""
    try:
        return ctypes.CDLL("libcuda.so.1", mode=os.RTLD_NOLOAD) if torch.version.cuda else None
    except OSError:
        return None
