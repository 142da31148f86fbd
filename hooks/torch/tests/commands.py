"""Starts Weir and Python as a user would."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parents[2]
PROGRAMS = TESTS / "programs"


def run(*command, exits=(0,), cwd=None, **variables):
    """Runs a command with the tests' folder on the path, for the mocks, but not the hook's."""
    environment = os.environ | {"PYTHONPATH": str(TESTS), "OMP_NUM_THREADS": "1"} | variables
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env={name: str(value) for name, value in environment.items()},
        capture_output=True,
        text=True,
        timeout=280,
        stdin=subprocess.DEVNULL,
    )
    assert done.returncode in exits, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def weir(*arguments, **options):
    """Runs Weir without the optimizing JIT compiler, which does not pay off in so short a run."""
    return run(ROOT / "weir", *arguments, WEIR_JAVA_OPTIONS="-XX:TieredStopAtLevel=1", **options)


def python(*arguments, **options):
    """Runs Python with the hook's package on the path, as if it were installed."""
    path = f"{TESTS}{os.pathsep}{TESTS.parent / 'src'}"
    return run(sys.executable, *arguments, PYTHONPATH=path, **options)


def diff(expected, actual, *options):
    return json.loads(
        weir("diff", "--format", "json", *options, expected, actual, exits=(0, 1)).stdout
    )


def findings_of(run_directory):
    report = json.loads((run_directory / "findings.json").read_text())
    return [finding for trace in report["traces"] for finding in trace["findings"]]


def expected_findings(program, mark="found"):
    """The kinds and lines of the findings that a program's comments expect."""
    lines = enumerate(program.read_text().splitlines(), 1)
    return {(found[1], n) for n, line in lines if (found := re.search(rf"# {mark}: (.*)", line))}


def reported_findings(findings):
    return {(each["kind"], int(each["site"][0].rpartition(":")[2])) for each in findings}
