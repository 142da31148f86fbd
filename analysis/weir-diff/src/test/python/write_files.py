"""Has numpy, PyTorch and safetensors write files, and records what each of them reads back."""

import json
import warnings
import zipfile

import numpy as np
import torch
from recorded import finish, folder, record
from safetensors.torch import save_file

warnings.simplefilter("ignore")
torch.manual_seed(1)


def sample(name: str) -> torch.Tensor:
    dtype = getattr(torch, name)
    if dtype.is_complex:
        return torch.randn(2, 3, 4, dtype=dtype)
    if name.startswith("float8"):
        return torch.arange(256, dtype=torch.uint8).view(dtype).reshape(4, 8, 8)
    if dtype.is_floating_point:
        return torch.randn(2, 3, 4).to(dtype)
    return (
        torch.randint(-(2**62), 2**62, (2, 3, 4))
        .remainder(2 if name == "bool" else 2**62)
        .neg()
        .to(dtype)
    )


NUMPY = ["bool", "float16", "float32", "float64", "complex64", "complex128"]
NUMPY += [f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]]
typed = {name: sample(name) for name in [*NUMPY, "bfloat16", "float8_e4m3fn", "float8_e5m2"]}
odd = {"scalar": torch.tensor(1.5), "empty": torch.zeros(2, 0, 3)}


def write_numpy() -> None:
    for number, name in enumerate(NUMPY):
        for order in "<>":
            for layout in "CF":
                array = typed[name].numpy()
                array = array.astype(array.dtype.newbyteorder(order), order=layout)
                file = record(f"{name}{ord(order)}{layout}.npy", {"(root)": typed[name]})
                with file.open("wb") as out:
                    np.lib.format.write_array(out, array, version=(number % 3 + 1, 0))
    long = {"long": torch.randn(300, 200).t(), "row": torch.randn(50_000)}
    tensors = {name: typed[name] for name in NUMPY} | odd | long
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    np.savez(record("stored.npz", tensors), **arrays)
    np.savez_compressed(record("deflated.npz", tensors), **arrays)
    # With this limit every size and offset goes into a zip64 record.
    limit, zipfile.ZIP64_LIMIT = zipfile.ZIP64_LIMIT, 1
    np.savez_compressed(record("zip64.npz", odd), **{name: arrays[name] for name in odd})
    zipfile.ZIP64_LIMIT = limit
    np.save(
        record("opaque.npy", {"(root)": typed["bfloat16"]}),
        typed["bfloat16"].view(torch.int16).numpy().view("V2"),
    )


class Tagged(torch.Tensor):
    pass


class Hostile:
    def __reduce__(self) -> tuple[object, ...]:
        return open, (str(folder / "executed"), "w")


def write_torch() -> None:
    base, waves = torch.randn(6, 8), typed["complex64"]
    views = {
        "transposed": base.t(),
        "stepped": base[1::2, 3:7:3],
        "expanded": base[2].expand(3, 8),
        "negated": base._neg_view(),
        "negated_int": typed["int32"]._neg_view(),
        "conjugated": waves.conj(),
        "imaginary": waves.clone().conj().imag,
        "parameter": torch.nn.Parameter(base),
        "subclass": base.as_subclass(Tagged),
    }
    old = {
        name: tensor
        for name, tensor in typed.items()
        if "float8" not in name and name not in ["uint16", "uint32", "uint64"]
    }
    for protocol in range(1, 6):
        tensors = typed | odd | views
        torch.save(tensors, record(f"zip{protocol}.pt", tensors), pickle_protocol=protocol)
        tensors = old | odd | views
        file = record(f"legacy{protocol}.pt", tensors)
        torch.save(tensors, file, pickle_protocol=protocol, _use_new_zipfile_serialization=False)
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    torch.save(model, record("module.pt", model.state_dict()))
    torch.save({("a", 1): base, 0.5: waves}, record("keys.pt", {"(a,1)": base, "0.5": waves}))
    nested: dict[object, object] = {"a": [base, {3: (waves,)}], "epoch": 4, "trap": Hostile()}
    nested["itself"] = nested
    torch.save(nested, record("nested.pt", {"a/0": base, "a/1/3/0": waves}))
    torch.save({"dense": base, "nested": torch.nested.nested_tensor([base])}, folder / "ragged.pt")


def write_safetensors() -> None:
    tensors = {name: tensor for name, tensor in typed.items() if name != "complex128"} | odd
    save_file(tensors, record("all.safetensors", tensors), metadata={"format": "pt"})
    (folder / "sharded").mkdir()
    homes = {}
    for number, name in enumerate(["float32", "int8"]):
        homes[name] = f"model-0000{number + 1}-of-00002.safetensors"
        save_file({name: typed[name]}, folder / "sharded" / homes[name])
    for path in ["sharded", "sharded/model.safetensors.index.json"]:
        index = record(path, {name: typed[name] for name in homes})
    index.write_text(json.dumps({"weight_map": homes}))


write_numpy()
write_torch()
write_safetensors()
finish()
