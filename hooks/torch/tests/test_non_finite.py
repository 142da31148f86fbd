"""--check-numerics on the CPU and on the mock NPU."""

import json
import sys

import pytest

import non_finite_findings
from commands import (
    PROGRAMS,
    TESTS,
    expected_findings,
    findings_of,
    python,
    reported_findings,
    weir,
)
from non_finite_findings import summarized

EXPECTED = non_finite_findings.expected_by_case()


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("non-finite")
    python(non_finite_findings.PROGRAM, folder)
    return folder


@pytest.fixture(scope="module")
def found(out):
    return non_finite_findings.findings_by_case(out)


@pytest.mark.parametrize("case", EXPECTED)
def test_each_cause_is_one_finding_on_its_line(found, case):
    assert summarized(found[case]) == EXPECTED[case]


def test_a_finding_has_its_module_step_and_ranges(found):
    [forward], [backward] = found["late_in_forward"], found["late_in_backward"]
    assert (forward["module"], forward["step"], forward["phase"]) == ("blocks.0", 3, "forward")
    assert forward["inputs"] == [{"dtype": "float32", "shape": [2, 1], "min": -1, "max": 2}]
    assert forward["outputs"][0]["min"] == "NaN"
    assert (backward["module"], backward["node"]) == ("blocks.2", "SqrtBackward0")


def test_a_nan_that_no_operator_made_is_reported_as_such(found):
    for case in ("nan_in_the_data", "nan_in_a_checkpoint"):
        assert "no operator made" in found[case][0]["message"]


def test_a_finding_says_what_became_of_a_value_that_no_loss_shows(found):
    assert "the update of `0.running_var`" in found["overflow_in_running_statistics"][0]["message"]
    assert "then `gt` at" in found["nan_hidden_by_a_comparison"][0]["message"]


def test_the_trace_does_not_grow_with_the_steps_after_a_nan(out):
    [trace] = out.glob("late_in_forward/rank0/*.jsonl")
    assert len(trace.read_text().splitlines()) < 10


@pytest.mark.slow
def test_the_npu_is_never_waited_for_and_the_run_fails(tmp_path):
    program, run = PROGRAMS / "non_finite_npu.py", tmp_path / "run"
    done = weir(
        *("run", "--check-numerics", "--out", run, "--", sys.executable, program),
        exits=(1,),
        PYTHONPATH=TESTS / "mock_devices/ascend",
    )
    assert "waits: 0" in done.stdout
    errors = [each for each in findings_of(run) if each["severity"] == "error"]
    assert reported_findings(errors) == expected_findings(program)
    assert "in [-1, -1]" in done.stderr
    page = (run / "report.html").read_text()
    assert "in [-1, -1]" in page and "call of <code>" in page


@pytest.mark.slow
def test_only_the_rank_that_made_a_nan_reports_it(tmp_path):
    program, run = PROGRAMS / "non_finite_ranks.py", tmp_path / "run"
    options = "--check-numerics", "--no-torch-trace", "-n", 2, "--out", run
    weir("run", *options, "--", sys.executable, program, exits=(1,))
    [finding] = findings_of(run)
    assert (finding["rank"], finding["step"]) == (1, 3)
    assert reported_findings([finding]) == expected_findings(program)

    sarif = json.loads(weir("check", "--format", "sarif", run, exits=(1,)).stdout)
    [result] = sarif["runs"][0]["results"]
    assert (result["properties"]["operator"], result["properties"]["step"]) == ("sqrt", 3)
    [receiver] = run.glob("rank0/*.jsonl*")
    assert "from other ranks" in weir("check", receiver, exits=(1,)).stdout


@pytest.mark.slow
def test_a_run_that_checked_nothing_says_so(tmp_path):
    done = weir("run", "--check-numerics", "--out", tmp_path / "run", "--", "true")
    assert "warning: --check-numerics checked nothing" in done.stderr
