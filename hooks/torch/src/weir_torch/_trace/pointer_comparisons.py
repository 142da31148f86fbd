"""Recognizes a call of `data_ptr()` whose result is only compared, and so reaches no kernel.

It reads the caller's bytecode. Any form that it does not know counts as a use of the pointer.
"""

from __future__ import annotations

import dis
import functools
import re
from types import CodeType

_CALLS = ("CALL", "CALL_METHOD")
_IGNORED = ("EXTENDED_ARG", "PRECALL")

_COMPARISON = re.compile(
    # If the pointer is the left operand, the right one follows: a name, its attributes, and calls
    # of them that take no arguments.
    r"(LOAD_(FAST|FAST_BORROW|DEREF|GLOBAL|NAME|CONST|SMALL_INT) "
    r"(LOAD_(ATTR|METHOD) |CALL_BARE )*)?"
    r"(COMPARE_OP|CONTAINS_OP) "
)


@functools.lru_cache(1024)
def is_only_compared(code: CodeType, offset: int) -> bool:
    """Whether the call at `offset` is as in `x.data_ptr() in seen`, or `x.data_ptr() == start`."""
    instructions = [each for each in dis.get_instructions(code) if each.opname not in _IGNORED]
    earlier = [each for each in instructions if each.offset <= offset]
    # Otherwise C code may be taking the pointer, and the value that is compared is another.
    if len(earlier) < 2 or earlier[-2].argval != "data_ptr" or not _is_bare_call(earlier[-1]):
        return False
    later = instructions[len(earlier) :]
    names = "".join("CALL_BARE " if _is_bare_call(each) else f"{each.opname} " for each in later)
    return _COMPARISON.match(names) is not None


def _is_bare_call(instruction: dis.Instruction) -> bool:
    return instruction.opname in _CALLS and instruction.arg == 0
