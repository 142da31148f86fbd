"""Tells a pointer that is only compared from one that may reach a kernel."""

import sys

import pytest

from weir_torch._trace.pointer_comparisons import is_only_compared

COMPARED = [
    "x.data_ptr() in seen",
    "seen is not None and x.data_ptr() not in x.seen",
    "x.data_ptr() == x.data_ptr()",
    "x.data_ptr() != 0",
    "launch(a == x.data_ptr())",
]
PASSED_ON = [
    "x.data_ptr()",
    "launch(x.data_ptr()) == 0",
    "launch(x.data_ptr(), a == b)",
    "launch(x.data_ptr(), a in seen)",
    "launch(x.data_ptr(), x.size())",
    "(pointer := x.data_ptr()) in seen",
    "x.data_ptr() + a == b",
    "a < x.data_ptr() < launch(b)",
    "sum(map(type(x).data_ptr, [x])) == 0",
]


class Tensor:
    seen = ()

    def __init__(self):
        self.verdicts = set()

    def data_ptr(self):
        caller = sys._getframe(1)
        self.verdicts.add(is_only_compared(caller.f_code, caller.f_lasti))
        return 256

    def size(self):
        return 1


@pytest.mark.parametrize("expression", COMPARED + PASSED_ON)
def test_only_a_direct_operand_of_a_comparison_counts(expression):
    function = eval(f"lambda x, a, b, seen, launch: {expression}")
    tensor = Tensor()
    for _ in range(20):  # Python specializes a call that is repeated
        function(tensor, 1, 2, (), lambda *_: 0)

    assert tensor.verdicts == {expression in COMPARED}
