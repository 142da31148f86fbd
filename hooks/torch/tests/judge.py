"""Compares Weir's verdicts on the cases with the known ones: judge.py FOLDER."""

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


def mistakes(folder, found):
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        kinds = sorted({f"{each['severity']} {each['kind']}" for each in found[name]})
        if kinds != expected["findings"]:
            said = [f"{each['message']} at {each.get('site')}" for each in found[name]]
            yield f"{name}: expected {expected['findings']}, but found {kinds}: {said}"
        for each in found[name] if expected["lines"] else ():
            if int(each["site"][0].rpartition(":")[2]) not in expected["lines"]:
                yield f"{name}: {each['kind']} is reported at {each['site']}"


if __name__ == "__main__":
    given = Path(sys.argv[1])
    verdicts = findings(given)
    wrong = list(mistakes(given, verdicts))
    print(*wrong, f"{len(verdicts)} cases, {len(wrong)} mistakes", sep="\n")
    for case, verdict in json.loads((given / "csan.json").read_text()).items():
        print(f"CSAN on {case}: {verdict['said']} (recorded: {verdict['recorded']})")
    sys.exit(1 if wrong else 0)
