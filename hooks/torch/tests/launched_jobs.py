"""What the tests of launchers share: the job of `programs/ranks/launched.py`, and its results."""

import json
import re
import sys

import pytest
import torch

from commands import PROGRAMS, ROOT, wait_until

PROGRAM = PROGRAMS / "ranks/launched.py"
SITES = {
    found[1]: f"launched.py:{number}"
    for number, line in enumerate(PROGRAM.read_text().splitlines(), 1)
    if (found := re.search(r"  # (\w+)$", line))
}

once = pytest.mark.skipif(torch.__version__ < "2.5", reason="it runs on the newest PyTorch")


def weir_run(folder, fault, *options, python=(sys.executable,)):
    """The command that runs the job under Weir, and keeps it in `folder`/out."""
    program = *python, PROGRAM, fault, folder / "store"
    return ROOT / "weir", "run", "--out", folder / "out", *options, "--", *program


def stored(folder, name):
    return json.loads((folder / "out" / name).read_text())


def kinds_found(folder):
    traces = stored(folder, "findings.json")["traces"]
    return [finding["kind"] for trace in traces for finding in trace["findings"]]


def wait_for_stalls(folder, ranks):
    """Waits until each of these ranks is stalled after its first barrier."""

    def is_stalled(rank):
        traces = (file.read_text() for file in (folder / f"out/rank{rank}").glob("*.jsonl"))
        pattern = r'"(all_reduce|broadcast)".*\n\{"op":"stall".*\n$'
        return any(re.search(pattern, trace) for trace in traces)

    wait_until(lambda: all(map(is_stalled, ranks)), "the ranks to stall")


def assert_shows_the_skipped_call(summary):
    assert summary.count("error[collective-mismatch]") == 1
    assert re.search(
        rf"rank 0 was .* at \S*{SITES['reduce']}\n.*last collective: all_reduce", summary
    )
    assert re.search(
        rf"rank 1 was .* at \S*{SITES['broadcast']}\n.*last collective: broad", summary
    )
