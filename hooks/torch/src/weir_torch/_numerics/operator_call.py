"""One call of an operator, as observers see it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from weir_torch import _call_stack
from weir_torch._numerics.forward_origins import Origin
from weir_torch._numerics.operator_kinds import Argument, OperatorKind
from weir_torch._numerics.steps import StepTracker
from weir_torch._trace.byte_ranges import strided_tensors

Phase = Literal["forward", "backward", "update"]

Flow = tuple[list[Tensor], list[Tensor]]
"""Some tensors that an operator read, and those that it computed from them."""


class OperatorCall:
    """An operator, its arguments, and its place in the program.

    It is valid only on its thread, until `after` returns. Keeping it would keep its tensors alive.
    The tensors that its methods list are strided: a sparse or nested one appears as its parts.
    """

    __slots__ = ("_origin", "_steps", "args", "kind", "kwargs", "notes", "operator")

    def __init__(
        self,
        steps: StepTracker,
        operator: Any,
        kind: OperatorKind,
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> None:
        self.operator = operator
        """The `OpOverload` or the higher-order operator. It is None for a compiled region."""
        self.kind = kind
        self.args = args
        self.kwargs = kwargs
        self.notes: dict[object, Any] = {}
        """What each observer keeps from `before` to `after`, under a key of its own."""
        self._steps = steps
        self._origin: Origin | None = None

    @property
    def step(self) -> int:
        return self._steps.step

    @property
    def phase(self) -> Phase:
        """The update lasts from the end of backward to the next module call or step."""
        if _call_stack.in_backward():
            return "backward"
        return "update" if self._steps.updating else "forward"

    @property
    def between_passes(self) -> bool:
        """Whether it runs where a program prepares its data, and not in a pass or an optimizer.

        That is before a step's first module call, after backward, or on a thread without modules.
        """
        steps = self._steps
        if _call_stack.in_backward():
            return False
        if not steps.modules.thread.has_called_module:
            return True
        return steps.optimizer is None and (steps.updating or not steps.has_called_module)

    @property
    def recomputed(self) -> bool:
        """Whether it is a forward operator that an activation checkpoint repeats in backward."""
        if not _call_stack.in_backward():
            return False
        calls = self._steps.modules.thread.calls
        builds_graph = torch.is_grad_enabled() and not self._steps.backward_creates_graph
        return builds_graph or (bool(calls) and calls[-1].recomputed)

    @property
    def origin(self) -> Origin:
        """The call itself, or in backward the forward call whose gradient it computes."""
        if self._origin is None:
            self._origin = self._find_origin()
        return self._origin

    @property
    def module(self) -> str | None:
        """The path of the origin's module, or None outside any module."""
        if self._origin is None and not _call_stack.in_backward():
            calls = self._steps.modules.thread.calls
            return calls[-1].path if calls else None
        return self.origin.module

    @property
    def site(self) -> tuple[str, ...]:
        """The origin's call stack."""
        return self.origin.site

    def reads(self) -> list[Tensor]:
        """The tensors whose values it reads, in the order of its arguments."""
        if self.kind.opaque:
            return _tensors_in(tree_leaves((self.args, self.kwargs)))
        return _tensors_in(self._values(self.kind.read))

    def written_arguments(self) -> list[Tensor]:
        return _tensors_in(self._values(self._written()))

    def named_written_arguments(self) -> list[tuple[str, Tensor]]:
        written = self._written()
        return [
            (name, tensor)
            for (_, name), value in zip(written, self._values(written), strict=True)
            for tensor in _tensors_in((value,))
        ]

    def new_results(self, result: object) -> list[Tensor]:
        """The results that are neither an argument nor a view of one."""
        kind = self.kind
        if kind.opaque:
            tensors = _tensors_in(tree_leaves(result))
        elif len(kind.new_results) == 1:
            tensors = _tensors_in((result,)) if kind.new_results[0] else []
        else:
            parts = result if isinstance(result, (tuple, list)) else ()
            new = [part for part, is_new in zip(parts, kind.new_results, strict=False) if is_new]
            tensors = _tensors_in(new)
        # A compiled backward pass writes its results into the inputs that it no longer needs.
        if tensors and (kind.may_return_argument or (kind.opaque and self.phase != "backward")):
            storages = set(map(_storage_id, self.reads()))
            return [each for each in tensors if _storage_id(each) not in storages]
        return tensors

    def writes(self, result: object) -> list[Tensor]:
        """The tensors that it wrote: its new results, and then the arguments that it changed."""
        results = self.new_results(result)
        return results + self.written_arguments() if self.kind.written else results

    def item_count(self) -> int:
        """The length of a list operator's lists. `_foreach_pow` may take a number before them."""
        return next((len(each) for each in self.args if isinstance(each, (list, tuple))), 0)

    def flows(self, result: object) -> list[Flow]:
        """What it computed from what: one flow, or one for each item of a list operator."""
        if not self.kind.per_item:
            return [(self.reads(), self.writes(result))]
        read = self._values(self.kind.read)
        written = [self.new_results(result), *self._values(self.kind.written)]
        flows = [
            (_items_at(index, read, with_single=True), _items_at(index, written, with_single=False))
            for index in range(self.item_count())
        ]
        single = [each for each in written if isinstance(each, Tensor)]
        return [*flows, (self.reads(), single)] if single else flows

    def _written(self) -> Sequence[Argument]:
        flag, effects = self.kind.writes_if, self.kind.effects
        if flag and effects and not effects.value(flag, self.args, self.kwargs):
            return ()
        return self.kind.written

    def _values(self, arguments: Sequence[Argument]) -> list[Any]:
        args, count = self.args, len(self.args)
        return [args[at] if at < count else self.kwargs.get(name) for at, name in arguments]

    def _find_origin(self) -> Origin:
        calls = self._steps.modules.thread.calls
        module = calls[-1].path if calls else None
        node = torch._C._current_autograd_node() if _call_stack.in_backward() else None
        forward = None if node is None else self._steps.origins.find(node)
        if forward is not None and not self.recomputed:
            return forward
        site = tuple(_call_stack.user_first_frames())
        if forward is not None:
            module = forward.module if module is None else module
            if _call_stack.user_frames() == _call_stack.last_backward_stack:
                # What is repeated is PyTorch's own code, so the stack is that of `backward`.
                site = forward.site
        return Origin(self.kind.short_name, module, site)


def _tensors_in(values: Sequence[Any]) -> list[Tensor]:
    """The strided tensors that hold the elements of these values. A meta tensor has none."""
    tensors: list[Tensor] = []
    for value in values:
        if type(value) is Tensor and value.layout is torch.strided and not value.is_nested:
            if not value.is_meta:
                tensors.append(value)
        elif value is not None:
            tensors += [each for each in strided_tensors(value, []) if not each.is_meta]
    return tensors


def _items_at(index: int, values: Sequence[Any], with_single: bool) -> list[Tensor]:
    """The tensors at `index` of the lists, and with `with_single` those that are in no list."""
    tensors: list[Tensor] = []
    for value in values:
        if isinstance(value, (list, tuple)):
            tensors += _tensors_in(value[index : index + 1])
        elif with_single:
            tensors += _tensors_in((value,))
    return tensors


def _storage_id(tensor: Tensor) -> int:
    return int(torch._C._storage_address(tensor)) if torch._C._has_storage(tensor) else id(tensor)
