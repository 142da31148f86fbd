"""Picks the values that are worth keeping in a dump: small, stable between runs, and not secret."""

from __future__ import annotations

import enum
import itertools
import numbers
import re
import types
from collections.abc import Iterator, Mapping

import torch

from weir_torch._dump.json_numbers import json_number

_MAX_FIELDS = 256
_MAX_NESTED_FIELDS = 32
_MAX_LIST_LENGTH = 16
_MAX_NAME_LENGTH = 100

_SECRET_NAME = re.compile(r"passw|passph|passcode|pwd|secret|credential|(^|[._])pin$", re.I)
_SECRET_TEXT_NAME = re.compile(r"token|key|auth|cookie|session|bearer|salt|sign|pass|user", re.I)
"""These also name harmless numbers, such as `pad_token_id` and `num_key_value_heads`."""

_OPTION_TEXT = re.compile(r"(?!.*[A-Za-z0-9]{16})[A-Za-z0-9_.+-]{0,32}")
"""Text such as `gelu_pytorch_tanh`, and not such as a path, an address, a sentence or a key."""

_LEFT_OUT = object()


def simple_fields(fields: Mapping[object, object], prefix: str = "") -> dict[str, object]:
    """The public fields that have simple values, as JSON. A dict's fields get dotted names."""
    return dict(itertools.islice(_fields_of(fields, prefix, depth=2), _MAX_FIELDS))


def _fields_of(
    fields: Mapping[object, object], prefix: str, depth: int
) -> Iterator[tuple[str, object]]:
    for key, value in list(fields.items()):
        if not isinstance(key, str) or key.startswith("_") or len(key) > _MAX_NAME_LENGTH:
            continue
        name = prefix + key
        if _SECRET_NAME.search(name):
            continue
        if issubclass(type(value), dict):
            assert isinstance(value, dict)
            if depth and len(value) <= _MAX_NESTED_FIELDS:
                yield from _fields_of(value, f"{name}.", depth - 1)
        elif (simple := _simple_value(name, value)) is not _LEFT_OUT:
            yield name, simple


def _simple_value(name: str, value: object) -> object:
    if issubclass(type(value), (list, tuple)):
        assert isinstance(value, (list, tuple))
        if len(value) > _MAX_LIST_LENGTH:
            return _LEFT_OUT
        items = [_scalar(name, item) for item in value]
        return _LEFT_OUT if any(item is _LEFT_OUT for item in items) else items
    return _scalar(name, value)


def _scalar(name: str, value: object) -> object:
    # `isinstance` asks an object of another type for its `__class__`, which wakes a lazy proxy.
    if not issubclass(type(value), _SCALAR_TYPES):
        return _LEFT_OUT
    match value:
        case None | bool():
            return value
        case enum.Enum():
            return value.name
        case numbers.Integral():
            return int(value) if int(value).bit_length() <= 64 else _LEFT_OUT
        case numbers.Real():
            return json_number(float(value))
        case str() if _OPTION_TEXT.fullmatch(value) and not _SECRET_TEXT_NAME.search(name):
            return str(value)
        case torch.dtype():
            return str(value).removeprefix("torch.")
        case types.FunctionType() | types.BuiltinFunctionType() if name != "forward":
            return value.__name__
    return _LEFT_OUT


_SCALAR_TYPES = (
    type(None),
    numbers.Real,
    str,
    enum.Enum,
    torch.dtype,
    types.FunctionType,
    types.BuiltinFunctionType,
)
