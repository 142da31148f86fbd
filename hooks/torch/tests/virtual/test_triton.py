"""Triton's kernels and torch.compile on a virtual GPU: their values, and their races."""

import re
from pathlib import Path

from commands import expected_findings, reported_findings
from virtual_gpus import PROGRAMS


def caches_in(folder):
    return {"TRITON_CACHE_DIR": folder / "triton", "TORCHINDUCTOR_CACHE_DIR": folder / "inductor"}


def test_kernels_give_the_results_of_the_cpu_or_a_warning(virtual_gpus, tmp_path):
    program = PROGRAMS / "triton_values.py"
    run = virtual_gpus.run(program, **caches_in(tmp_path))
    assert run.stdout.count("passed") == program.read_text().count("@check")
    assert reported_findings(run.findings) == expected_findings(program)
    reasons = {
        "assembly": "it has inline assembly",
        "grid_barrier": "it waits for another program",
        "gather": "it reads an illegal address",
    }
    for kernel, reason in reasons.items():
        pattern = rf"`{kernel}`.* at triton_sources.py:\d+, {reason}"
        assert any(re.search(pattern, each["message"]) for each in run.findings)
    assert not list(tmp_path.rglob("*.cubin"))


def test_kernels_are_traced_at_the_users_line(virtual_gpus, tmp_path):
    program = PROGRAMS / "triton_races.py"
    run = virtual_gpus.run(program, exits=(1,), **caches_in(tmp_path))
    for severity in ("error", "warning"):
        findings = [each for each in run.findings if each["severity"] == severity]
        assert reported_findings(findings) == expected_findings(program, severity)
    files = {Path(frame).name.split(":")[0] for each in run.findings for frame in each["site"]}
    assert files == {program.name}
