"""Compares Weir's verdicts on the cases with the expected ones: check_cases.py FOLDER."""

import json
import sys
from pathlib import Path

from commands import weir


def findings(folder):
    """Each case's findings, by its name."""
    traces = folder.glob("*/rank0/*.jsonl")
    report = json.loads(weir("check", "--format", "json", *traces, exits=(0, 1)).stdout)
    found = {}
    for trace in report["traces"]:
        found.setdefault(Path(trace["file"]).parts[-3], []).extend(trace["findings"])
    return found


def mismatches(folder, found):
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        kinds = sorted({f"{each['severity']} {each['kind']}" for each in found[name]})
        if kinds != expected["findings"]:
            messages = [f"{each['message']} at {each.get('site')}" for each in found[name]]
            yield f"{name}: expected {expected['findings']}, but found {kinds}: {messages}"
        for each in found[name] if expected["lines"] else ():
            if int(each["site"][0].rpartition(":")[2]) not in expected["lines"]:
                yield f"{name}: {each['kind']} is reported at {each['site']}"


if __name__ == "__main__":
    cases_folder = Path(sys.argv[1])
    verdicts = findings(cases_folder)
    differences = list(mismatches(cases_folder, verdicts))
    print(*differences, f"{len(verdicts)} cases, {len(differences)} mismatches", sep="\n")
    for case, verdict in json.loads((cases_folder / "csan.json").read_text()).items():
        print(f"CSAN on {case}: {verdict['said']} (recorded: {verdict['recorded']})")
    sys.exit(1 if differences else 0)
