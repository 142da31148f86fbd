"""Restores the dispatch keys that an operator's kernel would have had without the dispatch mode.

While a mode runs, PyTorch excludes every key above the mode's own. The operators that a kernel
calls would then ignore conjugation and autocast, bump no version counter, and be missing from a JIT
trace.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from torch._C import DispatchKey, DispatchKeySet, TensorBase

from weir_torch._trace.tracer import report_failure

_LAZY_TENSOR_KEYS = [DispatchKey.Conjugate, DispatchKey.Negative, DispatchKey.ZeroTensor]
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

# The kernels of these common operators make no lazy tensor: no conjugate or negated view, and no
# zero tensor. They meet one only if an argument is one. Restoring keys takes longer than they do.
_MAKES_NO_LAZY_TENSOR = re.compile(
    r"empty(_like|_strided)?|new_empty(_strided)?|(new_)?(zeros|ones|full)|(zeros|ones)_like|arange"
    r"|fill_|zero_|copy_|_to_copy|_local_scalar_dense|_unsafe_view|record_stream"
    r"|mm|addmm|bmm|baddbmm|cat|stack|sum|mean|a?(max|min)|arg(max|min)|embedding|index_select"
    r"|(_log)?_softmax(_backward_data)?|native_(layer_norm|batch_norm|dropout)(_backward)?"
)

# Keyed by id, since an operator's hash is slow. An entry keeps its operator alive.
_runners: dict[int, Callable[..., Any]] = {}


def with_restored_keys(operator: Any) -> Callable[..., Any]:
    """The function that the mode calls in place of the operator."""
    runner = _runners.get(id(operator))
    if runner is None:
        try:
            runner = _runner_for(operator)
        except Exception as failure:
            runner = operator
            report_failure(
                failure, f"so what `{operator}` calls may ignore autocast and conjugation"
            )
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


def _runner_for(operator: Any) -> Callable[..., Any]:
    keys = _keys_to_restore(operator)
    if keys is None:
        return cast(Callable[..., Any], operator)
    only_for_lazy_arguments = (
        operator.namespace == "aten"
        and _MAKES_NO_LAZY_TENSOR.fullmatch(operator._opname)
        and keys == _LAZY_TENSOR_KEYS
        and not any(argument.is_out for argument in operator._schema.arguments)
    )
    key_set = functools.reduce(DispatchKeySet.__or__, map(DispatchKeySet, keys))
    if not only_for_lazy_arguments:
        return functools.partial(_run_with_keys, operator, key_set)
    # Unless an operator has its own kernel for such a key, PyTorch has resolved its arguments.
    if any(torch._C._dispatch_has_kernel_for_dispatch_key(operator.name(), key) for key in keys):
        return functools.partial(_run_with_keys_if_lazy, operator, key_set)
    return cast(Callable[..., Any], operator)


def _run_with_keys_if_lazy(
    operator: Any, keys: DispatchKeySet, /, *args: Any, **kwargs: Any
) -> Any:
    if _has_lazy_tensor(args):
        return _run_with_keys(operator, keys, *args, **kwargs)
    return operator(*args, **kwargs)


def _has_lazy_tensor(values: Sequence[object]) -> bool:
    with torch._C.DisableTorchFunction():
        for value in values:
            if isinstance(value, TensorBase):
                if value.is_conj() or value.is_neg() or value._is_zerotensor():
                    return True
            elif isinstance(value, list) and _has_lazy_tensor(value):
                return True
    return False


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


def _keys_to_restore(operator: Any) -> list[DispatchKey] | None:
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
    keys = list(_LAZY_TENSOR_KEYS)
    if composite or not is_aten:
        keys += [key for key in _AUTOCAST if not has_kernel(key)]
    if not is_aten:
        keys += map(torch._C._parse_dispatch_key, _TRANSFORMS)
    only_mutates = operator._schema.is_mutable and not operator._schema.returns
    if (composite or only_mutates) and not has_kernel(DispatchKey.ADInplaceOrView):
        keys.append(DispatchKey.ADInplaceOrView)
    if is_aten and operator._opname in _JIT_TRACED_INSIDE:
        keys.append(torch._C._parse_dispatch_key("Tracer"))
    return keys
