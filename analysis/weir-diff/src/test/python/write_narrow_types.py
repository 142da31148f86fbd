"""Has numpy, ml_dtypes and safetensors write every code of each narrow type, and odd npy files."""

import ml_dtypes
import numpy as np
import torch
from recorded import finish, folder, record
from safetensors.torch import save_file

BITS = {
    **dict.fromkeys(["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"], 8),
    **dict.fromkeys(["float8_e8m0fnu", "float8_e3m4", "float8_e4m3", "float8_e4m3b11fnuz"], 8),
    **{"float6_e2m3fn": 6, "float6_e3m2fn": 6, "float4_e2m1fn": 4},
    **{"int4": 4, "uint4": 4, "int2": 2, "uint2": 2},
}


def every_code(name):
    return np.arange(2 ** BITS[name], dtype=np.uint8).view(getattr(ml_dtypes, name)).reshape(2, -1)


(folder / "opaque").mkdir()
for name in BITS:
    codes = every_code(name)
    np.save(folder / "opaque" / name, np.asfortranarray(codes))
    with record(f"{name}.npy", {"(root)": codes}).open("wb") as out:
        header = {"descr": name, "fortran_order": False, "shape": codes.shape}
        np.lib.format.write_array_header_1_0(out, header)
        out.write(codes.tobytes())
for name, values in {
    "f1": every_code("float8_e5m2"),
    "V2": np.array([0.5, -3], ml_dtypes.bfloat16),
}.items():
    np.save(record(f"{name}.npy", {"(root)": values}), values)

every_byte = torch.arange(256).to(torch.uint8).view(2, -1)
float8s = {
    n: every_byte.clone().view(getattr(torch, n))
    for n in BITS
    if hasattr(torch, n) and BITS[n] == 8
}
nibbles = torch.stack([every_byte & 15, every_byte >> 4], -1).flatten(-2)
float4 = nibbles.numpy().view(ml_dtypes.float4_e2m1fn)
save_file(
    {**float8s, "float4": every_byte.view(torch.float4_e2m1fn_x2)},
    record("narrow.safetensors", {**float8s, "float4": float4}),
)

matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
arrays = {"(root)": matrix, "(root)#3": np.asfortranarray(matrix).astype(">i2")}
with record("several.npy", arrays).open("wb") as out:
    for array in (matrix, np.array(["a", "bc"]), arrays["(root)#3"]):
        np.save(out, array)

inner = np.dtype([("z", ml_dtypes.bfloat16), (("a title", "it's"), ">i4", (2,))], align=True)
fields = [("flag", "?"), ("caf\u00e9", "f8"), ("label", "U2"), ("inner", inner, (2,))]
table = np.zeros((2, 3), fields, order="F")
table["flag"], table["caf\u00e9"] = matrix % 2, matrix
table["inner"]["z"] = np.arange(12).reshape(2, 3, 2)
table["inner"]["it's"] = np.arange(24).reshape(2, 3, 2, 2)
columns = {name: table[name] for name in ("flag", "caf\u00e9")}
columns |= {f"inner/{name}": table["inner"][name] for name in inner.names}
np.save(record("table.npy", columns), table)

nested = {"w": matrix, "layers": [matrix.astype(ml_dtypes.bfloat16)], "step": 3}
np.save(record("dict.npy", {"w": matrix, "layers/0": nested["layers"][0]}), nested)
np.savez_compressed(
    record(
        "mixed.npz",
        {
            "x": matrix,
            "saved/w": matrix,
            **{f"table/{name}": each for name, each in columns.items()},
        },
    ),
    x=matrix,
    table=table,
    saved={"w": matrix},
    names=np.array(["a", "b"]),
    objects=np.array([None, "a"]),
    dates=np.array(["2020-01-01"], "M8[D]"),
)
finish()
