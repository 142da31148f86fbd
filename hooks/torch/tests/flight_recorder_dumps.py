"""Holds Weir's verdicts on real Flight Recorder dumps to those of PyTorch's `fr_trace`."""

import json
from pathlib import Path

from commands import PROGRAMS, weir

PROGRAM = PROGRAMS / "ranks/flight_recorder.py"
KINDS = {
    "skip": "deadlock",
    "shape": "collective-mismatch",
    "dtype": "collective-mismatch",
    "operation": "collective-mismatch",
}


def assert_same_culprits(dumps, faults, program_output):
    """The folder holds one job for each scenario, and one check must keep them apart."""
    by_fr_trace = json.loads(program_output.splitlines()[-1])
    report = json.loads(weir("check", "--format", "json", dumps, exits=(1,)).stdout)
    findings = [
        (Path(trace["file"]).parent.name, trace["rank"], finding)
        for trace in report["traces"]
        for finding in trace["findings"]
    ]

    assert by_fr_trace == {name: [1] for name in faults}
    assert {name: [rank] for name, rank, _ in findings} == by_fr_trace
    assert len(findings) == len(faults)
    assert sum("/healthy/" in trace["file"] for trace in report["traces"]) == 3
    assert all(finding["kind"] == KINDS[name] for name, _, finding in findings)
    assert all(PROGRAM.name in finding["site"][0] for _, _, finding in findings)
    assert report["warnings"] == 0
