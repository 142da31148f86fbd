import pytest

from scenario_shakes import shake
from scenario_table import RACY
from scenario_verdicts import misreported_race


@pytest.mark.parametrize("scenario", RACY, ids=lambda scenario: scenario.name)
def test_a_race_is_reported_and_changes_the_result(virtual_gpus, scenario):
    report = shake(virtual_gpus, [scenario])

    assert list(misreported_race(scenario, report["findings"])) == []
    assert report["verdict"] == "unstable"
    assert report["first"]["kind"] != "exit"
    assert any(finding["behind"] for finding in report["findings"])
