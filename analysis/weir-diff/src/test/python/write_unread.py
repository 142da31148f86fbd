"""Has PyTorch and numpy save what Weir does not read, beside a tensor that it does.

The folders `first` and `again` get two saves of the same values, and `other` one value changed.
"""

import argparse
import array
import datetime
import io
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
import torch.distributed.checkpoint as dcp

warnings.simplefilter("ignore")


def write(folder: Path, value: float) -> None:
    folder.mkdir()
    weight, changed = torch.ones(2), torch.tensor([1.0, value, 0.0, 4.0])
    parts = {
        "bits": changed.to(torch.uint8).view(torch.bits8),
        "read_sparse": changed.to_sparse(),
        "read_quantized": torch.quantize_per_tensor(changed, 0.5, 0, torch.qint8),
        "read_numpy": changed.numpy(),
        "read_long_numpy": np.append(np.zeros(20_000), value),
        "nested": torch.nested.nested_tensor([changed, weight]),
        "strings": np.array([str(value)]),
        "structured": changed.numpy().view([("a", "f4"), ("b", "f4")]),
        "scalars": list(changed.repeat(8).numpy()),
        "numpy_of_tensors": np.array([{"inner": changed}], dtype=object),
        "read_in_object": argparse.Namespace(inner=changed.numpy()),
        "array": array.array("f", changed.tolist()),
        "buffer": io.BytesIO(changed.numpy().tobytes()),
        "list": [changed.tolist() for _ in range(8)],
        "dictionary": {f"image{i}": i * value for i in range(100)},
    }
    # These differ between any two saves, and are not tensors.
    incidental = {"path": str(folder), "at": datetime.datetime.now(), "score": np.float64(value)}
    for name, part in parts.items():
        for protocol in (2, 5):
            saved = {"w": weight, "x": part, **incidental}
            torch.save(saved, folder / f"{name}{protocol}.pt", pickle_protocol=protocol)

    dcp.save({"x": changed}, checkpoint_id=folder / "read_trainer/model", no_dist=True)
    torch.save({"cpu": weight}, folder / "read_trainer/rng_state.pth")
    torch.save(argparse.Namespace(**incidental), folder / "read_trainer/training_args.bin")
    for name, tensors in {"early": (changed, weight), "late": (weight, changed)}.items():
        with (folder / f"{name}_in_a_row.pt").open("wb") as out:
            for tensor in (weight, *tensors, weight):
                archive = io.BytesIO()
                torch.save(tensor, archive)
                out.write(archive.getvalue())

    parameter = torch.nn.Parameter(weight)
    parameter.__dict__["main_grad"] = changed
    torch.save({"w": parameter}, folder / "read_attribute.pt")
    torch.save({"w": weight, "x": {changed: 1}}, folder / "read_key.pt")


for side, number in {"first": 1.0, "again": 1.0, "other": 2.0}.items():
    write(Path(sys.argv[1]) / side, number)
