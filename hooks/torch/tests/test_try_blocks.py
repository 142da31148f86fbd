"""A wait that may time out counts as timed only if the program would survive the error."""

import runpy
import sys

import pytest

from weir_torch._collectives.try_blocks import may_catch


@pytest.mark.parametrize(
    ("source", "is_caught"),
    [
        ("wait()", False),
        ("try: wait()\nexcept RuntimeError: pass", True),
        ("try: wait()\nexcept (OSError, dist.DistError): pass", True),
        ("try: wait()\nexcept: pass", True),
        ("def step(): wait()\ntry: step()\nexcept Exception: pass", True),
        ("import contextlib\nwith contextlib.suppress(RuntimeError): wait()", True),
        ("try: wait()\nfinally: pass", False),
        ("try: wait()\nexcept KeyboardInterrupt: pass", False),
        ("try: wait()\nexcept Exception:\n print()\n raise", False),
        ("try: pass\nexcept Exception: pass\nelse: wait()", False),
        ("try:\n pass\n def step(): wait()\nexcept Exception: pass\nstep()", False),
    ],
)
def test_only_a_handler_that_carries_on_counts(tmp_path, source, is_caught):
    program, seen = tmp_path / "program.py", []
    program.write_text(source)
    runpy.run_path(str(program), {"wait": lambda: seen.append(may_catch(sys._getframe(1)))})

    assert seen == [is_caught]
