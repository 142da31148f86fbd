"""Connects PyTorch to the virtual GPU."""

from __future__ import annotations

import functools
import importlib
import re
import warnings

import torch

from weir_torch import _exit_hooks, _signals
from weir_torch._virtual import cpu_equivalents, dispatcher, random_numbers, synchronous, tasks
from weir_torch._virtual.operators import Layout
from weir_torch._virtual.triton_kernels import installer as triton_installer

# These launch nothing, or only make copies that the device itself performs.
_NEEDS_NO_COMPUTATION = re.compile(
    r"empty\w*|_efficientzerotensor|resize_|set_|is_set_to|record_stream|_local_scalar_dense"
    r"|as_strided|view|view_as_(real|complex)|unfold|_reshape_alias|_nested_view_from_buffer"
    r"|_fused_sdp_choice"
)

# These are registered for every device, and choose CUDA code themselves.
_LAUNCH_FROM_COMPOSITE_KERNELS = ("copy_", "convolution_backward", "mode.values")

# A nested tensor's view is made with these.
_NESTED_STRUCTURE = re.compile(
    r"values|detach|alias|_nested_(get_\w+|tensor_(size|strides|storage\w+))"
)


def install() -> None:
    """Runs when PyTorch has been imported."""
    _signals.install()
    tasks.connect()
    _exit_hooks.on_normal_exit(tasks.finish)
    random_numbers.install()
    triton_installer.install()
    # TorchScript's fuser would replace operators with a kernel that it compiles.
    torch._C._jit_override_can_fuse_on_gpu(False)
    torch._C._cuda_sleep = tasks.launches_expected()(torch._C._cuda_sleep)
    torch.cuda._lazy_call(_override_kernels)


@functools.cache  # which keeps the registrations alive
def _override_kernels() -> object:
    """Runs when CUDA is first used, so that a process that never uses it does not pay."""
    for module in ("cpu_differences", "equivalents"):
        importlib.import_module(f"weir_torch._virtual.{module}")
    # `torch.library.Library` would forbid the program to override the same kernels.
    registrations = torch._C._dispatch_library("IMPL", "aten", "")

    def override(name: str, key: str, layout: Layout) -> None:
        real = torch.library.get_kernel(f"aten::{name}", key).call_boxed
        registrations.impl(name, key, dispatcher.create_kernel(name, real, layout), True)

    dense = {*_registered_for("CUDA"), *_LAUNCH_FROM_COMPOSITE_KERNELS}
    dense.update(filter(_exists, cpu_equivalents.registered_operators()))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch warns of the first override
        for name in dense:
            if not _NEEDS_NO_COMPUTATION.fullmatch(_packet(name)):
                override(name, "CUDA", Layout.DENSE)
        for key in ("SparseCUDA", "SparseCsrCUDA"):
            for name in _registered_for(key):
                if synchronous.has_sparse_kernel(_packet(name)):
                    override(name, key, Layout.SPARSE)
        for name in _registered_for("NestedTensorCUDA"):
            if not any(
                each.fullmatch(_packet(name)) for each in (_NEEDS_NO_COMPUTATION, _NESTED_STRUCTURE)
            ):
                override(name, "NestedTensorCUDA", Layout.NESTED)
    return registrations


def _registered_for(key: str) -> list[str]:
    names = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    return [name.removeprefix("aten::") for name in names if name.startswith("aten::")]


def _exists(name: str) -> bool:
    """An equivalent may be for an operator that only some releases of PyTorch have."""
    return bool(torch._C._dispatch_has_kernel(f"aten::{name}"))


def _packet(name: str) -> str:
    return name.partition(".")[0]
