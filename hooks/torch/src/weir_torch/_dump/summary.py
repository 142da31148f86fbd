"""Sums a tensor up, by the definitions of docs/reference/formats/dump.md."""

from __future__ import annotations

import math
import zlib

import torch

from weir_torch._dump import elements

_BLOCK = 1 << 16
"""So few that a block stays in the processor's cache from one pass to the next."""

_RECENT, _RECENT_BYTES = 8, 64 << 20
_KEPT_SIGNS = 1 << 22
_SPREAD = 0x9E3779B97F4A7C15 - (1 << 64)
_TOP_BIT = -(1 << 63)

Statistics = dict[str, object]


class Summarizer:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._signs = torch.empty(0, dtype=torch.float64, device="cpu")
        self._recent: dict[tuple[int, int, torch.dtype], tuple[bytearray, Statistics]] = {}
        self._last = bytearray()
        self._last_checksum = 0

    def of(self, tensor: torch.Tensor) -> Statistics:
        figures = _Figures(tensor)
        checksum = 0
        key = None
        for piece in elements.pieces(tensor):
            if piece.numel() != tensor.numel():
                checksum = zlib.crc32(elements.bytes_of(piece), checksum)
            else:
                # One module's output is the next one's input.
                checksum = self._checksum(elements.bytes_of(piece))
                key = checksum, piece.numel(), piece.dtype
                known = self._recent.get(key)
                if known is not None and (known[0] is self._last or known[0] == self._last):
                    return known[1]
            for block in piece.split(_BLOCK) if piece.numel() > _BLOCK else (piece,):
                figures.add(block, self._signs_from(figures.seen, block.numel()))
        statistics = figures.result() | {"checksum": f"crc32:{checksum:08x}"}
        if key is not None:
            self._remember(key, statistics)
        return statistics

    def _remember(self, key: tuple[int, int, torch.dtype], statistics: Statistics) -> None:
        """The bytes are kept too, since different ones may have one CRC."""
        self._recent[key] = self._last, statistics
        while len(self._recent) > _RECENT or (
            sum(len(data) for data, _ in self._recent.values()) > _RECENT_BYTES
        ):
            del self._recent[next(iter(self._recent))]

    def _checksum(self, data: memoryview) -> int:
        """Comparing is quicker than a CRC. A tensor's version would miss a write by pointer."""
        if self._last != data:
            self._last, self._last_checksum = bytearray(data), zlib.crc32(data)
        return self._last_checksum

    def _signs_from(self, first: int, count: int) -> torch.Tensor:
        end = first + count
        if end > _KEPT_SIGNS:
            return _signs(first, end)
        if end > self._signs.numel():
            self._signs = _signs(0, min(_KEPT_SIGNS, 2 * end))
        return self._signs[first:end]


def _signs(first: int, end: int) -> torch.Tensor:
    places = torch.arange(first + 1, end + 1, dtype=torch.int64, device="cpu")
    return places.mul_(places).mul_(_SPREAD).bitwise_right_shift_(63).bitwise_or_(1).double()


class _Figures:
    def __init__(self, tensor: torch.Tensor) -> None:
        self._complex = tensor.is_complex()
        self._whole = not self._complex and not tensor.is_floating_point()
        self.seen = 0
        self._odd = {"nan": 0, "inf": 0, "minus_inf": 0}
        self._sum: float = 0 if self._whole else 0.0
        self._imaginary = self._norm = self._probe = 0.0
        self._ends: list[float] = []

    def add(self, block: torch.Tensor, signs: torch.Tensor) -> None:
        self.seen += block.numel()
        if self._complex:
            self._add_complex(torch.view_as_real(block).double(), signs)
            return
        wide = block.double()
        if self._whole:
            self._add_whole(block)
        else:
            total = wide.sum().item()
            if not math.isfinite(total):
                finite = self._count_odd(wide)
                wide, signs = wide[finite], signs[finite]
                total = wide.sum().item()
            self._sum += total
            if wide.numel():
                whole = wide.numel() == block.numel() and block.dtype is torch.float32
                self._reach(*(end.item() for end in (block if whole else wide).aminmax()))
        self._probe += wide.dot(signs).item()
        self._add_to_norm(wide)

    def result(self) -> Statistics:
        total = [_json(self._sum), _json(self._imaginary)] if self._complex else _json(self._sum)
        ends = dict(zip(("min", "max"), self._ends, strict=False))
        return {
            **ends,
            "sum": total,
            "norm": _json(self._norm),
            "probe": _json(self._probe),
            **self._odd,
        }

    def _add_whole(self, block: torch.Tensor) -> None:
        unsigned = block.dtype is torch.uint64
        # Flipping the top bit takes 2^63 from each, and keeps their order.
        bits = block.view(torch.int64) ^ _TOP_BIT if unsigned else block.long()
        shift = 1 << 63 if unsigned else 0
        high, low = (bits >> 32).sum().item(), (bits & 0xFFFF_FFFF).sum().item()
        self._sum += (high << 32) + low + shift * bits.numel()
        self._reach(*(end.item() + shift for end in bits.aminmax()))

    def _add_complex(self, parts: torch.Tensor, signs: torch.Tensor) -> None:
        real, imaginary = parts.unbind(1)
        finite = self._count_odd(torch.where(real.isfinite() | imaginary.isnan(), imaginary, real))
        parts = parts[finite]
        self._sum += parts[:, 0].sum().item()
        self._imaginary += parts[:, 1].sum().item()
        self._probe += parts.sum(1).dot(signs[finite]).item()
        self._add_to_norm(parts.flatten())

    def _count_odd(self, values: torch.Tensor) -> torch.Tensor:
        """Returns which are finite."""
        self._odd["nan"] += values.isnan().sum().item()
        self._odd["inf"] += values.isposinf().sum().item()
        self._odd["minus_inf"] += values.isneginf().sum().item()
        return values.isfinite()

    def _add_to_norm(self, wide: torch.Tensor) -> None:
        squares = wide.dot(wide).item()
        norm = math.sqrt(squares)
        if not 1e-280 < squares < 1e280 and wide.numel():  # a square left the range of a double
            scale = wide.abs().max().item()
            norm = scale and (wide / scale).norm().item() * scale
        self._norm = math.hypot(self._norm, norm)

    def _reach(self, least: float, greatest: float) -> None:
        self._ends = [min([least, *self._ends]), max([greatest, *self._ends])]


def _json(number: float) -> float | str:
    if isinstance(number, int) or math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
