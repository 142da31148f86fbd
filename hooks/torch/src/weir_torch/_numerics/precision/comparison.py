"""Compares one result with its reference, and finds the elements that are furthest off."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from weir_torch._numerics import events
from weir_torch._numerics.precision.arguments import is_inexact
from weir_torch._numerics.precision.conversions import converted, unit_roundoff, widened
from weir_torch._numerics.precision.error_model import Sums

# A bound has one part in proportion to the scale and one in proportion to the value. The worst
# element for each of these mixes is sent, so that the sanitizer's own mix is well served.
_WEIGHTS_OF_THE_VALUE = (0, 1 << 6, 1 << 14)

_NEGLIGIBLE = 2.0**-60
_CLOSE_UNITS = 2


class Comparison:
    """Holds a result, the range of its right values, and the scale of each element.

    Both the range and the scale only grow, as more is measured.
    """

    def __init__(self, actual: Tensor, expected: Tensor, sums: Sums) -> None:
        self.dtype = actual.dtype
        self.sums = sums
        self._counts: Tensor | None = None
        self._actual = widened(actual)
        self._expected = expected = expected.reshape(actual.shape)
        self.is_inexact = is_inexact(actual)
        self._is_finite = not self.is_inexact or bool(self._actual.isfinite().all())
        self.scale = expected.abs().nan_to_num(0.0) if self.is_inexact else expected
        self._errors: Tensor | None = None
        self._distance: float | None = None

    def allow(self, other: Tensor) -> None:
        """Counts as right every value from the reference to another one, or just that one."""
        actual, expected = self._actual, self._expected
        if actual.is_floating_point():
            between = actual.clamp(torch.fmin(expected, other), torch.fmax(expected, other))
            either = torch.where(actual.isnan(), other, between)
            self._expected = torch.where(expected.isnan() | other.isnan(), math.nan, either)
        elif actual.is_complex():
            is_nearer = (actual - other).abs() < (actual - expected).abs()
            self._expected = torch.where(is_nearer, other, expected)
        else:
            self._expected = torch.where(actual == other, other, expected)
        self._errors = self._distance = None

    def ignore(self, elements: Tensor) -> None:
        self._expected = torch.where(elements, self._actual, self._expected)
        self._errors = self._distance = None

    def raise_scale(self, least: Tensor | float) -> None:
        if self.is_inexact:
            least = torch.as_tensor(least, dtype=torch.float64, device="cpu")
            least = (
                least.reshape(self.scale.shape) if least.numel() == self.scale.numel() else least
            )
            self.scale = torch.maximum(self.scale, least.nan_to_num(math.inf, math.inf))
            self._distance = None

    def count_terms(self, counts: Tensor) -> None:
        """Gives each element its own number of terms, all of which may be stored."""
        self._counts, self._distance = counts, None

    def distance(self) -> float:
        """The largest error in units of round-off at the element's scale."""
        if not self.is_inexact:
            return math.inf if self._excess().any() else 0.0
        if self._distance is None:
            self._distance = float(self._ratios(0).max()) / unit_roundoff(self.dtype)
        return self._distance

    def is_close(self, exact: bool) -> bool:
        """Whether the error is below that of any bound, so that no more need be measured."""
        if exact:
            return not self._excess().any()
        return self.distance() <= (_CLOSE_UNITS if self.dtype.itemsize > 2 else 1)

    def worst_elements(self, origin: list[int]) -> list[dict[str, Any]]:
        if not self.is_inexact:
            return [self._element(_position_of_largest(self._excess().view(torch.uint8)), origin)]
        weights = _WEIGHTS_OF_THE_VALUE[: 1 if self.is_close(exact=False) else None]
        positions = {_position_of_largest(self._ratios(weight)) for weight in weights}
        return [self._element(position, origin) for position in sorted(positions)]

    def _excess(self) -> Tensor:
        """Each element's error, less that of the nearest value of the result's type."""
        if self._errors is None:
            if self.is_inexact:
                expected = self._saturated(self._expected)
                nearest = widened(converted(expected, self.dtype))
                errors = (self._saturated(self._actual) - expected).abs()
                errors = (errors - (nearest - expected).abs()).nan_to_num(math.inf, math.inf)
                if not self._is_finite:
                    # The reference has no finite answer for a NaN to be compared with.
                    is_open = ~(self._expected.abs() < self._largest()) & ~self._actual.isfinite()
                    errors.masked_fill_(is_open & (self._actual != -self._expected), 0)
                self._errors = errors.masked_fill_(expected.isnan(), 0).clamp_(min=0)
            else:
                self._errors = self._actual != self._expected
        return self._errors

    def _ratios(self, weight: int) -> Tensor:
        limits = torch.finfo(self.dtype)
        underflow = max(_NEGLIGIBLE / limits.eps, limits.tiny)
        scale = self.scale + underflow
        if weight:
            scale += weight * self._expected.abs().nan_to_num(0.0)
        if self._counts is not None:
            scale *= self._counts.sqrt()
        ratios = (self._excess() / scale).nan_to_num(0.0, math.inf)
        return ratios if self._is_finite else ratios.masked_fill_(self._overflows(), 0)

    def _overflows(self) -> Tensor:
        """The elements that are not finite, and whose partial sums may well overflow."""
        largest = self._largest()
        holds_whole_sum = self.sums.stores or largest > torch.finfo(torch.float16).max
        limit = largest / (max(self.sums.terms, 1) if holds_whole_sum else 1)
        return (self.scale >= limit) & ~self._actual.isfinite()

    def _largest(self) -> float:
        return float(torch.finfo(self.dtype).max)

    def _saturated(self, values: Tensor) -> Tensor:
        """Makes an overflow the largest finite value, so that its distance from others is known."""
        return values if values.is_complex() else values.clamp(-self._largest(), self._largest())

    def _error_at(self, at: tuple[int, ...]) -> float:
        """Zero if the element is the nearest value of its type, or has no one right value."""
        if not self._excess()[at] or (not self._is_finite and self._overflows()[at]):
            return 0.0
        actual, expected = (self._saturated(each[at]) for each in (self._actual, self._expected))
        error = float(abs(actual.item() - expected.item()))
        return math.inf if math.isnan(error) else error

    def _element(self, position: int, origin: list[int]) -> dict[str, Any]:
        index = []
        for size in reversed(self._actual.shape):
            position, coordinate = divmod(position, size)
            index.append(coordinate)
        at = tuple(reversed(index))
        actual, expected = self._actual[at].item(), self._expected[at].item()
        error, scale = abs(actual - expected), 0.0
        if self.is_inexact:
            scale = float(self.scale[at])
            error = self._error_at(at)
        terms = self.sums.terms if self._counts is None else math.ceil(self._counts[at])
        return {
            "index": [start + each for start, each in zip(origin, at, strict=True)],
            "actual": _real(actual),
            "expected": _real(expected),
            "error": _real(error),
            "scale": _real(scale),
            "terms": terms,
            "stores": self.sums.stores if self._counts is None else terms - 1,
        }


def _position_of_largest(values: Tensor) -> int:
    """Uses the `out` overload, since the usual one may be the faulty kernel."""
    return int(torch.argmax(values, out=torch.empty((), dtype=torch.int64, device="cpu")))


def _real(number: complex) -> float | str:
    """A complex number is given by its magnitude."""
    return events.real(float(abs(number) if isinstance(number, complex) else number))
