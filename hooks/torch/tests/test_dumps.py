"""Dumps through the context manager, in this process."""

import collections
import gc
import json
import math
import os
import zlib
from unittest import mock

import pytest
import safetensors.torch
import torch
from torch import nn
from torch.distributed._functional_collectives import AsyncCollectiveTensor

import weir_torch
from commands import diff, weir


def index(out, step):
    lines = (out / f"rank0/dump/step{step}/index.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def names(out, step):
    return [line["name"] for line in index(out, step) if "name" in line]


def steps(out):
    return sorted(int(path.name[4:]) for path in out.glob("rank0/dump/step*"))


def samples():
    torch.manual_seed(0)
    wide = torch.randn(300, 300)
    odd = torch.tensor([1.5, math.nan, math.inf, -math.inf, -2.0])
    kinds = [
        "float64",
        "float16",
        "bfloat16",
        "float8_e4m3fn",
        "float8_e5m2",
        "int8",
        "int16",
        "int32",
        "bool",
    ]
    return {
        **{kind: (wide[:3] * 9).to(getattr(torch, kind)) for kind in kinds},
        **{f"uint{n}": wide[0].abs().mul(9).to(getattr(torch, f"uint{n}")) for n in (8, 16, 32)},
        "transposed": wide.t(),
        "strided": wide[::2, 5],
        "expanded": torch.arange(2100.0).expand(2100, 2100),
        "odd": odd,
        "only nan": odd[1:2],
        "huge": torch.tensor([1e300, -3e300], dtype=torch.float64),
        "tiny": torch.tensor([1e-300, -3e-300], dtype=torch.float64),
        "int64": torch.tensor([2**63 - 1, 2**63 - 2, -5]),
        "uint64": torch.tensor([2**64 - 1, 3], dtype=torch.uint64),
        "conjugate": torch.complex(odd, odd.roll(2)).conj(),
        "negated": torch.complex(wide[0], wide[1]).conj().imag,
        "complex128": torch.complex(wide[0], wide[1]).to(torch.complex128),
        "scalar": torch.tensor(2.0),
        "empty": torch.ones(0, 3),
        "sparse": torch.eye(3).to_sparse(),
        'a/../"b"\n\u00e9': torch.ones(1),
    }


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name in ("elements", "statistics"):
        with weir_torch.watch(folder / name, dump="1", statistics=name == "statistics"):
            for key, tensor in samples().items():
                weir_torch.dump(key, tensor)
    return folder


def test_every_type_and_layout_is_stored_as_it_is_and_privately(dumps):
    step = dumps / "elements/rank0/dump/step1"
    lines = {line["name"]: line for line in index(dumps / "elements", 1)[1:-1]}
    for name, tensor in samples().items():
        stored = safetensors.torch.load_file(step / lines[name]["file"])[name]
        wanted = tensor.to_dense().resolve_conj().resolve_neg().contiguous()
        assert lines[name]["shape"] == list(tensor.shape)
        assert torch.equal(*(t.reshape(-1).view(torch.uint8) for t in (stored, wanted))), name
    assert all(path.stat().st_mode & 0o077 == 0 for path in (dumps / "elements").rglob("*"))


def test_the_statistics_match_those_that_weir_computes_from_the_elements(dumps):
    def shown(name):
        return json.loads(weir("show", "--format", "json", dumps / name).stdout)["tensors"]

    assert diff(dumps / "elements", dumps / "statistics")["verdict"] == "identical"
    for whole, summary in zip(shown("elements"), shown("statistics"), strict=True):
        for figure in ("min", "max", "sum", "norm", "nan", "inf"):
            wanted = whole.get(figure)
            wanted = (
                pytest.approx(wanted, rel=1e-9, abs=0) if type(wanted) in (float, list) else wanted
            )
            assert summary.get(figure) == wanted, (whole["name"], figure)


@pytest.mark.skipif(not hasattr(torch, "float4_e2m1fn_x2"), reason="needs PyTorch 2.8")
def test_the_narrowest_floats_are_dumped_with_their_values(tmp_path):
    kinds = "float8_e4m3fnuz", "float8_e5m2fnuz", "float8_e8m0fnu", "float4_e2m1fn_x2"
    codes = torch.arange(256).to(torch.uint8).view(16, 16)
    tensors = {kind: codes.clone().view(getattr(torch, kind)) for kind in kinds}
    safetensors.torch.save_file(tensors, tmp_path / "saved.safetensors")
    for name in ("elements", "statistics"):
        with weir_torch.watch(tmp_path / name, dump="1", statistics=name == "statistics"):
            for kind, tensor in tensors.items():
                weir_torch.dump(kind, tensor)

        assert diff(tmp_path / "saved.safetensors", tmp_path / name)["verdict"] == "identical"
    assert [line["dtype"] for line in index(tmp_path / "elements", 1)[1:-1]] == [
        *kinds[:-1],
        "float32",
    ]


def test_the_probe_and_the_checksum_follow_their_definitions(dumps):
    values = samples()["transposed"].contiguous()
    [line] = [line for line in index(dumps / "statistics", 1) if line.get("name") == "transposed"]
    probe = sum(
        -value if (i + 1) ** 2 * 0x9E3779B97F4A7C15 >> 63 & 1 else value
        for i, value in enumerate(values.flatten().tolist())
    )
    assert line["statistics"]["probe"] == pytest.approx(probe)
    assert line["statistics"]["checksum"] == f"crc32:{zlib.crc32(values.numpy().tobytes()):08x}"


def test_a_repeated_tensor_gets_the_statistics_of_its_current_values(tmp_path):
    x, wanted = torch.zeros(1000), []
    with weir_torch.watch(tmp_path, dump="1", statistics=True):
        for last in (0, 0, 1, 1, 2, 0):
            x.numpy()[-1] = last  # which changes no version
            for tensor in (x, x.view(torch.int32)):
                weir_torch.dump("x", tensor)
                wanted.append((f"crc32:{zlib.crc32(x.numpy()):08x}", tensor.sum().item()))

    statistics = [line["statistics"] for line in index(tmp_path, 1) if "name" in line]
    assert [(each["checksum"], each["sum"]) for each in statistics] == wanted


class Pair(nn.Module):
    Result = collections.namedtuple("Result", "logits extra")

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(2, 2, bias=False)

    def forward(self, x, mask=None):
        return self.Result(self.layer(self.layer(x)), {"mask": mask, "count": 3})


def test_a_step_is_dumped_in_the_order_of_its_execution(tmp_path):
    model = Pair()
    optimizer = torch.optim.SGD(model.parameters())
    with weir_torch.watch(tmp_path, dump="2"):
        for _ in range(3):
            model(torch.ones(2), mask=torch.ones(1)).logits.sum().backward()
            optimizer.step()

    assert steps(tmp_path) == [2]
    assert names(tmp_path, 2) == [
        *("layer.weight", "input", "input.mask"),
        *("layer.input", "layer.output", "layer.input#2", "layer.output#2"),
        *("output.logits", "output.extra.mask", "loss"),
        *("layer.output#2.grad", "output.logits.grad", "layer.output.grad"),
        *("layer.weight.grad", "layer.weight.updated"),
    ]
    assert index(tmp_path, 2)[-1] == {"end": "step", "tensors": 15}


@pytest.mark.parametrize("call", [Pair.__call__, Pair.forward], ids=["call", "forward"])
def test_with_no_optimizer_each_forward_is_a_step_and_a_loss_module_starts_none(tmp_path, call):
    model, criterion = nn.ModuleDict({"a": Pair()}), nn.MSELoss()
    model.a.forward = lambda x: model.a.layer(x)
    with weir_torch.watch(tmp_path, dump="1-9"):
        for _ in range(3):
            y = model.a(torch.ones(2)) if call is Pair.__call__ else model.a.forward(torch.ones(2))
            (criterion(y, torch.ones(2)) + criterion(y, torch.zeros(2))).backward()

    assert steps(tmp_path) == [1, 2, 3]
    assert names(tmp_path, 1) == names(tmp_path, 3)
    assert {"a.layer.output", "loss", "a.layer.weight.grad"} <= set(names(tmp_path, 2))


@pytest.mark.parametrize("updates", [1, 2])
def test_the_program_can_mark_its_steps(tmp_path, updates):
    weight = torch.ones(2, requires_grad=True)
    with weir_torch.watch(tmp_path, dump="1-9"):
        optimizer = torch.optim.SGD([weight])
        if updates > 1:
            weir_torch.manual_steps()
        for _ in range(3):
            for _ in range(updates):
                weight.sum().backward()
                optimizer.step()
            weir_torch.end_step()

    assert steps(tmp_path) == [1, 2, 3]
    assert names(tmp_path, 1) == names(tmp_path, 3)
    assert names(tmp_path, 1)[:3] == ["loss", "optimizer.0", "optimizer.0.grad"]


def test_an_optimizer_that_steps_another_ends_one_step(tmp_path):
    class Outer(torch.optim.SGD):
        def step(self):
            inner.step()

    weight = torch.ones(2, requires_grad=True)
    inner, outer = torch.optim.SGD([weight]), Outer([weight])
    with weir_torch.watch(tmp_path, dump="1-9"):
        outer.step()
        outer.step()
    assert steps(tmp_path) == [1, 2]


def test_parameters_keep_their_paths_under_a_closure_and_a_second_optimizer(tmp_path):
    model = nn.Sequential(nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False))
    first, second = (torch.optim.SGD(layer.parameters()) for layer in model)
    with weir_torch.watch(tmp_path, dump="3,4"):
        for _ in range(2):
            first.step(lambda: model(torch.ones(2)).sum().backward())
            second.step()

    weights = [name for name in names(tmp_path, 3) if "weight" in name or "optimizer" in name]
    assert weights == ["0.weight", "1.weight", "1.weight.grad", "0.weight.grad", "0.weight.updated"]
    assert names(tmp_path, 4) == ["1.weight", "1.weight.grad", "1.weight.updated"]


def test_gradients_that_the_program_assigns_are_dumped(tmp_path):
    model = nn.Linear(2, 2, bias=False)
    optimizer = torch.optim.SGD(model.parameters())
    with weir_torch.watch(tmp_path, dump="1"):
        [model.weight.grad] = torch.autograd.grad(model(torch.ones(2)).sum(), [model.weight])
        optimizer.step()
    assert names(tmp_path, 1)[-2:] == ["weight.grad", "weight.updated"]


@pytest.mark.parametrize("forwards", [0, 5])
def test_forwards_that_use_up_the_chosen_steps_are_pointed_out(tmp_path, capsys, forwards):
    gc.collect()  # another test's optimizer would count as this program's
    model = nn.Linear(2, 2)
    with weir_torch.watch(tmp_path, dump="1,2"):
        for _ in range(forwards):
            model(torch.ones(2))
        optimizer = torch.optim.SGD(model.parameters())
        for _ in range(4):
            model(torch.ones(2)).sum().backward()
            optimizer.step()
    assert ("no training was dumped" in capsys.readouterr().err) == bool(forwards)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("statistics", [False, True])
def test_torchscript_and_transforms_do_not_stop_a_dump(tmp_path, statistics):
    model, x = nn.Sequential(nn.Linear(2, 2), torch.jit.script(nn.Linear(2, 2))), torch.ones(2)
    with weir_torch.watch(tmp_path, dump="1", statistics=statistics):
        weir_torch.manual_steps()
        torch.func.grad(lambda x: model[0](x).sum())(x)
        torch.autograd.functional.jacobian(model, x, vectorize=True)
        weir_torch.dump("jagged", torch.nested.nested_tensor([x, x[:1]], layout=torch.jagged))

    assert {"0.weight", "1.weight", "1.output", "jagged"} <= set(names(tmp_path, 1))
    assert index(tmp_path, 1)[-1]["end"] == "exit"


def test_an_outputs_gradient_is_dumped_though_the_next_module_works_in_place(tmp_path):
    for in_place in (False, True):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(2, 3), nn.ReLU(in_place), nn.Linear(3, 2))
        with weir_torch.watch(tmp_path / str(in_place), dump="1", statistics=True):
            model(torch.randn(2, 4, 2)).sum().backward()

    assert names(tmp_path / "True", 1).count("0.output.grad") == 1
    in_place, copying = (
        [line | {"lineage": None} for line in index(tmp_path / run, 1)] for run in ("True", "False")
    )
    assert in_place == copying


def test_filters_choose_names_and_only_a_star_is_special(tmp_path):
    with weir_torch.watch(tmp_path, dump="1", only=["a[?]*", "b"], exclude="*z"):
        for name in ("a[?]1", "a?", "b", "b", "bb", "a[?]z"):
            weir_torch.dump(name, torch.ones(1))
    assert names(tmp_path, 1) == ["a[?]1", "b", "b#2"]


def test_at_the_limit_or_a_full_disk_the_step_is_marked_and_the_program_goes_on(
    tmp_path, capsys, monkeypatch
):
    def fill(out, **options):
        with weir_torch.watch(out, trace=False, dump="1,2", **options):
            for name in "abc":
                weir_torch.dump(name, torch.ones(1000 if name == "b" else 1))
            weir_torch.end_step()
            weir_torch.dump("a", torch.ones(1))
        assert steps(out) == [1]
        assert names(out, 1) == ["a"]
        assert index(out, 1)[-1]["end"] == "cut"
        assert len(list(out.rglob("*.safetensors"))) == 1
        return capsys.readouterr().err

    assert "stopped at `b`" in fill(tmp_path / "limit", limit=5000)

    def write(descriptor, data, real=os.write):
        if len(data) > 3000:
            raise OSError(28, "No space left on device")
        return real(descriptor, data)

    monkeypatch.setattr(os, "write", write)
    assert "No space left" in fill(tmp_path / "full")


def test_a_tensor_that_cannot_be_read_is_a_warning(tmp_path):
    released = torch.ones(8)
    released.untyped_storage().resize_(0)
    with weir_torch.watch(tmp_path, dump="1"):
        weir_torch.dump("released", released)
        weir_torch.dump("next", torch.ones(1))
    assert names(tmp_path, 1) == ["next"]
    assert "`released` and similar tensors are not dumped" in weir("check", tmp_path).stdout
    assert "`released` is not dumped" in weir("diff", tmp_path, tmp_path, exits=(2,)).stdout


def test_a_collectives_result_is_dumped_and_still_left_to_the_program_to_wait_for(tmp_path):
    result = AsyncCollectiveTensor(torch.ones(2))
    with weir_torch.watch(tmp_path, dump="1", statistics=True):
        weir_torch.dump("x", result)

    assert index(tmp_path, 1)[1]["statistics"]["sum"] == 2
    assert not result.completed


def nested(value, depth):
    return nested([value], depth - 1) if depth else value


@pytest.mark.parametrize(
    ("container", "reason"),
    [
        (lambda x: nested(x, 9), "nested more than 8 deep"),
        (lambda x: {(0, 1): x}, "its key is a tuple"),
        (lambda x: [x.to(torch.uint8).view(torch.bits8)], "its type is bits8"),
        (lambda x: [nested(x, 7), nested("no tensor", 20), {(0, 1): None}], None),
    ],
)
def test_a_step_that_lacks_a_tensor_says_so(tmp_path, container, reason):
    with weir_torch.watch(tmp_path, trace=False, dump="1"):
        nn.Identity()(container(torch.ones(1)))

    last = index(tmp_path, 1)[-1]
    assert last["end"] == "exit" if reason is None else reason in last["reason"]


def test_a_container_that_holds_itself_is_dumped_once(tmp_path):
    container = [torch.ones(1)]
    container.append(container)
    with weir_torch.watch(tmp_path, dump="1"):
        nn.Identity()(container)

    assert names(tmp_path, 1) == ["Identity.input.0", "Identity.output.0"]
    assert index(tmp_path, 1)[-1]["end"] == "exit"


def test_a_hook_failure_before_a_selected_step_marks_that_step(tmp_path):
    planted = mock.patch("weir_torch._naming.has_parameters", side_effect=ValueError("planted"))
    with weir_torch.watch(tmp_path, dump="3"), planted:
        nn.Identity()(torch.ones(1))

    assert "planted" in index(tmp_path, 3)[-1]["reason"]


def test_tensors_with_one_crc_have_their_own_statistics(tmp_path):
    twins = [b"plumless", b"buckeroo"]
    assert zlib.crc32(twins[0]) == zlib.crc32(twins[1])
    with weir_torch.watch(tmp_path, dump="1", statistics=True):
        for twin in twins:
            weir_torch.dump("x", torch.tensor(list(twin), dtype=torch.uint8))

    assert [line["statistics"]["sum"] for line in index(tmp_path, 1)[1:-1]] == list(map(sum, twins))


def test_a_filter_sees_the_whole_of_a_long_name(tmp_path):
    with weir_torch.watch(tmp_path, dump="1", only="*z"):
        weir_torch.dump("a" * 5000 + "z", torch.ones(1))
    assert names(tmp_path, 1) == ["a" * 4000]


def test_misuse_is_refused_and_nothing_is_overwritten(tmp_path):
    for wrong in ("0", "2-1", "a", "", "1-2000000", "100000001"):
        with pytest.raises(ValueError, match="step"):
            weir_torch.watch(tmp_path, dump=wrong)
    with pytest.raises(TypeError, match="only tensors"):
        weir_torch.dump("x", 1.0)
    with weir_torch.watch(tmp_path):
        pass
    with pytest.raises(FileExistsError, match="holds another run"), weir_torch.watch(tmp_path):
        pass
    assert torch._C._len_torch_dispatch_stack() == 0
