"""Spells an operator call so that the same code gives the same text, at any size and precision."""

from __future__ import annotations

import math
import re
from typing import Any

from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import Argument

_ONLY_MOVES = re.compile(r"_to_copy|to|type_as|clone|contiguous|(_foreach_)?copy|reshape")
_SCALAR_TYPE = re.compile(r"(Optional\[)?(float|bool|str|number|Tensor)\]?")
"""A Python number may be given in place of a tensor. An `int` is a size, an axis or an option."""

_IGNORED_ARGUMENTS = frozenset({"half_to_float", "pin_memory", "non_blocking", "keepdim"})
_HUGE = 6e4
"""A mask is filled with its type's least number, which is at least this far from zero."""

_NOTHING: frozenset[str] = frozenset()

# Keyed by id, since an operator's hash is slow. `effects_of` keeps each operator alive.
_scalar_arguments: dict[int, tuple[Argument, ...] | None] = {}


def signature_of(call: OperatorCall) -> frozenset[str]:
    """The operator's name with its scalar arguments, or nothing for a copy or a cast."""
    name = call.kind.short_name
    if call.kind.opaque:
        return frozenset((name,))
    key = id(call.operator)
    if key not in _scalar_arguments:
        _scalar_arguments[key] = None if _ONLY_MOVES.fullmatch(name) else _find(call.operator)
    arguments = _scalar_arguments[key]
    if arguments is None:
        return _NOTHING
    args, count = call.args, len(call.args)
    for position, argument in arguments:
        value = args[position] if position < count else call.kwargs.get(argument)
        if isinstance(value, (bool, str)):
            name += f",{argument}={value}"
        elif isinstance(value, (int, float)):
            number = math.copysign(math.inf, value) if abs(value) >= _HUGE else value
            name += f",{argument}={number:.6g}"
    return frozenset((name,))


def _find(operator: Any) -> tuple[Argument, ...]:
    return tuple(
        (position, each.name)
        for position, each in enumerate(operator._schema.arguments)
        if _SCALAR_TYPE.fullmatch(str(each.type)) and each.name not in _IGNORED_ARGUMENTS
    )
