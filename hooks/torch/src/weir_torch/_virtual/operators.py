"""What the dispatcher needs to know of one aten overload, derived once from its schema."""

from __future__ import annotations

import enum
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import torch

from weir_torch._virtual import cpu_equivalents

Arguments = Sequence[Any]
Keywords = Mapping[str, Any]

# Like the pointwise operators, these have `out=` variants that take any strides and resize nothing.
_WRITE_ANY_STRIDES = frozenset(
    {"mm", "bmm", "addmm", "baddbmm", "cat", "sum", "mean", "threshold_backward", "gelu"}
    | {"gelu_backward", "silu_backward", "arange"}
)


class Layout(enum.Enum):
    """The kind of tensor that a kernel is for."""

    DENSE = enum.auto()
    SPARSE = enum.auto()
    NESTED = enum.auto()


class Operator:
    """An overload such as `add.Tensor`, on tensors of one layout."""

    def __init__(self, full_name: str, layout: Layout) -> None:
        self.layout = layout
        dense = layout is Layout.DENSE
        self.name, _, overload_name = full_name.partition(".")
        self._packet = getattr(torch.ops.aten, self.name)
        self.overload = getattr(self._packet, overload_name or "default")
        schema = self.overload._schema
        self._arguments = schema.arguments
        self._positions = {each.name: index for index, each in enumerate(self._arguments)}

        self.out_names = _out_names(self.overload)
        self.written_names = tuple(each.name for each in self._arguments if each.is_write)
        self.result_is_new = tuple(each.alias_info is None for each in schema.returns)
        self.tensor_positions = tuple(
            index
            for index, each in enumerate(self._arguments)
            if isinstance(each.type, torch.TensorType) and not each.kwarg_only
        )
        self.takes_numbers = torch._C._should_allow_numbers_as_tensors(self.name)
        """Whether Python may pass the CPU operator a number in place of a tensor."""

        self.is_pointwise = torch.Tag.pointwise in self.overload.tags
        self.is_random = torch.Tag.nondeterministic_seeded in self.overload.tags
        self.has_dynamic_shape = torch.Tag.dynamic_output_shape in self.overload.tags
        self.takes_generator = "generator" in self._positions
        self.writes_any_strides = dense and (self.is_pointwise or self.name in _WRITE_ANY_STRIDES)

        self.replacement = cpu_equivalents.find_replacement(full_name) if dense else None
        self.equivalent = cpu_equivalents.find(full_name) if dense else None
        if layout is Layout.NESTED:
            self.equivalent = cpu_equivalents.find_nested(full_name)
        self.equivalent_omits_out = False
        if dense and self.equivalent is None and self.out_names:
            for functional in self._variants(with_out=False):
                self.equivalent = cpu_equivalents.find(functional.name().removeprefix("aten::"))
                self.equivalent_omits_out = self.equivalent is not None

    @functools.cached_property
    def out_variant(self) -> tuple[Any, tuple[str, ...]] | None:
        """The overload that computes straight into given results, and its `out` arguments."""
        if self.writes_any_strides and not self.written_names and self.equivalent is None:
            for variant in self._variants(with_out=True):
                if variant.has_kernel_for_dispatch_key(torch._C.DispatchKey.CPU):
                    return variant._op, _out_names(variant)
        return None

    def argument(self, name: str, args: Arguments, kwargs: Keywords) -> Any:
        """The argument of this name, or None if it was omitted."""
        position = self._positions.get(name, len(args))
        return args[position] if position < len(args) else kwargs.get(name)

    def written_tensors(self, args: Arguments, kwargs: Keywords) -> list[torch.Tensor]:
        return tensors_in(self.argument(name, args, kwargs) for name in self.written_names)

    def input_tensors(self, args: Arguments, kwargs: Keywords) -> list[torch.Tensor]:
        keywords = [value for name, value in kwargs.items() if name not in self.out_names]
        return tensors_in([*args, *keywords])

    def with_defaults(self, args: Arguments, kwargs: Keywords) -> tuple[list[Any], dict[str, Any]]:
        """Every argument. PyTorch omits those that have their default values."""
        all_args, all_kwargs = list(args), dict(kwargs)
        for each in self._arguments[len(args) :]:
            if not each.kwarg_only:
                all_args.append(each.default_value)
            elif each.name not in kwargs:
                all_kwargs[each.name] = each.default_value
        return all_args, all_kwargs

    def with_argument(
        self, name: str, value: object, args: Arguments, kwargs: Keywords
    ) -> tuple[Arguments, Keywords]:
        position = self._positions[name]
        if position < len(args):
            return [*args[:position], value, *args[position + 1 :]], kwargs
        return args, {**kwargs, name: value}

    def _variants(self, with_out: bool) -> Iterator[Any]:
        """The overloads with the same inputs as this one, and with or without `out` arguments."""
        inputs = _input_signature(self.overload)
        for name in self._packet.overloads():
            variant = getattr(self._packet, name)
            if bool(_out_names(variant)) == with_out and _input_signature(variant) == inputs:
                yield variant


def tensors_in(values: Iterable[Any]) -> list[torch.Tensor]:
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += tensors_in(value)
    return found


def device_of(values: Iterable[Any]) -> int | None:
    """The index of the first CUDA device that holds one of these tensors."""
    for value in values:
        if isinstance(value, torch.Tensor):
            if value.is_cuda:
                return int(value.get_device())
        elif isinstance(value, (list, tuple)) and (device := device_of(value)) is not None:
            return device
    return None


def _out_names(overload: Any) -> tuple[str, ...]:
    return tuple(each.name for each in overload._schema.arguments if each.is_out)


def _input_signature(overload: Any) -> list[tuple[str, str, bool]]:
    arguments = overload._schema.arguments
    return [(each.name, str(each.type), each.kwarg_only) for each in arguments if not each.is_out]
