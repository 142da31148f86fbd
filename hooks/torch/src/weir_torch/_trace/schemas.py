"""Derives what an operator reads and writes from its schema, and corrects what schemas omit."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from weir_torch._trace.byte_ranges import TensorAccess, strided_tensors

_RUNNING_STATISTICS = ("running_mean", "running_var")

# For each operator, the arguments that it writes and the name of a flag argument. They are written
# when that flag is true, or always if there is no flag.
_HIDDEN_WRITES: dict[str, tuple[tuple[str, ...], str | None]] = {
    "batch_norm": (_RUNNING_STATISTICS, "training"),
    "native_batch_norm": (_RUNNING_STATISTICS, "training"),
    "cudnn_batch_norm": (_RUNNING_STATISTICS, "training"),
    "miopen_batch_norm": (_RUNNING_STATISTICS, "training"),
    "_batch_norm_impl_index": (_RUNNING_STATISTICS, "training"),
    "_native_batch_norm_legit": (_RUNNING_STATISTICS, "training"),
    "instance_norm": (_RUNNING_STATISTICS, "use_input_stats"),
    "batch_norm_update_stats": (_RUNNING_STATISTICS, None),
    "batch_norm_gather_stats": (_RUNNING_STATISTICS, None),
    "batch_norm_gather_stats_with_counts": (_RUNNING_STATISTICS, None),
    "_cudnn_rnn_backward": (("reserve",), None),
    "miopen_rnn_backward": (("reserve",), None),
    "fsdp.all_gather_copy_in": (("all_gather_output",), None),
    # In inference mode these are not decomposed, and in evaluation they write nothing.
    "dropout_": (("self",), "train"),
    "feature_dropout_": (("self",), "train"),
    "alpha_dropout_": (("self",), "train"),
    "feature_alpha_dropout_": (("self",), "train"),
}

# Each of these is matched against OPERATOR.ARGUMENT.
_SHAPE_ONLY_ARGUMENT = re.compile(
    r"(\w+_like|new_\w+|_new_zeros_with_same_feature_meta|fill|zero)\.self"
    r"|(type_as|to|view_as|expand_as|reshape_as|_new_zeros_with_same_feature_meta)\.other"
)
_PARTLY_ACCESSED_ARGUMENT = re.compile(
    r"(_?index_put(_impl)?_|index_(add|copy|fill|reduce)_|scatter(_add|_reduce)?_|put_"
    r"|masked_(fill|scatter)_|embedding_renorm_"
    r"|(_unsafe_)?index|index_select|gather|take|take_along_dim|masked_select)\.self"
    r"|_?embedding(_bag(_forward_only)?)?\.weight"
    r"|_fused_(adamw?|sgd|adagrad)_\.grads"
)
_UNINITIALIZED_FACTORY = re.compile(r"(new_)?empty(_like|_strided|_permuted|_quantized)?")
_SCALAR_READERS = frozenset({"item", "_local_scalar_dense", "is_nonzero", "equal", "allclose"})

# Each reads the view that the operator without `_copy` returns, and not its whole argument.
_VIEW_COPIES = frozenset(
    f"{view}_copy" for view in ("as_strided", "diagonal", "narrow", "select", "slice", "unfold")
)
_GENERAL_PATH_ONLY = _VIEW_COPIES | {"record_stream"}


class _TensorArgument(NamedTuple):
    """An argument that holds tensors. If `writes_if` names a flag, that flag decides `write`."""

    name: str
    position: int
    write: bool
    assumed: bool
    writes_if: str | None


@dataclass(frozen=True, slots=True)
class OperatorEffects:
    """What one operator overload does with memory, whatever its arguments are."""

    name: str
    quoted_name: str
    """The name as a JSON string."""
    namespace: str
    positions: Mapping[str, int]
    arguments: Sequence[_TensorArgument]
    accesses_no_data: bool
    """Whether it only creates a view or reads metadata, and so needs no trace event."""
    writes_results: bool
    waits_midway: bool
    """Whether it waits and then continues, as for its result's size or for indices on the host."""
    allows_fast_path: bool
    """Whether `arguments` and `writes_results` say all that it does."""
    is_copy: bool = False
    """Whether it copies one tensor to one other."""

    def value(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """The argument of this name, or None if it was omitted."""
        position = self.positions.get(name, len(args))
        return args[position] if position < len(args) else kwargs.get(name)

    def may_pin_results(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
        return self.name.endswith("pin_memory") or bool(
            self.value("pin_memory", args, kwargs) or self.value("non_blocking", args, kwargs)
        )

    def accesses(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[TensorAccess]:
        found = []
        for name, position, write, assumed, writes_if in self.arguments:
            if writes_if is not None:
                write = bool(self.value(writes_if, args, kwargs))
            value = args[position] if position < len(args) else kwargs.get(name)
            for tensor in strided_tensors(value, []):
                found.append(TensorAccess(tensor, write, assumed))
        if self.name in _VIEW_COPIES and found and found[0].tensor is args[0]:
            with torch._C._DisableTorchDispatch():
                view = getattr(torch.ops.aten, self.name.removesuffix("_copy"))(*args)
            found[0] = TensorAccess(view)
        return found


# Keyed by id, since an operator's hash is slow. An entry keeps its operator alive.
_effects_cache: dict[int, tuple[OperatorEffects | None, object]] = {}


def effects_of(operator: Any) -> OperatorEffects | None:
    """An operator's cached effects, or None for a higher-order operator, which has no schema."""
    known = _effects_cache.get(id(operator))
    if known is None:
        higher_order = isinstance(operator, torch._ops.HigherOrderOperator)
        effects = None if higher_order else _analyze_schema(operator)
        known = _effects_cache[id(operator)] = effects, operator
    return known[0]


def effects_of_method(namespace: str, name: str, parameters: Sequence[str]) -> OperatorEffects:
    """The effects of a method that is not an operator, from the names of its first parameters."""
    positions = {parameter: position for position, parameter in enumerate(parameters)}
    return OperatorEffects(
        name=name,
        quoted_name=json.dumps(name),
        namespace=namespace,
        positions=positions,
        arguments=[_TensorArgument(*each, False, False, None) for each in positions.items()],
        accesses_no_data=False,
        writes_results=True,
        waits_midway=False,
        allows_fast_path=False,
    )


def _analyze_schema(operator: Any) -> OperatorEffects:
    schema = operator._schema
    namespace, _, name = schema.name.partition("::")
    builtin_name = name if namespace in ("aten", "prim") else ""
    trace_name = builtin_name or f"{namespace}.{name}"
    hidden, writes_if = _HIDDEN_WRITES.get(trace_name, ((), None))
    arguments = []
    for position, argument in enumerate(schema.arguments):
        qualified = f"{builtin_name}.{argument.name}"
        declared = argument.alias_info is not None and argument.alias_info.is_write
        if _holds_tensors(argument) and not _SHAPE_ONLY_ARGUMENT.fullmatch(qualified):
            arguments.append(
                _TensorArgument(
                    argument.name,
                    position,
                    write=declared or argument.name in hidden,
                    assumed=bool(_PARTLY_ACCESSED_ARGUMENT.fullmatch(qualified)),
                    writes_if=writes_if if argument.name in hidden else None,
                )
            )
    uninitialized = bool(_UNINITIALIZED_FACTORY.fullmatch(builtin_name))
    queries_metadata = (
        builtin_name != ""
        and builtin_name not in _SCALAR_READERS
        and len(schema.returns) > 0
        and not any(_holds_tensors(result) for result in schema.returns)
        and not any(argument.write for argument in arguments)
    )
    no_data = queries_metadata or torch.Tag.inplace_view in operator.tags or _is_view(operator)
    shown_name = "item" if builtin_name == "_local_scalar_dense" else trace_name
    return OperatorEffects(
        name=shown_name,
        quoted_name=json.dumps(shown_name),
        namespace=namespace,
        positions={argument.name: position for position, argument in enumerate(schema.arguments)},
        arguments=() if uninitialized else arguments,
        accesses_no_data=no_data,
        writes_results=not uninitialized,
        waits_midway=torch.Tag.dynamic_output_shape in operator.tags or "index_put" in builtin_name,
        allows_fast_path=builtin_name not in _GENERAL_PATH_ONLY,
        is_copy=builtin_name in ("copy_", "_to_copy"),
    )


def _holds_tensors(argument: Any) -> bool:
    return "Tensor" in str(argument.type)


def _is_view(operator: Any) -> bool:
    """Excludes a composite, such as `reshape` in inference mode, which may copy after all."""
    return bool(
        operator.is_view
        and operator.namespace == "aten"
        and not operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd)
    )
