import pytest

from scenario_shakes import shake
from scenario_table import CORRECT
from scenario_verdicts import false_alarms


@pytest.mark.parametrize("group", CORRECT)
def test_correct_scenarios_are_clean_and_stable(virtual_gpus, group):
    # The schedules are: as late as possible, side streams first, and a random one.
    report = shake(virtual_gpus, CORRECT[group], "--runs", 3)

    assert list(false_alarms(report["findings"])) == []
    assert (report["verdict"], report["first"]) == ("stable", None)
    assert (report["warnings"], report["set_aside"]) == ([], [])
