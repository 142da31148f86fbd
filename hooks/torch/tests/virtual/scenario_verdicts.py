"""Holds a run of scenarios to the table. Each function yields a sentence for each difference."""

import re
from pathlib import Path


def describe(finding):
    frames = [(finding.get(end) or ["?"])[0] for end in ("site", "other_site")]
    return (
        f"{finding['severity']} {finding['kind']} at {' and '.join(frames)}: {finding['message']}"
    )


def wrong_results(scenarios, output):
    printed = dict(line.split(": ", 1) for line in output.splitlines() if ": " in line)
    for scenario in scenarios:
        result = printed.get(scenario.name)
        if result is None or re.search(r"\b(nan|inf)\b", result):
            yield f"{scenario.name} gave {result}"
        elif scenario.result is not None and result != str(scenario.result):
            yield f"{scenario.name} gave {result}, and not {scenario.result}"


def false_alarms(findings):
    return (f"unexpected {describe(finding)}" for finding in findings)


def marked_lines(scenario):
    keywords = scenario.name.split("+")[1:]
    marks = ("# races", *(f"# races if {keyword}" for keyword in keywords))
    lines = enumerate(scenario.source.read_text().splitlines(), 1)
    return {(scenario.source.name, number) for number, line in lines if line.endswith(marks)}


def innermost_frames(findings):
    """The file's name and the line at which each end of each finding is reported."""
    sites = (finding.get(end) for finding in findings for end in ("site", "other_site"))
    frames = (site[0].rpartition(":") for site in sites if site)
    return {(Path(file).name, int(line)) for file, _, line in frames}


def misreported_race(scenario, findings):
    errors = [finding for finding in findings if finding["severity"] == "error"]
    yield from false_alarms(each for each in findings if each["kind"] == "not-modelled")
    if not errors:
        yield f"no error, but only {[describe(finding) for finding in findings]}"
        return

    frames = innermost_frames(errors)
    for file, line in sorted(marked_lines(scenario) - frames):
        yield f"no error names {file}:{line}: {[describe(error) for error in errors]}"
    files = {file for file, _ in frames}
    if scenario.library_file and scenario.library_file not in files:
        yield f"no error names {scenario.library_file}, but only {files}"
    if not scenario.library_file and files != {scenario.source.name}:
        yield f"errors are reported in {files}"

    fixes = {error.get("fix", "") for error in errors}
    if not any(scenario.fix in fix for fix in fixes):
        yield f"no fix has `{scenario.fix}`: {fixes}"
    for error in errors:
        if not error.get("alloc_site"):
            yield f"no line is given for the allocation in {describe(error)}"
