"""Writes HDF5 files with h5py and models with Keras, for Hdf5FilesTest."""

import os
import struct
import zipfile

import h5py
import numpy as np
from recorded import finish, folder, record

os.environ["KERAS_BACKEND"] = "torch"
import keras

rng = np.random.default_rng(5)
matrix = rng.standard_normal((13, 11)).astype("f4")


def arrays_in(file):
    """The numeric datasets and fields that h5py reads."""
    found = {}

    def add(name, values):
        for field in values.dtype.names or ():
            add(f"{name}/{field}", values[field])
        if values.dtype.kind in "biufc":
            found[name] = values

    with h5py.File(folder / file) as f:
        f.visititems(
            lambda name, node: add(name, np.asarray(node[()])) if hasattr(node, "shape") else None
        )
    return found


def write_types(f):
    for code in ["?", "i1", "u1", "<i2", ">u2", ">i4", "u4", "i8", "f2", ">f4", "f8", "c8", ">c16"]:
        f[f"types/{code}"] = np.abs(matrix * 9).astype(code)
    f["complex"] = matrix + 1j * matrix[::-1]
    f["scalar"] = 2.5
    f["empty"] = np.zeros((0, 3), "f4")
    f["null"] = h5py.Empty("f4")
    f["größe"] = np.array([-1, 3], h5py.enum_dtype({"low": -1, "high": 3}, "i4"))
    f["words"] = ["one", "two"]
    f["committed"] = np.dtype("f4")
    f.create_dataset("of committed type", data=matrix, dtype=f["committed"])
    inner = np.dtype([("flag", "?"), ("name", "S3")])
    rows = np.zeros(5, [("id", ">i2"), ("point", "f4", (2, 3)), ("inner", inner)])
    rows["id"], rows["point"], rows["inner"]["flag"][1] = range(5), rng.random((5, 2, 3)), True
    f.create_dataset("table", data=rows, chunks=(2,), compression="gzip")
    f["scalar"].attrs["region"] = f["complex"].regionref[1:3]
    for i in range(20):
        f["types"].attrs[f"setting {i}"] = i


def write_layouts(f):
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    f.create_dataset("compact", data=matrix, dcpl=compact)
    early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    f.create_dataset("early", data=matrix, chunks=(4, 4), maxshape=(20, 20), dcpl=early)
    f.create_dataset("unwritten", (3, 2), "f4", fillvalue=1.5)
    filters = {
        "plain": {},
        "gzip": {"compression": "gzip", "shuffle": True, "fletcher32": True},
        "lzf": {"compression": "lzf"},
    }
    limits = {"fixed": None, "larger": (40, 30), "rows": (None, 30), "columns": (20, None)}
    for kind, options in filters.items():
        f.create_dataset(f"{kind}/single", data=matrix.round(), chunks=matrix.shape, **options)
        f.create_dataset(f"{kind}/noise", data=matrix, chunks=(13, 1), **options)
        cube = rng.integers(0, 3, (3, 7, 40), "i2")
        f.create_dataset(f"{kind}/cube", data=cube, chunks=(1, 4, 32), **options)
        for name, limit in {**limits, "both": (None, None)}.items():
            gaps = f.create_dataset(
                f"{kind}/{name}",
                (13, 11),
                "f4",
                chunks=(2, 3),
                maxshape=limit,
                fillvalue=7,
                **options,
            )
            gaps[:2], gaps[7:, 4:] = matrix[:2], matrix[7:, 4:]
    for name, length, limit in [("paged", 4000, None), ("paged and growing", 140_000, (None,))]:
        long = f.create_dataset(name, (length,), "u1", chunks=(1,), maxshape=limit)
        long[[2, 300, 3100, length - 1]] = [1, 2, 3, 4]


for version in ["earliest", "latest"]:
    with h5py.File(folder / f"{version}.h5", "w", libver=version) as f:
        write_types(f)
        write_layouts(f)
    record(f"{version}.h5", arrays_in(f"{version}.h5"))
    with h5py.File(folder / f"small-{version}.h5", "w", libver=version) as f:
        f.create_dataset("g/a", data=matrix[:4, :4], chunks=(2, 3), compression=1)
        f["b"] = np.ones(2, [("x", "?"), ("y", "f2", (2,))])
        f["c"] = ["text"]
        f["g"].attrs["step"] = 3

with h5py.File(record("links.h5", dict.fromkeys(["g/w", "hard", "g/soft"], matrix)), "w") as f:
    f["g/w"] = matrix
    f["hard"] = f["g/w"]
    f["g/soft"] = h5py.SoftLink("w")
    f["g/cycle"] = f["/"]
    f["loop"] = h5py.SoftLink("/loop")
    f["dangling"] = h5py.SoftLink("/nothing")

letters = np.frombuffer(b"some weights!", "u1")
with h5py.File(record("checksummed.h5", {"w": letters}), "w") as f:
    f.create_dataset("w", data=letters, fletcher32=True)


def lz4_block(data):
    """A block of 15 to 269 literal bytes, after its size."""
    block = bytes([0xF0, len(data) - 15]) + data
    return struct.pack(">i", len(block)) + block


def bit_planes(values):
    bits = np.unpackbits(values.view("u1").reshape(len(values), -1), axis=1, bitorder="little")
    return np.packbits(bits.T, bitorder="little").tobytes()


# h5py lacks these filters, so their chunks are made here: a block, a shorter one, and a remainder.
row = np.arange(27, dtype="<u2") * 1001
sizes = struct.pack(">qi", row.nbytes, 32)
planes = [bit_planes(row[:16]), bit_planes(row[16:24])]
rest = row[24:].tobytes()
equal_blocks = [lz4_block(bit_planes(row[at : at + 8])) for at in (0, 8, 16)]
plugins = {
    "lz4": (32004, (32,), [sizes, lz4_block(row[:16].tobytes()), lz4_block(row[16:].tobytes())]),
    "bitshuffle": (32008, (0, 5, 2, 16, 0), [*planes, rest]),
    "both": (32008, (0, 5, 2, 8, 2), [struct.pack(">qi", row.nbytes, 16), *equal_blocks, rest]),
    "short block": (32008, (0, 5, 2, 16, 2), [sizes, *map(lz4_block, planes), rest]),
}
record("plugins.h5", dict.fromkeys(["lz4", "bitshuffle", "both"], row))
for name, (number, settings, parts) in plugins.items():
    with h5py.File(folder / ("short.h5" if name == "short block" else "plugins.h5"), "a") as f:
        options = {"compression": number, "compression_opts": settings}
        dataset = f.create_dataset(name, row.shape, row.dtype, allow_unknown_filter=True, **options)
        dataset.id.write_direct_chunk((0,), b"".join(parts))

with h5py.File(folder / "many.h5", "w", libver="latest") as f:
    f["w"] = [1]
    for i in range(30_000):
        f.id.links.create_hard(b"sample %d" % i, f.id, b"w")
    del f["sample 7"]
    f.attrs.update({f"curve {i}": np.full(1000, float(i)) for i in range(12)})

with h5py.File(folder / "elsewhere.h5", "w") as f:
    f["w"] = matrix
    f["link"] = h5py.ExternalLink("links.h5", "/g/w")
    f.create_dataset("external", data=matrix, external=str(folder / "values.raw"))
    mapping = h5py.VirtualLayout(matrix.shape, "f4")
    mapping[:] = h5py.VirtualSource("links.h5", "g/w", matrix.shape)
    f.create_virtual_dataset("virtual", mapping)


def write_variant(name, padding=0, **changes):
    """A file of things that are not read as tensors. Padding moves all its addresses."""
    with h5py.File(folder / f"{name}.mat", "w", userblock_size=512) as f:
        f["padding"] = ["x" * 5000] * padding
        f["a"], f["b"] = matrix, matrix
        f["words"] = ["one", changes.get("words", "two")]
        f["fixed"] = np.array([changes.get("fixed", b"ab")])
        ragged = f.create_dataset("ragged", (2,), h5py.vlen_dtype("f4"))
        ragged[1] = [1, changes.get("ragged", 2)]
        f.create_dataset("refs", data=[f[changes.get("refs", "a")].ref], dtype=h5py.ref_dtype)
        f.create_dataset("scaled", data=[1, changes.get("scaled", 2), 9], scaleoffset=0)
        f.create_dataset("vast", (10**15,), "f4", chunks=(8,), fillvalue=changes.get("vast", 0))
        f["alias"] = h5py.SoftLink(changes.get("alias", "/nothing"))
        f["a"].attrs["gain"] = [0.5, changes.get("gain", 1.5)]
        f["a"].attrs["curve"] = np.arange(40.0) * changes.get("curve", 1)
        f["b"].attrs.update(changes.get("extra", {}))
        del f["padding"]
    with open(folder / f"{name}.mat", "r+b") as raw:
        raw.write(f"MATLAB 7.3 MAT-file, Created on: day {padding}".encode())


write_variant("original")
write_variant("moved", padding=3)
write_variant("extra", extra={"scale": 2})
changed = {"words": "too", "fixed": b"ac", "ragged": 3, "refs": "b", "scaled": 3, "vast": 1}
for key, value in {**changed, "alias": "/other", "gain": 2.5, "curve": 2}.items():
    write_variant(key, **{key: value})

keras.utils.set_random_seed(1)
model = keras.Sequential(
    [keras.Input((8,)), keras.layers.Dense(16), keras.layers.Dense(12, dtype="bfloat16")]
)
weights = {
    f"layers/{name}/vars/{i}": variable.value
    for name, layer in zip(["dense", "dense_1"], model.layers, strict=True)
    for i, variable in enumerate(layer.weights)
}
model.save(record("model.keras", weights))
model.save(record("unzipped", weights), zipped=False)
model.save_weights(record("model.weights.h5", weights))
(folder / "sharded").mkdir()
record("sharded", weights)
model.save_weights(record("sharded/model.weights.json", weights), max_shard_size=600 / 2**30)
with (
    zipfile.ZipFile(folder / "model.keras") as stored,
    zipfile.ZipFile(record("deflated.keras", weights), "w", zipfile.ZIP_DEFLATED) as deflated,
):
    for member in stored.namelist():
        deflated.writestr(
            member, stored.read(member).replace(b'"date_saved": "2', b'"date_saved": "3')
        )

finish()
