"""Reads the versions and global settings that can change a program's numbers."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Callable, Mapping

import torch

from weir_torch import _program_errors
from weir_torch._numerics import float_types

_LIBRARIES = (
    "torch_npu",
    "triton",
    "numpy",
    "transformers",
    "diffusers",
    "accelerate",
    "lightning",
    "pytorch_lightning",
    "deepspeed",
    "flash_attn",
)
_ATTENTION_BACKENDS = ("flash", "mem_efficient", "cudnn", "math")


def read_available(readers: Mapping[str, Callable[[], object]]) -> dict[str, object]:
    """Calls each reader, and leaves out what this build of PyTorch cannot tell."""
    values = {}
    for name, read in readers.items():
        try:
            value = read()
        except (AssertionError, AttributeError, RuntimeError) as failure:
            if _program_errors.belongs_to_program(failure):
                raise
        else:
            if value is not None:
                values[name] = value
    return values


def versions(device: torch.device) -> dict[str, object]:
    """The versions of Python and of the libraries already imported, and the device's name."""
    found: dict[str, object] = {"python": platform.python_version(), "torch": torch.__version__}
    for name in _LIBRARIES:
        version = getattr(sys.modules.get(name), "__version__", None)
        if isinstance(version, str):
            found[name] = version
    if device.type == "cpu":
        return found | {"device": f"cpu ({torch.backends.cpu.get_cpu_capability()})"}
    readers = {"device": lambda: getattr(torch, device.type).get_device_name(device)}
    if device.type == "cuda":
        readers |= {"cuda": lambda: torch.version.cuda, "cudnn": torch.backends.cudnn.version}
    return found | {"device": device.type} | read_available(readers)


def settings(device: torch.device) -> dict[str, object]:
    """The global settings that apply to a device."""
    hash_seed = os.environ.get("PYTHONHASHSEED", "")
    readers: dict[str, Callable[[], object]] = {
        "default_dtype": lambda: _type_name(torch.get_default_dtype()),
        "float32_matmul": lambda: float_types.reduced_float32("mm", device.type) or "float32",
        "float32_convolution": (
            lambda: float_types.reduced_float32("convolution", device.type) or "float32"
        ),
        "deterministic_algorithms": torch.are_deterministic_algorithms_enabled,
        "attention_backends": lambda: [
            name
            for name in _ATTENTION_BACKENDS
            if getattr(torch.backends.cuda, f"{name}_sdp_enabled")()
        ],
        "PYTHONHASHSEED": lambda: hash_seed if hash_seed.isdecimal() else "random",
    }
    if device.type == "cpu":
        readers |= {
            "threads": torch.get_num_threads,
            "mkldnn": lambda: torch.backends.mkldnn.enabled,
        }
    elif device.type == "cuda":
        cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
        readers |= {
            "cudnn_enabled": lambda: cudnn.enabled,
            "cudnn_benchmark": lambda: cudnn.benchmark,
            "cudnn_deterministic": lambda: cudnn.deterministic,
            "float16_reduction": lambda: matmul.allow_fp16_reduced_precision_reduction,
            "bfloat16_reduction": lambda: matmul.allow_bf16_reduced_precision_reduction,
        }
    return read_available(readers)


def autocast_type(device: torch.device) -> str | None:
    """The type to which autocast now casts on this thread, or None if it is off."""
    available = torch.amp.is_autocast_available(device.type)
    if available and torch.is_autocast_enabled(device.type):
        return _type_name(torch.get_autocast_dtype(device.type))
    return None


def _type_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
