"""Computes the CRC-32 of a tensor's bytes."""

from __future__ import annotations

import ctypes
import importlib
import zlib
from collections.abc import Callable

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


def crc32(data: memoryview, address: int, previous: int) -> int:
    """Continues the checksum `previous` over the bytes `data`, which start at `address`."""
    if _liblzma_crc32 is None or len(data) < _MIN_LIBLZMA_BYTES:
        return zlib.crc32(data, previous)
    return _liblzma_crc32(address, len(data), previous)
