"""Computes the CRC-32 of a tensor's bytes."""

from __future__ import annotations

import ctypes
import importlib
import zlib
from collections.abc import Callable

import torch

from weir_torch._dump import host_copy
from weir_torch._trace import byte_ranges

_FIRST_FAST_LIBLZMA = 50060000
"""From 5.6 on, liblzma uses the processor's carry-less multiplication, and zlib still does not."""

_MIN_LIBLZMA_BYTES = 1 << 13
"""Below this, a call through ctypes costs more than it saves."""


def _find_liblzma_crc32() -> Callable[[int, int, int], int] | None:
    """The CRC-32 of the liblzma that Python's `lzma` module is linked to, if that is a fast one."""
    try:
        library = ctypes.CDLL(importlib.import_module("_lzma").__file__)
        version, function = library.lzma_version_number(), library.lzma_crc32
    except (ImportError, AttributeError, OSError):
        return None
    function.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint32
    function.restype = ctypes.c_uint32
    return function if version >= _FIRST_FAST_LIBLZMA else None


_liblzma_crc32 = _find_liblzma_crc32()


def crc32(chunk: torch.Tensor, previous: int) -> int:
    """Continues the checksum `previous` over one of `host_copy.host_chunks`."""
    size = chunk.nbytes
    if _liblzma_crc32 is None or size < _MIN_LIBLZMA_BYTES:
        return zlib.crc32(host_copy.bytes_of(chunk), previous)
    return _liblzma_crc32(byte_ranges.data_ptr(chunk), size, previous)


class Checksum:
    """The checksum of a tensor whose chunks pass by for another purpose."""

    def __init__(self) -> None:
        self._crc = 0

    def add(self, chunk: torch.Tensor) -> None:
        self._crc = crc32(chunk, self._crc)

    def __str__(self) -> str:
        return f"crc32:{self._crc:08x}"
