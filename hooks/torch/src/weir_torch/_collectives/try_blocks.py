"""Tells from a thread's source whether the program may catch a backend's error and carry on."""

from __future__ import annotations

import ast
import builtins
import functools
import linecache
import traceback
from types import FrameType

from weir_torch import _call_stack


def may_catch(top: FrameType) -> bool:
    """PyTorch's own handlers only log an error, so they do not count."""
    for frame, line in traceback.walk_stack(top):
        if _call_stack.is_user_frame(frame):
            guarded = _guarded_lines(frame.f_code.co_filename)
            if guarded is None or any(
                line in lines and frame.f_code.co_firstlineno <= lines.start for lines in guarded
            ):
                return True
    return False


@functools.cache
def _guarded_lines(file: str) -> list[range] | None:
    """The blocks whose `RuntimeError` is caught, or None if the source is not to be had."""
    try:
        module = ast.parse("".join(linecache.getlines(file)), file)
    except (SyntaxError, ValueError, RecursionError):
        return None
    if not module.body:
        return None
    return [
        range(each.body[0].lineno, (each.body[-1].end_lineno or each.lineno) + 1)
        for each in ast.walk(module)
        if (isinstance(each, ast.Try) and any(map(_carries_on, each.handlers)))
        or (isinstance(each, ast.With) and any("suppress(" in ast.unparse(i) for i in each.items))
    ]


def _carries_on(handler: ast.ExceptHandler) -> bool:
    types = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return any(map(_may_match, types)) and not isinstance(handler.body[-1], ast.Raise)


def _may_match(expression: ast.expr | None) -> bool:
    known = getattr(builtins, expression.id, None) if isinstance(expression, ast.Name) else None
    return not isinstance(known, type) or issubclass(RuntimeError, known)
