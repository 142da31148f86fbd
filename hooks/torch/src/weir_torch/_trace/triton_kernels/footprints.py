"""Says what a launch of a Triton kernel does to the memory behind each of its pointer arguments."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from weir_torch._trace.triton_kernels import directions, ttir
from weir_torch._trace.triton_kernels.repeats import Repeats

if TYPE_CHECKING:
    from weir_torch._trace.triton_kernels.addresses import AddressProgram

_MAX_RANGES = 8
_CACHED_LAUNCHES = 1024


class Footprint(NamedTuple):
    """The reads or the writes through one pointer. Ranges are in bytes from that pointer."""

    pointer: int
    """Its position among the kernel's pointers."""
    write: bool
    known: Sequence[range] = ()
    """Ranges of which every byte is accessed."""
    bounds: range | None = None
    """A range that contains all other accessed bytes, if those are known but too scattered."""
    repeats: Repeats | None = None
    """How the one known range repeats, if it does."""
    complete: bool = False
    """Whether no more is accessed. Otherwise any part of the argument's tensor may be."""


class KernelAnalysis:
    """The analysis of one compiled kernel, which serves all of its launches."""

    def __init__(self, ttir_text: str) -> None:
        kernel = ttir.parse(ttir_text)
        accesses = directions.memory_operations(kernel)
        types = kernel.parameter_types
        self._parameter_count = len(types)
        self._pointers = [n for n, kind in enumerate(types) if directions.is_pointer(kind)]
        self._directions = sorted({(n, each.write) for each in accesses for n in each.parameters})
        self.pointer_count = len(self._pointers)
        self.has_unknown_pointers = not all(each.parameters for each in accesses) or (
            "tt.call" in ttir_text and "tt.int_to_ptr" in ttir_text
        )
        """Whether it uses a pointer that does not derive from a pointer argument."""
        self._program: AddressProgram | None = None
        if importlib.util.find_spec("numpy") is not None:
            from weir_torch._trace.triton_kernels import addresses

            self._program = addresses.AddressProgram(kernel, accesses)
        self._cached = functools.lru_cache(_CACHED_LAUNCHES)(self._evaluate)

    def footprints(self, grid: tuple[int, ...], arguments: Sequence[object]) -> list[Footprint]:
        """`arguments` are the launch's, without the constants."""
        # A tensor descriptor becomes several parameters, so that the positions no longer agree.
        if self._program is None or len(arguments) != self._parameter_count:
            return [Footprint(self._pointers.index(n), write) for n, write in self._directions]
        integers = [(n, arguments[n]) for n in self._program.integer_parameters]
        return self._cached(grid, tuple(each for each in integers if isinstance(each[1], int)))

    def _evaluate(
        self, grid: tuple[int, ...], integers: tuple[tuple[int, int], ...]
    ) -> list[Footprint]:
        assert self._program is not None
        found = self._program.evaluate(grid, dict(integers))
        return [
            Footprint(
                self._pointers.index(key[0]),
                key[1],
                *found.ranges(key, _MAX_RANGES),
                complete=key not in found.incomplete,
            )
            for key in self._directions
        ]
