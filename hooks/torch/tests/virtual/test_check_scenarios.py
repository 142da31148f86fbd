import check_scenarios
from scenario_table import RACY, Scenario


def test_the_check_for_real_gpus_tells_right_from_wrong_and_skips_what_cannot_run(tmp_path, capsys):
    race = RACY[0]
    scenarios = [race, Scenario("pinned_read+no_wait", 0), Scenario("ranks_async")]
    scenarios.append(Scenario("compiled", libraries=("absent_library",)))

    assert not check_scenarios.check(scenarios, tmp_path, gpus=1, options=["--virtual-gpus", 1])
    output = capsys.readouterr().out
    assert "FAILED pinned_read+no_wait\n  unexpected error race" in output
    assert "gave 1240.0, and not 0" in output
    assert "skipped ranks_async, which needs 2 GPUs" in output
    assert "skipped compiled, which needs absent_library" in output
    assert output.endswith("1 scenarios passed, 1 failed, 2 skipped\n")
