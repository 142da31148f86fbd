"""Learns from an operator's schema what it reads and writes, and corrects the schema's silences."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from weir_torch._trace.extent import Touch, gather

# These are written when the argument named last is true, or with none, always.
_STATISTICS = ("running_mean", "running_var")
_HIDDEN_WRITES: dict[str, tuple[tuple[str, ...], str | None]] = {
    "batch_norm": (_STATISTICS, "training"),
    "native_batch_norm": (_STATISTICS, "training"),
    "cudnn_batch_norm": (_STATISTICS, "training"),
    "miopen_batch_norm": (_STATISTICS, "training"),
    "_batch_norm_impl_index": (_STATISTICS, "training"),
    "_native_batch_norm_legit": (_STATISTICS, "training"),
    "instance_norm": (_STATISTICS, "use_input_stats"),
    "batch_norm_update_stats": (_STATISTICS, None),
    "batch_norm_gather_stats": (_STATISTICS, None),
    "batch_norm_gather_stats_with_counts": (_STATISTICS, None),
    "_cudnn_rnn_backward": (("reserve",), None),
    "miopen_rnn_backward": (("reserve",), None),
    # In inference mode these arrive whole, though in evaluation they do nothing.
    "dropout_": (("self",), "train"),
    "feature_dropout_": (("self",), "train"),
    "alpha_dropout_": (("self",), "train"),
    "feature_alpha_dropout_": (("self",), "train"),
}

# Each of these is matched against OPERATOR.ARGUMENT.
_ONLY_ITS_SHAPE = re.compile(
    r"(\w+_like|new_\w+|_new_zeros_with_same_feature_meta|fill|zero)\.self"
    r"|(type_as|to|view_as|expand_as|reshape_as|_new_zeros_with_same_feature_meta)\.other"
)
_ONLY_SOME_OF_IT = re.compile(
    r"(_?index_put(_impl)?_|index_(add|copy|fill|reduce)_|scatter(_add|_reduce)?_|put_"
    r"|masked_(fill|scatter)_|embedding_renorm_"
    r"|(_unsafe_)?index|index_select|gather|take|take_along_dim|masked_select)\.self"
    r"|_?embedding(_bag(_forward_only)?)?\.weight"
    r"|_fused_(adamw?|sgd|adagrad)_\.grads"
)
_LEAVES_ITS_RESULT_UNWRITTEN = re.compile(r"(new_)?empty(_like|_strided|_permuted|_quantized)?")
_READS_FOR_A_NUMBER = frozenset({"item", "_local_scalar_dense", "is_nonzero", "equal", "allclose"})


class _Argument(NamedTuple):
    name: str
    place: int
    write: bool
    assumed: bool
    only_if: str | None


@dataclass(frozen=True, slots=True)
class Plan:
    """What one overload does with memory, whatever its arguments."""

    name: str
    namespace: str
    places: Mapping[str, int]
    arguments: Sequence[_Argument]
    inert: bool
    fills_results: bool
    waits_midway: bool
    """Whether work follows a wait that it makes, as for its result's size or a host's indices."""
    usual: bool
    """Whether it always reads and writes the same arguments, fills its results, and no more."""

    def value(self, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """An argument, or None if it was left out."""
        place = self.places.get(name, len(args))
        return args[place] if place < len(args) else kwargs.get(name)

    def touches(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Touch]:
        found = []
        for name, place, write, assumed, only_if in self.arguments:
            if only_if is not None:
                write = bool(self.value(only_if, args, kwargs))
            for tensor in gather(args[place] if place < len(args) else kwargs.get(name), []):
                found.append(Touch(tensor, write, assumed))
        return found


# By identity, since an operator's hash is slow. An entry keeps its operator alive.
_plans: dict[int, tuple[Plan | None, object]] = {}


def plan_of(operator: Any) -> Plan | None:
    """None for a higher-order operator, which has no schema."""
    known = _plans.get(id(operator))
    if known is None:
        plan = None if isinstance(operator, torch._ops.HigherOrderOperator) else _study(operator)
        known = _plans[id(operator)] = plan, operator
    return known[0]


def plan_of_method(namespace: str, name: str, parameters: Sequence[str]) -> Plan:
    """For a call that is no operator, given its first parameters."""
    places = {parameter: place for place, parameter in enumerate(parameters)}
    return Plan(
        name=name,
        namespace=namespace,
        places=places,
        arguments=[_Argument(*each, False, False, None) for each in places.items()],
        inert=False,
        fills_results=True,
        waits_midway=False,
        usual=False,
    )


def _study(operator: Any) -> Plan:
    schema = operator._schema
    namespace, _, name = schema.name.partition("::")
    own = name if namespace in ("aten", "prim") else ""
    hidden, only_if = _HIDDEN_WRITES.get(own, ((), None))
    arguments = []
    for place, argument in enumerate(schema.arguments):
        full = f"{own}.{argument.name}"
        declared = argument.alias_info is not None and argument.alias_info.is_write
        if _holds_tensors(argument) and not _ONLY_ITS_SHAPE.fullmatch(full):
            arguments.append(
                _Argument(
                    argument.name,
                    place,
                    write=declared or argument.name in hidden,
                    assumed=bool(_ONLY_SOME_OF_IT.fullmatch(full)),
                    only_if=only_if if argument.name in hidden else None,
                )
            )
    empty = bool(_LEAVES_ITS_RESULT_UNWRITTEN.fullmatch(own))
    asks_of_shape = (
        own != ""
        and own not in _READS_FOR_A_NUMBER
        and len(schema.returns) > 0
        and not any(_holds_tensors(result) for result in schema.returns)
        and not any(argument.write for argument in arguments)
    )
    return Plan(
        name="item" if own == "_local_scalar_dense" else own or f"{namespace}.{name}",
        namespace=namespace,
        places={argument.name: place for place, argument in enumerate(schema.arguments)},
        arguments=() if empty else arguments,
        inert=asks_of_shape or torch.Tag.inplace_view in operator.tags or _is_view(operator),
        fills_results=not empty,
        waits_midway=torch.Tag.dynamic_output_shape in operator.tags or "index_put" in own,
        usual=not empty and not hidden and own != "record_stream",
    )


def _holds_tensors(argument: Any) -> bool:
    return "Tensor" in str(argument.type)


def _is_view(operator: Any) -> bool:
    """A composite, such as `reshape` in inference mode, has a view's schema and may yet copy."""
    return bool(
        operator.is_view
        and operator.namespace == "aten"
        and not operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd)
    )
