import json
import re

import pytest
import torch

import check_cases
from commands import ROOT, TESTS, python


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("cases")
    python(TESTS / "run_cases.py", "weir", made)
    return made


@pytest.fixture(scope="module")
def found(folder):
    return check_cases.findings(folder)


def test_every_case_has_its_verdict_on_its_line(folder, found):
    assert len(found) > 60
    assert list(check_cases.mismatches(folder, found)) == []


def test_the_fixes_use_pytorchs_api(found):
    def fix(case, kind):
        return next(each["fix"] for each in found[case] if each["kind"] == kind)

    assert fix("missing_wait", "race").endswith("default_stream.wait_stream(stream1)")
    assert fix("pinned_read_too_soon", "race").endswith("default_stream.synchronize()")
    assert "inside the capture, make the stream of `mul_ in" in fix("branches_of_a_graph", "race")
    [replayed] = found["a_graph_with_branches_races_with_outside_work"]
    assert replayed["fix"].startswith(f"before {replayed['site'][1]}, make default_stream wait")
    assert "tensor.record_stream(stream1)" in fix("freed_and_reused", "early-free")
    assert "tensor.record_stream(stream1)" in fix("freed_and_reused", "reuse-race")


def test_a_range_is_in_bytes_of_the_storage_and_a_call_stack_has_no_pytorch_frame(found):
    [overlap] = found["overlapping_views"]
    assert (overlap["offset"], overlap["bytes"]) == (8, 16)
    [statistics] = found["running_statistics"]
    assert all(re.search(r"cases\.py:\d+$", frame) for frame in statistics["other_site"])


def test_a_thread_with_no_frame_of_the_users_shows_pytorchs(found):
    [race] = found["a_thread_with_only_pytorchs_frames"]
    assert "torch/nn/functional.py:" in race["site"][0]


@pytest.mark.skipif(
    torch.__version__ < "2.7",
    reason="the manual lists what a later PyTorch's sanitizer says",
)
@pytest.mark.slow
def test_csans_verdicts_match_the_cases_and_the_manual(tmp_path):
    python(TESTS / "run_cases.py", "csan", tmp_path)
    verdicts = json.loads((tmp_path / "csan.json").read_text())
    manual = (ROOT / "docs/guides/pytorch.md").read_text()
    assert len(verdicts) == 9
    for case, verdict in verdicts.items():
        assert verdict["said"] == verdict["recorded"], case
        assert re.search(rf"^\| `{case}` .*\| {verdict['said']} \|$", manual, re.MULTILINE), case


def test_the_fast_path_emits_the_same_events_as_the_general_path(folder, tmp_path):
    script = (
        "import runpy, sys, gpu; from weir_torch._trace import fast_path;"
        "fast_path.trace = lambda *_: False; del sys.argv[0];"
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    python("-c", script, TESTS / "run_cases.py", "weir", tmp_path)

    def comparable(line):
        """Leaves out what differs between two processes, and the lists that say nothing."""
        event = {key: value for key, value in json.loads(line).items() if value != []}
        return event | {"site": event.get("site", [])[:1], "address": 0, "pid": 0}

    def events(run):
        text = "".join(trace.read_text() for trace in sorted(run.glob("*/rank0/*.jsonl")))
        return list(map(comparable, text.splitlines())), text.count('"reads":[]')

    (fast, fast_lines), (general, general_lines) = events(folder), events(tmp_path)
    assert fast_lines > general_lines
    assert fast == general
