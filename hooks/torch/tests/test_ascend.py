"""Tests the hook on the torch_npu mock, in each release and at each level of the task queue."""

import json
import os
import sys

import pytest

import check_cases
from commands import PROGRAMS, TESTS, expected_findings, findings_of, reported_findings, run, weir

MOCK_ASCEND = TESTS / "mock_devices/ascend"
CASES = PROGRAMS / "ascend_cases.py"

each_release = pytest.mark.parametrize("release", ["7.3", "26.0", "26.1"])
each_level = pytest.mark.parametrize("level", "012")


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Gives the output and the findings of a case."""
    folder = tmp_path_factory.mktemp("ascend")
    path = os.pathsep.join(map(str, [MOCK_ASCEND, TESTS, TESTS.parent / "src"]))
    run(sys.executable, CASES, "--watch", folder, PYTHONPATH=path)
    found = check_cases.findings(folder)

    def outcome(case, release, level="1"):
        name = f"{case}-{release}-{level}"
        return (folder / name / "output").read_text(), found[name]

    return outcome


def under_weir(out, *cases, options=(), exits=(1,), release="7.3", **variables):
    command = ["--", sys.executable, CASES, *cases]
    variables |= {"PYTHONPATH": MOCK_ASCEND, "MOCK_NPU_RELEASE": release}
    return weir("run", "--out", out, *options, *command, exits=exits, **variables)


@each_release
@each_level
def test_the_hook_finds_a_race_and_never_waits_for_the_queue(watched, release, level):
    output, findings = watched("healthy", release, level)

    assert output == f"level {level} drains 0\n"
    assert reported_findings(findings) == expected_findings(CASES, "found in healthy")


@each_release
@each_level
@pytest.mark.parametrize(
    "case", ["failing", "failing_before_a_new_stream", "failing_before_a_dump"]
)
def test_an_operators_error_reaches_the_program(watched, case, release, level):
    assert watched(case, release, level) == ("caught True\n", [])


@each_release
@pytest.mark.parametrize("case", ["dropout", "hccl"])
def test_only_real_bugs_are_found_around_the_vendors_own_streams(watched, case, release):
    output, findings = watched(case, release)

    assert output == ""
    assert reported_findings(findings) == expected_findings(CASES, f"found in {case}")


@each_release
def test_a_script_that_was_transferred_before_the_hook_started_is_checked(watched, release):
    output, findings = watched("ported", release)

    assert output == "would be resized False\n"
    assert reported_findings(findings) == expected_findings(CASES, "found in ported")


@pytest.mark.slow
def test_a_torch_npu_that_is_too_old_is_left_alone_with_a_warning(watched, tmp_path):
    output, findings = watched("healthy", "5.0")
    options = {"options": ["--strict"], "release": "5.0", "TASK_QUEUE_ENABLE": 2}
    done = under_weir(tmp_path, "transfer", "healthy", **options)

    assert output == "level 1 drains 0\n"
    assert done.stdout == "level 2 drains 0\n"
    assert "TASK_QUEUE_ENABLE" not in done.stderr
    for [finding] in (findings, findings_of(tmp_path)):
        assert finding["message"].startswith("torch_npu 2.1.0 is older than 2.4")


def test_weir_run_turns_the_queue_off_whoever_turned_it_on_and_says_so(tmp_path):
    cases = ["sets_level_2", "healthy", "transfer", "ported"]
    done = under_weir(tmp_path, *cases, TASK_QUEUE_ENABLE=1)

    assert done.stdout == "level 0 drains 0\nwould be resized False\n"
    for old in "12":
        assert f"weir: set TASK_QUEUE_ENABLE=0 in place of '{old}', since" in done.stderr
    expected = expected_findings(CASES, "found in healthy") | expected_findings(
        CASES, "found in ported"
    )
    assert reported_findings(findings_of(tmp_path)) == expected


@pytest.mark.slow
def test_the_queue_is_left_on_where_nothing_is_traced(tmp_path):
    options = ["--no-torch-trace", "--kernel-check"]
    done = under_weir(tmp_path, "healthy", options=options, exits=(0,))

    assert done.stdout == "level 1 drains 0\n"
    [finding] = findings_of(tmp_path)
    assert finding["message"] == "--kernel-check does nothing for PyTorch under --no-torch-trace"


@pytest.mark.slow
def test_kernel_check_names_the_kernel_of_a_crash_and_checks_no_races(tmp_path):
    cases = ["transfer", "healthy", "crashes"]
    done = under_weir(tmp_path, *cases, options=["--kernel-check"], exits=(3,))

    assert "weir: set ASCEND_LAUNCH_BLOCKING=1, since" in done.stderr
    [trace] = json.loads((tmp_path / "findings.json").read_text())["traces"]
    assert [kernel["name"] for kernel in trace["interrupted"]] == ["aclnnMatmul"]
    [finding] = trace["findings"]
    assert finding["message"].endswith("so no race is sought")


@pytest.mark.slow
def test_every_stream_callback_is_traced(tmp_path):
    program = PROGRAMS / "ascend.py"
    command = ["--", sys.executable, program]
    done = weir("run", "--out", tmp_path, *command, exits=(1,), PYTHONPATH=MOCK_ASCEND)

    assert done.stdout == "14 callbacks\n"
    assert reported_findings(findings_of(tmp_path)) == expected_findings(program)
