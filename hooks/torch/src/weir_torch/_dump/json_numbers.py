"""Spells the numbers that strict JSON lacks, as the dump format does."""

from __future__ import annotations

import math


def json_number(number: float) -> float | str:
    if isinstance(number, int) or math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
