"""Stands in for Triton's CUDA backend: it compiles no binary, and its launcher interprets.

The compiler's front end still runs, so an invalid kernel fails as on a GPU, and the tracer gets its
TTIR. The backend's hash is part of every key in Triton's caches, so a GPU never finds our entries.
"""

from __future__ import annotations

import importlib
import sys
from typing import Any

import torch
from triton.backends import Backend, backends
from triton.backends.compiler import Language
from triton.backends.driver import GPUDriver
from triton.backends.nvidia.compiler import CUDABackend
from triton.backends.nvidia.driver import CudaDriver

from weir_torch._virtual import tasks

# Programs divide by these to estimate a kernel's occupancy, so they must not be 0.
_SHARED_BYTES = 1024
_REGISTERS = 32

_MAX_THREADS = 1024
_MAX_GRID = (2**31 - 1, 65535, 65535)


def register() -> None:
    backends["nvidia"] = Backend(_VirtualBackend, _VirtualDriver)


class _VirtualBackend(CUDABackend):  # type: ignore[misc]
    """Stops after TTIR, unless Inductor is building C++ code, which embeds the real binaries."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self._builds_binary = getattr(sys.modules.get("torch._inductor.config"), "cpp_wrapper", 0)
        if not self._builds_binary:
            self.binary_ext = "virtual"

    def hash(self) -> str:
        return super().hash() if self._builds_binary else f"weir-virtual-gpu-{self.target.arch}"

    def add_stages(self, stages: dict[str, Any], options: Any, language: Language) -> None:
        super().add_stages(stages, options, language)
        if not self._builds_binary:
            for later in list(stages)[1:]:
                del stages[later]
            stages[self.binary_ext] = _describe_kernel


def _describe_kernel(module: Any, metadata: dict[str, Any]) -> bytes:
    """The last stage. It gives the metadata that the skipped ones would, and an empty binary."""
    metadata.update(name=module.get_entry_func_name(), shared=_SHARED_BYTES, tmem_size=0)
    metadata.update(global_scratch_size=0, global_scratch_align=1)
    metadata.update(profile_scratch_size=0, profile_scratch_align=1)
    return b""


class _VirtualDriver(CudaDriver):  # type: ignore[misc]
    def __init__(self) -> None:
        GPUDriver.__init__(self)  # CudaDriver's own would compile an extension module
        self.utils = _DriverUtilities()
        self.launcher_cls = _Launcher


class _DriverUtilities:
    """What Triton calls `driver.active.utils`."""

    def load_binary(self, name: str, *_: object) -> tuple[object, ...]:
        """Returns the module, the function, its registers, its spills and its thread limit."""
        return name, name, _REGISTERS, 0, _MAX_THREADS

    def get_device_properties(self, device: int) -> dict[str, int]:
        properties = torch.cuda.get_device_properties(device)
        return {
            "max_shared_mem": properties.shared_memory_per_block_optin,
            "max_num_regs": properties.regs_per_multiprocessor,
            "multiprocessor_count": properties.multi_processor_count,
            "warpSize": properties.warp_size,
            "sm_clock_rate": properties.clock_rate,
            "mem_clock_rate": properties.memory_clock_rate,
            "mem_bus_width": properties.memory_bus_width,
        }

    def set_printf_fifo_size(self, size: int) -> None:
        """An interpreted kernel prints at once, with no buffer."""


class _Launcher:
    """Enqueues the interpretation of one compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        self._source = source
        self._metadata = metadata

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        _function: object,
        _packed_metadata: object,
        description: object,
        enter_hook: Any,
        exit_hook: Any,
        *arguments: Any,
    ) -> None:
        grid = (int(x), int(y), int(z))
        if any(size > limit for size, limit in zip(grid, _MAX_GRID, strict=True)):
            raise RuntimeError("Triton Error [CUDA]: invalid argument")
        if enter_hook is not None:
            enter_hook(description)
        if min(grid) > 0:
            self._enqueue(grid, stream, arguments)
        if exit_hook is not None:
            exit_hook(description)

    def _enqueue(self, grid: tuple[int, int, int], stream: int, arguments: tuple[Any, ...]) -> None:
        name = self._metadata.name
        try:
            launch_module = importlib.import_module("weir_torch._virtual.triton_kernels.launch")
            launch = launch_module.KernelLaunch(self._source, self._metadata, grid, arguments)
        except HostPointerError:
            raise
        except tasks.NotComputableError as reason:
            tasks.not_computed(name, str(reason))
        except Exception as failure:
            tasks.not_computed(name, f"Triton's interpreter could not start: {failure!r:.200}")
        else:
            tasks.enqueue(name, torch.cuda.current_device(), launch.run, stream)


class HostPointerError(ValueError):
    """A kernel was given pageable host memory, which Triton's own launcher rejects too."""
