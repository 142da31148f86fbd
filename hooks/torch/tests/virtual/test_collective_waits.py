"""Collectives and futures on PyTorch's real NCCL and gloo code."""

from commands import expected_findings
from virtual_gpus import PROGRAMS


def test_each_early_access_is_a_race_whose_fix_the_program_can_type(virtual_gpus):
    program = PROGRAMS / "collective_waits.py"
    expected = {line: fix for fix, line in expected_findings(program, "fix")}
    findings = virtual_gpus.run(program, ranks=2, exits=(1,)).findings

    assert {each["kind"] for each in findings} == {"race"}
    for rank in range(2):
        found = set()
        for race in (each for each in findings if each["rank"] == rank):
            lines = expected.keys() & {int(frame.rpartition(":")[2]) for frame in race["site"]}
            assert lines, race
            assert all(expected[line] in race["fix"] for line in lines), race
            found |= lines
        assert found == expected.keys()
