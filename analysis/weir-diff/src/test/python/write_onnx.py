"""Writes ONNX files with the onnx library, for OnnxFileTest."""

import struct

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from recorded import finish, folder, record

random = np.random.default_rng(0)
tensor = numpy_helper.from_array


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def graph(nodes=(), initializers=(), sparse=()):
    return helper.make_graph(nodes, "g", [], [], initializers, sparse_initializer=sparse)


def save(message, name):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(message if isinstance(message, bytes) else message.SerializeToString())


def save_model(name, *parts, **options):
    save(helper.make_model(graph(*parts), **options), name)


def write_every_type():
    raw, typed = [], []
    for kind, number in TensorProto.DataType.items():
        if kind in ("UNDEFINED", "STRING"):
            continue
        dtype = helper.tensor_dtype_to_np_dtype(number)
        # An odd length leaves part of a packed byte unused.
        if "INT" in kind:
            values = np.frombuffer(random.bytes(15 * 8), np.int64).astype(dtype)
        elif "COMPLEX" in kind:
            values = (normal(15) + 1j * normal(15)).astype(dtype)
        else:
            values = (normal(15) > 0) if kind == "BOOL" else normal(15)
            values = (np.abs(values) if "E8M0" in kind else values).astype(dtype)
        raw.append(tensor(values.reshape(3, 5), kind))
        typed.append(helper.make_tensor(kind, number, [3, 5], values))
        assert not typed[-1].HasField("raw_data")
    typed.append(helper.make_tensor("long", TensorProto.INT64, [20_000], range(-9, 19_991)))
    typed.append(helper.make_tensor("empty", TensorProto.FLOAT, [2, 0], []))
    for name, tensors in (("raw.onnx", raw), ("typed.onnx", typed)):
        save_model(name, [], tensors)
        record(name, {each.name: numpy_helper.to_array(each) for each in tensors})


def write_every_place():
    """Writes a model, and for each of its tensors a copy in which only that one is changed."""
    names = "weight inner inner#2 deep learned sparse coordinates constant scalar list"
    names += " filled/value score/coefficients Scale/factor many/tensors/0 many/tensors/1"
    arrays = {name: normal(3) for name in names.split()} | {"scalar": normal()}

    def sparse(name, values, indices):
        return helper.make_sparse_tensor(tensor(values, name), tensor(np.array(indices)), [2, 4])

    def build(a):
        def node(operator, output, **attributes):
            return helper.make_node(operator, [], [output], **attributes)

        loop = node("Loop", "looped", body=graph([], [tensor(a["deep"], "deep")]))
        nodes = [
            node("Constant", "constant", value=tensor(a["constant"])),
            node("Constant", "scalar", value_float=float(a["scalar"])),
            node("Constant", "list", value_floats=a["list"].tolist()),
            node("ConstantOfShape", "filled", value=tensor(a["filled/value"])),
            node("Custom", "many", tensors=[tensor(a[f"many/tensors/{i}"]) for i in range(2)]),
            node(
                "LinearRegressor",
                "score",
                domain="ai.onnx.ml",
                coefficients=a["score/coefficients"].tolist(),
            ),
            node(
                "If",
                "chosen",
                else_branch=graph([], [tensor(a["inner"], "inner")]),
                then_branch=graph([loop], [tensor(a["inner#2"], "inner")]),
            ),
        ]
        factor = node("Constant", "factor", value=tensor(a["Scale/factor"]))
        sparse_ones = [
            sparse("sparse", a["sparse"], [1, 4, 7]),
            sparse("coordinates", a["coordinates"], [[0, 1], [1, 0], [1, 3]]),
        ]
        model = helper.make_model(
            graph(nodes, [tensor(a["weight"], "weight")], sparse_ones),
            functions=[helper.make_function("local", "Scale", [], ["factor"], [factor], [])],
        )
        model.training_info.add().algorithm.initializer.append(tensor(a["learned"], "learned"))
        return model

    save(build(arrays), "places.onnx")
    for i, name in enumerate(arrays):
        save(build(arrays | {name: np.asarray(arrays[name] + 1)}), f"changed/{i}.onnx")
    dense = {name: np.zeros((2, 4), np.float32) for name in ("sparse", "coordinates")}
    for name, values in dense.items():
        values.flat[[1, 4, 7]] = arrays[name]
    record("places.onnx", arrays | dense)
    save_model("repeated.onnx", [], [], [sparse("s", normal(2), [4, 4])])
    save_model("outside.onnx", [], [], [sparse("s", normal(2), [1, 8])])
    huge = sparse("s", normal(1), [0])
    huge.dims[:] = [2**30]
    save_model("huge.onnx", [], [], [huge] * 5)


def write_external_data():
    arrays = {"a": normal(4, 4), "b": normal(8).astype(np.float16)}
    for name, options in {
        "one": {"location": "data/weights"},
        "many": {"all_tensors_to_one_file": False},
    }.items():
        (folder / name / "data").mkdir(parents=True)
        model = helper.make_model(graph([], [tensor(v, k) for k, v in arrays.items()]))
        path = folder / name / "model.onnx"
        onnx.save(model, path, save_as_external_data=True, size_threshold=0, **options)
        record(name, arrays)
    for name, location, offset, filler in [
        ("padded", "weights", 4096, b"\0"),
        ("leftover", "weights", 4096, b"\1"),
        ("escaping", "../padded/weights", 4096, b"\0"),
        ("short", "weights", 4100, b"\0"),
    ]:
        external = tensor(arrays["a"], "a")
        save(filler * 4096 + external.raw_data, f"{name}/weights")
        set_external_data(external, location, offset)
        external.ClearField("raw_data")
        save_model(f"{name}/model.onnx", [], [external])


def write_test_data():
    x, y = normal(2, 3), np.arange(3)
    nested = numpy_helper.from_list([[x], [x]], "nested")
    for name, message, tensors in [
        ("input_0", tensor(x, "x"), {"x": x}),
        ("nameless", tensor(y), {"(root)": y}),
        ("sequence", numpy_helper.from_list([x, x + 1], "s"), {"s/0": x, "s/1": x + 1}),
        ("nested", nested, {"nested/0/0": x, "nested/1/0": x}),
        ("optional", numpy_helper.from_optional(x, "o"), {"o/0": x}),
        # The library packs numbers and not sizes, and other writers do the opposite.
        (
            "unpacked",
            b"\x0a\x01\x03\x10\x01" + b"".join(b"\x25" + struct.pack("<f", v) for v in y),
            {"(root)": y.astype(np.float32)},
        ),
        ("mixed", b"\x08\x03\x10\x07\x38\x00\x3a\x02\x01\x02", {"(root)": y}),
    ]:
        save(message, f"data/{name}.pb")
        record(f"data/{name}.pb", tensors)
    save(numpy_helper.from_dict({np.int64(1): x, np.int64(2): x}, "m"), "map.pb")
    save(tensor(x, "x"), "others/input_0.pb")
    save(b"\x08\x01\x12\x04\x12\x02\x0a\x00", "others/saved_model.pb")
    save(tensor(x, "x").SerializeToString()[:-1], "cut/input_0.pb")


def write_graphs():
    weight = tensor(normal(3), "w")

    def write(name, operator="Elu", alpha=0.5, word="a", extra=b"", **options):
        node = helper.make_node(operator, ["w"], ["y"], name, name, alpha=alpha)
        words = helper.make_tensor("words", TensorProto.STRING, [1], [word.encode()])
        model = helper.make_model(graph([node], [weight, words]), **options)
        save(model.SerializeToString() + extra, f"graphs/{name}.onnx")

    save_model("bare.onnx", [helper.make_node("Relu", ["x"], ["y"])])
    write("base")
    write("resaved", producer_name="other", producer_version="2", doc_string="text")
    write("attribute", alpha=0.25)
    write("operator", operator="LeakyRelu")
    write("word", word="b")
    write("later_field", extra=b"\xa2\x06\x04data")


def write_constants():
    def constant(name, values):
        return helper.make_node("Constant", [], [name], value=tensor(values))

    def folded(name, sources):
        value = helper.make_empty_tensor_value_info(name)
        value.metadata_props.add(key="pkg.onnxscript.optimizer.folded_from", value=str(sources))
        return value

    nodes = [
        constant("offsets", normal(2)),
        constant("kernel", normal(2, 2)),
        helper.make_node("MatMul", ["offsets", "kernel"], ["y"]),
        helper.make_node("Reshape", ["y", "shape"], ["z"]),
    ]
    stored = {"shape": np.arange(2), "unused": np.arange(2), "mask": normal(2), "val": normal(2)}
    whole = graph(nodes, [tensor(values, name) for name, values in stored.items()])
    whole.value_info.extend([folded("mask", ["arange", "ge"]), folded("val", ["fc.weight"])])
    save(helper.make_model(whole), "constants.onnx")


def write_quantized():
    """Writes each operator's weights as ONNX Runtime's quantizers do, and their source."""
    source, stored, nodes = {}, [], []

    def store(**arrays):
        stored.extend(tensor(np.asarray(values), name) for name, values in arrays.items())
        return list(arrays)

    def quantize(name, weight, axes, levels=127, dtype=np.int8):
        """Stores a weight with one scale for each run along some axes."""
        source[name] = weight
        scale = np.abs(weight).max(axes, keepdims=True) / np.float32(levels - 3)
        codes = (np.rint(weight / scale) + 3).astype(dtype)
        parts = codes, scale.squeeze(axes), np.full(scale.squeeze(axes).shape, 3).astype(dtype)
        names = (name + suffix for suffix in ("_quantized", "_scale", "_zero_point"))
        return store(**dict(zip(names, parts, strict=True)))

    def add(operator, inputs, **attributes):
        output = f"value{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def bias(name, weight):
        scales = numpy_helper.to_array(next(t for t in stored if t.name == weight[1]))
        source[name] = normal(len(scales))
        codes = np.rint(source[name] / (scales * np.float32(0.05))).astype(np.int32)
        return store(**{name + "_quantized": codes})

    x = ["x", *store(x_scale=np.float32(0.05), x_zero_point=np.uint8(128))]
    add("DequantizeLinear", quantize("default_axis", normal(16, 16), 0))
    int4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)
    add("DequantizeLinear", quantize("int4", normal(16, 16), 1, 7, dtype=int4), axis=0)
    table = quantize("table", normal(16, 16), (0, 1))
    add("DequantizeLinear", [add("Gather", [table[0], "ids"]), *table[1:]])
    dynamic = quantize("dynamic", normal(16, 16), 0)
    product = add("Cast", [add("MatMulInteger", ["x", dynamic[0], "", dynamic[2]])], to=1)
    add("Mul", [product, add("Mul", ["computed_scale", dynamic[1]])])
    add("QLinearMatMul", x + quantize("matmul", normal(16, 16), 0) + x[1:])
    conv = quantize("conv", normal(4, 4, 4, 4), (1, 2, 3))
    add("QLinearConv", x + conv + x[1:] + bias("conv_bias", conv))
    gemm = quantize("gemm", normal(16, 16), 1)
    add("QGemm", x + gemm + bias("gemm_bias", gemm) + x[1:], domain="com.microsoft", transB=1)
    fused = quantize("attention", normal(16, 48), 0)
    inputs = ["x", fused[0], "", x[1], fused[1], "", x[2], fused[2]]
    add("QAttention", inputs, domain="com.microsoft")
    token = quantize("token", normal(16, 16), (0, 1))
    add("QLinearConcat", x[1:] + x + token, domain="com.microsoft")
    fill = quantize("fill", normal(16, 16), (0, 1))
    add("QLinearWhere", ["mask", *x, *fill, *x[1:]], domain="com.microsoft")
    lstm = quantize("lstm", normal(2, 16, 16), 1)
    source["lstm"] = source["lstm"].swapaxes(1, 2)
    add("DynamicQuantizeLSTM", ["x", lstm[0], *[""] * 6, *lstm[1:]], domain="com.microsoft")

    # The last of each column's three blocks is padded, and so are its zero points.
    source["nbits"] = normal(40, 8)
    blocks = np.pad(source["nbits"].T, [(0, 0), (0, 8)]).reshape(8, 3, 16)
    scales = np.ptp(blocks, axis=2, keepdims=True) / np.float32(14)
    zeros = np.rint(-blocks.min(2, keepdims=True) / scales)
    codes = (np.rint(blocks / scales) + zeros).astype(np.uint8)
    zeros = np.pad(zeros[..., 0], [(0, 0), (0, 1)]).astype(np.uint8)
    packed = store(
        nbits_Q4=codes[..., ::2] | codes[..., 1::2] << 4,
        nbits_scales=scales.flatten(),
        nbits_zero_points=zeros[:, ::2] | zeros[:, 1::2] << 4,
    )
    add("MatMulNBits", ["x", *packed], domain="com.microsoft", K=40, N=8, bits=4, block_size=16)

    save_model("quantized.onnx", nodes, stored)
    save_model("source.onnx", [], [tensor(values, name) for name, values in source.items()])
    save_model("scaled.onnx", [], [tensor(values * 2, name) for name, values in source.items()])


write_every_type()
write_every_place()
write_external_data()
write_test_data()
write_graphs()
write_constants()
write_quantized()
finish()
