"""Dense networks over a reader and a document."""

from dataclasses import replace
from typing import Any

import numpy as np

from bench.contest import CACHE, ROOT, Array, Call, Feature, Setup, Workload

Layer = tuple[Array, Array]
BLOG = ROOT / "examples" / "blog" / "models" / "blog"
BLOG_PASSES = [
    "split-concat-products",
    "fuse-contractions",
    "fuse-epilogues",
    "fuse-cells",
    "fold-constants",
    "lift-generators",
]


class OnnxGraph:
    """Builds a float graph whose inputs are matrices with any number of rows."""

    def __init__(self, **widths: int) -> None:
        self.widths = widths
        self.nodes: list[Any] = []
        self.constants: dict[str, Array] = {}

    def add(self, op: str, *operands: str | Array, **attributes: Any) -> str:
        from onnx import helper

        names = []
        for operand in operands:
            if not isinstance(operand, str):
                self.constants[name := f"w{len(self.constants)}"] = operand
            names.append(operand if isinstance(operand, str) else name)
        self.nodes.append(helper.make_node(op, names, [out := f"t{len(self.nodes)}"], **attributes))
        return out

    def layers(self, x: str, layers: list[Layer]) -> str:
        """ReLU comes between the layers."""
        for number, (weights, bias) in enumerate(layers):
            x = self.add("Gemm", self.add("Relu", x) if number else x, weights, bias)
        return x

    def serialize(self, output: str) -> bytes:
        from onnx import TensorProto, helper, numpy_helper

        def port(name: str, shape: list[str | int] | None) -> Any:
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        inputs = [port(name, [f"{name}_rows", width]) for name, width in self.widths.items()]
        weights = [numpy_helper.from_array(value, name) for name, value in self.constants.items()]
        graph = helper.make_graph(self.nodes, "model", inputs, [port(output, None)], weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        return bytes(model.SerializeToString())


def onnx_runtime(model: bytes, **feeds: Array) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, feeds)[0]


def openvino(model: bytes, precision: str | None, **feeds: Array) -> Call:
    """By default it takes the narrowest cells that the processor multiplies faster."""
    from openvino import Core

    core = Core()
    graph = core.read_model(model)
    graph.reshape({name: list(feed.shape) for name, feed in feeds.items()})
    hint = {"INFERENCE_PRECISION_HINT": precision} if precision else {}
    compiled = core.compile_model(graph, "CPU", {"INFERENCE_NUM_THREADS": 1, **hint})
    request = compiled.create_infer_request()
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True)[0]


def normal(seed: int, *shape: int, scale: float = 1.0) -> Array:
    return (np.random.default_rng(seed).normal(size=shape) * scale).astype(np.float32)


def random_layers(seed: int, *sizes: int) -> list[Layer]:
    return [
        (
            normal(seed + n, rows, columns, scale=rows**-0.5),
            normal(seed - n - 1, columns, scale=0.1),
        )
        for n, (rows, columns) in enumerate(zip(sizes, sizes[1:], strict=False))
    ]


def vectors(documents: Array, reader: Array) -> list[Feature]:
    return [
        Feature("d", f"tensor<float>(x[{documents.shape[1]}])", documents),
        Feature("u", f"tensor<float>(x[{reader.shape[1]}])", reader, "query"),
    ]


def typed_network(posts: Array, reader: Array, layers: list[Layer]) -> Setup:
    """The blog architecture as a person would type it, with the operands the other way round."""
    features, value = vectors(posts, reader), "concat(d, u, x)"
    for n, (weights, bias) in enumerate(layers):
        before, after = "xmhz"[n], "xmhz"[n + 1]
        sizes = dict(zip((before, after), weights.shape, strict=True))
        shape = ",".join(f"{name}[{sizes[name]}]" for name in sorted(sizes))
        cells = weights if before < after else weights.T
        features.append(Feature(f"w{n}", f"tensor<float>({shape})", cells, "constant"))
        features.append(Feature(f"b{n}", f"tensor<float>({after}[{len(bias)}])", bias, "constant"))
        value = f"b{n} + sum(w{n} * {f'relu({value})' if n else value}, {before})"
    scores = np.hstack([posts, reader.repeat(len(posts), 0)])
    for n, (weights, bias) in enumerate(layers):
        scores = (np.maximum(scores, 0) if n else scores) @ weights + bias
    return Setup(features, f"sum(sigmoid({value}))", expected=1 / (1 + np.exp(-scores[:, 0])))


def blog(count: int) -> Workload:
    """The model of examples/blog: concat(d[128], u[128]) -> 512 -> 128 -> 1."""
    import tensorflow.compat.v1 as tf

    checkpoint = tf.train.load_checkpoint(str(BLOG / "variables" / "variables"))
    layers = [
        (checkpoint.get_tensor(f"{name}/weights"), checkpoint.get_tensor(f"{name}/bias"))
        for name in ("hidden", "second", "final")
    ]
    posts, reader = normal(1, count, 128, scale=0.4), normal(2, 1, 128, scale=0.4)
    readers = reader.repeat(count, 0)
    # Products with the zeros that a ReLU leaves can be skipped, and so are not counted.
    active = (np.hstack([posts, readers]) @ layers[0][0] + layers[0][1] > 0).sum() / count

    def whole() -> bytes:
        graph = OnnxGraph(d=128, u=128)
        y = graph.add("Sigmoid", graph.layers(graph.add("Concat", "d", "u", axis=1), layers))
        return graph.serialize(y)

    def split(prepared: bool) -> Call:
        (weights, bias), rest = layers[0], layers[1:]
        graph = OnnxGraph(d=512 if prepared else 128, u=128)
        half = graph.add("Gemm", "u", weights[128:], bias)
        hidden = graph.add(
            "Add", "d" if prepared else graph.add("MatMul", "d", weights[:128]), half
        )
        y = graph.add("Sigmoid", graph.layers(graph.add("Relu", hidden), rest))
        return onnx_runtime(
            graph.serialize(y), d=posts @ weights[:128] if prepared else posts, u=reader
        )

    def tensorflow() -> Call:
        session = tf.Session(graph=tf.Graph())
        with session.graph.as_default():
            tf.saved_model.loader.load(session, ["serve"], str(BLOG))
        call = session.make_callable("y:0", ["input_d:0", "input_u:0"])
        return lambda: call(posts, readers)

    ours = Setup(vectors(posts, reader), model=str(BLOG), inputs={"input_d": "d", "input_u": "u"})
    variants = {
        f"rankex without {name}": replace(
            ours, disabled=[name], most_documents=48 if name == "fuse-contractions" else None
        )
        for name in BLOG_PASSES
    }
    variants |= {
        "rankex, reference evaluator": replace(ours, reference=True, most_documents=10),
        "rankex, two threads": replace(ours, threads=2),
        "rankex, typed by hand": typed_network(posts, reader, layers),
        "rankex, 131+125 → 509 → 127": typed_network(
            normal(3, count, 131), normal(4, 1, 125), random_layers(10, 256, 509, 127, 1)
        ),
    }
    return Workload(
        {
            "rankex": ours,
            "rankex, prepared": replace(ours, prepared=True),
            "rankex, top 10": replace(ours, best=10),
            "rankex, top 10, prepared": replace(ours, best=10, prepared=True),
        },
        {
            "ONNX Runtime": lambda: onnx_runtime(whole(), d=posts, u=readers),
            "OpenVINO in float": lambda: openvino(whole(), "f32", d=posts, u=readers),
            "TensorFlow": tensorflow,
        },
        variants,
        inexact={
            "OpenVINO, default precision": lambda: openvino(whole(), None, d=posts, u=readers)
        },
        by_hand={
            "ONNX Runtime, split by hand": lambda: split(False),
            "ONNX Runtime, split and prepared by hand": lambda: split(True),
        },
        flops=2 * (128 * 512 + active * 128 + 128),
    )


def two_tower(count: int) -> Workload:
    """Two towers of 256 -> 512 -> 128 and their dot product, exported as one graph."""
    item_tower, user_tower = random_layers(20, 256, 512, 128), random_layers(30, 256, 512, 128)
    items, user = normal(1, count, 256), normal(2, 1, 256)
    graph = OnnxGraph(d=256, u=256)
    products = graph.add("Mul", graph.layers("d", item_tower), graph.layers("u", user_tower))
    model = graph.serialize(graph.add("ReduceSum", products, np.array([1])))
    CACHE.mkdir(parents=True, exist_ok=True)
    (path := CACHE / "two_tower.onnx").write_bytes(model)

    def tower(x: Array, layers: list[Layer]) -> Array:
        (w0, b0), (w1, b1) = layers
        return np.asarray(np.maximum(x @ w0 + b0, 0) @ w1 + b1)

    embeddings = tower(items, item_tower)

    def split() -> Call:
        half = OnnxGraph(d=128, u=256)
        scores = half.add("Gemm", "d", half.layers("u", user_tower), transB=1)
        return onnx_runtime(half.serialize(scores), d=embeddings, u=user)

    ours = Setup(vectors(items, user), model=str(path), inputs={"d": "d", "u": "u"})
    return Workload(
        {
            "rankex, prepared": replace(ours, prepared=True),
            "rankex, top 10, prepared": replace(ours, best=10, prepared=True),
            "rankex": ours,
        },
        {"ONNX Runtime": lambda: onnx_runtime(model, d=items, u=user.repeat(count, 0))},
        by_hand={
            "ONNX Runtime, split and prepared by hand": split,
            "NumPy: one tower, then sgemv": lambda: lambda: embeddings @ tower(user[0], user_tower),
        },
    )
