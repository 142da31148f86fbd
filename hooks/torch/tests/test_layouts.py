"""The layouts of distributed tensors in dumps, and replicas that drift apart."""

import json
import shutil
import sys

import pytest
import torch

from commands import PROGRAMS, diff, findings_of, python, weir

pytestmark = pytest.mark.slow

TRAINING = PROGRAMS / "distributed_layouts.py"
# On PyTorch 2.4, FSDP2 needs a GPU, and a layer norm of DTensors fails in backward.
IS_RECENT = torch.__version__ >= "2.6"
needs_recent = pytest.mark.skipif(not IS_RECENT, reason="this PyTorch cannot run it on the CPU")
once = pytest.mark.skipif(not IS_RECENT, reason="it does not depend on the release of PyTorch")

DRIFTS = {
    "ddp+bypass+statistics": ("norm.weight", 1, [0, 1, 2, 3], "did not go through"),
    "ddp+accumulate+never_sync": ("norm.weight", 1, [0, 1, 2, 3], "ran under no_sync"),
    "ddp+rate": ("norm.weight", 1, [3], "`lr` is 0.2 on rank 3, and 0.1 on rank 0"),
    "ddp+reloaded": ("up.weight", 1, [3], "differ before the first update"),
    "ddp+evaluated+rate": ("norm.weight", 2, [3], "`lr` is 0.2 on rank 3"),
    "plain_norm": ("norm.weight", 1, [0, 1, 2, 3], "nothing all-reduced"),
    "sequence+unreduced": ("norm.weight", 1, [0, 1, 2, 3], "nothing all-reduced"),
}
LEGAL = [
    *("ddp+accumulate", "ddp+batch_norm+ignored", "ddp+evaluated", "ddp+local_sgd", "ddp+zero"),
    *("ddp+bypass+averaged", "ddp_join", "ddp_subgroups", "replicate+unseeded", "tp+adam+noisy"),
]
RECENT = ["hsdp+accumulate", "fsdp_tp+statistics", "ddp_tp", "fsdp1+accumulate", "sequence"]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    out = tmp_path_factory.mktemp("layouts")
    python(TRAINING, out, 4, *DRIFTS, *LEGAL, *(RECENT if IS_RECENT else ()))
    return out


@pytest.fixture(scope="module")
def drifts(runs):
    report = json.loads(weir("check", "--format", "json", runs, exits=(1,)).stdout)
    found = {}
    for trace in report["traces"]:
        for finding in trace["findings"]:
            case = trace["file"].removeprefix(f"{runs}/").partition("/")[0]
            found.setdefault(case, []).append(finding)
    return found


def index_of(run, rank):
    lines = (run / f"rank{rank}/dump/step1/index.jsonl").read_text().splitlines()
    return {line["name"]: line for line in map(json.loads, lines) if "name" in line}


def parallelism_of(run, rank):
    return json.loads((run / f"rank{rank}/dump/step1/setup.json").read_text())["parallel"]


def sources_of(line):
    return {source["name"] for source in line["lineage"]["sources"]}


@pytest.mark.parametrize("case", DRIFTS)
def test_a_drift_is_reported_once_with_its_place_and_cause(drifts, case):
    [finding] = drifts[case]
    *place, cause = DRIFTS[case]
    assert (finding["kind"], finding["severity"]) == ("replica-drift", "error")
    assert [finding["buffer"], finding["step"], finding["odd_ranks"]] == place
    assert cause in finding["message"]


def test_what_may_legally_differ_is_no_finding(drifts):
    assert set(drifts) == set(DRIFTS)


@once
def test_a_run_that_drifts_differs_from_itself(runs):
    report = diff(runs / "ddp+rate", runs / "ddp+rate")
    assert (report["verdict"], report["assessment"]) == ("different", "fault")
    assert (report["first"]["name"], report["first"]["rank"]) == ("norm.weight.updated", 3)


@once
def test_a_run_reports_its_drift_and_keeps_it_without_its_dump(tmp_path):
    out, rules = tmp_path / "out", tmp_path / "rules"
    command = sys.executable, TRAINING, tmp_path / "unused", 2, "ddp+bypass"
    done = weir("run", "--out", out, "--dump", "--", *command, exits=(1,))
    assert "error[replica-drift]" in done.stderr
    assert [each["kind"] for each in findings_of(out)] == ["replica-drift"]
    assert "error[replica-drift]" in (out / "report.html").read_text()

    shutil.rmtree(out / "rank0/dump")
    assert "error[replica-drift]" in weir("check", out, exits=(1,)).stdout
    rules.write_text("kind=replica-drift name=norm.weight")
    assert "1 suppressed" in weir("check", "--suppress", rules, out).stdout


def test_ddp_names_its_own_group_and_tells_local_gradients_from_reduced_ones(runs):
    assert index_of(runs / "ddp_subgroups", 3)["up.weight"]["layout"]["members"] == [1, 3]
    assert parallelism_of(runs / "ddp_subgroups", 2)["data"][0]["ranks"] == [0, 2]

    index = index_of(runs / "ddp+accumulate", 1)
    assert index["up.weight.grad"]["layout"]["reduce"] == {"data": "avg"}
    assert index["up.weight.grad#2"]["layout"]["replicated"] == ["data"]
    assert sources_of(index["up.weight.grad#2"]) == {
        "up.weight.grad",
        "up.input#2",
        "up.output#2.grad",
    }


@needs_recent
def test_fsdp_dumps_each_shard_once_and_names_it_as_the_source_of_its_copies(runs):
    index = index_of(runs / "hsdp+accumulate", 1)
    assert "up.weight#2" not in index
    assert sources_of(index["up.output#2"]) == {"up.weight", "up.bias", "up.input#2"}
    assert sources_of(index["up.weight.grad"]) == {
        *("up.input", "up.output.grad", "up.input#2", "up.output#2.grad")
    }
    parallel = parallelism_of(runs / "fsdp_tp+statistics", 1)
    assert (parallel["data"][0]["ranks"], parallel["tensor"]) == ([1, 3], [[0, 1]])


@needs_recent
@pytest.mark.parametrize("case", ["fsdp_tp+statistics", "ddp_tp", "fsdp1+accumulate"])
def test_shards_add_up_to_the_run_on_one_device(runs, case):
    assert diff(runs / "one", runs / case, "--common")["assessment"] == "round-off"


def test_every_placement_is_assembled_into_its_whole(runs):
    assert diff(runs / "whole", runs / "parts")["verdict"] == "identical"


def test_the_sketches_of_shards_add_up_to_that_of_the_whole(runs):
    whole = index_of(runs / "whole-statistics", 0)
    ranks = [index_of(runs / "parts-statistics", rank) for rank in range(4)]
    for name in ("line[5, 3]S(0)", "line[2, 3, 5]S(1)", "grid[5, 3]S(1)S(0)", "grid[8, 4]S(0)S(0)"):
        sketches = torch.tensor([each[name]["layout"]["sketch"] for each in ranks])
        assert sketches.sum(0).tolist() == pytest.approx(
            whole[name]["statistics"]["sketch"], abs=1e-4
        )


def test_a_collectives_result_is_read_only_once_the_program_has_waited_for_it(runs):
    index = index_of(runs / "late-peers", 0)
    assert [index[name]["overview"]["norm"] ** 2 for name in ("total", "cleared")] == pytest.approx(
        [32, 0]
    )
