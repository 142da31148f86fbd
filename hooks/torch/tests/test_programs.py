"""Whole programs under `weir run`, none of which knows of Weir."""

import json
import re
import sys

import pytest

from commands import (
    PROGRAMS,
    ROOT,
    TESTS,
    diff,
    expected_findings,
    findings_of,
    reported_findings,
    run,
    weir,
)

TRAIN = PROGRAMS / "train.py"


def train(out, *command):
    return weir("run", "--out", out, "--dump", "1,2", *command)


@pytest.mark.slow
def test_a_script_run_twice_is_identical_and_a_fault_is_traced_to_its_layer(tmp_path):
    dumped = train(tmp_path / "a", "--", sys.executable, TRAIN)
    train(tmp_path / "b", "--no-torch-trace", "--", sys.executable, TRAIN)
    train(tmp_path / "c", "--", sys.executable, TRAIN, "fault")

    assert dumped.stdout == run(sys.executable, TRAIN).stdout
    assert "PyTorch ran no operator on a CUDA or NPU device" in dumped.stderr
    assert diff(tmp_path / "a", tmp_path / "b")["verdict"] == "identical"
    first = diff(tmp_path / "a", tmp_path / "c")["first"]
    assert (first["name"], first["step"], first["rank"]) == ("middle.output", 2, 0)
    output = weir("diff", tmp_path / "a", tmp_path / "c", exits=(1,)).stdout
    assert output.startswith("fault: it enters in `middle`")


@pytest.mark.slow
def test_a_fault_on_one_of_two_ranks_is_traced_to_its_layer_under_either_launcher(tmp_path):
    ways = {
        "weir": ["-n", "2", "--", sys.executable],
        "torchrun": ["--", sys.executable, "-m", "torch.distributed.run", "--standalone"]
        + ["--local-addr=127.0.0.1", "--nproc-per-node=2"],
    }
    for name, way in ways.items():
        train(tmp_path / name, *way, TRAIN)
        train(tmp_path / f"{name}-fault", *way, TRAIN, "fault")
        first = diff(tmp_path / name, tmp_path / f"{name}-fault")["first"]
        assert (first["name"], first["step"], first["rank"]) == ("middle.output", 2, 1)
        assert json.loads((tmp_path / name / "dump_info.json").read_text())["ranks"] == 2
        assert findings_of(tmp_path / name) == []

    across = diff(tmp_path / "weir", tmp_path / "torchrun")
    assert across["verdict"] == "identical"
    assert {tensor["rank"] for tensor in across["tensors"]} == {0, 1}


@pytest.mark.slow
def test_pytorchs_features_give_the_same_numbers_and_no_alarm(tmp_path):
    program, cache = PROGRAMS / "features.py", {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "inductor"}
    out = tmp_path / "out"
    watched = weir("run", "--out", out, "--dump", "1-14", "--", sys.executable, program, **cache)

    assert watched.stdout == run(sys.executable, program, **cache).stdout
    assert "'unique_graphs': 1" in watched.stdout
    assert "in 14 steps" in watched.stderr
    [finding] = findings_of(out)
    assert finding["message"].startswith("the kernels of a compiled region are unseen")
    assert [path.name for path in out.glob("rank0/dump*")] == ["dump"]

    def names(step):
        shown = weir("show", "--format", "json", "--steps", step, out).stdout
        return {re.sub(r"^Net\d*\.", "", each["name"]) for each in json.loads(shown)["tensors"]}

    plain, recomputed, sharded = names(3), names(5), names(9)
    assert {"block.0.output", "block.0.weight.grad", "first.bias.updated"} <= plain
    assert recomputed == sharded == plain


def test_collectives_race_until_they_are_waited_for(tmp_path):
    program = PROGRAMS / "collectives.py"
    done = weir("run", "--out", tmp_path, "-n", "2", "--", sys.executable, program, exits=(1,))

    assert "failed" not in done.stderr
    findings = findings_of(tmp_path)
    assert reported_findings(each for each in findings if each["rank"] == 0) == expected_findings(
        program
    )
    on_the_device = expected_findings(program) | expected_findings(program, "found on the device")
    assert reported_findings(each for each in findings if each["rank"] == 1) == on_the_device
    fixes = {each["fix"].rpartition(": ")[2] for each in findings if each["kind"] == "race"}
    assert fixes == {"work.wait()", "future.wait()", "wait_tensor(result)"}


def test_a_tensor_is_named_after_its_place_in_a_model(tmp_path):
    program = PROGRAMS / "named_tensors.py"
    weir("run", "--out", tmp_path, "--", sys.executable, program, exits=(1,))

    expected = expected_findings(program, "name")
    marked = {line for _, line in expected}
    assert expected == {
        (re.sub(r"^tensor#\d+", "tensor", each["buffer"]), line)
        for each in findings_of(tmp_path)
        for line in marked & {int(frame.rpartition(":")[2]) for frame in each["site"]}
    }


def test_early_threads_and_forks_are_traced_and_a_hook_failure_is_a_warning(tmp_path):
    program = PROGRAMS / "threads_forks_failures.py"
    done = weir("run", "--out", tmp_path, "--", sys.executable, program, exits=(1,))

    assert done.stdout == "went on\n"
    findings = findings_of(tmp_path)
    errors = [each for each in findings if each["severity"] == "error"]
    assert reported_findings(errors) == expected_findings(program)
    assert reported_findings(
        e for e in findings if e["kind"] == "race" and e not in errors
    ) == expected_findings(program, "assumed")
    failures = [each["message"] for each in findings if each["kind"] == "not-modelled"]
    assert [failure.partition("planted), ")[2] for failure in failures] == [
        "so `neg` is not checked",
        "so races from here on are only warnings",
    ]
    report = json.loads((tmp_path / "findings.json").read_text())
    assert [trace["complete"] for trace in report["traces"]] == [True, True]


def test_the_manuals_program_gives_the_manuals_finding(tmp_path):
    page = (ROOT / "docs/guides/pytorch.md").read_text()
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    shown = re.search(r"\$ \./weir run -- python train.py\n(.*?)```", page, re.DOTALL)[1]
    script = script.replace('"cuda"', '"cpu"').replace("torch\n", "torch, mock_devices.cuda\n", 1)
    (tmp_path / "train.py").write_text(script)

    done = weir("run", "--", sys.executable, "train.py", cwd=tmp_path, exits=(1,))
    assert shown in done.stderr


@pytest.mark.parametrize("own", ["", "import builtins; builtins.mine = 1", "import absent"])
def test_a_python_without_torch_is_left_as_it_was(tmp_path, own):
    if own:
        (tmp_path / "sitecustomize.py").write_text(own)
    probe = (
        "import builtins, sys; print(getattr(builtins, 'mine', 0)); "
        "print(*sorted(name for name in sys.modules if name != 'sitecustomize'), sep='\\n')"
    )
    plain = run(sys.executable, "-c", probe, PYTHONPATH=tmp_path)
    watched = weir(
        "run", "--out", tmp_path / "out", "--", sys.executable, "-c", probe, PYTHONPATH=tmp_path
    )

    added = set(watched.stdout.split()) - set(plain.stdout.split())
    assert added <= {"__future__", "weir_torch", "weir_torch._import_hooks"}
    assert watched.stdout[0] == plain.stdout[0] == ("1" if "mine" in own else "0")
    assert ("absent" in watched.stderr) == ("absent" in own)


def test_pip_installs_the_package_and_no_sitecustomize(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    run("cp", "-R", TESTS.parent, source)
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", target]
    run(sys.executable, "-m", "pip", "install", *options, source)

    def files(folder):
        kept = (path for path in folder.rglob("*") if path.suffix in (".py", ".typed"))
        return {path.relative_to(folder).as_posix() for path in kept}

    assert files(target) == files(TESTS.parent / "src") - {"sitecustomize.py"}
