"""Gives an operator's kernel the dispatch keys that it would have had with no mode.

While a mode runs, PyTorch turns off every key above its own. The operators that a kernel calls
would then ignore conjugation and autocast, bump no version, and be left out of a JIT trace.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet

from weir_torch._trace.tracer import report

_ALWAYS = (DispatchKey.Conjugate, DispatchKey.Negative, DispatchKey.ZeroTensor)
_AUTOCAST = (DispatchKey.AutocastCPU, DispatchKey.AutocastCUDA, DispatchKey.AutocastPrivateUse1)
_TRANSFORMS = (
    "FuncTorchDynamicLayerFrontMode",
    "FuncTorchDynamicLayerBackMode",
    "FuncTorchGradWrapper",
    "FuncTorchVmapMode",
    "FuncTorchBatched",
)

# torch.jit.trace records what these call, and not them.
_TRACED_INSIDE = frozenset(
    {"convolution", "_coalesced", "lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"}
    | {f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)}
)

# By identity, since an operator's hash is slow. An entry keeps its operator alive.
_runners: dict[int, Callable[..., Any]] = {}


def restored(operator: Any) -> Callable[..., Any]:
    """What a mode calls in the operator's place."""
    runner = _runners.get(id(operator))
    if runner is None:
        try:
            keys = _wanted_by(operator)
        except Exception as fault:
            keys = None
            report(fault, f"so what `{operator}` calls may ignore autocast and conjugation")
        runner = operator if keys is None else functools.partial(_run, operator, keys)
        _runners[id(operator)] = runner
    return runner


def _run(operator: Any, keys: DispatchKeySet, /, *args: Any, **kwargs: Any) -> Any:
    """A key that the program itself had off stays off."""
    try:
        with torch._C._RestorePythonTLSSnapshot():
            keys = keys - torch._C._dispatch_tls_local_exclude_set()
    except RuntimeError:  # the mode was called from Python, which turned nothing off
        keys = keys - keys
    with torch._C._ForceDispatchKeyGuard(
        torch._C._dispatch_tls_local_include_set(),
        torch._C._dispatch_tls_local_exclude_set() - keys,
    ):
        return operator(*args, **kwargs)


def _wanted_by(operator: Any) -> DispatchKeySet | None:
    """Leaves out each key whose kernel for this operator has run, and must not run again."""
    if not isinstance(operator, torch._ops.OpOverload) or operator.namespace == "prim":
        return None
    if not torch._C._dispatch_has_kernel(operator.name()):
        return None
    has = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, operator.name())
    own, whole = operator.namespace == "aten", has(DispatchKey.CompositeImplicitAutograd)
    if own and not whole and (operator.is_view or torch.Tag.pointwise in operator.tags):
        return None  # it calls none that would notice
    keys = list(_ALWAYS)
    if whole or not own:
        keys += [key for key in _AUTOCAST if not has(key)]
    if not own:
        keys += map(torch._C._parse_dispatch_key, _TRANSFORMS)
    only_changes = operator._schema.is_mutable and not operator._schema.returns
    if (whole or only_changes) and not has(DispatchKey.ADInplaceOrView):
        keys.append(DispatchKey.ADInplaceOrView)
    if own and operator._opname in _TRACED_INSIDE:
        keys.append(torch._C._parse_dispatch_key("Tracer"))
    return functools.reduce(DispatchKeySet.__or__, map(DispatchKeySet, keys))
