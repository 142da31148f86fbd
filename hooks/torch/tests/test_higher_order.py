"""Higher-order operators give the same results under the hook, which warns of unseen kernels."""

import pytest

import check_cases
from commands import PROGRAMS, python


@pytest.mark.slow
def test_higher_order_operators_give_the_same_results_and_a_warning(tmp_path):
    lines = python(PROGRAMS / "higher_order.py", tmp_path).stdout.splitlines()
    found = check_cases.findings(tmp_path)

    assert lines[::2] == lines[1::2]
    assert len(found) == 4
    for name, findings in found.items():
        assert {each["message"].partition(";")[0] for each in findings} == {
            f"the kernels of {name} are unseen"
        }
