#!/usr/bin/env python3
"""Writes the models in this folder. Needs numpy, onnx and onnxruntime.

A model in cases/ carries its own test: the initializers "given/NAME" are values for its inputs, and
"expected/NAME" are ONNX Runtime's results for every value whose name starts with `y`.
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper, parser
from onnx.reference import ReferenceEvaluator

HERE = Path(__file__).parent
# The results of later cases are those of the reference evaluator in the onnx package.
NEWEST_OPSET_OF_RUNTIME = 23

# One encoder layer with a mask and a head on the first token, as PyTorch exports them.
TRANSFORMER_WEIGHTS = """float[20,8] words, float[6,8] places, float[8] gain, float[8] shift,
    float[8,8] wq, float[8,8] wk, float[8,8] wv, float[8,8] wo, float[8,16] up, float[16,8] down,
    float[8,1] head"""
TRANSFORMER = """(int64[N,6] ids, int64[N,6] mask) => (float[N,1] score) {
    zero = Constant<value_int=0>()  one = Constant<value_float=1.0>()
    half = Constant<value_float=0.5>()  root = Constant<value_float=1.4142135>()
    lowest = Constant<value_float=-3.4028234e38>()  inner = Constant<value_ints=[1, 2]>()
    rest = Constant<value_ints=[6, 2, 4]>()  whole = Constant<value_ints=[-1, 6, 8]>()
    rows = Shape<end=1>(ids)  split = Concat<axis=0>(rows, rest)
    e = Gather(words, ids)  placed = Add(e, places)  x = LayerNormalization(placed, gain, shift)
    seen = Cast<to=1>(mask)  hidden = Sub(one, seen)  low = Mul(hidden, lowest)
    bias = Unsqueeze(low, inner)
    q = MatMul(x, wq)  q4 = Reshape(q, split)  qt = Transpose<perm=[0, 2, 1, 3]>(q4)
    k = MatMul(x, wk)  k4 = Reshape(k, split)  kt = Transpose<perm=[0, 2, 3, 1]>(k4)
    v = MatMul(x, wv)  v4 = Reshape(v, split)  vt = Transpose<perm=[0, 2, 1, 3]>(v4)
    s = MatMul(qt, kt)  scaled = Mul(s, half)  masked = Add(scaled, bias)  p = Softmax(masked)
    c = MatMul(p, vt)  ct = Transpose<perm=[0, 2, 1, 3]>(c)  joined = Reshape(ct, whole)
    o = MatMul(joined, wo)  r = Add(o, x)  y = LayerNormalization(r, gain, shift)
    h = MatMul(y, up)  t = Div(h, root)  erf = Erf(t)  step = Add(erf, one)  g = Mul(h, step)
    gelu = Mul(g, half)  d = MatMul(gelu, down)  z = Add(d, y)
    first = Gather<axis=1>(z, zero)  score = MatMul(first, head)
}"""

# Name: opset, inputs, weights, nodes. Floats are random, and whole numbers lie in 0 to 2.
CASES = {
    "elementwise": (
        20,
        "float[2,3] x, int64[3] n",
        "float[3] w",
        """one = Constant<value_float=0.5>()  two = Constant<value_int=-2>()
        y1 = Gelu<approximate="tanh">(x)  y2 = PRelu(x, w)  y3 = Clip(x, , one)  y4 = HardSwish(x)
        y5 = Pow(x, n)  y6 = Mod(n, two)  y7 = Div(n, two)  y8 = Mean(x, w, one)  y9 = Selu(x)
        more = Greater(x, w)  y10 = Where(more, x, one)  y11 = Cast<to=7>(x)
        y12 = Celu<alpha=2.0>(x)
        y13 = Round(x)  y14 = Shrink<bias=0.25>(x)  y15 = Mish(x)  y16, y17 = Dropout(x)""",
    ),
    "reductions": (
        18,
        "float[2,3,4] x",
        "float[5,4] w, float[5] b",
        """axes = Constant<value_ints=[-1, 0]>()  k = Constant<value_ints=[2]>()
        axis = Constant<value_int=1>()
        y1 = ReduceL2(x, axes)  y2 = ReduceMean<keepdims=0>(x)  y3 = ReduceLogSumExp(x, k)
        y4 = ReduceSum<noop_with_empty_axes=1>(x)  y5 = ArgMin<axis=2>(x)  y6, y7 = TopK(x, k)
        y8 = CumSum<exclusive=1, reverse=1>(x, axis)  y9 = LogSoftmax<axis=1>(x)  y10 = Hardmax(x)
        y11 = Einsum<equation="...i,ji->...j">(x, w)  rows = Flatten<axis=2>(x)
        y12 = Gemm<transB=1, alpha=0.5, beta=2.0>(rows, w, b)""",
    ),
    "layout": (
        19,
        "float[2,3,4] x, int64[2,2] n",
        "float[2,2] w",
        """last = Constant<value_ints=[-1]>()  far = Constant<value_ints=[-9223372036854775807]>()
        zero = Constant<value_ints=[0]>()  pads = Constant<value_ints=[0, 1, 2, 0, 0, 1]>()
        size = Shape<end=1>(x)  shape = Concat<axis=0>(size, zero, last, size)
        y1 = Reshape(x, shape)
        y2 = Slice(x, last, far, last, last)  y3, y4 = Split<axis=1, num_outputs=2>(x)
        y5 = Pad<mode="reflect">(x, pads)  y6 = Transpose(x)  y7 = Trilu<upper=0>(x)
        back = Add(n, last)  y8 = Gather<axis=1>(x, back)  y9 = GatherND(x, back)
        row = Unsqueeze(n, zero)  y10 = GatherElements<axis=2>(x, row)  wide = Unsqueeze(w, zero)
        y11 = ScatterElements<axis=1, reduction="add">(x, row, wide)  y12 = Expand(y3, last_two)
        last_two = Constant<value_ints=[2, 1, 1, 1]>()  y13 = Size(x)""",
    ),
    "old_opset": (
        9,
        "float[2,3,4] x",
        "",
        """y1 = Softmax(x)  y2 = Clip<min=-0.5>(x)  y3 = Slice<starts=[1], ends=[99], axes=[2]>(x)
        y4 = Unsqueeze<axes=[0, 3]>(x)  y5 = Squeeze(y4)  y6, y7 = Split<axis=2, split=[1, 3]>(x)
        y8 = Pad<pads=[0, 0, 1, 0, 1, 0], value=2.0>(x)  y9, y10 = TopK<k=1>(x)
        y11 = ReduceMax<axes=[1], keepdims=0>(x)""",
    ),
    "layers": (
        21,
        "float[1,4,5,5] x",
        "float[6,2,3,2] filter, float[6] bias, float[4,1,2,3] back, float[4] s, float[5] t",
        """y1 = Conv<group=2, strides=[2, 1], pads=[1, 0, 0, 1]>(x, filter, bias)
        y2 = ConvTranspose<strides=[2, 2], pads=[1, 0, 0, 1], output_padding=[1, 0]>(x, back)
        y3 = MaxPool<kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1>(x)
        y4 = AveragePool<kernel_shape=[2, 3], auto_pad="SAME_LOWER", count_include_pad=1>(x)
        positive = Abs(s)  y5 = BatchNormalization(x, s, s, s, positive)
        y6, y7, y8 = LayerNormalization(x, t, t)  y9 = GroupNormalization<num_groups=2>(x, s, s)
        y10 = InstanceNormalization(x, s, s)  y11 = LpNormalization(x)
        y12 = GlobalAveragePool(x)""",
    ),
    "attention": (
        23,
        "float[1,3,8] q, float[1,3,4] k, float[3,3] mask, int64[1,3] places",
        "float[3,1] cosine, float[3,1] sine, float[8] scale",
        """y1 = Attention<q_num_heads=4, kv_num_heads=2>(q, k, k, mask)
        y2 = Attention<q_num_heads=2, kv_num_heads=1, is_causal=1, softcap=2.0>(q, k, k)
        y3 = RotaryEmbedding<num_heads=2, rotary_embedding_dim=2>(q, cosine, sine, places)
        y4 = RMSNormalization(q, scale)
        blind = Constant<value=bool[3,3] {1, 1, 0, 0, 0, 0, 1, 0, 1}>()
        y5 = Attention<q_num_heads=2, kv_num_heads=1>(q, k, k, blind)""",
    ),
    "windows": (
        25,
        "float[2,2,3,4] q, float[2,2,5,4] k, int64[2] n",
        "",
        """three = Constant<value_int=3>()  lengths = Add(n, three)
        y1 = Attention<is_causal=1>(q, k, k, "", "", "", lengths)
        y2 = Attention<left_window_size=1, right_window_size=1>(q, k, k)
        y3 = Attention<is_causal=1, left_window_size=1>(q, k, k, "", "", "", lengths)""",
    ),
    "bits": (
        28,
        "int64[3] n, float[1,2,2,4] x",
        "",
        """two = Constant<value_int=2>()  low = Sub(n, two)  y1 = Cast<to=12>(low)
        bytes = Constant<value=int8[4] {-7, -7, 5, 5}>()
        by = Constant<value=int8[4] {1, 9, -1, 8}>()
        y2 = BitShift<direction="LEFT">(bytes, by)  y3 = BitShift<direction="RIGHT">(bytes, by)
        y4 = SpaceToDepth<blocksize=2, mode="CRD">(x)  y5 = SpaceToDepth<blocksize=2>(x)""",
    ),
    "recurrent": (
        14,
        "float[4,2,3] x, float[2,2,2] h, int32[2] short",
        """float[2,8,3] lw, float[2,8,2] lr, float[2,16] lb, float[2,6] peep, float[1,6,3] gw,
        float[1,6,2] gr, float[1,12] gb, float[1,2,3] rw, float[1,2,2] rr""",
        """two = Constant<value=int32 {2}>()  lengths = Add(short, two)
        y1, y2, y3 = LSTM<hidden_size=2, direction="bidirectional">(x, lw, lr, lb,
            lengths, h, h, peep)
        y4, y5 = GRU<hidden_size=2, linear_before_reset=1>(x, gw, gr, gb)
        y6 = GRU<hidden_size=2, direction="reverse", clip=0.5>(x, gw, gr, gb, lengths)
        y7 = RNN<hidden_size=2, activations=["LeakyRelu"], activation_alpha=[0.25]>(x, rw, rr)""",
    ),
    "control": (
        18,
        "float[3,2] x, float[2] v",
        "",
        """total = ReduceSum<keepdims=0>(x)  zero = Constant<value_float=0.0>()
        positive = Greater(total, zero)  three = Constant<value_int=3>()
        yes = Constant<value=bool {1}>()
        y1 = If(positive) <then_branch = t () => (float[3,2] a) { a = Exp(x) },
                           else_branch = e () => (float[3,2] b) { b = Add(x, v) }>
        y2, y3 = Loop(three, yes, v) <body = l (int64 i, bool on, float[2] s)
            => (bool more, float[2] next, float[2] row) {
              row = Gather(x, i)  next = Add(s, row)  size = ReduceMin<keepdims=0>(row)
              more = Greater(size, zero) }>
        y4, y5 = Scan(v, x) <num_scan_inputs=1, scan_input_directions=[1],
            body = s (float[2] before,
            float[2] step) => (float[2] after, float[2] seen) {
              after = Mul(before, step)  seen = Neg(after) }>
        rows = SplitToSequence<keepdims=0>(x)  longer = SequenceInsert(rows, v)
        y6 = ConcatFromSequence<axis=1, new_axis=1>(longer)  y7 = SequenceAt(longer, three)
        y8 = local.Leak<slope=0.5>(x)  y9 = local.Leak(x)""",
    ),
    "quantized": (
        13,
        "float[2,3] x",
        "int8[3,2] w, float[2] scales",
        """y1, y2, y3 = DynamicQuantizeLinear(x)  y4 = MatMulInteger(y1, w, y3)
        y5 = DequantizeLinear(w, scales)  step = Constant<value_float=0.01>()
        y6 = QuantizeLinear(x, step)""",
    ),
    "levels": (
        21,
        "float[2,3] x, float[1,2,3,3] image",
        "int8[3,2] w, uint8[2,3] rows, int8[2,2,2,2] filter, int32[2] bias",
        """s = Constant<value_float=0.0213>()  t = Constant<value_float=0.0371>()
        z = Constant<value=uint8 {119}>()  wz = Constant<value=int8 {-3}>()
        each = Constant<value=float[2] {0.11, 0.07}>()  zeros = Constant<value=int8[2] {0, 0}>()
        q = QuantizeLinear(x, s, z)  qi = QuantizeLinear(image, s, z)
        y1 = QLinearMatMul(q, s, z, w, each, zeros, t, z)
        y2 = QLinearConv(qi, s, z, filter, each, zeros, t, z, bias)  y3 = ConvInteger(qi, filter, z)
        y4 = com.microsoft.QLinearAdd(q, s, z, rows, t, z, t, z)
        y5 = com.microsoft.QLinearMul(q, s, z, rows, s, z, t, z)
        y6 = com.microsoft.QLinearSigmoid(q, s, z, s, z)
        y7 = com.microsoft.QLinearLeakyRelu<alpha=0.3>(q, s, z, t, z)
        y8 = com.microsoft.QLinearConcat<axis=0>(t, z, q, s, z, rows, t, z)
        y9 = com.microsoft.QLinearGlobalAveragePool<channels_last=0>(qi, s, z, t, z)
        y10 = com.microsoft.QLinearAveragePool<kernel_shape=[2, 2]>(qi, s, z, t, z)
        y11 = com.microsoft.QGemm<alpha=0.5, transB=1>(q, s, z, rows, t, z, bias)
        y12 = com.microsoft.DynamicQuantizeMatMul(x, w, each, zeros, each)
        y13 = com.microsoft.MatMulIntegerToFloat(q, w, s, t, z, wz)
        a = DequantizeLinear(q, s, z)  b = DequantizeLinear(w, each, zeros)  y14 = MatMul(a, b)
        table = DequantizeLinear<axis=0>(rows, each)  one = Constant<value_ints=[1]>()
        y15 = Gather(table, one)  y16 = Gemm<transB=1>(a, table)""",
    ),
    "nibbles": (
        21,
        "float[2,24] x, int64[3] ids",
        "float[3,2] scales, float[3] bias",
        """y1 = com.microsoft.MatMulNBits<K=24, N=3, bits=4, block_size=16>(x, weights, scales)
        y2 = com.microsoft.MatMulNBits<K=24, N=3, bits=4, block_size=16>(
            x, weights, scales, zeros, "", bias)
        y3 = DequantizeLinear<axis=1, block_size=16>(signed, scales, signed_zeros)
        y4 = com.microsoft.GatherBlockQuantized<block_size=16>(
            signed, ids, scales, signed_zeros)""",
    ),
    "corners": (
        19,
        "float[2,3,4] x, int32[2,3] n, float[1,2,2] h",
        "float[1,6,4] gw, float[1,6,2] gr",
        """last = Constant<value_ints=[-1]>()  most = Constant<value_ints=[9223372036854775807]>()
        y1 = Slice(x, last, most, last, last)  pads = Constant<value_ints=[0, 0, -1, 0, 0, 2]>()
        y2 = Pad<mode="wrap">(x, pads)  mixed = Constant<value=int32[3] {-7, 12, 5}>()
        wide = Add(n, mixed)  y3 = ReduceL2(wide, last)  y4 = BitwiseXor(wide, n)
        y5 = BitwiseOr(wide, n)  y6 = BitwiseAnd(wide, mixed)  y7 = BitwiseNot(wide)
        bytes = Cast<to=2>(n)  y8 = BitShift<direction="LEFT">(bytes, bytes)
        steps = Transpose<perm=[1, 0, 2]>(x)  lengths = Constant<value=int32[2] {0, 2}>()
        y9, y10 = GRU<hidden_size=2>(steps, gw, gr, , lengths, h)  rows = Flatten<axis=2>(x)
        y11 = ai.onnx.ml.FeatureVectorizer<inputdimensions=[6, 1]>(rows, rows)
        keys = Cast<to=1>(n)
        y12 = ai.onnx.ml.LabelEncoder<keys_floats=[2.0, nan, 1.0, 0.0],
            values_int64s=[5, 6, 7, 8]>(keys)
        y13, y14 = ai.onnx.ml.LinearClassifier<coefficients=[1.0, -2.0, 0.5, 1.0],
            intercepts=[0.25], classlabels_ints=[3, 4]>(rows)
        y15 = KERNEL, kernel_type="RBF">(rows)  y16 = KERNEL, kernel_type="POLY">(rows)
        y17 = KERNEL, kernel_type="SIGMOID", one_class=1>(rows)  y18 = KERNEL>(rows)
        y19 = ai.onnx.ml.SVMRegressor<coefficients=[1.0, 2.0, 3.0, 4.0], rho=[0.5],
            kernel_params=[0.0, 0.0, 0.0], n_supports=0>(rows)""".replace(
            "KERNEL",
            """ai.onnx.ml.SVMRegressor<n_supports=2, coefficients=[1.0, -0.5], rho=[0.25],
            support_vectors=[1.0, 0.0, -1.0, 0.5, 0.0, 0.25, 1.0, -1.0],
            kernel_params=[0.25, 0.5, 2.0]""",
        ),
    ),
    "fused": (
        17,
        "float[2,3,4] x, int32[2,3] ids, float[1,2,3,3] extra",
        """float[3,4] words, float[5,4] places, float[4] s, float[4] t, float[4,12] w,
        float[12] b, float[4,14] uneven, float[14] c, float[4,4] square""",
        """mask = Constant<value=int32[2,3] {1, 1, 0, 1, 0, 0}>()
        y1, y2, y3 = com.microsoft.EmbedLayerNormalization(ids, ids, words, places, words, s, t,
            mask)
        y4 = com.microsoft.Attention<num_heads=2>(x, w, b, y2)
        y5 = com.microsoft.Attention<num_heads=2, qkv_hidden_sizes=[4, 4, 6], scale=0.3,
            mask_filter_value=-2.0>(x, uneven, c, mask, , extra)
        y6 = com.microsoft.Attention<num_heads=1, unidirectional=1>(x, w, b)
        y7 = com.microsoft.MultiHeadAttention<num_heads=2>(x, y1, y4, b, mask, extra)
        y8, mean, deviation, y9 = com.microsoft.SkipLayerNormalization(x, y1, s, t, s)
        y10 = com.microsoft.SkipSimplifiedLayerNormalization<epsilon=0.5>(x, y1, s)
        y11 = SimplifiedLayerNormalization(x, s)  y12 = com.microsoft.BiasGelu(x, s)
        y13 = com.microsoft.FastGelu(x, s)  y14 = com.microsoft.Gelu(x)
        y15 = com.microsoft.QuickGelu(x)
        y16 = com.microsoft.FusedMatMul<alpha=0.5, transB=1>(x, x)
        y17 = com.microsoft.FusedMatMul<transBatchA=1, transA=1, transBatchB=1>(x, x)
        y18 = com.microsoft.FusedGemm<activation="Relu">(words, square, s)""",
    ),
    "classical": (
        18,
        "float[5,2] x, int64[5] n",
        "",
        """holed = Log(x)
        y1 = ai.onnx.ml.Imputer<imputed_value_floats=[7.0, 8.0], replaced_value_float=nan>(holed)
        y2 = ai.onnx.ml.Scaler<offset=[1.0, 2.0], scale=[0.5, 2.0]>(x)
        y3 = ai.onnx.ml.Normalizer<norm="L1">(x)
        y4 = ai.onnx.ml.OneHotEncoder<cats_int64s=[2, 0]>(n)
        word = ai.onnx.ml.LabelEncoder<keys_int64s=[0, 1], values_strings=["a", "b"]>(n)
        y5 = ai.onnx.ml.CategoryMapper<cats_strings=["b"], cats_int64s=[9]>(word)
        y6, y7 = ai.onnx.ml.LinearClassifier<coefficients=[1.0, -1.0, 0.5, 2.0],
            intercepts=[0.0, 0.1],
            classlabels_ints=[3, 4], post_transform="SOFTMAX">(x)
        y8 = ai.onnx.ml.TreeEnsembleRegressor<TREES, n_targets=2, base_values=[10.0, 20.0],
            aggregate_function="AVERAGE", target_treeids=[0, 0, 0, 1, 1, 1, 1],
            target_nodeids=[2, 3, 4, 1, 1, 2, 2], target_ids=[0, 1, 0, 0, 1, 0, 1],
            target_weights=[1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0]>(holed)
        y11 = ai.onnx.ml.TreeEnsembleRegressor<n_targets=1, nodes_treeids=[0, 0, 0, 0],
            nodes_nodeids=[0, 1, 2, 3], nodes_modes=["BRANCH_EQ", "BRANCH_EQ", "LEAF", "LEAF"],
            nodes_featureids=[0, 0, 0, 0], nodes_values=[0.0, 2.0, 0.0, 0.0],
            nodes_truenodeids=[2, 2, 0, 0], nodes_falsenodeids=[1, 3, 0, 0], target_treeids=[0, 0],
            target_nodeids=[2, 3], target_ids=[0, 0], target_weights=[1.0, 2.0]>(codes)
        twice = Add(x, x)  codes = Round(twice)
        y9, y10 = ai.onnx.ml.TreeEnsembleClassifier<TREES, classlabels_int64s=[0, 1],
            post_transform="LOGISTIC", class_treeids=[0, 0, 0, 1, 1], class_nodeids=[2, 3, 4, 1, 2],
            class_ids=[0, 0, 0, 0, 0], class_weights=[1.0, -2.0, 0.5, -0.25,
                0.75]>(holed)""".replace(
            "TREES",
            """nodes_treeids=[0, 0, 0, 0, 0, 1, 1, 1], nodes_nodeids=[0, 1, 2, 3, 4, 0, 1, 2],
            nodes_modes=["BRANCH_LEQ", "BRANCH_GT", "LEAF", "LEAF", "LEAF", "BRANCH_LT",
                "LEAF", "LEAF"],
            nodes_featureids=[0, 1, 0, 0, 0, 1, 0, 0], nodes_truenodeids=[1, 3, 0, 0, 0, 1, 0, 0],
            nodes_falsenodeids=[2, 4, 0, 0, 0, 2, 0, 0],
            nodes_values=[-0.5, -1.0, 0.0, 0.0, 0.0, -0.75, 0.0, 0.0],
            nodes_missing_value_tracks_true=[1, 1, 0, 0, 0, 0, 0, 0]""",
        ),
    ),
}

FUNCTIONS = """
<domain: "local", opset_import: ["": 18]>
Leak <slope: float = 0.125> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }
"""

# Models that the tests treat one by one.
OTHERS = {
    "new_attribute": "(float[2] x) => (float[2] y) { y = Relu<leak=0.1>(x) }",
    "empty_input": "(float[2] x, int64[0] axes) => (float y){ y = ReduceSum<keepdims=0>(x, axes) }",
    "lookup": "(int64[batch,tokens] ids) => (float[batch,tokens] y)"
    "<float[3] table = {1, 2, 3}> { found = Gather(table, ids)  y = Neg(found) }",
    "unsupported": "(float[2,2] x) => (float y, float[2,2] fine)"
    "{ d = LRN<size=1>(x)  y = example.Mystery(d)  fine = Abs(x) }",
    "ids": "(int64[batch] ids) => (int64[batch] bucket, bool[batch] same, bool[batch] above,"
    "float[batch] found, float[batch] rounded)"
    "<int64 buckets = {1000}, int64 big = {1234567890123456789}>"
    "{ bucket = Mod(ids, buckets)  same = Equal(ids, big)  above = Greater(ids, big)"
    "found = ai.onnx.ml.LabelEncoder<keys_int64s=[1234567890123456790, 7, 1234567890123456789],"
    "values_floats=[1.0, 2.0, 3.0], default_float=-1.0>(ids)  rounded = Cast<to=1>(ids) }",
    "compared_ids": "(int64[batch] ids) => (bool[batch] same, bool[batch] large)"
    "<int64 big = {1234567890123456789}, double limit = {1e18}>"
    "{ same = Equal(ids, big)  real = Cast<to=11>(ids)  large = Greater(real, limit) }",
    "determinant": "(float x) => (float y)"
    "<float[2,2] m = {1, 2, 3, 4}> { d = Det(m)  y = Mul(x, d) }",
    "mismatch": "(float[2] a, float[3] b) => (float[2] sum) { sum = Add(a, b) }",
    "undefined": "(float[1,1] x) => (float[1,2] y) { label, y = ai.onnx.ml.LinearClassifier"
    '<coefficients=[1.0], classlabels_ints=[0, 1], post_transform="SOFTMAX">(x) }',
    "cycle": "(float[2] x) => (float[2] a) { a = Add(x, b)  b = Neg(a) }",
    "recursion": "(float[2] x) => (float[2] y) { y = local.Again(x) }"
    '<domain: "local", opset_import: ["": 18]> Again (a) => (b) { b = local.Again(a) }',
}


def parse(opset: int, text: str) -> onnx.ModelProto:
    opsets = f'"": {opset}, "ai.onnx.ml": 3, "local": 1'
    opsets += ', "com.microsoft": 1' * ("com.microsoft" in text)
    return parser.parse_model(f"<ir_version: 10, opset_import: [{opsets}]> g {text}")


def random_arrays(random: np.random.Generator, declarations: str) -> dict[str, Any]:
    arrays = {}
    for kind, sizes, name in re.findall(r"(\w+)\[([\d,]*)\] (\w+)", declarations):
        shape = [int(size) for size in sizes.split(",")]
        is_float = kind == "float"
        values = random.normal(size=shape) if is_float else random.integers(0, 3, shape)
        arrays[name] = values.astype("float32" if is_float else kind)
    return arrays


def packed_weights(random: np.random.Generator) -> list[onnx.TensorProto]:
    """Three rows of two blocks, as bytes with two levels in each and as numbers of 4 bits."""

    def tensor(name: str, kind: int, low: int, high: int, *shape: int) -> onnx.TensorProto:
        return helper.make_tensor(name, kind, shape, random.integers(low, high, shape).ravel())

    return [
        tensor("weights", onnx.TensorProto.UINT8, 0, 256, 3, 2, 8),
        tensor("zeros", onnx.TensorProto.UINT8, 0, 256, 3, 1),
        tensor("signed", onnx.TensorProto.INT4, -8, 8, 3, 32),
        tensor("signed_zeros", onnx.TensorProto.INT4, -8, 8, 3, 2),
    ]


def write_case(name: str, opset: int, inputs: str, weights: str, nodes: str) -> None:
    random = np.random.default_rng(1)
    model = parse(opset, f"({inputs}) => () {{ {nodes} }} {FUNCTIONS * ('local.' in nodes)}")
    graph = model.graph
    outputs = [value for node in graph.node for value in node.output if re.match(r"y\d", value)]
    graph.output.extend(helper.make_empty_tensor_value_info(value) for value in outputs)
    for key, value in random_arrays(random, weights).items():
        graph.initializer.append(numpy_helper.from_array(value, key))
    if name == "nibbles":
        graph.initializer.extend(packed_weights(random))
    given = random_arrays(random, inputs)
    if opset > NEWEST_OPSET_OF_RUNTIME:
        results = ReferenceEvaluator(model).run(outputs, given)
    else:
        results = onnxruntime.InferenceSession(model.SerializeToString()).run(outputs, given)
    for prefix, arrays in ("given", given), ("expected", dict(zip(outputs, results, strict=True))):
        for key, value in arrays.items():
            graph.initializer.append(numpy_helper.from_array(value, f"{prefix}/{key}"))
    onnx.save(model, HERE / "cases" / f"{name}.onnx")


def write_transformer() -> None:
    model = parse(17, TRANSFORMER)
    for key, value in random_arrays(np.random.default_rng(1), TRANSFORMER_WEIGHTS).items():
        model.graph.initializer.append(numpy_helper.from_array(value / 2, key))
    onnx.save(model, HERE / "transformer.onnx")
    ids = np.array([[1, 7, 19, 2, 0, 0], [1, 4, 4, 12, 9, 2], [1, 2, 0, 0, 0, 0]])
    given = {"ids": ids, "mask": (ids > 0).astype("int64")}
    (score,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, given)
    np.savez(HERE / "transformer.npz", ids=ids, mask=given["mask"], score=score)


def write_external() -> None:
    model = parse(18, "(float[2] x) => (float[2] y) { y = Mul(x, w) }")
    weight = numpy_helper.from_array(np.array([2, 3], np.float32), "w")
    (HERE / "external.bin").write_bytes(b"odd" + weight.raw_data)
    onnx.external_data_helper.set_external_data(weight, "././external.bin", offset=3)
    weight.ClearField("raw_data")
    model.graph.initializer.append(weight)
    (HERE / "external.onnx").write_bytes(model.SerializeToString())


if __name__ == "__main__":
    (HERE / "cases").mkdir(exist_ok=True)
    for case_name, case in CASES.items():
        write_case(case_name, *case)
    for other, text in OTHERS.items():
        onnx.save(parse(18, text), HERE / f"{other}.onnx")
    write_transformer()
    write_external()
