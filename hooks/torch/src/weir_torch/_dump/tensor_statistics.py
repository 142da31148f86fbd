"""Computes a tensor's statistics, as docs/reference/formats/dump.md defines them."""

from __future__ import annotations

import math
import zlib

import torch

from weir_torch._dump import host_copy

_BLOCK_ELEMENTS = 1 << 16
"""Small enough that a block stays in the processor's cache from one pass to the next."""

_CACHE_ENTRIES, _CACHE_BYTES = 8, 64 << 20
_CACHED_SIGNS = 1 << 22
_PROBE_MULTIPLIER = 0x9E3779B97F4A7C15 - (1 << 64)
_TOP_BIT = -(1 << 63)

Statistics = dict[str, object]


class Summarizer:
    """Computes statistics, and reuses those of recent tensors. It is not thread-safe."""

    def __init__(self) -> None:
        self._signs = torch.empty(0, dtype=torch.float64, device="cpu")
        self._cache: dict[tuple[int, int, torch.dtype], tuple[bytearray, Statistics]] = {}
        self._last_bytes = bytearray()
        self._last_checksum = 0

    def summarize(self, tensor: torch.Tensor) -> Statistics:
        accumulator = _Accumulator(tensor)
        checksum = 0
        key = None
        for chunk in host_copy.host_chunks(tensor):
            if chunk.numel() != tensor.numel():
                checksum = zlib.crc32(host_copy.bytes_of(chunk), checksum)
            else:
                # One module's output is the next one's input, so the same bytes often recur.
                checksum = self._checksum(host_copy.bytes_of(chunk))
                key = checksum, chunk.numel(), chunk.dtype
                cached = self._cache.get(key)
                if cached is not None and (
                    cached[0] is self._last_bytes or cached[0] == self._last_bytes
                ):
                    return cached[1]
            blocks = chunk.split(_BLOCK_ELEMENTS) if chunk.numel() > _BLOCK_ELEMENTS else (chunk,)
            for block in blocks:
                accumulator.add(block, self._signs_at(accumulator.count, block.numel()))
        statistics = accumulator.result() | {"checksum": f"crc32:{checksum:08x}"}
        if key is not None:
            self._add_to_cache(key, statistics)
        return statistics

    def _add_to_cache(self, key: tuple[int, int, torch.dtype], statistics: Statistics) -> None:
        """The cache keeps the bytes too, since different bytes may have the same CRC."""
        self._cache[key] = self._last_bytes, statistics
        while len(self._cache) > _CACHE_ENTRIES or (
            sum(len(data) for data, _ in self._cache.values()) > _CACHE_BYTES
        ):
            del self._cache[next(iter(self._cache))]

    def _checksum(self, data: memoryview) -> int:
        """The CRC-32, reused if the bytes equal the last ones, since comparing is faster.

        A tensor's version counter cannot be used for this: it misses a write through a pointer.
        """
        if self._last_bytes != data:
            self._last_bytes, self._last_checksum = bytearray(data), zlib.crc32(data)
        return self._last_checksum

    def _signs_at(self, first: int, count: int) -> torch.Tensor:
        end = first + count
        if end > _CACHED_SIGNS:
            return _probe_signs(first, end)
        if end > self._signs.numel():
            self._signs = _probe_signs(0, min(_CACHED_SIGNS, 2 * end))
        return self._signs[first:end]


def _probe_signs(first: int, end: int) -> torch.Tensor:
    """The pseudo-random signs by which the probe multiplies the elements from `first` to `end`."""
    positions = torch.arange(first + 1, end + 1, dtype=torch.int64, device="cpu")
    hashes = positions.mul_(positions).mul_(_PROBE_MULTIPLIER)
    return hashes.bitwise_right_shift_(63).bitwise_or_(1).double()


class _Accumulator:
    """The running statistics of one tensor, which is added block by block."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._complex = tensor.is_complex()
        self._integral = not self._complex and not tensor.is_floating_point()
        self.count = 0
        self._non_finite = {"nan": 0, "inf": 0, "minus_inf": 0}
        self._sum: float = 0 if self._integral else 0.0
        self._imaginary = self._norm = self._probe = 0.0
        self._min_max: list[float] = []

    def add(self, block: torch.Tensor, signs: torch.Tensor) -> None:
        self.count += block.numel()
        if self._complex:
            self._add_complex(torch.view_as_real(block).double(), signs)
            return
        doubles = block.double()
        if self._integral:
            self._add_integers(block)
        else:
            total = doubles.sum().item()
            if not math.isfinite(total):
                finite = self._count_non_finite(doubles)
                doubles, signs = doubles[finite], signs[finite]
                total = doubles.sum().item()
            self._sum += total
            if doubles.numel():
                all_finite = doubles.numel() == block.numel()
                values = block if all_finite and block.dtype is torch.float32 else doubles
                self._extend_range(*(end.item() for end in values.aminmax()))
        self._probe += doubles.dot(signs).item()
        self._add_to_norm(doubles)

    def result(self) -> Statistics:
        total = (
            [_json_number(self._sum), _json_number(self._imaginary)]
            if self._complex
            else _json_number(self._sum)
        )
        bounds = dict(zip(("min", "max"), self._min_max, strict=False))
        return {
            **bounds,
            "sum": total,
            "norm": _json_number(self._norm),
            "probe": _json_number(self._probe),
            **self._non_finite,
        }

    def _add_integers(self, block: torch.Tensor) -> None:
        unsigned = block.dtype is torch.uint64
        # Flipping the top bit subtracts 2^63 from each element, and keeps their order.
        bits = block.view(torch.int64) ^ _TOP_BIT if unsigned else block.long()
        shift = 1 << 63 if unsigned else 0
        high, low = (bits >> 32).sum().item(), (bits & 0xFFFF_FFFF).sum().item()
        self._sum += (high << 32) + low + shift * bits.numel()
        self._extend_range(*(end.item() + shift for end in bits.aminmax()))

    def _add_complex(self, parts: torch.Tensor, signs: torch.Tensor) -> None:
        real, imaginary = parts.unbind(1)
        finite = self._count_non_finite(
            torch.where(real.isfinite() | imaginary.isnan(), imaginary, real)
        )
        parts = parts[finite]
        self._sum += parts[:, 0].sum().item()
        self._imaginary += parts[:, 1].sum().item()
        self._probe += parts.sum(1).dot(signs[finite]).item()
        self._add_to_norm(parts.flatten())

    def _count_non_finite(self, values: torch.Tensor) -> torch.Tensor:
        """Counts NaNs and infinities, and returns the mask of the finite elements."""
        self._non_finite["nan"] += values.isnan().sum().item()
        self._non_finite["inf"] += values.isposinf().sum().item()
        self._non_finite["minus_inf"] += values.isneginf().sum().item()
        return values.isfinite()

    def _add_to_norm(self, doubles: torch.Tensor) -> None:
        squares = doubles.dot(doubles).item()
        norm = math.sqrt(squares)
        if not 1e-280 < squares < 1e280 and doubles.numel():  # a square left the range of a double
            scale = doubles.abs().max().item()
            norm = scale and (doubles / scale).norm().item() * scale
        self._norm = math.hypot(self._norm, norm)

    def _extend_range(self, least: float, greatest: float) -> None:
        self._min_max = [min([least, *self._min_max]), max([greatest, *self._min_max])]


def _json_number(number: float) -> float | str:
    if isinstance(number, int) or math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
