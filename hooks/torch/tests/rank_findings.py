"""Compares the findings of the programs in `programs/ranks` with their marked lines."""

import json

from commands import PROGRAMS, findings_of

RANKS = PROGRAMS / "ranks"
FAULTY = RANKS / "faulty.py"
MISMATCHES = ("skip", "shape", "dtype", "op")


def marked_lines(program, name):
    lines = enumerate(program.read_text().splitlines(), 1)
    return {number for number, line in lines if name in line.partition("  # ")[2].split()}


def line_in(program, site):
    return next(int(frame.rpartition(":")[2]) for frame in site if program.name in frame)


def errors_of(run_directory):
    return [each for each in findings_of(run_directory) if each["severity"] == "error"]


def events_of(trace):
    return [json.loads(line) for line in trace.read_text().splitlines()]


def assert_each_fault_is_one_error(run_directory, kind, names):
    """Each error must show the line of every side of its fault."""
    found = [
        (each["kind"], sorted({line_in(FAULTY, side["site"]) for side in sides(each)}))
        for each in errors_of(run_directory)
    ]
    assert sorted(found) == sorted((kind, sorted(marked_lines(FAULTY, name))) for name in names)


def sides(finding):
    return [each for each in finding["sides"] if each["role"] != "absent"]


def status_of(run_directory):
    return json.loads((run_directory / "run.json").read_text())["status"]


def coverage_of(run_directory):
    [coverage] = json.loads((run_directory / "findings.json").read_text())["collectives"]
    return coverage
