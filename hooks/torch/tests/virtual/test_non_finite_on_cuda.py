"""--check-numerics on virtual GPUs, where measurements stay on the device and are read late."""

import non_finite_findings
from commands import expected_findings, reported_findings
from test_cases_on_cuda import WITH_OWN_TRACES
from virtual_gpus import PROGRAMS


def test_every_case_has_the_findings_that_it_has_on_the_cpu(virtual_gpus, tmp_path):
    virtual_gpus.run("-c", WITH_OWN_TRACES, non_finite_findings.PROGRAM, tmp_path, "cuda", gpus=1)
    found = non_finite_findings.findings_by_case(tmp_path)
    summaries = {case: non_finite_findings.summarized(found[case]) for case in found}
    assert summaries == non_finite_findings.expected_by_case()


def test_it_adds_no_wait_and_sees_what_comes_out_of_unseen_kernels(virtual_gpus):
    program = PROGRAMS / "non_finite_streams.py"
    run = virtual_gpus.run(program, gpus=1, options=["--check-numerics"], exits=(1,))
    assert "waits: 0\ncounts a real one: True" in run.stdout
    errors = [each for each in run.findings if each["severity"] == "error"]
    assert reported_findings(errors) == expected_findings(program)
    operators = {each["operator"]: each for each in errors if "operator" in each}
    assert set(operators) == {"acosh", "log", "graph_replay", "square_root", "compiled_region"}
    assert operators["log"]["step"] == 9
    assert -1 <= operators["log"]["inputs"][0]["min"] < 0
    [warning] = [each for each in run.findings if each["severity"] == "warning"]
    assert "a graph's replay are not checked" in warning["message"]
