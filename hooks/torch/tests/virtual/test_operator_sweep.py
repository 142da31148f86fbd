"""PyTorch's own operator samples give the CPU's results on a virtual GPU, or say that they do not.

The manual gives the command for a wider sweep.
"""

import collections
import json
import re

from commands import ROOT
from virtual_gpus import PROGRAMS

REFERENCE = ROOT / "docs/reference/virtual-gpu-operators.md"


def test_nothing_differs_silently_and_the_manual_lists_what_is_not_computed(virtual_gpus):
    run = virtual_gpus.run(PROGRAMS / "operator_sweep.py", options=["--no-torch-trace"])
    results = [json.loads(line) for line in run.stdout.splitlines()]
    assert [each for each in results if "different" in each["examples"]] == []
    assert run.findings == []

    counts = sum((collections.Counter(each["counts"]) for each in results), collections.Counter())
    assert len(results) > 600 and counts.total() > 8000
    assert counts["computed"] >= 0.99 * counts.total()

    section = REFERENCE.read_text().partition("\n## The sweep")[2]
    listed = set(re.findall(r"^\| `([\w.]+)` \|", section, re.MULTILINE))
    assert {each["operator"] for each in results if each["examples"]} == listed
