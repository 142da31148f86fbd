"""Names the module whose parameters FSDP is gathering.

Two modules of one size make equal calls, so ranks that run different ones get each other's shards.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import sys
import weakref
from types import CodeType
from typing import Any

from weir_torch import _call_stack
from weir_torch._collectives.interception import Invocation, Steps, surround
from weir_torch._collectives.recorder import CollectiveRecorder
from weir_torch._import_hooks import after_import

_UNITS = {
    "torch.distributed.fsdp._fully_shard._fsdp_param_group": ("FSDPParamGroup", "unshard"),
    "torch.distributed._composable.fsdp._fsdp_param_group": ("FSDPParamGroup", "unshard"),
    "torch.distributed.fsdp._flat_param": ("FlatParamHandle", "_all_gather_flat_param"),
}
"""Where each release has the class of the parameters that are gathered together, and its method."""

_SEARCH_DEPTH = 16

_gathering_code: set[CodeType] = set()
_numbers: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
_counts: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
"""For each process group, how many units have been created on it."""


def install() -> None:
    for module in _UNITS:
        after_import(module, functools.partial(_intercept, module))


def gathered_module() -> str | None:
    """A module's path from its root. A root has none, so it goes by the order of creation."""
    frames = itertools.islice(_call_stack.caller_frames(), _SEARCH_DEPTH if _gathering_code else 0)
    unit = next((f.f_locals["self"] for f in frames if f.f_code in _gathering_code), None)
    if unit is None:
        return None
    if path := getattr(unit, "_module_fqn", None):
        return str(path).replace("._orig_mod", "").removeprefix("_orig_mod.")
    return f"FSDP unit {_numbers[unit]}" if unit in _numbers else None


def _intercept(module: str) -> None:
    name, method = _UNITS[module]
    unit = getattr(sys.modules[module], name, None)
    if hasattr(unit, method):
        _gathering_code.add(inspect.unwrap(getattr(unit, method)).__code__)
        surround(unit, "__init__", _number_unit)


def _number_unit(_: CollectiveRecorder, invocation: Invocation) -> Steps:
    yield
    unit: Any = invocation.args[0]
    mesh = getattr(unit, "mesh_info", None)
    group = getattr(mesh, "shard_process_group", getattr(unit, "process_group", None))
    if invocation.error is None and group is not None:
        _numbers[unit] = _counts[group] = _counts.get(group, 0) + 1
