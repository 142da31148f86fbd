"""Triton's kernels and torch.compile on a virtual GPU: their values, and their races."""

import os
import re
import sys
from pathlib import Path

from commands import ROOT, expected_findings, reported_findings, run
from virtual_gpus import PROGRAMS

RACES = PROGRAMS / "triton_races.py"


def caches_in(folder):
    return {"TRITON_CACHE_DIR": folder / "triton", "TORCHINDUCTOR_CACHE_DIR": folder / "inductor"}


def test_kernels_give_the_results_of_the_cpu_or_a_warning(virtual_gpus, tmp_path):
    program = PROGRAMS / "triton_values.py"
    done = virtual_gpus.run(program, **caches_in(tmp_path))
    assert done.stdout.count("passed") == program.read_text().count("@check")
    assert reported_findings(done.findings) == expected_findings(program)
    reasons = {
        "assembly": "it has inline assembly",
        "grid_barrier": "it waits for another program",
        "gather": "it reads an illegal address",
    }
    for kernel, reason in reasons.items():
        pattern = rf"`{kernel}`.* at triton_sources.py:\d+, {reason}"
        assert any(re.search(pattern, each["message"]) for each in done.findings)
    assert not list(tmp_path.rglob("*.cubin"))


def assert_races_are_found(findings):
    for severity in ("error", "warning"):
        found = [each for each in findings if each["severity"] == severity]
        assert reported_findings(found) == expected_findings(RACES, severity)
    files = {Path(frame).name.split(":")[0] for each in findings for frame in each["site"]}
    assert files == {RACES.name}


def test_kernels_are_traced_at_the_users_line(virtual_gpus, tmp_path):
    assert_races_are_found(virtual_gpus.run(RACES, exits=(1,), **caches_in(tmp_path)).findings)


def test_the_launchers_of_a_real_gpu_are_traced_too(virtual_gpus, tmp_path):
    """Triton's launcher is then a C extension, and Inductor uses its static launcher."""
    find_cuda = 'source scripts/lib/tools.sh && find_cuda && echo "$cuda_home"'
    cuda_home = run("bash", "-c", find_cuda, cwd=ROOT).stdout.strip()
    findings = virtual_gpus.run(
        RACES,
        "binaries",
        exits=(1,),
        CPATH=f"{cuda_home}/include",
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",  # for ptxas
        **caches_in(tmp_path),
    ).findings
    assert_races_are_found([each for each in findings if "did not compute" not in each["message"]])
    assert list(tmp_path.rglob("triton_poi_*.cubin"))
