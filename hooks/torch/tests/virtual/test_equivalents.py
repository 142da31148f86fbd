"""CUDA-only operators give the CPU's results on a virtual GPU."""

import re
from pathlib import Path

from commands import expected_findings, reported_findings

FOLDER = Path(__file__).resolve().parent / "equivalents"


def test_every_check_passes_and_only_the_declined_calls_warn(virtual_gpus):
    run = virtual_gpus.run(FOLDER / "run_checks.py", gpus=1)

    sources = list(FOLDER.glob("*_checks.py"))
    checks = [name for each in sources for name in re.findall(r"def (check_\w+)", each.read_text())]
    assert sorted(run.stdout.splitlines()) == sorted(f"passed {name}" for name in checks), (
        run.stdout
    )
    assert reported_findings(run.findings) == set().union(*map(expected_findings, sources))
