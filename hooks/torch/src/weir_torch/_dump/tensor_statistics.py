"""Computes a tensor's statistics, as docs/reference/formats/dump.md defines them."""

from __future__ import annotations

import math
from collections.abc import Iterator

import torch

from weir_torch._dump import checksum, host_copy
from weir_torch._dump.json_numbers import json_number
from weir_torch._dump.signed_sums import BLOCK_ELEMENTS, ProbeSigns, SignedSums

_CACHE_ENTRIES = 1024
_SAMPLED_BYTES = 256
_TOP_BIT = -(1 << 63)

Statistics = dict[str, object]


class Summarizer:
    """Computes statistics, and reuses those of recent tensors. It is not thread-safe."""

    def __init__(self, widener: Widener) -> None:
        self.signs = ProbeSigns()
        self._cache: dict[tuple[int, int, torch.dtype, bytes], Statistics] = {}
        self._widener = widener

    def summarize(self, tensor: torch.Tensor) -> Statistics:
        accumulator = _Accumulator(tensor.dtype, self.signs)
        count, crc, key = tensor.numel(), 0, None
        for chunk in host_copy.host_chunks(tensor):
            crc = checksum.crc32(chunk, crc)
            if chunk.numel() == count:
                # One module's output is the next one's input, so the same bytes often recur. A
                # version counter cannot tell that, since it misses a write through a pointer.
                data = host_copy.bytes_of(chunk)
                key = crc, count, chunk.dtype, bytes(data[:: len(data) // _SAMPLED_BYTES | 1])
                if key in self._cache:
                    return self._cache[key]
            for block, doubles in self._widener.blocks(chunk):
                accumulator.add(block, doubles)
        statistics = accumulator.result() | {"checksum": f"crc32:{crc:08x}"}
        if key is not None:
            self._cache[key] = statistics
            if len(self._cache) > _CACHE_ENTRIES:
                del self._cache[next(iter(self._cache))]
        return statistics


class Widener:
    """Converts elements to float64, block by block, in one buffer. It is not thread-safe."""

    def __init__(self) -> None:
        self._buffer: torch.Tensor | None = None

    def blocks(self, chunk: torch.Tensor) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """Yields each block, and a copy of it to overwrite. A complex element becomes a row."""
        if self._buffer is None:
            with torch.inference_mode(False):  # or else it could not be written outside that mode
                self._buffer = torch.empty(BLOCK_ELEMENTS, dtype=torch.float64, device="cpu")
        chunk, count = chunk.detach(), chunk.numel()
        for first in range(0, count, BLOCK_ELEMENTS):
            block = chunk if count <= BLOCK_ELEMENTS else chunk[first : first + BLOCK_ELEMENTS]
            if block.is_complex():
                yield block, torch.view_as_real(block).to(torch.float64, copy=True)
            else:
                yield block, self._buffer[: block.numel()].copy_(block)


class Overview:
    """The L2 norm of a tensor's finite elements, and the numbers of the others."""

    def __init__(self, dtype: torch.dtype) -> None:
        self.norm = 0.0
        self.non_finite = {"nan": 0, "inf": 0, "minus_inf": 0}
        self._may_underflow = dtype in (torch.float64, torch.complex128)

    def add(self, doubles: torch.Tensor) -> None:
        """Adds a block from a `Widener`, and sets its elements that are not finite to zero."""
        flat = doubles if doubles.dim() == 1 else doubles.view(-1)
        squares = flat.dot(flat).item()
        if not math.isfinite(squares):
            self._count_and_clear_non_finite(doubles)
            squares = flat.dot(flat).item()
        norm = math.sqrt(squares)
        if self._may_underflow and not 1e-280 < squares < 1e280:
            scale = flat.abs().max().item()
            norm = scale and (flat / scale).norm().item() * scale
        self.norm = math.hypot(self.norm, norm)

    def result(self) -> Statistics:
        """The `overview` of a tensor's line in the index."""
        counts = self.non_finite if any(self.non_finite.values()) else {}
        return {"norm": json_number(self.norm), **counts}

    def _count_and_clear_non_finite(self, doubles: torch.Tensor) -> None:
        values = doubles
        if doubles.dim() == 2:
            real, imaginary = doubles.unbind(1)
            values = torch.where(real.isfinite() | imaginary.isnan(), imaginary, real)
            doubles[~values.isfinite()] = 0
        self.non_finite["nan"] += values.isnan().count_nonzero().item()
        self.non_finite["inf"] += values.isposinf().count_nonzero().item()
        self.non_finite["minus_inf"] += values.isneginf().count_nonzero().item()
        doubles.nan_to_num_(0.0, 0.0, 0.0)


class _Accumulator:
    """The running statistics of one tensor, which is added block by block."""

    def __init__(self, dtype: torch.dtype, signs: ProbeSigns) -> None:
        self._dtype = dtype
        self._overview = Overview(dtype)
        self._signed_sums = SignedSums(signs)
        self._sum: float = 0.0 if dtype.is_floating_point or dtype.is_complex else 0
        self._imaginary = 0.0
        self._min: float = math.inf
        self._max: float = -math.inf

    def add(self, block: torch.Tensor, doubles: torch.Tensor) -> None:
        if self._dtype.is_floating_point:
            self._extend_finite_range(block if self._dtype is torch.float32 else doubles)
            self._overview.add(doubles)
            self._sum += doubles.sum().item()
        elif self._dtype.is_complex:
            self._overview.add(doubles)
            real, imaginary = doubles.sum(0).tolist()
            self._sum += real
            self._imaginary += imaginary
            doubles = doubles.sum(1)
        else:
            self._overview.add(doubles)
            self._add_integers(block, doubles)
        self._signed_sums.add(doubles)

    def result(self) -> Statistics:
        total: object = json_number(self._sum)
        probe, sketch = self._signed_sums.result()
        return {
            **({"min": self._min, "max": self._max} if self._min <= self._max else {}),
            "sum": [total, json_number(self._imaginary)] if self._dtype.is_complex else total,
            "norm": json_number(self._overview.norm),
            "probe": json_number(probe),
            "sketch": sketch if math.isfinite(sum(sketch)) else list(map(json_number, sketch)),
            **self._overview.non_finite,
        }

    def _add_integers(self, block: torch.Tensor, doubles: torch.Tensor) -> None:
        if block.element_size() < 8:  # a block of these adds up exactly in float64
            self._sum += int(doubles.sum().item())
            self._extend_range(*(int(end.item()) for end in doubles.aminmax()))
            return
        unsigned = block.dtype is torch.uint64
        # Flipping the top bit subtracts 2^63 from each element, and keeps their order.
        bits = block.view(torch.int64) ^ _TOP_BIT if unsigned else block
        shift = 1 << 63 if unsigned else 0
        high, low = (bits >> 32).sum().item(), (bits & 0xFFFF_FFFF).sum().item()
        self._sum += (high << 32) + low + shift * bits.numel()
        self._extend_range(*(end.item() + shift for end in bits.aminmax()))

    def _extend_finite_range(self, values: torch.Tensor) -> None:
        ends = values.aminmax()
        least, greatest = ends[0].item(), ends[1].item()
        if not math.isfinite(least):
            least = values.nan_to_num(math.inf, math.inf, math.inf).amin().item()
        if not math.isfinite(greatest):
            greatest = values.nan_to_num(-math.inf, -math.inf, -math.inf).amax().item()
        self._extend_range(least, greatest)

    def _extend_range(self, least: float, greatest: float) -> None:
        self._min, self._max = min(self._min, least), max(self._max, greatest)
