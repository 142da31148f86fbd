"""Evaluates TTIR's integer and pointer operations for many programs of a launch at once.

A value is an array whose first axis is the program and whose other axes are the block's. An axis
along which the value does not vary has length 1. None is a value that is not known.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from weir_torch._trace.triton_kernels.ttir import Operation

Value = Any
Evaluator = Callable[..., Value]

_INTEGER_TYPES = {"1": np.bool_, "8": np.int8, "16": np.int16, "32": np.int32, "64": np.int64}
_RESULT_TYPE = re.compile(r"[ x<]i(1|8|16|32|64)>?$")
_SHAPE = re.compile(r"tensor<((?:\d+x)+)")
_POINTEE = re.compile(r"!tt\.ptr<(?:i|f|bf)(\d+)")
_CONSTANT = re.compile(r"(?:dense<)?(-?\d+|true|false)(?:>| :|$)")


def _divide(left: Value, right: Value) -> Value:
    return (left - np.fmod(left, right)) // right


_SIGNED: dict[str, Evaluator] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "divsi": _divide,
    "remsi": np.fmod,
    "minsi": np.minimum,
    "maxsi": np.maximum,
    "shli": np.left_shift,
    "shrsi": np.right_shift,
    "extsi": np.asarray,
    "trunci": np.asarray,
    "slt": np.less,
    "sle": np.less_equal,
    "sgt": np.greater,
    "sge": np.greater_equal,
}
_BITWISE: dict[str, Evaluator] = {
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "eq": np.equal,
    "ne": np.not_equal,
}


def evaluator(operation: Operation) -> Evaluator | None:
    """The function from an operation's operands to its result, or None if there is none."""
    dialect, _, name = operation.name.partition(".")
    text = operation.text
    if operation.name == "arith.constant":
        return _constant(text)
    if operation.name == "arith.select":
        rank = len(block_shape(text))
        return lambda condition, left, right: np.where(with_rank(condition, rank), left, right)
    if dialect == "arith":
        return _arithmetic(text.partition(",")[0] if name == "cmpi" else name, text)
    if operation.name == "tt.make_range":
        start, end = _attribute(text, "start"), _attribute(text, "end")
        return lambda: np.arange(start, end, dtype=np.int32)[None]
    if operation.name == "tt.splat":
        return functools.partial(with_rank, rank=len(block_shape(text)))
    if operation.name == "tt.expand_dims":
        return functools.partial(np.expand_dims, axis=1 + _attribute(text, "axis"))
    if operation.name == "tt.broadcast" or (operation.name == "tt.bitcast" and "!tt.ptr" in text):
        return lambda value: value
    if operation.name == "tt.addptr" and (size := pointee_size(text)):
        return lambda pointer, offset: pointer + offset.astype(np.int64) * size
    return None


def scalar(value: int, type_name: str) -> Value:
    """A value that is the same in all programs, or None if the type is not an integer's."""
    dtype = _INTEGER_TYPES.get(type_name.removeprefix("i"))
    return None if dtype is None else np.array([value % 2**64], np.uint64).astype(dtype)


def with_rank(value: Value, rank: int) -> Value:
    """Gives a scalar the axes of a block."""
    return value.reshape(value.shape + (1,) * (1 + rank - value.ndim))


def block_shape(text: str) -> list[int]:
    """The shape of the first tensor type in an operation's text. A scalar's is empty."""
    found = _SHAPE.search(text)
    return [int(size) for size in found[1].split("x")[:-1]] if found else []


def pointee_size(text: str) -> int:
    """The bytes of an element that an operation's first pointer points to, or 0 if unknown."""
    found = _POINTEE.search(text)
    return max(1, int(found[1]) // 8) if found else 0


def _attribute(text: str, name: str) -> int:
    return int(text.partition(f"{name} = ")[2].split()[0])


def _constant(text: str) -> Evaluator | None:
    literal, result_type = _CONSTANT.match(text), _RESULT_TYPE.search(text)
    if literal is None:
        return None
    if literal[1] in ("true", "false"):
        value = np.array([literal[1] == "true"])
    elif result_type is not None:
        value = scalar(int(literal[1]), result_type[1])
    else:
        return None
    return lambda: with_rank(value, len(block_shape(text)))


def _arithmetic(name: str, text: str) -> Evaluator | None:
    if name in _BITWISE:
        return _BITWISE[name]
    result_type = _RESULT_TYPE.search(text)
    signed_name = re.sub(r"^u|u(?=i$)", "s", name)
    if result_type is None or signed_name not in _SIGNED:
        return None
    function, unsigned = _SIGNED[signed_name], signed_name != name
    compares = signed_name in ("slt", "sle", "sgt", "sge")
    # A one-bit integer is -1 when it is signed, and numpy's booleans are not.
    if (not unsigned and re.search(r"[ x]i1\b", text)) or (unsigned and result_type[1] == "1"):
        return None
    dtype = np.bool_ if compares else _INTEGER_TYPES[result_type[1]]

    def evaluate(*operands: Value) -> Value:
        if unsigned and any(operand.min() < 0 for operand in operands):
            return None
        return function(*operands).astype(dtype, copy=False)

    return evaluate
