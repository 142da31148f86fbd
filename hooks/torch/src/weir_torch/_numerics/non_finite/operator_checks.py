"""Measures what each operator writes, and links it to what the operator read."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from torch import Tensor

from weir_torch import _warnings
from weir_torch._numerics.non_finite.backlog import Backlog
from weir_torch._numerics.non_finite.device_meter import api_of, is_capturing
from weir_torch._numerics.non_finite.meter import Meter, can_be_non_finite, is_on_host
from weir_torch._numerics.non_finite.operator_rules import OperatorRule, rule_of
from weir_torch._numerics.non_finite.propagation import Derivation, given_number
from weir_torch._numerics.non_finite.storage_values import StorageValues, UnmeasuredWrite
from weir_torch._numerics.non_finite.uses import Use, UseReporter
from weir_torch._numerics.non_finite.values import UNMEASURED, Operand, Place, Value
from weir_torch._numerics.operator_call import OperatorCall
from weir_torch._numerics.operator_kinds import GRAPH_REPLAY, TRITON_KERNEL

_LARGEST_FLOAT16 = 65504.0


class CallState:
    """An operator's call, and the values that it reads."""

    __slots__ = ("call", "find_place", "item", "known_place", "rule", "values")

    def __init__(
        self,
        call: OperatorCall,
        find_place: Callable[[OperatorCall], Place],
        values: dict[int, Value],
    ) -> None:
        self.call = call
        self.rule = rule_of(call.kind.short_name)
        self.find_place = find_place
        self.known_place: Place | None = None
        self.item = 0
        """Which item of a list operator's lists is being followed."""
        self.values = values
        """By the id of each tensor. They are found before the operator may overwrite them."""

    def place(self) -> Place:
        """Finding the call stack is slow, and an operator on the host seldom needs it."""
        if self.known_place is None:
            self.known_place = self.find_place(self.call)
        return self.known_place


class OperatorChecks:
    """Its caller holds a lock, and mutes the trace."""

    def __init__(
        self, meter: Meter, storages: StorageValues, backlog: Backlog, uses: UseReporter
    ) -> None:
        self.count = 0
        """How many operators have had a floating-point result."""
        self._meter = meter
        self._storages = storages
        self._backlog = backlog
        self._uses = uses

    def before(self, state: CallState) -> None:
        call, rule = state.call, state.rule
        kind = call.kind
        needs_bounds = _loses_inputs(call, rule)
        for tensor in self._reads(call, rule):
            if can_be_non_finite(tensor) and not _is_captured(tensor):
                state.values[id(tensor)] = self._storages.read(tensor, state.place, needs_bounds)
        if rule.reads_on_host or kind.collective:
            values = [each for each in state.values.values() if not each.clean]
            if values:
                use = Use("sent" if kind.collective else "host", values, state.place().site)
                self._backlog.add(use, is_use=True)
        if rule.reads_on_host or rule.asserts:
            self._backlog.advance()

    def after(self, state: CallState, result: object) -> None:
        call = state.call
        if call.kind.uninitialized:
            for tensor in call.writes(result):
                self._storages.allocate(tensor)
        elif call.kind is GRAPH_REPLAY:
            self._storages.replay(state.place())
            _warnings.warn_at(
                "the operators in a graph's replay are not checked for NaNs; "
                "what they write is checked only if something outside the graph reads it",
                list(state.place().site),
            )
        elif call.kind is TRITON_KERNEL:
            self._follow(state, call.reads(), call.reads())
        else:
            for item, (reads, writes) in enumerate(call.flows(result)):
                state.item = item
                self._follow(state, reads, writes)

    def _reads(self, call: OperatorCall, rule: OperatorRule) -> Sequence[Tensor]:
        """The tensors that it reads, without those that it only seems to read."""
        kind, reads = call.kind, call.reads()
        if rule.has_beta and call.kwargs.get("beta") == 0:
            return reads[1:]
        if kind.collective and kind.short_name.startswith("recv"):
            return ()
        if kind is TRITON_KERNEL or (kind.written and not kind.name.startswith("aten.")):
            return [each for each in reads if not self._storages.is_never_written(each)]
        return reads

    def _follow(self, state: CallState, reads: list[Tensor], writes: list[Tensor]) -> None:
        kind, rule, storages = state.call.kind, state.rule, self._storages
        is_new = not kind.written and kind is not TRITON_KERNEL
        results = []
        for tensor in writes:
            if not can_be_non_finite(tensor):
                if not is_new and kind is not TRITON_KERNEL:  # it may be a view of other types
                    storages.write_unmeasured(tensor, None, is_new)
            elif _is_captured(tensor):
                storages.capture_write(tensor)
            else:
                results.append(tensor)
        if not results and not (rule.compares or rule.orders or rule.finds_maximum or rule.copies):
            return
        self.count += bool(results)
        sources = [state.values[id(each)] for each in reads if id(each) in state.values]
        if (
            rule.copies
            and len(sources) == len(results) == 1
            and reads[-1].dtype is results[0].dtype
        ):
            storages.write(results[0], sources[0], is_new)
        elif kind.collective or (rule.copies and len({t.device for t in (*reads, *results)}) > 1):
            write = UnmeasuredWrite(
                "received" if kind.collective else "computed",
                state.place(),
                rule,
                self._inputs(state, reads, measure=False),
            )
            for tensor in results:
                storages.write_unmeasured(tensor, write, is_new)
        else:
            self._measure_results(state, reads, sources, results, is_new)

    def _measure_results(
        self,
        state: CallState,
        reads: list[Tensor],
        sources: list[Value],
        results: list[Tensor],
        is_new: bool,
    ) -> None:
        call, rule = state.call, state.rule
        clean = all(each.clean for each in sources)
        on_host = all(map(is_on_host, results))
        if clean and rule.moves and on_host and _is_bounded(state, [*reads, *results]):
            values = [UNMEASURED] * len(results)
        else:
            values = [self._meter.measure(tensor) for tensor in results]
        for tensor, value in zip(results, values, strict=True):
            self._storages.write(tensor, value, is_new)
        if clean and all(each.clean or (each.bounds and each.is_finite) for each in values):
            for value in values:
                value.mark_clean()
            return
        hit = any(not each.is_finite for each in values)
        inputs = self._inputs(
            state, reads, measure=hit and (is_new or rule.copies) and not call.kind.opaque
        )
        is_seen = call.kind.name.startswith("aten.")
        derivation = Derivation(
            "computed" if is_seen else "opaque",
            state.place(),
            rule,
            inputs,
            [each.value for each in inputs],
            [Operand(v, t.dtype, t.shape) for t, v in zip(results, values, strict=True)],
            must_be_used=is_new or is_seen,
        )
        self._backlog.add(derivation)

    def _inputs(self, state: CallState, reads: list[Tensor], measure: bool) -> list[Operand]:
        """Its tensors and then its numbers. With `measure`, it fills in the bounds that it can."""
        inputs = []
        for tensor in reads:
            value = state.values.get(id(tensor))
            if value is None and can_be_non_finite(tensor):
                continue
            if measure and value in (None, UNMEASURED) and tensor.numel():
                value = UNMEASURED if tensor.is_quantized else self._storages.bounds_of(tensor)
            inputs.append(Operand(value or UNMEASURED, tensor.dtype, tensor.shape))
        return inputs + [given_number(n, state.place(), self._uses) for n in _numbers(state)]


def _loses_inputs(call: OperatorCall, rule: OperatorRule) -> bool:
    """Whether it would be too late to measure a finite input once the result needs its range."""
    kind = call.kind
    if rule.copies:
        target = call.args[0]
        return "device" in call.kwargs or not (isinstance(target, Tensor) and is_on_host(target))
    return (bool(kind.written) and not rule.moves) or kind.opaque or kind.collective


def _is_captured(tensor: Tensor) -> bool:
    return not tensor.is_cpu and is_capturing(api_of(tensor))


def _numbers(state: CallState) -> list[float]:
    """The plain numbers that an operator computes with."""
    call = state.call
    if call.kind.opaque:
        return []
    types = (float, int) if state.rule.takes_integers else (float,)
    numbers = [float(each) for each in (*call.args, *call.kwargs.values()) if type(each) in types]
    for each in call.args if call.kind.per_item else ():
        if isinstance(each, (list, tuple)) and state.item < len(each):
            numbers += [float(each[state.item])] if type(each[state.item]) in types else []
    return numbers


def _is_bounded(state: CallState, tensors: list[Tensor]) -> bool:
    """Whether an operator that only moves elements has none that its result's type cannot hold."""
    types = {each.dtype for each in tensors if each.is_floating_point()}
    return len(types) <= 1 and all(abs(each) <= _LARGEST_FLOAT16 for each in _numbers(state))
