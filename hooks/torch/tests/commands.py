"""Starts Weir and Python as a user would."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parents[2]
PROGRAMS = TESTS / "programs"


def _environment(variables):
    environment = os.environ | {"PYTHONPATH": str(TESTS), "OMP_NUM_THREADS": "1"} | variables
    return {name: str(value) for name, value in environment.items()}


def run(*command, exits=(0,), cwd=None, **variables):
    """Runs a command with the tests' folder on the path, for the mocks, but not the hook's."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=_environment(variables),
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


@contextlib.contextmanager
def started(*command, cwd=None, **variables):
    """Starts a command in a process group of its own, as a terminal's shell does."""
    with subprocess.Popen(
        list(map(str, command)),
        cwd=cwd,
        env=_environment({"WEIR_JAVA_OPTIONS": "-XX:TieredStopAtLevel=1"} | variables),
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell's background job, as which the tests may run, ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def wait_until(condition, what, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.2)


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
