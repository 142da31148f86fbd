"""Keeps a dump going on a PyTorch whose distributed internals are not those that Weir knows."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from weir_torch import _program_errors, _warnings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def or_none(function: Callable[Arguments, Result]) -> Callable[Arguments, Result | None]:
    """Makes a function that describes parallelism warn and return None, if it cannot."""
    has_warned = False

    @functools.wraps(function)
    def describe(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result | None:
        nonlocal has_warned
        try:
            return function(*args, **kwargs)
        except (AttributeError, LookupError, TypeError, ValueError) as failure:
            if _program_errors.belongs_to_program(failure):
                raise
            if not has_warned:
                has_warned = True
                lost = "so the dump does not say how some tensors are spread over the ranks"
                _warnings.warn(_warnings.format_failure(failure, lost))
            return None

    return describe
