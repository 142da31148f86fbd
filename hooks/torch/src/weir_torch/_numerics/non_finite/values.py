"""What is known of a tensor's elements, and of where a NaN or an infinity among them came from."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import torch

from weir_torch._channel import TraceEvent
from weir_torch._numerics.events import real

Kind = Literal["computed", "opaque", "constant", "external", "uninitialized", "received"]

_MAX_CAUSES = 8
_MAX_INPUTS = 16
_serials = itertools.count()


class Value:
    """The elements that a tensor held at one time. It keeps no tensor alive.

    On a device, `bounds` arrives late. The causes are known only after that, once it is `resolved`.
    """

    __slots__ = ("bounds", "clean", "garbage", "infinity_causes", "nan_causes", "resolved")

    def __init__(self, bounds: tuple[float, float] | None = None) -> None:
        self.bounds = bounds
        """The least and the greatest element. Both are NaN if any element is."""
        self.resolved = False
        self.clean = False
        """Whether it is resolved and finite, and owes nothing to uninitialized memory."""
        self.nan_causes: Sequence[Cause] = ()
        self.infinity_causes: Sequence[Cause] = ()
        """Beside a NaN, which hides them, these are the infinities that may still be there."""
        self.garbage: Cause | None = None
        """The read of uninitialized memory that some of its elements may come from."""

    @property
    def low(self) -> float:
        return self.bounds[0] if self.bounds else 0.0

    @property
    def high(self) -> float:
        return self.bounds[1] if self.bounds else 0.0

    @property
    def has_nan(self) -> bool:
        return math.isnan(self.low) or math.isnan(self.high)

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    def mark_clean(self) -> Value:
        self.resolved = self.clean = True
        return self


UNMEASURED = Value().mark_clean()
"""Stands for any elements that are known to be finite, and so were not measured."""


class Operand(NamedTuple):
    """An argument or a result of a call. A plain number has no `dtype`."""

    value: Value
    dtype: torch.dtype | None = None
    shape: Sequence[int] = ()

    def to_json(self) -> TraceEvent:
        described: TraceEvent = {"shape": list(self.shape)}
        if self.dtype is not None:
            described["dtype"] = str(self.dtype).removeprefix("torch.")
        if self.value.bounds is not None:
            described |= {"min": real(self.value.low), "max": real(self.value.high)}
        return described


class Place(NamedTuple):
    """A call's place in the program, with the fields that the trace format gives it."""

    name: str
    module: str | None
    step: int
    phase: str
    node: str | None
    site: Sequence[str]
    scaled: bool


@dataclass(eq=False)
class Cause:
    """A call whose result had a NaN or an infinity that its inputs do not account for."""

    kind: Kind
    place: Place
    inputs: Sequence[Operand]
    output: Operand
    sources: Sequence[Cause] = ()
    uses: set[object] = field(default_factory=set)
    """The uses that have been reported for it."""
    serial: int = field(default_factory=lambda: next(_serials))

    def __post_init__(self) -> None:
        # A value refers to its causes, so keeping the values would chain every step to the last.
        self.inputs = [_bounds_only(each) for each in self.inputs[:_MAX_INPUTS]]
        self.output = _bounds_only(self.output)
        place = self.place
        self.key: tuple[object, ...] = (
            *(self.kind, place.name, place.phase, place.scaled, tuple(place.site)),
            *(self.output.value.has_nan, self.output.value.high == math.inf),
            *(source.key for source in self.sources),
        )
        """What is the same each time that it recurs."""

    def to_json(self) -> TraceEvent:
        fields = {
            "kind": self.kind,
            **self.place._asdict(),
            "inputs": [each.to_json() for each in self.inputs],
            "outputs": [self.output.to_json()],
            "sources": [each.to_json() for each in self.sources],
        }
        return {name: value for name, value in fields.items() if value or value == ""}


def earliest(causes: Iterable[Cause]) -> Sequence[Cause]:
    """The first occurrence of each distinct cause, in order, up to a limit."""
    distinct: dict[object, Cause] = {}
    for cause in sorted(causes, key=lambda each: each.serial):
        distinct.setdefault(cause.key, cause)
    return tuple(distinct.values())[:_MAX_CAUSES]


def _bounds_only(operand: Operand) -> Operand:
    return operand._replace(value=Value(operand.value.bounds))
