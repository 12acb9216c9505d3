"""The cases that record_ops.py records: for each, a function of placeholders and their values."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

raw = tf.raw_ops
random = np.random.default_rng(1)
INF, NAN = np.inf, np.nan
UNARY = """
    Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Erfc Exp Expm1 Floor Inv IsFinite
    IsInf IsNan LeakyRelu Log Log1p Neg Reciprocal Relu Relu6 Rint Round Rsqrt Selu Sigmoid Sign Sin
    Sinh Softplus Softsign Sqrt Square Tan Tanh
"""
BINARY = """
    Add AddV2 Atan2 Div DivNoNan Equal FloorDiv FloorMod Greater GreaterEqual Less LessEqual Maximum
    Minimum Mod Mul MulNoNan NotEqual Pow RealDiv SquaredDifference Sub TruncateDiv TruncateMod
    Xdivy Xlog1py Xlogy
"""


@dataclass
class Case:
    name: str
    function: Callable[..., Any]
    inputs: list[Any]
    # What TensorFlow runs instead, where it has no kernel for the function on a CPU.
    equivalent: Callable[..., Any] | None = None
    fails: bool = False
    old_control_flow: bool = False


Cases = Iterator[Case]


def case(name: str, function: Callable[..., Any], *inputs: Any, **options: Any) -> Case:
    return Case(name, function, [np.asarray(value) for value in inputs], **options)


def positional(name: str, *operands: Any, **attributes: Any) -> Any:
    function = getattr(raw, name)
    names = inspect.signature(function).parameters
    return function(**dict(zip(names, operands, strict=False)), **attributes)


def op(name: str, *operands: Any, fails: bool = False, keep: int = 9, **attributes: Any) -> Case:
    """One raw operation. Operands that are arrays are fed, and any others are constants."""

    def function(*fed: Any) -> Any:
        feeds = iter(fed)
        values = [next(feeds) if isinstance(x, np.ndarray) else x for x in operands]
        results = tf.nest.flatten(positional(name, *values, **attributes))
        return results[:keep]

    return case(name, function, *(x for x in operands if isinstance(x, np.ndarray)), fails=fails)


def as_op(name: str, *operands: Any) -> Any:
    """A node that is written to the file as the operation `name`, with these operands."""
    result = tf.identity_n(list(operands))[0]
    result.op._set_attr("_op", tf.AttrValue(s=name.encode()))
    return result


def f(*shape: int) -> Any:
    return np.asarray(random.normal(size=shape).round(2), np.float32)


def floats(*values: Any) -> Any:
    return np.array(values, np.float32)


def ints(*values: Any) -> Any:
    return np.array(values, np.int32)


def longs(*values: Any) -> Any:
    return np.array(values, np.int64)


def flags(*shape: int) -> Any:
    return np.asarray(random.random(shape) < 0.5)


def below(limit: int, *shape: int) -> Any:
    return np.asarray(random.integers(limit, size=shape), np.int32)


def elementwise() -> Cases:
    edges = floats(
        -INF, -30, -2.5, -1, -0.5, -1e-6, 0, 1e-6, 0.3, 0.5, 1, 1.5, 2.5, 7, 30, INF, NAN
    )
    for name in UNARY.split():
        yield op(name, edges)
    for name in ["Asinh", "Atanh", "Digamma", "Erfc", "Expm1", "Lgamma", "Log1p", "Softplus"]:
        yield op(name, np.array([-4.6, -0.3, -1e-9, 3e-5, 0.4, 0.9, 3.9, 4.1, 9.0, 170.5]))
    for name in ["Abs", "Neg", "Relu", "Relu6", "Sign", "Square"]:
        yield op(name, ints(-7, 0, 3, 9))
    yield op("LeakyRelu", f(5), alpha=1.5)
    yield op("Erfinv", floats(-1.5, -1, -0.999, -0.3, 0, 1e-6, 0.6, 1))
    yield op("Erfinv", np.array([-0.999999, 1e-5, 0.49, 0.9]))
    yield op("Ndtri", np.array([1e-6, 0.2, 0.97]))
    for name in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        yield op(name, ints([-(2**31)], [-6], [0], [77], [2**31 - 1]), ints(-1, 12, 2**30 + 5))
        yield op(name, longs(2**51 + 3, -9), [5])
        yield op(name, np.array([200, 7], np.uint8), np.array([129], np.uint8))
    for name in ("LeftShift", "RightShift"):
        yield op(name, ints([-77], [5]), ints(0, 3, 20))
    yield op("Invert", ints(-3, 0, 8))
    yield op("Invert", np.array([0, 200], np.uint8))
    yield op("LogicalNot", flags(5))
    yield op("Tanh", f(2, 3).astype(np.float16))
    for name in ("Softmax", "LogSoftmax"):
        yield op(name, f(2, 3, 4) * 100)
        yield op(name, f(3, 1))

    a, b = floats([-3.5], [0], [2], [NAN]), floats(-2, 0, 0.5, 2, NAN)
    for name in BINARY.split():
        yield op(name, a, b)
    for name in [
        "AddV2",
        "Div",
        "FloorDiv",
        "FloorMod",
        "Less",
        "Maximum",
        "Mod",
        "Mul",
        "TruncateDiv",
    ]:
        yield op(name, ints([-7], [0], [6], [7]), ints(-3, 2, 7))
    yield op("Pow", ints(-2, 0, 3), ints(3, 0, 4))
    yield op("Pow", ints(2), ints(-1), fails=True)
    yield op("FloorDiv", ints(1, 2), ints(1, 0), fails=True)
    yield op("FloorMod", longs(2**52 + 1, -(2**52) - 1), longs(1000003))
    yield op("Mul", np.array([100, -100], np.int8), np.array([3], np.int8))
    yield op("Sub", np.array([1, 200], np.uint8), np.array([2], np.uint8))
    yield op("Sub", f(), f(2, 1, 3))
    yield op("Equal", f(2), f(3), incompatible_shape_error=False)
    yield op("Equal", np.array(["a", "é", ""]), "é")
    yield op("ApproximateEqual", floats(1, 2), floats(1.05, 2.2), tolerance=0.1)
    yield op("LogicalAnd", flags(3, 1), flags(4))
    yield op("LogicalOr", flags(3, 1), flags(4))
    yield op("ClipByValue", f(6), -0.5, 0.25)
    yield op("BiasAdd", f(2, 3, 4), f(4))
    yield op("BiasAdd", f(2, 3, 2, 2), f(3), data_format="NCHW")
    yield op("BiasAddV1", f(2, 3), f(3))
    yield case("AddN", lambda *xs: tf.add_n(xs), f(3), f(3), f(3))
    yield case("AccumulateNV2", lambda *xs: raw.AccumulateNV2(inputs=xs, shape=[3]), f(3), f(3))
    yield op("Select", flags(3), f(3, 2), f(3, 2))
    yield op("Select", flags(), f(2), f(2))
    yield op("SelectV2", flags(3), floats([NAN], [1]), f(3))
    # A float that is the only element is rounded like any other before it is compared.
    yield case("Floor", lambda x: tf.floor(x * 10), floats(0.7))
    yield case("Equal", lambda x: tf.equal(x * 3, np.float32(0.1) * 3), floats(0.1))
    for source, target in [
        (floats(-2.7, 0, 0.9, 130.5), tf.int32),
        (floats(-1, 0, NAN), tf.bool),
        (ints(-200, 5, 300), tf.uint8),
        (ints(-200, 5, 300), tf.int8),
        (ints(2**24 + 1, -3), tf.float32),
        (longs(2**53, -5), tf.float64),
        (flags(4), tf.int64),
        (np.array([0.1, 1e-60]), tf.float32),
        (f(), tf.float64),
    ]:
        yield op("Cast", source, target)
    yield op("FakeQuantWithMinMaxArgs", f(9) * 4)
    yield op("FakeQuantWithMinMaxArgs", f(9), min=-0.4, max=1.0, num_bits=3, narrow_range=True)
    yield op("FakeQuantWithMinMaxVars", f(9), -1.0, 0.7)
    yield op("FakeQuantWithMinMaxVarsPerChannel", f(4, 2), [-1.0, 0.1], [0.7, 2.0], num_bits=4)


def far_corners() -> Cases:
    yield op("Ndtri", floats(0, 1e-37, 1e-30, 1e-10, 0.5, 1, 2))
    yield op("Ndtri", np.array([1e-300, 1e-30, 1 - 1e-15]))
    yield op("Digamma", floats(0, -0.0, -1, 1e-30))
    yield op("FakeQuantWithMinMaxVars", floats(0.3, -0.3), 0.0, 0.0)
    yield op("FakeQuantWithMinMaxVarsPerChannel", floats([0.3, 0.3]), [0.0, -1.0], [0.0, 1.0])
    for dtype in (np.uint8, np.int8, np.uint16):
        yield op("Mean", np.array([100, 127, 120], dtype), 0)
    yield op("Mean", ints(2**30, 2**30, 2**30 + 7), 0)
    yield op("Cast", longs(-1, 2**32 + 5), DstT=tf.uint32)

    image = np.arange(96, dtype=np.float32).reshape(2, 2, 6, 4) / 50
    kernel = np.arange(24, dtype=np.float32).reshape(1, 3, 4, 2) / 10 - 1
    steps = [1, 1, 1, 1]
    yield op("Conv", image, kernel, [1, 1, 2, 1], "SAME")
    yield op("Conv", image[None], kernel, steps, "VALID", batch_dims=2, dilations=[1, 1, 2, 1])
    grouped = {"strides": steps, "padding": "SAME"}
    yield case(
        "Conv",
        lambda x, w: raw.Conv(input=x, filter=w, groups=2, **grouped),
        image,
        kernel[:, :, :2],
        equivalent=lambda x, w: raw.Conv2D(input=x, filter=w, **grouped),
    )

    keys, values = longs(4, -2), floats(0.5, 1.5)

    def find(make: Callable[[], Any], stored: Callable[[], Any], x: Any) -> Any:
        table = make()
        fill = positional("LookupTableImportV2", table, *stored())
        tf.add_to_collection(tf.GraphKeys.TABLE_INITIALIZERS, fill)
        return [
            positional("LookupTableFindV2", table, x, 9.0),
            raw.LookupTableSizeV2(table_handle=table),
        ]

    def buckets() -> Any:
        """What a dense table with one deleted entry stores."""
        with tf.Graph().as_default(), tf.Session() as session:
            table = tf.lookup.experimental.DenseHashTable(tf.int64, tf.float32, 9.0, -1, -3, 8)
            session.run(table.insert([*keys, 0], [*values, 7.0]))
            session.run(table.remove(longs(0)))
            stored = session.run(table.export())
        # As from a checkpoint, their shapes are not known when the graph is built.
        return [tf.placeholder_with_default(part, None) for part in stored]

    def dense(name: str, **attributes: Any) -> Any:
        make = partial(positional, name, np.int64(-1), np.int64(-3), tf.float32, **attributes)
        return partial(find, make, buckets)

    def plain(name: str, **attributes: Any) -> Any:
        make = partial(positional, name, tf.int64, tf.float32, **attributes)
        return partial(find, make, lambda: (keys, values))

    # A table without a name lasts for one run of a session, which is too short to fill and read it.
    named_dense = dense("MutableDenseHashTableV2", shared_name="dense")
    named_plain = plain("HashTableV2", shared_name="plain")
    asked = longs(-2, 0, 4)
    yield case("MutableDenseHashTableV2", named_dense, asked)
    for name in ("AnonymousHashTable", "AnonymousMutableHashTable"):
        yield case(name, plain(name), asked, equivalent=named_plain)
    name = "AnonymousMutableDenseHashTable"
    yield case(name, dense(name), asked, equivalent=named_dense)


def reductions() -> Cases:
    for name in ["EuclideanNorm", "Max", "Mean", "Min", "Prod", "Sum"]:
        yield op(name, f(2, 3, 4), [0, -1])
        yield op(name, f(2, 3), 1, keep_dims=True)
        yield op(name, below(9, 2, 3) - 4, [1])
    for name in ["Max", "Mean", "Prod", "Sum"]:
        yield case(name, partial(lambda n, x: positional(n, x[:, :0], 1), name), f(2, 3))
        yield case(name, partial(lambda n, x: positional(n, tf.tile(x, [1, 3]), 1), name), f(2, 1))
    yield op("Sum", f(2, 3), [0, 1])
    for name in ("All", "Any"):
        yield op(name, flags(4, 2), 1)
    for name in ("ArgMax", "ArgMin"):
        yield op(name, below(3, 4, 5).astype(np.float32), -1)
        yield op(name, below(3, 4, 5), 0, output_type=tf.int32)
    yield op("L2Loss", f(2, 3))
    yield op("SoftmaxCrossEntropyWithLogits", f(2, 3), floats([0, 1, 0], [0.5, 0.2, 0.3]))
    yield op("SparseSoftmaxCrossEntropyWithLogits", f(2, 3), ints(2, 0))

    for left, right in itertools.product([False, True], repeat=2):
        yield op("MatMul", f(3, 3), f(3, 3), transpose_a=left, transpose_b=right)
        yield op("BatchMatMulV2", f(2, 1, 3, 3), f(4, 3, 3), adj_x=left, adj_y=right)
    yield op("MatMul", f(2, 1), f(1, 3))
    yield op("MatMul", f(1, 4), f(4, 1))
    yield op("MatMul", below(9, 2, 3), below(9, 3, 2))
    yield op("SparseMatMul", f(2, 3), f(3, 2))
    yield op("BatchMatMul", f(2, 2, 3), f(2, 3, 4))
    yield op("BatchMatMulV3", f(2, 2, 3), f(3, 4), tf.float32)
    weights = f(9, 9)
    yield case("MatMul", lambda x: tf.matmul(x @ weights, weights, transpose_b=True), f(2, 9))
    yield case("MatMul", lambda x: reduce(tf.matmul, [weights / 3] * 40, x), f(2, 9))
    equations: dict[str, list[tuple[int, ...]]] = {
        "bqhd,bkhd->bhqk": [(2, 3, 2, 4), (2, 5, 2, 4)],
        "...ij,...jk->...ik": [(2, 1, 2, 3), (4, 3, 2)],
        "i,j->ji": [(2,), (3,)],
        "ab,cd->a": [(2, 3), (2, 2)],
        "iij->ji": [(3, 3, 2)],
        "ii->": [(3, 3)],
    }
    for equation, shapes in equations.items():
        einsum = partial(lambda e, *xs: raw.Einsum(inputs=xs, equation=e), equation)
        yield case("Einsum", einsum, *(f(*shape) for shape in shapes))


def shapes() -> Cases:
    x = f(2, 3, 4)
    for name in ["OnesLike", "Rank", "Shape", "Size", "ZerosLike"]:
        yield op(name, x)
    yield op("Shape", x, out_type=tf.int64)
    yield case("ShapeN", lambda *xs: tf.shape_n(list(xs)), x, f(5))
    yield op("BroadcastArgs", [3, 1], [4])
    yield op("Fill", [2, 3], f())
    yield op("Range", 9, -2, -3)
    yield op("Range", 0.5, 2.0, 0.4)
    yield op("LinSpace", f(), f(), 5)
    yield op("BroadcastTo", f(3, 1), [2, 3, 4])
    yield op("ExpandDims", x, -2)
    for shape in ([4, -1], [3, 2, 2, 2], [24], [2, 1, 12], [6, 4]):
        yield op("Reshape", x, shape)
    yield case("Reshape", lambda x: tf.reshape(tf.transpose(x), [6, 4]), x)
    yield case("Reshape", lambda x: tf.reshape(tf.broadcast_to(x, [4, 3]), [2, 6]), f(3))
    yield op("Squeeze", f(1, 3, 1))
    yield op("Squeeze", f(1, 3, 1), axis=[-1])
    yield op("Tile", f(2, 1, 3), [2, 3, 1])
    yield op("Transpose", x, [2, 0, 1])
    yield op("ConjugateTranspose", f(3, 3), [1, 0])
    yield op("ReverseV2", x, [0, -1])
    yield op("Roll", x, [1, -5], [1, 2])
    yield op("Slice", x, [1, 0, 1], [1, -1, 2])
    yield op("Slice", x, ints(0, 1, 1), [2, 2, 2])
    yield op("Slice", x, [0, 0, 0], ints(1, 2, 3))
    yield op("Slice", x, ints(0, 2, 0), [2, 2, 2], fails=True)
    for index in (
        np.s_[1],
        np.s_[..., -1],
        np.s_[:, None, 1:, ::-2],
        np.s_[-9:9, 2:0:-1],
        np.s_[1, 2, 3],
    ):
        yield case("StridedSlice", partial(lambda i, x: x[i], index), x)
    yield case("StridedSlice", lambda x, i: [x[:, i], x[:, :, :i], x[:, i:]], x, ints(-2)[0])
    yield case("StridedSlice", lambda x, i: x[i], x, ints(2)[0], fails=True)
    yield op("Split", -1, x, 2)
    yield op("SplitV", x, [1, -1, 1], 2, 3)
    yield op("Unpack", x, 3, axis=-2)
    yield case("Pack", lambda *xs: tf.stack(xs, -1), f(2), f(2), f(2))
    yield case("Pack", lambda *xs: tf.stack(xs), f(), f())
    yield case(
        "ConcatV2", lambda a, b: tf.concat([a, tf.ones([2, 2]), b, a[:, :0]], -1), f(2, 3), f(2, 1)
    )
    yield case(
        "Concat", lambda *xs: raw.Concat(concat_dim=0, values=xs), below(9, 1, 2), below(9, 2, 2)
    )
    yield op("Pad", f(2, 1, 3), [[1, 0], [2, 1], [0, 2]])
    yield op("PadV2", f(2, 3), [[1, 0], [0, 2]], f())
    for mode in ("REFLECT", "SYMMETRIC"):
        yield op("MirrorPad", f(3, 4), [[2, 1], [0, 3]], mode)
    yield op("SpaceToBatchND", f(2, 3, 5, 2), [2, 3], [[0, 1], [1, 0]])
    yield op("BatchToSpaceND", f(12, 2, 2, 2), [2, 3], [[0, 1], [2, 0]])
    yield op("SpaceToDepth", f(1, 4, 6, 2), 2)
    yield op("DepthToSpace", f(2, 2, 3, 8), 2)
    yield op("MatrixBandPart", x, 1, -1)
    yield op("MatrixBandPart", x, -1, 0)
    yield op("Diag", f(2, 2))
    yield op("DiagPart", f(2, 3, 2, 3))
    yield op("MatrixDiag", f(2, 3))
    yield op("MatrixDiagV2", f(2, 3), 1, -1, -1, 9.0)
    yield op("MatrixDiagV3", f(2), -1, 3, 4, 0.0)
    yield op("MatrixDiagPart", x)
    yield op("MatrixDiagPartV2", x, 2, 0.0)
    yield op("MatrixDiagPartV3", x, -1, 0.0)
    yield op("MatrixSetDiag", x, f(2, 3))
    yield op("MatrixSetDiagV2", x, f(2, 2), 2)
    yield op("MatrixSetDiagV3", x, f(2, 2), -1)


def gather_tree(ids: Any, parents: Any, lengths: Any, end: Any) -> Any:
    """What GatherTree does, which left TensorFlow with tf.contrib."""
    beams = tf.broadcast_to(tf.range(ids.shape[2]), ids.shape[1:])
    steps = []
    for time in reversed(range(ids.shape[0])):
        real = time < lengths[:, None]
        steps.append(tf.where_v2(real, tf.gather(ids[time], beams, batch_dims=1), end))
        beams = tf.where_v2(real, tf.gather(parents[time], beams, batch_dims=1), beams)
    paths = tf.stack(steps[::-1])
    return tf.where_v2(tf.cumsum(tf.cast(tf.equal(paths, end), tf.int32)) > 0, end, paths)


def indexing() -> Cases:
    x = f(3, 4, 2)
    yield op("Gather", x, below(3, 2, 2))
    yield op("GatherV2", x, below(4), 1)
    yield op("GatherV2", x, below(2, 5), -1)
    yield op("GatherV2", x, below(4, 3, 2), 1, batch_dims=1)
    yield op("GatherV2", x, below(2, 3, 5), 2, batch_dims=1)
    yield op("GatherV2", f(1, 2), ints(0, 0), 0)
    yield op("GatherV2", x, ints(0, 3), 0, fails=True)
    yield op("GatherV2", x, ints(-1), 0, fails=True)
    yield op("GatherNd", x, below(3, 5, 2))
    yield op("GatherNd", x, below(2, 2, 2, 3))
    yield op("GatherNd", x, ints([0, 4]), fails=True)
    yield op("OneHot", ints([0, -1], [3, 2]), 3, 1.0, 0.0)
    yield op("OneHot", below(3, 2, 2), 3, 5, -1, axis=1)
    yield op("ScatterNd", ints([1], [3], [1]), f(3, 2), [4, 2])
    yield op("ScatterNd", ints([4]), f(1), [4], fails=True)
    for name in ("Add", "Max", "Min", "Sub"):
        yield op("TensorScatter" + name, x, ints([0, 1], [2, 3], [0, 1]), f(3, 2))
    yield op("TensorScatterUpdate", x, ints([0, 1, 1], [2, 3, 0]), f(2))
    yield op("TensorScatterUpdate", f(3), ints([1]), f(1))
    yield op("InvertPermutation", ints(2, 0, 3, 1))
    ties = below(4, 3, 9).astype(np.float32)
    for k in (1, 4, 9):
        yield op("TopKV2", ties, k)
    yield op("TopKV2", floats(-INF, 2, INF, -INF), 4, index_type=tf.int64)
    yield op("TopKV2", below(5, 2, 1), 1)
    yield case("TopKV2", lambda x: [tf.argsort(x, 0, stable=True), tf.sort(x)], f(5, 3))
    yield op("TopKV2", ties, ints(3).reshape(()))
    yield op("InTopK", ties, ints(0, 4, 8), 3)
    yield op("InTopKV2", ties, ints(0, 9, 8), 5)
    yield op("Bucketize", floats(-1, 0, 0.1, 5, 9, NAN), [0, 0.1, 5])
    yield op("Bucketize", below(60, 2, 9) - 5, [float(i * 2) for i in range(23)])
    for name in ("LowerBound", "UpperBound"):
        yield op(name, np.sort(below(9, 2, 5)), below(9, 2, 4))
        yield op(name, np.sort(below(9, 2, 21)), below(11, 2, 6) - 1, out_type=tf.int64)
    both = (False, True)
    for name, exclusive, reverse in itertools.product(("Cumsum", "Cumprod"), both, both):
        yield op(name, x, 1, exclusive=exclusive, reverse=reverse)
    yield op("CumulativeLogsumexp", x * 100, 1)
    yield op("CumulativeLogsumexp", x, 0, reverse=True)
    yield op("Cumsum", below(9, 2, 5), -1)
    yield op("Cumsum", f(1, 2), 0, exclusive=True)
    yield op("ReverseSequence", x, ints(0, 4, 2), 1)
    yield op("ReverseSequence", x, longs(1, 3, 2, 0), 0, batch_dim=1)
    yield op("ReverseSequence", x, ints(0, 5, 2), 1, fails=True)
    for name in ("GatherTree", "Addons>GatherTree"):
        beams = below(6, 5, 2, 3), below(3, 5, 2, 3), ints(9, 3), ints(1)[0]
        yield case("GatherTree", partial(as_op, name), *beams, equivalent=gather_tree)


def channels_first(name: str, function: Callable[..., Any], x: Any, *rest: Any) -> Case:
    def equivalent(x: Any, *rest: Any) -> Any:
        return tf.transpose(function("NHWC", tf.transpose(x, [0, 2, 3, 1]), *rest), [0, 3, 1, 2])

    return case(name, partial(function, "NCHW"), x, *rest, equivalent=equivalent)


def layers() -> Cases:
    image, one = f(2, 6, 7, 4), [1, 1, 1, 1]
    for padding, strides in itertools.product(("SAME", "VALID"), (one, [1, 2, 3, 1])):
        yield op("Conv2D", image, f(3, 2, 4, 3), strides, padding)
        yield op("MaxPool", image, [1, 3, 2, 1], strides, padding)
        yield op("AvgPool", image, [1, 3, 2, 1], strides, padding)
    yield op("Conv2D", image, f(1, 1, 4, 2), [1, 2, 2, 1], "SAME")
    yield op("Conv2D", image, f(1, 1, 4, 1), one, "VALID")
    yield op("Conv2D", image, f(6, 7, 4, 2), one, "VALID")
    yield op("Conv2D", image, f(2, 2, 2, 6), one, "SAME")
    yield op("Conv2D", image, f(2, 3, 4, 2), one, "SAME", dilations=[1, 3, 2, 1])
    pads = [0, 0, 2, 0, 1, 1, 0, 0]
    yield op("Conv2D", image, f(3, 3, 4, 2), one, "EXPLICIT", explicit_paddings=pads)
    yield op("MaxPool", image, [1, 3, 3, 1], one, "EXPLICIT", explicit_paddings=pads)
    yield op("MaxPoolV2", image, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")
    yield op("DepthwiseConv2dNative", image, f(3, 3, 4, 1), [1, 2, 2, 1], "SAME")
    yield op("DepthwiseConv2dNative", image, f(2, 3, 4, 2), one, "VALID")
    yield case(
        "DepthwiseConv2dNative",
        lambda x, w: tf.nn.depthwise_conv2d(x, w, one, "SAME", [2, 2]),
        image,
        f(2, 2, 4, 1),
    )
    yield op(
        "Conv2DBackpropInput", [1, 5, 6, 2], f(3, 3, 2, 4), f(1, 3, 3, 4), [1, 2, 2, 1], "SAME"
    )
    yield op(
        "Conv2DBackpropInput", [1, 6, 5, 2], f(3, 2, 2, 4), f(1, 2, 4, 4), [1, 2, 1, 1], "VALID"
    )
    volume, steps = f(1, 3, 4, 5, 2), [1, 1, 2, 2, 1]
    yield op("Conv3D", volume, f(2, 2, 3, 2, 3), steps, "SAME")
    yield op(
        "Conv3DBackpropInputV2", [1, 3, 4, 5, 2], f(2, 2, 3, 2, 3), f(1, 3, 2, 3, 3), steps, "SAME"
    )
    yield op("MaxPool3D", volume, [1, 2, 2, 2, 1], steps, "SAME")
    yield op("AvgPool3D", volume, [1, 2, 2, 2, 1], steps, "SAME")
    yield op("ExtractImagePatches", image[:1], [1, 2, 2, 1], [1, 2, 3, 1], [1, 2, 1, 1], "SAME")
    yield channels_first(
        "Conv2D",
        lambda d, x, w: tf.nn.conv2d(x, w, [2, 1], "SAME", data_format=d),
        image,
        f(2, 3, 6, 2),
    )
    yield channels_first(
        "MaxPool", lambda d, x: tf.nn.max_pool2d(x, [2, 3], [1, 2], "SAME", d), image
    )
    yield channels_first(
        "AvgPool", lambda d, x: tf.nn.avg_pool2d(x, [2, 3], [1, 2], "SAME", d), image
    )
    small = f(1, 3, 4, 2)
    size = [7, 3]
    for name in ("ResizeBilinear", "ResizeNearestNeighbor"):
        yield op(name, small, size)
        yield op(name, small, size, align_corners=True)
        yield op(name, small, size, half_pixel_centers=True)
    for name in ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"):
        yield op(name, small, f(2), f(2), f(2), floats(0.5, 0), is_training=False, keep=1)
    yield op("FusedBatchNormV3", small, f(3), f(3), [], [], epsilon=0.1, data_format="NCHW", keep=1)
    yield op("LRN", image[:1])
    yield op("LRN", image[:1], depth_radius=1, bias=2.0, alpha=0.5, beta=0.75)

    def lstm() -> list[Any]:
        return [f(2, 3) * 3, f(2, 3), f(7, 12), f(3), f(3), f(3), f(12)]

    yield op("BlockLSTM", 4, f(4, 2, 4), *lstm())
    yield op(
        "BlockLSTM", 4, f(4, 2, 4), *lstm(), forget_bias=0.0, cell_clip=-1.0, use_peephole=True
    )
    yield op("BlockLSTMV2", 4, f(4, 2, 4), *lstm())
    operands = f(4, 2, 4), *lstm()
    yield case(
        "BlockLSTM", lambda n, *xs: positional("BlockLSTM", n, *xs).h, longs(2)[0], *operands
    )
    yield op("LSTMBlockCell", f(2, 4), *lstm(), use_peephole=True)
    yield op("GRUBlockCell", f(2, 4), f(2, 3), f(7, 6), f(7, 3), f(6), f(3))


def sparse() -> Cases:
    for mask in (flags(7), flags(2, 3, 2), np.zeros(3, bool), floats(0, 2), np.array([True])):
        yield op("Where", mask)
    yield op("Unique", ints(4, 1, 4, 9, 1, 1, 0))
    yield op("UniqueV2", floats(2, 2, -1), [0], out_idx=tf.int64)
    yield op("UniqueWithCounts", np.array(["b", "a", "b"]))
    yield op("UniqueWithCountsV2", longs(3, 3, 3), [0])
    yield op("DynamicPartition", f(2, 3, 2), ints([0, 2, 0], [2, 2, 0]), 3)
    yield op("DynamicPartition", f(2), ints(0, 3), 3, fails=True)
    for stitch in (raw.DynamicStitch, raw.ParallelDynamicStitch):
        joined = partial(lambda s, i, j, x, y: s(indices=[i, j], data=[x, y]), stitch)
        yield case(stitch.__name__, joined, ints(3, 0), ints([1, 2]), f(2, 2), f(1, 2, 2))
    yield op("Bincount", ints(1, 1, 3, 7), 5, f(4))
    yield op("DenseBincount", below(4, 2, 5), 4, [])
    yield op("DenseBincount", below(4, 2, 5), 4, [], binary_output=True)

    for name in ("Max", "Mean", "Min", "Prod", "Sum"):
        yield op("Segment" + name, f(5, 2), ints(0, 0, 2, 3, 3))
    yield case("Range", lambda x, n: (tf.sequence_mask(n), x), f(2, 6), ints(1, 4))
    for name in ("Max", "Min", "Prod", "Sum"):
        yield op("UnsortedSegment" + name, f(2, 3, 2), ints([2, 0, -1], [2, 2, 0]), 4)
    yield op("UnsortedSegmentSum", f(2), ints(0, 4), 4, fails=True)
    for name in ("SparseSegmentMean", "SparseSegmentSqrtN", "SparseSegmentSum"):
        yield op(name, f(4, 2), ints(3, 0, 0, 1), [0, 0, 0, 2])
        yield op(name + "WithNumSegments", f(4, 2), ints(3, 0, 1), ints(1, 1, 2), 4)
    indices = longs([0, 1], [0, 2], [2, 0])
    yield op("SparseFillEmptyRows", indices, f(3), [4, 3], 7.0, keep=3)
    yield op("SparseReorder", indices[::-1], f(3), [4, 3])
    yield op("SparseReduceSum", indices, f(3), [4, 3], [1], keep_dims=True)
    yield op("SparseReshape", indices, [4, 3], [2, -1, 2])
    yield op("SparseToDense", indices, [4, 3], f(3), -1.0)
    yield op("SparseToDense", ints(1, 3), [5], 2.0, f())
    yield op("SparseTensorDenseMatMul", indices, f(3), [4, 3], f(3, 2))
    yield op(
        "SparseTensorDenseMatMul", indices, f(3), [4, 3], f(2, 4), adjoint_a=True, adjoint_b=True
    )

    def on_kept(x: Any, keep: Any) -> Any:
        kept = tf.boolean_mask(x, keep)
        flat = tf.reshape(kept, [-1])
        return [
            *(fold(kept, 0) for fold in (tf.reduce_mean, tf.reduce_max, tf.argmin, tf.cumsum)),
            tf.nn.softmax(kept, 0),
            tf.matmul(kept, kept, transpose_a=True),
            tf.matmul(kept, kept, transpose_b=True),
            tf.concat([kept, x, kept], 0),
            tf.ones_like(kept) + tf.zeros(tf.shape(kept)),
            tf.range(tf.size(kept)),
            tf.math.top_k(flat, 3),
            tf.unique(tf.round(flat)),
            tf.searchsorted(np.linspace(-2, 2, 20, dtype=np.float32), flat[-3:]),
            kept[1:],
            kept[-1],
        ]

    yield case("Padded", on_kept, f(6, 2), np.array([False, True, True, False, True, False]))
    yield case(
        "Padded", lambda x: tf.gather(tf.boolean_mask(x, x > 0), 1), floats(-1, 2, -3), fails=True
    )


def tables() -> Cases:
    def lookup(keys: Any, values: Any, default: Any, x: Any) -> Any:
        table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(keys, values), default
        )
        return table.lookup(x), table.size()

    def by_hand(table_op: str, fill_op: str, version: str, x: Any) -> Any:
        name = table_op + fill_op
        table = positional(table_op, tf.int64, tf.float32, shared_name=name)
        fill = positional(fill_op, table, longs(4, -2), floats(0.5, 1.5))
        tf.add_to_collection(tf.GraphKeys.TABLE_INITIALIZERS, fill)
        return [
            positional("LookupTableFind" + version, table, x, 9.0),
            positional("LookupTableSize" + version, table),
        ]

    words = [f"w{i}" for i in range(40)]
    asked = np.array([["w0", "w39"], ["", "w17"]])
    yield case("LookupTableFindV2", partial(lookup, words, longs(*range(40)), -1), asked)
    yield case("LookupTableFindV2", partial(lookup, longs(7, 2), ["x", "ü"], "?"), longs(2, 3, 7))
    for names in (
        ("HashTable", "InitializeTable", ""),
        ("HashTableV2", "InitializeTableV2", "V2"),
        ("MutableHashTable", "LookupTableImport", ""),
        ("MutableHashTableV2", "LookupTableImportV2", "V2"),
    ):
        yield case(names[0], partial(by_hand, *names), longs(-2, 0, 4))

    def vectors(x: Any) -> Any:
        table = positional("MutableHashTableOfTensorsV2", tf.int64, tf.float32, value_shape=[2])
        fill = positional("LookupTableImportV2", table, longs(4, -2), floats([1, 2], [3, 4]))
        tf.add_to_collection(tf.GraphKeys.TABLE_INITIALIZERS, fill)
        return positional("LookupTableFindV2", table, x, floats(8, 9))

    yield case("MutableHashTableOfTensorsV2", vectors, longs(-2, 0, 4))

    def bucket(x: Any) -> Any:
        return tf.strings.to_hash_bucket_fast(x, 1000003)

    yield case("StringToHashBucketFast", bucket, np.array(["", "a", "søk", "x" * 20, "y" * 90]))
    yield case("StringToHashBucketFast", lambda x: bucket(tf.transpose(x)[::-1]), asked)
    yield case("StringToHashBucketFast", lambda i: bucket(tf.gather(words, i)), ints(3, 0))
    texts = np.array(["", "søk", "12345678", "z" * 21])
    yield op("StringToHashBucket", texts, 1000003)
    yield op("StringToHashBucketStrong", texts, 1000003, [7, -2])
    yield case("AsString", lambda x: bucket(tf.as_string(x)), longs(-5, 2**62 + 1))
    yield case("AsString", lambda x: tf.as_string(tf.argmax(x, 1)), f(3, 4))
    yield op("StringToNumber", np.array(["1.5", "-2e3"]))
    yield op("StringToNumber", np.array(["12"]), out_type=tf.int32)
    yield op("StringToNumber", np.array(["twelve"]), fails=True)
    yield case("RandomUniform", lambda x, rate: tf.nn.dropout(x, rate=rate), f(2, 3), floats(0)[0])
    for value in (
        np.array([1.5, -2], np.float16),
        np.array([9, 9, 9], np.uint16),
        np.array([2**31], np.uint32),
        np.array([7, 8], np.uint64),
    ):
        yield case("Const", partial(lambda v, x: (tf.constant(v), x), value), f())
    yield case("Const", lambda x: x + tf.constant([1.0, 2.0], shape=[2, 3]), f())
    yield case("Const", lambda x: x + tf.cast(tf.constant([1.5, 3], tf.bfloat16), tf.float32), f())


def control_flow() -> Cases:
    x = f(3)
    for name in ["DeepCopy", "Identity", "PreventGradient", "Snapshot", "StopGradient"]:
        yield op(name, x)
    yield op("PlaceholderWithDefault", x, [3])
    yield case("Print", lambda x: tf.Print(x, [], first_n=0), x)
    yield op("EnsureShape", x, [None])
    for name in ("CheckNumerics", "CheckNumericsV2"):
        yield op(name, x, "")
        yield op(name, floats(1, INF), "", fails=True)

    def asserted(x: Any) -> Any:
        with tf.control_dependencies([tf.assert_positive(x), tf.print("", end=""), tf.no_op()]):
            return x + 1

    def branches(x: Any, i: Any) -> Any:
        def inner() -> Any:
            return tf.cond(i > 5, lambda: -x, lambda: x * tf.gather(x, i))

        return tf.cond(i < 0, lambda: x + 1, inner)

    def collatz(n: Any) -> Any:
        def step(n: Any, count: Any) -> Any:
            return tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1), count + 1

        return tf.while_loop(lambda n, _: n > 1, step, (n, 0), maximum_iterations=12)

    def nested(x: Any) -> Any:
        def outer(i: Any, x: Any) -> Any:
            _, y = tf.while_loop(lambda j, _: j <= i, lambda j, y: (j + 1, tf.sin(y) + x), [0, x])
            return i + 1, y

        return tf.while_loop(lambda i, _: i < 3, outer, [0, x])

    def halvings(x: Any) -> Any:
        def step(i: Any, x: Any, seen: Any) -> Any:
            return i + 1, x / 2, seen.write(i, x)

        seen = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[3])
        _, last, seen = tf.while_loop(
            lambda i, x, _: (i < 8) & (tf.reduce_max(x) > 1), step, [0, x, seen]
        )
        return last, seen.stack(), seen.size()

    def growing(x: Any, n: Any) -> Any:
        invariants = [tf.TensorShape([]), tf.TensorShape([None])]
        return tf.while_loop(
            lambda i, _: i < tf.minimum(n, 4),
            lambda i, y: (i + 1, tf.concat([y, y[-1:] * 2], 0)),
            [0, x],
            invariants,
        )

    def prefix_sum(x: Any, n: Any) -> Any:
        return tf.while_loop(lambda i, _: i < n, lambda i, total: (i + 1, total + x[i]), (0, 0.0))

    def arrays(x: Any, i: Any) -> Any:
        items = tf.TensorArray(tf.float32, 3, clear_after_read=False).unstack(x)
        fresh = tf.TensorArray(tf.float32, 3, element_shape=[2]).write(i, x[0])
        moved = tf.TensorArray(tf.float32, 3, element_shape=[2]).scatter([2, 0, 1], x)
        with tf.control_dependencies([tf.TensorArray(tf.float32, 1).close() or tf.no_op()]):
            return items.read(i), items.gather([2, 0]), items.concat(), fresh.stack(), moved.stack()

    for old in (False, True):
        flow = partial(case, old_control_flow=old)
        yield flow("Assert", asserted, floats(1, 2))
        yield flow("Assert", asserted, floats(1, -2), fails=True)
        for i in (-1, 2, 7):
            yield flow("If", branches, x, ints(i)[0])
        yield flow("If", branches, x, ints(4)[0], fails=True)
        for n in (1, 6, 27):
            yield flow("While", collatz, ints(n)[0])
        yield flow("While", nested, x)
        for n in (0, 2, 3, 4):
            yield flow("While", prefix_sum, x, ints(n)[0], fails=n > 3)
        yield flow("While", halvings, floats(9, 1, -3))
        yield flow("While", halvings, floats(0, 1, -3))
        yield flow("While", growing, x, ints(2)[0])
        yield flow("While", lambda x: tf.scan(lambda a, b: a * 0.5 + b, x, reverse=True), f(4, 2))
        yield flow("While", lambda x: tf.map_fn(tf.reduce_sum, x), f(4, 2))
        yield flow(
            "While", lambda x: tf.cond(x[0] > 0, lambda: nested(x)[1], lambda: x), floats(1, 2)
        )
        yield flow("TensorArray", arrays, f(3, 2), ints(1)[0])

    def by_reference(x: Any) -> Any:
        """A loop over variables of the old kind has the Ref twins of the same operations."""
        graph = tf.get_default_graph()
        before = len(graph.get_operations())
        results = nested(x)
        for node in graph.get_operations()[before:]:
            if node.type in ("Enter", "Exit", "Identity", "Merge", "NextIteration", "Switch"):
                node._set_attr("_op", tf.AttrValue(s=b"Ref" + node.type.encode()))
        return results

    yield case("While", by_reference, x, old_control_flow=True)
    yield case("IdentityN", lambda *xs: tf.identity_n(xs), x, below(9, 2))
    for i in (0, 1, -1, 5):
        yield case(
            "Case",
            lambda x, i: tf.switch_case(i, [lambda: x, lambda: -x, lambda: x * x]),
            x,
            ints(i)[0],
        )
    yield case(
        "Case",
        lambda x, i: tf.switch_case(i, [lambda: asserted(x), lambda: x]),
        -abs(x),
        ints(1)[0],
    )
    yield case("If", lambda x: tf.cond(x[0] > 0, lambda: x[:1], lambda: x), floats(1, 2))
    yield case("PartitionedCall", tf.function(lambda x: tf.math.top_k(x, 2)), x)

    def lists(x: Any) -> Any:
        kind = {"element_dtype": tf.float32}
        pushed = raw.EmptyTensorList(element_shape=[2], max_num_elements=-1, **kind)
        for row in tf.unstack(x):
            pushed = raw.TensorListPushBack(input_handle=pushed, tensor=row)
        popped, last = raw.TensorListPopBack(input_handle=pushed, element_shape=[2], **kind)
        made = [
            popped,
            raw.TensorListResize(input_handle=pushed, size=5),
            raw.TensorListScatter(tensor=x, indices=[3, 0, 1], element_shape=[2]),
            raw.TensorListScatterV2(tensor=x, indices=[1, 0, 2], element_shape=[2], num_elements=4),
        ]
        stacked = [raw.TensorListStack(input_handle=h, element_shape=[2], **kind) for h in made]
        return (
            last,
            stacked,
            raw.TensorListConcat(input_handle=pushed, element_shape=[2], **kind)[0],
        )

    yield case("TensorList", lists, f(3, 2))


def crosses() -> Cases:
    def cross(*features: Any) -> Any:
        crossed = tf.sparse.cross_hashed(list(features), 1000003)
        return crossed.indices, crossed.values, crossed.dense_shape

    words = np.array([["søk", ""], ["a", "x" * 40]])
    yield case("SparseCross", cross, longs([7], [-3]), longs([2**52, 0], [-(2**40), 1]))
    yield case("SparseCross", cross, words, longs([1], [2]), np.array([["b"], ["c"]]))
    yield case(
        "SparseCross",
        lambda dense, ids: cross(dense, tf.sparse.from_dense(ids), tf.sparse.from_dense(ids * 3)),
        np.array([["a"], ["b"], ["c"]]),
        longs([4, 0, 9], [0, 0, 0], [0, 5, 0]),
    )


def corners() -> Cases:
    holed = floats([1, NAN, 3], [NAN, 2, 1], [NAN, NAN, NAN], [INF, NAN, -INF])
    for name in ("ArgMax", "ArgMin"):
        yield op(name, holed, 1)
    yield op("Range", 0.0, 0.3, 0.1)
    yield op("ListDiff", ints(4, 1, 4, 9), ints(9, 7, 1))
    yield op("ListDiff", [0, 1, 2], [2], out_idx=tf.int64)

    def unequal(x: Any) -> Any:
        return tf.boolean_mask(x, x > 0) * tf.boolean_mask(x, x > 1)

    yield case("Padded", unequal, floats(2, -1, 3))
    yield case("Padded", unequal, floats(2, 1, 3), fails=True)


def limits() -> Cases:
    def least(x: Any) -> Any:
        return tf.reduce_min(tf.where_v2(x > 0, x, tf.int64.max), 1)

    rows = longs([3, 0, 2], [0, 0, 0])
    yield case("Sentinel", lambda x: tf.equal(least(x), tf.int64.max), rows)
    yield case("Sentinel", lambda x: (least(x), least(x) % 2), rows[:1])
    yield case("Pad", lambda x: tf.equal(tf.pad(x, [[1, 0]]), ""), np.array(["a"]))

    def empty_table(x: Any) -> Any:
        table = raw.MutableHashTableV2(key_dtype=tf.int64, value_dtype=tf.float32)
        return positional("LookupTableFindV2", table, tf.boolean_mask(x, x > 0), 7.0)

    yield case("Padded", empty_table, longs(1, 0, 2))

    def side_by_side(x: Any) -> Any:
        return tf.stack([tf.boolean_mask(x, x > 0), tf.boolean_mask(x[1:], x[1:] < 0)], 1)

    yield case("Padded", side_by_side, floats(1, -2, 3, -4))
    yield case("Padded", side_by_side, floats(1, -2, 3, 4), fails=True)
    yield case("Padded", lambda x, n: tf.repeat(x, n, 0), f(3, 2), ints(2, 0, 1))

    def reshaped(x: Any) -> Any:
        kept = tf.boolean_mask(tf.boolean_mask(x, x[0, :, 0] > 0, axis=1), x[:, 0, 0] > 0)
        flat = tf.reshape(kept, [-1])
        shapes = [-1, 2], [2, -1], [4, 2], [-1, tf.shape(kept)[1]], [1, tf.size(kept) // 2, -1]
        return flat, [tf.reshape(kept, shape) for shape in shapes], tf.reshape(flat, [-1, 4])

    signs = floats([1, -1, 1], [-1, 1, 1], [1, 1, 1])[..., None]
    yield case("Padded", reshaped, (abs(f(3, 3, 2)) + 1) * signs)
    yield case("Padded", reshaped, abs(f(3, 3, 2)) + 1, fails=True)

    def by_rows(x: Any, ids: Any) -> Any:
        kept = tf.boolean_mask(x, tf.reshape(x, [-1])[:4] > 0, axis=ids.shape.rank)
        parts = tf.dynamic_partition(kept, ids, 2)
        places = tf.dynamic_partition(tf.reshape(tf.range(tf.size(ids)), ids.shape), ids, 2)
        return parts, tf.unsorted_segment_sum(kept, ids, 2), tf.dynamic_stitch(places, parts)

    for ids in (ints(1), ints(1, 0, 1), ints([1, 0], [0, 0])):
        yield case("Padded", by_rows, (abs(f(*ids.shape, 4)) + 1) * floats(1, -1, 1, -1), ids)


def joined_text() -> Cases:
    def bucket(x: Any) -> Any:
        return tf.strings.to_hash_bucket_fast(x, 1000003)

    a, b = np.array([["søk", ""], ["a", "b"]]), np.array([["c"], ["d"]])
    yield case("Text", lambda a, b: bucket(tf.concat([a, b, [["e"], ["f"]]], 1)), a, b)
    yield case("Text", lambda a, b: bucket(raw.Concat(concat_dim=1, values=[b, a])), a, b)
    yield case("Text", lambda a, b: bucket(tf.stack([tf.split(a, 2, 1)[1], b])), a, b)
    yield case("Text", lambda a: bucket(tf.where_v2(tf.equal(a, ""), "none", a)), a)
    yield case("Text", lambda x: bucket(tf.as_string(tf.where_v2(x < 0, 0, x))), ints(-3, 10**9))


def ragged() -> Cases:
    rows = tf.RaggedTensor.from_row_splits
    by_ids = tf.RaggedTensor.from_value_rowids
    x, splits = f(5), longs(0, 2, 2, 5)
    for shape in (None, [None, 2], [2, 4], [4, None]):
        yield case(
            "Ragged", partial(lambda s, x, i: rows(x, i).to_tensor(9, shape=s), shape), x, splits
        )
    yield case("Ragged", lambda x, i: rows(x, i).to_tensor([8, 9]), f(5, 2), splits)
    yield case("Ragged", lambda x, i: rows(x, i).to_tensor(), x, longs(0, 2, 4), fails=True)
    yield case("Ragged", lambda x, i: by_ids(x, i, 4).to_tensor(), x, longs(0, 0, 2, 2, 2))
    yield case("Ragged", lambda x, i: rows(x, i)[:, 1:3].to_tensor(), x, splits)

    yield case("RaggedGather", lambda x, i: tf.gather(rows(x, i), [2, 1, 0]).to_tensor(), x, splits)

    def nested(x: Any, inner: Any, outer: Any) -> Any:
        lists = rows(rows(x, inner), outer)
        mixed = rows(by_ids(x, [0, 0, 2, 2, 2], 3), outer)
        found = lists.to_sparse()
        return lists.to_tensor(), mixed.to_tensor(), found.indices, found.values, found.dense_shape

    yield case("Ragged", nested, x, splits, longs(0, 0, 2, 3))

    def embedded(ids: Any, table: Any) -> Any:
        vectors = tf.gather(table, tf.RaggedTensor.from_tensor(ids, padding=0))
        return vectors.to_tensor(), tf.reduce_sum(vectors, 1)

    for ids in (longs([3, 1, 0], [0, 0, 0]), longs([0, 0])):
        yield case("Ragged", embedded, ids, f(4, 2))
    yield case(
        "RaggedRange",
        lambda n: positional("RaggedRange", n % 4, [3, 0, -2], [1, 1, -2]),
        ints(1, 2, 3),
    )
    yield case("RaggedRange", lambda n: positional("RaggedRange", 0.5, n, 0.5), floats(1.2, 0, 1))
    for options in ({}, {"binary_output": True}):
        yield op("RaggedBincount", splits, ints(1, 1, 0, 7, 2), 3, [], **options)
    yield op("RaggedBincount", splits, ints(1, 1, 0, 7, 2), 3, x)

    indices = longs([0, 1], [0, 2], [2, 0])
    yield op("SparseBincount", indices, ints(1, 1, 5), [4, 3], 3, [])
    yield op("SparseBincount", longs([0], [3]), ints(1, 1), [4], 3, f(2))
    yield op("SparseSlice", indices, f(3), [4, 3], [0, 1], [9, 1])
    yield op("SparseTensorDenseAdd", indices, f(3), longs(4, 3), f(4, 3))
    for name, sizes in (("Add", (4, 3)), ("Div", (3,)), ("Mul", (4, 1))):
        yield op("SparseDenseCwise" + name, indices, f(3), [4, 3], f(*sizes))

    def joined(axis: int, x: Any) -> Any:
        both = tf.sparse.concat(axis, [tf.sparse.from_dense(x), tf.sparse.from_dense(x - 1)])
        return both.indices, both.values, both.dense_shape

    for axis in (0, -1):
        yield case("SparseConcat", partial(joined, axis), ints([1, 0, 2], [0, 0, 1]))


def matrices() -> Cases:
    """Of constants, which is all that can be imported of them."""
    square = f(2, 3, 3) + 3 * np.eye(3, dtype=np.float32)
    positive = square @ square.transpose(0, 2, 1)
    yield case("Cholesky", lambda x: x * raw.Cholesky(input=positive), f(2, 3, 3))
    yield case("MatrixDeterminant", lambda x: x * raw.MatrixDeterminant(input=square), f(2))
    for adjoint in (False, True):
        inverse = partial(raw.MatrixInverse, input=square, adjoint=adjoint)
        yield case("MatrixInverse", lambda x, inverse=inverse: x * inverse(), f(2, 3, 3))
        solve = partial(raw.MatrixSolve, matrix=square, adjoint=adjoint)
        yield case("MatrixSolve", lambda x, solve=solve: solve(rhs=x), f(2, 3, 4))


def edited_text() -> Cases:
    strings = tf.strings
    texts = np.array([" Oak  DESKS, søk ", "", "a,b,,ΟΔΟΣ Σ. İ", "tea\tpot"])
    others = np.array(["x", "y", "", "Z"])

    def bucket(x: Any) -> Any:
        return strings.to_hash_bucket_fast(x, 1000003)

    for name in ("StringLower", "StringUpper", "StringStrip", "StringLength"):
        yield op(name, texts)
    yield op("StringLower", texts, encoding="utf-8")
    yield op("StringLength", texts, unit="UTF8_CHAR")
    for everywhere in (True, False):
        yield op("StaticRegexReplace", texts, "([a-z]),?", r"<\1>", replace_global=everywhere)
    yield op("RegexReplace", texts, "[[:punct:]]", "")
    yield op("StaticRegexFullMatch", texts, "tea.*")
    yield op("RegexFullMatch", texts, ".*k.*")
    yield op("Substr", texts, 0, 3)
    yield op("Substr", texts[::2], -4, 2, unit="UTF8_CHAR")
    yield op("Substr", texts, 1, 3, fails=True)
    yield case(
        "StringJoin", lambda a, b: strings.join([a, "-", strings.lower(b)], "_"), texts, others
    )
    yield case("StringJoin", lambda a: bucket("<" + a[::-1] + ">"), texts)
    yield case(
        "StringJoin", lambda a, n: bucket(a + tf.as_string(n)), texts, longs(1, -2, 3, 2**40)
    )
    for separator, most in (("", -1), ("", 1), (",", -1), (",", 2), (", ", -1)):
        yield op("StringSplitV2", texts, separator, most)
    for delimiters, skips in ((" ,", True), (" ,", False), ("", True)):
        yield op("StringSplit", others if delimiters == "" else texts, delimiters, skips)

    def vectorized(widths: list[int], x: Any) -> Any:
        words = strings.split(
            strings.regex_replace(strings.lower(x[:, 0]), "[,.]", " "), result_type="RaggedTensor"
        )
        grams = strings.ngrams(words, widths) if widths else words
        return grams.with_values(bucket(strings.upper(grams.values))).to_tensor(shape=[None, 5])

    for widths in ([], [1, 2], [3]):
        yield case("StringNGrams", partial(vectorized, widths), texts[:, None])


def all_cases() -> Cases:
    families = elementwise, reductions, shapes, indexing, layers, sparse, tables, control_flow
    for family in (*families, crosses, corners, limits, joined_text, ragged, far_corners, matrices):
        yield from family()
    yield from edited_text()
