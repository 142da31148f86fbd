"""Has PyTorch save what is not a plain tensor, and records the values that it stands for."""

import argparse
import collections
import dataclasses
import warnings
import zipfile

import ml_dtypes
import numpy as np
import torch
from recorded import finish, folder, record
from torch.export.pt2_archive import PT2ArchiveWriter

warnings.simplefilter("ignore")
torch.manual_seed(1)
random = np.random.default_rng(1)


def save(file, saved, expected, dtypes=None, **options):
    torch.save(saved, record(file, expected, dtypes), **options)


def write_numpy():
    cube = random.normal(size=(2, 3, 4)) * 50
    codes = ["?", "i1", "u2", ">i4", "i8", "f2", "f4", ">f8", "c8", ">c16"]
    arrays = {code: cube.astype(code) for code in codes}
    for name in ["bfloat16", "float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn", "int4"]:
        arrays[name] = (cube / 30).astype(getattr(ml_dtypes, name))
    arrays |= {
        "fortran": np.asfortranarray(cube),
        "permuted": cube.transpose(1, 2, 0),
        "stepped": cube[:, ::2],
        "no_axes": np.array(2.5),
        "empty": np.zeros((2, 0)),
        "b": np.array([ord("b")], "u1"),
        "long": np.asfortranarray(random.normal(size=(150, 120))),
    }
    state = np.random.RandomState(3).get_state()
    saved = arrays | {"rng": state, "words": np.array(["a"]), "loss": np.float32(0.25)}
    expected = arrays | {"rng/1": state[1]}
    for protocol in range(2, 6):
        save(f"numpy{protocol}.pt", saved, expected, pickle_protocol=protocol)
    save("numpy_legacy.pt", saved, expected, _use_new_zipfile_serialization=False)
    old = (folder / "numpy_legacy.pt").read_bytes().replace(b"numpy._core", b"numpy.core")
    record("numpy_1.pt", expected).write_bytes(old)
    torch.save(saved | {"loss": np.float32(0.5)}, folder / "numpy_other_loss.pt")


@dataclasses.dataclass
class Batch:
    image: object


Pair = collections.namedtuple("Pair", "first second")


def write_objects():
    x = torch.randn(3)
    saved = {"a": argparse.Namespace(t=x), "b": Batch(x.numpy()), "c": Pair(1, x)}
    save("objects.pt", saved, {"a/t": x, "b/image": x, "c/1": x})
    packed = torch.tensor([[0x21, 0xF7], [0x43, 0x08]], dtype=torch.uint8)
    fours = torch.tensor([[0.5, 1, 6, -6], [1.5, 2, -0.0, 0]])
    narrow = {
        name: x.abs().to(getattr(torch, name)) for name in ["float8_e4m3fnuz", "float8_e8m0fnu"]
    }
    float4 = packed.view(torch.float4_e2m1fn_x2)
    save(
        "narrow.pt",
        narrow | {"four": float4, "column": float4[:, 1:]},
        narrow | {"four": fours, "column": fours[:, 2:]},
        dict.fromkeys(["four", "column"], "float4_e2m1fn"),
    )


def write_sparse():
    matrix = torch.randn(4, 6).where(torch.rand(4, 6) < 0.4, 0)
    batches = torch.stack([matrix, matrix.flip(0, 1)])
    hybrid = matrix[..., None] * torch.rand(3)
    repeats = torch.randint(0, 4, (2, 40))
    sparse = {
        "coo": matrix.to_sparse(),
        "hybrid": hybrid.to_sparse(2),
        "no_axes": torch.tensor(2.0).to_sparse(),
        "zeros": torch.zeros(3, 2).to_sparse(),
        "parameter": torch.nn.Parameter(matrix.to_sparse()),
        "long": torch.sparse_coo_tensor(
            torch.randint(0, 250, (2, 3000)), torch.ones(3000), (250, 250)
        ),
    }
    for dtype in [torch.float32, torch.bfloat16, torch.int8, torch.bool, torch.complex64]:
        values = torch.randint(0, 5, (40, 2)).to(dtype) * (1 + 2j if dtype.is_complex else True)
        sparse[f"repeats_{dtype}"] = torch.sparse_coo_tensor(repeats, values, (4, 4, 2))
    for name, block in {"csr": None, "csc": None, "bsr": (2, 3), "bsc": (2, 3)}.items():
        form = {"layout": getattr(torch, f"sparse_{name}"), "blocksize": block}
        sparse[name] = matrix.to_sparse(**form)
        sparse[f"{name}_batches"] = batches.to_sparse(**form)
        sparse[f"{name}_hybrid"] = hybrid.to_sparse(**form, dense_dim=1)
    dense = {name: tensor.to_dense() for name, tensor in sparse.items()}
    save("sparse.pt", sparse, dense)
    torch.save(
        {name: sparse[name] for name in ["hybrid", "bsc"]},
        folder / "sparse_small.pt",
        _use_new_zipfile_serialization=False,
    )

    indices, size = torch.tensor([[9, 2, 9], [999_999, 0, 999_999]]), (10**6, 10**6)
    huge = torch.sparse_coo_tensor(indices, torch.tensor([1.0, 2, 3]), size)
    whole = huge.coalesce()
    parts = {"shape": torch.tensor(size), "indices": whole.indices(), "values": whole.values()}
    save("huge.pt", {"x": huge}, {f"x/{name}": part for name, part in parts.items()})
    wide = torch.sparse_coo_tensor([[0]], [1.0], (2**30,))
    torch.save([wide] * 5, folder / "many_wide.pt")
    outside = torch.sparse_coo_tensor([[5]], [1.0], (3,), check_invariants=False)
    torch.save({"x": outside}, folder / "outside.pt")


def write_quantized():
    x = torch.randn(3, 5)
    scales, zeros = torch.tensor([0.5, 0.25, 0.125]), torch.tensor([1, 2, 3])
    tensors = {}
    for dtype in [torch.qint8, torch.quint8, torch.qint32, torch.quint4x2, torch.quint2x4]:
        tensors[f"tensor_{dtype}"] = torch.quantize_per_tensor(x, 0.25, 2, dtype)
        points = zeros + 0.5 if "x" in str(dtype) else zeros
        tensors[f"channel_{dtype}"] = torch.quantize_per_channel(x, scales, points, 0, dtype)
    tensors["view"] = tensors["tensor_torch.qint8"].t()[1:, ::2]
    tensors["columns"] = torch.quantize_per_channel(x.t(), scales, zeros, 1, torch.qint8)
    values = {name: tensor.dequantize() for name, tensor in tensors.items()}
    dtypes = {name: str(tensor.dtype).removeprefix("torch.") for name, tensor in tensors.items()}
    save("quantized.pt", tensors, values, dtypes)
    few = {name: tensors[name] for name in ["columns", "tensor_torch.quint4x2"]}
    torch.save(
        few | {"array": x.numpy()},
        folder / "quantized_small.pt",
        _use_new_zipfile_serialization=False,
    )

    source = torch.nn.Sequential(torch.nn.Linear(4, 3))
    torch.save(source.state_dict(), folder / "source.pt")
    model = torch.ao.quantization.quantize_dynamic(source)
    torch.save(model, folder / "dynamic_module.pt")
    half = torch.ao.quantization.quantize_dynamic(source, dtype=torch.float16)
    torch.save(half.state_dict(), folder / "dynamic_half.pt")
    torch.save({"0.weight": half[0].weight(), "0.bias": half[0].bias()}, folder / "rounded.pt")
    state, packed = model.state_dict(), "0._packed_params._packed_params"
    expected = {name: state[name] for name in ["0.scale", "0.zero_point"]}
    expected |= {f"{packed}/0": model[0].weight().dequantize(), f"{packed}/1": model[0].bias()}
    save("dynamic.pt", state, expected, {f"{packed}/0": "qint8"})
    torch.save(state | {"0.scale": torch.tensor(2.0)}, folder / "dynamic_other_scale.pt")


class Model(torch.nn.Module):
    def __init__(self, offset):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.arange(30.0).reshape(6, 5)[1:5, 1:].t())
        self.tied = self.weight
        self.register_buffer("count", torch.tensor(3))
        self.offset = torch.full((4,), offset, dtype=torch.bfloat16)

    def forward(self, x):
        return x @ self.weight @ self.tied * self.count + self.offset


def write_programs():
    model, x = Model(1), torch.ones(4)
    state = model.state_dict()
    torch.save(state, folder / "state.pt")
    linear = torch.nn.Linear(4, 2, bias=False)
    torch.save(linear.state_dict(), folder / "linear.pt")
    linear.forward = lambda x: x @ linear.weight.t() + model.offset[:2].clone()
    traced = {"weight": linear.weight, "CONSTANTS.c0": model.offset}
    torch.jit.trace(linear, x).save(record("traced.pt", traced))

    exported = state | {"offset": model.offset, "(sample inputs)/0/0": x}
    program = torch.export.export(model, (x,))
    torch.export.save(program, record("export.pt2", exported))
    torch.export.save(program, folder / "export_again.pt2")
    program.example_inputs = ((x + 1,), {})
    torch.export.save(program, folder / "export_other_input.pt2")
    torch.export.save(torch.export.export(Model(2), (x,)), folder / "export_other_constant.pt2")

    with PT2ArchiveWriter(str(folder / "compiled.pt2")) as package:
        package.write_bytes("data/aotinductor/model/model.so", b"\x7fELF\0")

    # The layout of PyTorch 2.7 and earlier.
    parts = {
        "state_dict": state,
        "constants": {"offset": model.offset},
        "example_inputs": ((x,), {}),
    }
    with zipfile.ZipFile(record("export_flat.pt2", exported), "w") as archive:
        archive.writestr("serialized_exported_program.json", "{}")
        for name, part in parts.items():
            with archive.open(f"serialized_{name}.pt", "w") as member:
                torch.save(part, member)


write_numpy()
write_objects()
write_sparse()
write_quantized()
write_programs()
finish()
