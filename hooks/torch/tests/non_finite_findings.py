"""Compares the findings of programs/non_finite_cases.py with those that its comments expect."""

import ast
import json
import re

from commands import PROGRAMS, weir

PROGRAM = PROGRAMS / "non_finite_cases.py"
_SEVERITIES = {"found": "error", "warned": "warning"}


def expected_by_case():
    """Maps each case to the severity, operator and line of each of its findings."""
    text = PROGRAM.read_text()
    lines = text.splitlines()
    return {
        function.name: [
            (_SEVERITIES[mark[1]], mark[2], number)
            for number in range(function.lineno, function.end_lineno + 1)
            if (mark := re.search(r"# (found|warned): (\w+)", lines[number - 1]))
        ]
        for function in ast.parse(text).body
        if "case" in [getattr(each, "id", "") for each in getattr(function, "decorator_list", ())]
    }


def findings_by_case(out):
    """Checks the stored traces. Every case must have one, in which operators were measured."""
    files = sorted(out.glob("*/rank0/*.jsonl"))
    report = json.loads(weir("check", "--format", "json", *files, exits=(1,)).stdout)
    assert all(trace["operators_checked"]["numerics"] > 0 for trace in report["traces"])
    return {trace["file"].split("/")[-3]: trace["findings"] for trace in report["traces"]}


def summarized(findings):
    return [
        (each["severity"], each.get("operator", each["message"]), line_of(each))
        for each in findings
    ]


def line_of(finding):
    return int(finding.get("site", [":0"])[0].rpartition(":")[2])
