"""Derives from an operator's schema which values it computes from which."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import torch

from weir_torch._trace import collectives
from weir_torch._trace.schemas import OperatorEffects, effects_of

# Their schemas do not say that they leave every element as it is.
_UNDECLARED_VIEW = re.compile(
    r"_unsafe_view|unsafe_(split|split_with_sizes|chunk)|set_|resize_(as_)?|record_stream"
    r"|profiler\..*|_c10d_functional\.(wait_tensor|_wrap_tensor_autograd)"
)
# Their first argument is written, and not read.
_OVERWRITES_SELF = re.compile(
    r"(_foreach_)?(copy|zero)_"
    r"|(fill|uniform|normal|bernoulli|random|exponential|geometric|cauchy|log_normal)_"
)
_FUSED_OPTIMIZER = re.compile(r"_fused_(adamw?|sgd|adagrad)_")
_COLLECTIVE_OUTPUT = re.compile(r"out.*|tensors?")

Argument = tuple[int, str]
"""An argument's position and name."""


@dataclass(frozen=True, slots=True)
class OperatorKind:
    """What one operator overload does with values, whatever its arguments are."""

    name: str
    """Such as `aten.mul_.Tensor`."""
    short_name: str
    """The name without its namespace, its overload and a trailing underscore, such as `mul`."""
    read: tuple[Argument, ...] = ()
    """The arguments whose values it reads. Those that only give a shape are left out."""
    written: tuple[Argument, ...] = ()
    """The arguments that it writes. Any that it updates are also in `read`."""
    writes_if: str | None = None
    """The name of a flag without which it writes none of them, as batch norm's `training`."""
    new_results: tuple[bool, ...] = ()
    """For each result, whether it is new, and not an argument that is returned."""
    view: bool = False
    """Whether it computes no value, as a view or a query of a shape."""
    uninitialized: bool = False
    """Whether its result is memory that nothing has written, as that of `empty`."""
    may_return_argument: bool = False
    """Whether a result may be a view after all, as that of `reshape` in inference mode."""
    per_item: bool = False
    """Whether it treats its lists item by item, as `_foreach_add` and the fused optimizers do."""
    collective: bool = False
    """Whether it is a collective, whose results come from other ranks and are not ready yet."""
    opaque: bool = False
    """Whether it stands for operators that are unseen, as a compiled region does."""
    effects: OperatorEffects | None = None
    """None if it has no schema."""


COMPILED_REGION = OperatorKind(
    "compiled_region", "compiled_region", written=((1, "mutated"),), opaque=True
)
"""Its arguments are the list of its inputs, and the list of those that it changes."""

TRITON_KERNEL = OperatorKind("triton_kernel", "triton_kernel", opaque=True)
"""Its arguments are its name and the list of its own. It may write any tensor among them."""

GRAPH_REPLAY = OperatorKind("graph_replay", "graph_replay", opaque=True)
"""It has no arguments, and may write any tensor."""

# Keyed by id, since an operator's hash is slow. `effects_of` keeps each operator alive.
_kinds: dict[int, OperatorKind] = {}


def kind_of(operator: Any) -> OperatorKind:
    kind = _kinds.get(id(operator))
    if kind is None:
        kind = _kinds[id(operator)] = _classify(operator)
    return kind


def _classify(operator: Any) -> OperatorKind:
    effects = effects_of(operator)
    if effects is None:
        return OperatorKind(f"higher_order.{operator.name()}", operator.name(), opaque=True)
    schema = operator._schema
    base_name = schema.name.partition("::")[2]
    name = str(operator)
    short_name = base_name if base_name.endswith("__") else base_name.removesuffix("_")
    if _UNDECLARED_VIEW.fullmatch(effects.name) or effects.accesses_no_data:
        return OperatorKind(name, short_name, view=True, effects=effects)
    collective = effects.namespace in collectives.NAMESPACES
    fused = bool(_FUSED_OPTIMIZER.fullmatch(effects.name))
    read, written = [], []
    for each in effects.arguments:
        argument = each.position, each.name
        declared = schema.arguments[each.position]
        if effects.namespace == "c10d":  # its schemas mark no write
            write = bool(_COLLECTIVE_OUTPUT.fullmatch(each.name)) and short_name != "send"
            overwritten = each.name.startswith("out")
        else:
            write = each.write and not (fused and each.name == "grads")
            overwritten = (write and declared.kwarg_only) or (
                each.position == 0 and bool(_OVERWRITES_SELF.fullmatch(effects.name))
            )
        if write:
            written.append(argument)
        if not overwritten:
            read.append(argument)
    composite = torch._C._dispatch_has_kernel(operator.name()) and (
        operator.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd)
    )
    return OperatorKind(
        name,
        short_name,
        tuple(read),
        tuple(written),
        writes_if=next((each.writes_if for each in effects.arguments if each.writes_if), None),
        new_results=tuple(
            effects.namespace != "c10d" and not (each.alias_info and each.alias_info.is_write)
            for each in schema.returns
        ),
        uninitialized=not effects.writes_results,
        may_return_argument=composite or effects.namespace != "aten",
        per_item=fused or effects.name.startswith(("_foreach_", "_amp_foreach_")),
        collective=collective,
        effects=effects,
    )
