"""Works out where each NaN or infinity in an operator's results came from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from weir_torch._numerics.non_finite.operator_rules import OperatorRule
from weir_torch._numerics.non_finite.uses import UseReporter
from weir_torch._numerics.non_finite.values import Cause, Kind, Operand, Place, Value, earliest

_GIVEN = ("constant", "external")


@dataclass(slots=True)
class Derivation:
    """Some values, and the values that they were computed or taken from."""

    kind: Kind
    """The kind of cause for a non-finite output that no source accounts for."""
    place: Place
    rule: OperatorRule
    inputs: Sequence[Operand]
    """What a new cause shows as its inputs."""
    sources: Sequence[Value]
    outputs: Sequence[Operand]
    never_written: bool = False
    """Whether the output is memory that was only allocated, whatever it seems to hold."""
    must_be_used: bool = False
    """Whether a new cause in the first output is reported even if the program never uses it."""

    def is_ready(self) -> bool:
        return all(each.resolved for each in self.sources) and all(
            each.value.bounds is not None or each.value.resolved for each in self.outputs
        )

    def run(self, uses: UseReporter) -> None:
        tainted = [each for each in self.sources if not each.clean]
        for index, output in enumerate(self.outputs):
            value = output.value
            if not value.resolved:
                if tainted or not value.is_finite or self.kind == "uninitialized":
                    self._explain(index, tainted, uses)
                value.clean = value.is_finite and value.garbage is None
                value.resolved = True
        if tainted:
            self._note_discards(tainted, uses)

    def _explain(self, index: int, tainted: list[Value], uses: UseReporter) -> None:
        output = self.outputs[index]
        value = output.value
        garbage = next((each.garbage for each in tainted if each.garbage), None)
        if garbage is None and (self.kind == "uninitialized" or (index and self.rule.pads_results)):
            garbage = Cause("uninitialized", self.place, (), output)
        if self.never_written or _may_be_garbage(output):
            value.garbage = garbage
        if value.is_finite:
            return
        nans = earliest(cause for each in tainted for cause in each.nan_causes)
        infinities = self._infinities_in(value, tainted)
        if value.has_nan and nans:
            value.nan_causes = [self._spread(cause, index, uses) for cause in nans]
            value.infinity_causes = infinities
        elif infinities and not value.has_nan:
            value.infinity_causes = infinities
        elif infinities and self.kind in ("computed", "opaque"):
            value.nan_causes = (self._new_cause(index, infinities, uses),)
            value.infinity_causes = infinities
        elif garbage is None:
            returned = value.has_nan and self.kind == "external" and not output.shape
            causes = (returned and uses.nans_on_host) or (self._new_cause(index, (), uses),)
            value.nan_causes = causes if value.has_nan else ()
            value.infinity_causes = causes

    def _infinities_in(self, result: Value, tainted: list[Value]) -> Sequence[Cause]:
        """The causes of the inputs' infinities that can account for what the result holds."""
        if not result.has_nan:
            if self.rule.keeps_sign and result.high == math.inf:
                tainted = [each for each in tainted if each.has_nan or each.high == math.inf]
            if self.rule.selects:
                tainted = [each for each in tainted if _is_filler(each, result)] or tainted
            tainted = [each for each in tainted if not each.has_nan] or tainted
        return earliest(cause for each in tainted for cause in each.infinity_causes)

    def _spread(self, cause: Cause, index: int, uses: UseReporter) -> Cause:
        """A NaN that no operator made may be a mere marker, until something computes with it."""
        if cause.kind not in _GIVEN or self.rule.moves or self.rule.copies:
            return cause
        return cause if self.kind == "received" else self._new_cause(index, (cause,), uses)

    def _new_cause(self, index: int, sources: Sequence[Cause], uses: UseReporter) -> Cause:
        # A cause's sources have none of their own, so that a chain of causes stays short.
        roots = earliest(root for source in sources for root in source.sources or (source,))
        cause = Cause(self.kind, self.place, self.inputs, self.outputs[index], roots)
        if index == 0 and self.must_be_used:
            uses.expect_use(cause)
        return cause

    def _note_discards(self, tainted: list[Value], uses: UseReporter) -> None:
        rule = self.rule
        first = self.outputs[0].value if self.outputs else None
        for source in tainted:
            # What becomes of an integer cannot be followed.
            to_integers = rule.orders or (rule.copies and first is None)
            ordered = to_integers or (rule.finds_maximum and source.high < math.inf)
            if (rule.compares or ordered) and not source.has_nan:
                uses.discard([*source.nan_causes, *source.infinity_causes])
            elif rule.compares:
                uses.compare([*source.nan_causes, *source.infinity_causes], self.place)
            elif first is not None and not first.has_nan:
                kept = {cause.key for cause in first.infinity_causes}
                lost = [each for each in source.infinity_causes if each.key not in kept]
                uses.discard([*source.nan_causes, *lost])
                if rule.inverts and lost and not source.has_nan:
                    uses.report("arithmetic", lost, self.place.site, self.place.name)


def given_number(number: float, place: Place, uses: UseReporter) -> Operand:
    """A plain number among an operator's arguments."""
    operand = Operand(Value((number, number)).mark_clean())
    value = operand.value
    if not value.is_finite:
        value.clean = False
        # A NaN that the program has read may come back as a number, and is then no new cause.
        returned = uses.nans_on_host if value.has_nan else ()
        causes = returned or (Cause("constant", place, (), operand),)
        value.nan_causes, value.infinity_causes = (causes, ()) if value.has_nan else ((), causes)
    return operand


def _is_filler(source: Value, result: Value) -> bool:
    """Whether it has the program's own infinities, as in `where(x > 0, x.log(), -inf)`."""
    return (
        bool(source.infinity_causes)
        and all(cause.kind in _GIVEN for cause in source.infinity_causes)
        and (result.low > -math.inf or source.low == -math.inf)
        and (result.high < math.inf or source.high == math.inf)
    )


def _may_be_garbage(operand: Operand) -> bool:
    """Whether it has an element so large that a cast to float16, or a square, could overflow."""
    limit = 255.0 if operand.dtype is torch.float16 else 65504.0
    return not -limit <= operand.value.low <= operand.value.high <= limit
