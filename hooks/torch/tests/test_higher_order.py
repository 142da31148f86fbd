"""Operators that take functions work as without the hook, which says that it cannot see inside."""

import pytest

import judge
from commands import PROGRAMS, python


@pytest.mark.slow
def test_they_give_the_same_results_and_a_warning(tmp_path):
    lines = python(PROGRAMS / "higher_order.py", tmp_path).stdout.splitlines()
    found = judge.findings(tmp_path)

    assert lines[::2] == lines[1::2]
    assert len(found) == 4
    for name, findings in found.items():
        assert {each["message"].partition(";")[0] for each in findings} == {
            f"the kernels of {name} are unseen"
        }
