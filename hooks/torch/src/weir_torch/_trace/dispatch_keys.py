"""Restores the dispatch keys that an operator's kernel would have had without the dispatch mode.

While a mode runs, PyTorch excludes every key above the mode's own. The operators that a kernel
calls would then ignore conjugation and autocast, bump no version counter, and be missing from a JIT
trace.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet

from weir_torch._trace.tracer import report_failure

_ALWAYS_RESTORED = (DispatchKey.Conjugate, DispatchKey.Negative, DispatchKey.ZeroTensor)
_AUTOCAST = (DispatchKey.AutocastCPU, DispatchKey.AutocastCUDA, DispatchKey.AutocastPrivateUse1)
_TRANSFORMS = (
    "FuncTorchDynamicLayerFrontMode",
    "FuncTorchDynamicLayerBackMode",
    "FuncTorchGradWrapper",
    "FuncTorchVmapMode",
    "FuncTorchBatched",
)

# torch.jit.trace records the operators that these call, rather than these themselves.
_JIT_TRACED_INSIDE = frozenset(
    {"convolution", "_coalesced", "lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"}
    | {f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)}
)

# Keyed by id, since an operator's hash is slow. An entry keeps its operator alive.
_runners: dict[int, Callable[..., Any]] = {}


def with_restored_keys(operator: Any) -> Callable[..., Any]:
    """The function that the mode calls in place of the operator."""
    runner = _runners.get(id(operator))
    if runner is None:
        try:
            keys = _keys_to_restore(operator)
        except Exception as failure:
            keys = None
            report_failure(
                failure, f"so what `{operator}` calls may ignore autocast and conjugation"
            )
        runner = operator if keys is None else functools.partial(_run_with_keys, operator, keys)
        _runners[id(operator)] = runner
    return runner


def set_jit_trace(state: object) -> None:
    """Sets what `torch.jit.trace` records into. PyTorch refuses while the key is excluded."""
    tracer_key = DispatchKeySet(torch._C._parse_dispatch_key("Tracer"))
    with torch._C._ForceDispatchKeyGuard(
        torch._C._dispatch_tls_local_include_set(),
        torch._C._dispatch_tls_local_exclude_set() - tracer_key,
    ):
        torch._C._set_tracing_state(state)


def _run_with_keys(operator: Any, keys: DispatchKeySet, /, *args: Any, **kwargs: Any) -> Any:
    """Runs the operator with `keys` enabled, except those that the program itself had excluded."""
    try:
        with torch._C._RestorePythonTLSSnapshot():
            keys = keys - torch._C._dispatch_tls_local_exclude_set()
    except RuntimeError:  # the mode was called from Python, which excluded nothing
        keys = keys - keys
    with torch._C._ForceDispatchKeyGuard(
        torch._C._dispatch_tls_local_include_set(),
        torch._C._dispatch_tls_local_exclude_set() - keys,
    ):
        return operator(*args, **kwargs)


def _keys_to_restore(operator: Any) -> DispatchKeySet | None:
    """The keys to restore, without any whose kernel has run already and must not run again."""
    if not isinstance(operator, torch._ops.OpOverload) or operator.namespace == "prim":
        return None
    if not torch._C._dispatch_has_kernel(operator.name()):
        return None
    has_kernel = functools.partial(torch._C._dispatch_has_kernel_for_dispatch_key, operator.name())
    is_aten = operator.namespace == "aten"
    composite = has_kernel(DispatchKey.CompositeImplicitAutograd)
    if is_aten and not composite and (operator.is_view or torch.Tag.pointwise in operator.tags):
        return None  # it calls no operator that these keys affect
    keys = list(_ALWAYS_RESTORED)
    if composite or not is_aten:
        keys += [key for key in _AUTOCAST if not has_kernel(key)]
    if not is_aten:
        keys += map(torch._C._parse_dispatch_key, _TRANSFORMS)
    only_mutates = operator._schema.is_mutable and not operator._schema.returns
    if (composite or only_mutates) and not has_kernel(DispatchKey.ADInplaceOrView):
        keys.append(DispatchKey.ADInplaceOrView)
    if is_aten and operator._opname in _JIT_TRACED_INSIDE:
        keys.append(torch._C._parse_dispatch_key("Tracer"))
    return functools.reduce(DispatchKeySet.__or__, map(DispatchKeySet, keys))
