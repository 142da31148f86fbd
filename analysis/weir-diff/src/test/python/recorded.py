"""Records what a format's own library reads from a file, for `LibraryFiles` to check.

The record is `expected.json`: file, tensor, and then dtype, shape and every value as a float.
"""

import json
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
_expected = {}


def record(file, tensors, dtypes=None):
    """Records the arrays or PyTorch tensors that `file` holds, and returns its path.

    `dtypes` gives the type that Weir should name where it is not the array's own, such as Q4_K.
    """
    _expected[file] = {
        name: {
            "dtype": (dtypes or {}).get(name) or _dtype(tensor),
            "shape": list(tensor.shape),
            "values": _values(tensor),
        }
        for name, tensor in tensors.items()
    }
    return folder / file


def finish():
    (folder / "expected.json").write_text(json.dumps(_expected))


def _dtype(tensor):
    return getattr(tensor.dtype, "name", None) or str(tensor.dtype).removeprefix("torch.")


def _values(tensor):
    if hasattr(tensor, "detach"):
        plain = tensor.detach().resolve_conj().resolve_neg()
        tensor = (plain.cdouble() if plain.is_complex() else plain.double()).numpy()
    flat = np.asarray(tensor).flatten()
    wide = flat.astype(np.complex128 if np.iscomplexobj(flat) else np.float64)
    return wide.view(np.float64).tolist()
