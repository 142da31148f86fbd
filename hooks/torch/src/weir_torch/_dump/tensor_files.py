"""Stores the elements of one step's tensors in safetensors files, of which small ones share few."""

from __future__ import annotations

import json
import os
import re
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

from weir_torch import _private_files
from weir_torch._dump import host_copy
from weir_torch._dump.checksum import Checksum
from weir_torch._dump.tensor_statistics import Overview, Widener

_MAX_SMALL_BYTES = 256 << 10
_UNPACKED_TENSORS = 16
"""A step's first small tensors have their own files, since a pack for a few would waste space."""

_FIRST_HEADER_BYTES, _FIRST_DATA_BYTES = 8 << 10, 1 << 20
_MAX_DOUBLINGS = 4
_MAX_PACKED_NAME_LENGTH, _MAX_PACKED_AXES = 512, 32
"""Within these, any tensor's entry fits in the header of an empty pack."""

_UNUSED = "__unused__"
_LENGTH_BYTES = 8


class TensorFiles:
    """The files of one step. A tensor is complete in a valid file by the time `store` returns."""

    def __init__(self, widener: Widener) -> None:
        self._widener = widener
        self._small_tensors = 0
        self._pack_count = 0
        self._packs: dict[int, _Pack] = {}
        """The open pack for each size of element. A file may have no gaps to align the others."""

    def store(
        self, folder: Path, order: int, name: str, tensor: torch.Tensor, checksum: Checksum | None
    ) -> dict[str, object]:
        """Writes a tensor, and returns the fields that this adds to its line in the index."""
        overview = Overview(tensor.dtype)
        measured = tensor.is_floating_point() or tensor.is_complex()
        pieces = self._bytes_of(tensor, overview if measured else None, checksum)
        if self._is_packed(name, tensor):
            file = self._add_to_pack(folder, name, tensor, pieces)
        else:
            file = f"{order:06}-{re.sub(r'[^A-Za-z0-9._-]', '_', name):.100}.safetensors"
            _write_own_file(folder / file, name, tensor, pieces)
        return {"file": file, "overview": overview.result()} if measured else {"file": file}

    def close(self, folder: Path) -> None:
        while self._packs:
            self._packs.popitem()[1].close(folder)

    def abandon(self) -> None:
        """Leaves the files to the parent of a forked child."""
        while self._packs:
            os.close(self._packs.popitem()[1].descriptor)

    def _bytes_of(
        self, tensor: torch.Tensor, overview: Overview | None, checksum: Checksum | None
    ) -> Iterator[memoryview]:
        for chunk in host_copy.host_chunks(tensor):
            if checksum is not None:
                checksum.add(chunk)
            if overview is not None:
                for _, doubles in self._widener.blocks(chunk):
                    overview.add(doubles)
            yield host_copy.bytes_of(chunk)

    def _is_packed(self, name: str, tensor: torch.Tensor) -> bool:
        if _size_of(tensor) > _MAX_SMALL_BYTES:
            return False
        self._small_tensors += 1
        fits = len(name) <= _MAX_PACKED_NAME_LENGTH and tensor.dim() <= _MAX_PACKED_AXES
        return fits and name != _UNUSED and self._small_tensors > _UNPACKED_TENSORS

    def _add_to_pack(
        self, folder: Path, name: str, tensor: torch.Tensor, pieces: Iterable[memoryview]
    ) -> str:
        alignment = min(tensor.element_size(), _LENGTH_BYTES)
        pack = self._packs.get(alignment)
        while pack is None or not pack.try_add(name, tensor, pieces):
            doublings = 0 if pack is None else min(pack.doublings + 1, _MAX_DOUBLINGS)
            if pack is not None:
                self._packs.pop(alignment).close(folder)
            self._pack_count += 1
            pack = _Pack(folder / f"pack{self._pack_count}.safetensors", doublings)
            self._packs[alignment] = pack
        return pack.name


class _Pack:
    """A safetensors file that tensors are added to, and that is valid between any two writes.

    It starts at its full size, with spaces for its header to grow into, and one tensor that covers
    all the unused data. Each new tensor takes its bytes from the front of that one.
    """

    def __init__(self, file: Path, doublings: int) -> None:
        self.name = file.name
        self.doublings = doublings
        self._data_start = _FIRST_HEADER_BYTES << doublings
        self._capacity = _FIRST_DATA_BYTES << doublings
        self._used = 0
        self._cursor = _LENGTH_BYTES + 1
        """Where the unused tensor's entry starts in the file."""
        header = (b"{" + self._unused_entry(0)).ljust(self._data_start - _LENGTH_BYTES)
        self.descriptor = _private_files.create_file(file)
        try:
            self._write_at(0, struct.pack("<Q", len(header)) + header)
            os.ftruncate(self.descriptor, self._data_start + self._capacity)
        except BaseException:
            os.close(self.descriptor)
            file.unlink()
            raise

    def try_add(self, name: str, tensor: torch.Tensor, pieces: Iterable[memoryview]) -> bool:
        """Adds a tensor, or returns False and leaves `pieces` alone if there is no room."""
        end = self._used + _size_of(tensor)
        entry = _header_entry(name, tensor, self._used) + b","
        header_end = entry + self._unused_entry(end)
        if end > self._capacity or self._cursor + len(header_end) > self._data_start:
            return False
        os.lseek(self.descriptor, self._data_start + self._used, os.SEEK_SET)
        for piece in pieces:
            _private_files.write_all(self.descriptor, piece)
        self._write_at(self._cursor, header_end)
        self._used = end
        self._cursor += len(entry)
        return True

    def close(self, folder: Path) -> None:
        """Removes the unused tensor, or the whole file if nothing was added."""
        try:
            if self._cursor == _LENGTH_BYTES + 1:
                (folder / self.name).unlink()
            else:
                # The header now ends at the comma before the unused tensor's entry.
                blank = b" " * len(self._unused_entry(self._used))
                self._write_at(self._cursor - 1, b"}" + blank)
                os.ftruncate(self.descriptor, self._data_start + self._used)
        finally:
            os.close(self.descriptor)

    def _unused_entry(self, start: int) -> bytes:
        """The last entry of the header, with the brace that ends it."""
        return _format_entry(_UNUSED, "U8", [self._capacity - start], start, self._capacity) + b"}"

    def _write_at(self, offset: int, data: bytes) -> None:
        os.lseek(self.descriptor, offset, os.SEEK_SET)
        _private_files.write_all(self.descriptor, data)


def _write_own_file(
    file: Path, name: str, tensor: torch.Tensor, pieces: Iterable[memoryview]
) -> None:
    header = b"{" + _header_entry(name, tensor, 0) + b"}"
    header += b" " * (-len(header) % _LENGTH_BYTES)
    descriptor = _private_files.create_file(file)
    try:
        _private_files.write_all(descriptor, struct.pack("<Q", len(header)) + header)
        for piece in pieces:
            _private_files.write_all(descriptor, piece)
    except BaseException:
        file.unlink()
        raise
    finally:
        os.close(descriptor)


def _header_entry(name: str, tensor: torch.Tensor, start: int) -> bytes:
    dtype = host_copy.type_name(tensor)
    shape = [*tensor.shape, 2] if dtype == "complex128" else list(tensor.shape)
    stored_type = host_copy.SAFETENSORS_TYPES[dtype]
    return _format_entry(name, stored_type, shape, start, start + _size_of(tensor))


def _format_entry(name: str, dtype: str, shape: list[int], start: int, end: int) -> bytes:
    axes = ",".join(map(str, shape))
    fields = f'"dtype":"{dtype}","shape":[{axes}],"data_offsets":[{start},{end}]'
    return f"{json.dumps(name)}:{{{fields}}}".encode()


def _size_of(tensor: torch.Tensor) -> int:
    return int(tensor.numel() * tensor.element_size())
