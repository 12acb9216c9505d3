#!/usr/bin/env python3
"""Compares `rankex run` with ONNX Runtime on what its quantizers make of two small models.

    tests/differential/quantized.py

Needs numpy, onnx, onnx-ir and onnxruntime.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnx_operations import run
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

TRANSFORMER = Path(__file__).resolve().parents[2] / "testdata/text/app/models/bert/onnx/model.onnx"
NETWORK = """<ir_version: 10, opset_import: ["": 21]>
g (float[1,3,6,6] image, int64[1,4] ids) => (float[1,5] logits) {
    c = Conv<pads=[1, 1, 1, 1]>(image, filter, offset)  l = LeakyRelu(c)
    p = AveragePool<kernel_shape=[3, 3], strides=[3, 3]>(l)  f = Flatten(p)
    e = Gather(table, ids)  ef = Flatten(e)  x = Concat<axis=1>(f, ef)
    m = MatMul(x, w)  a = Add(m, b)  s = Sigmoid(a)  g = Mul(s, a)  soft = Softmax(g)
    logits = Gemm<transB=1>(soft, v, vb)
}"""
SHAPES = {"filter": (8, 3, 3, 3), "offset": (8,), "table": (100, 32), "w": (160, 64), "b": (64,)}
SHAPES |= {"v": (5, 64), "vb": (5,)}
random = np.random.default_rng(1)


def network_inputs():
    image = random.normal(size=(1, 3, 6, 6)).astype(np.float32)
    return {"image": image, "ids": random.integers(0, 100, (1, 4))}


def transformer_inputs():
    ones = np.ones((1, 20), np.int64)
    ids = random.integers(0, 100, ones.shape)
    return {"input_ids": ids, "attention_mask": ones, "token_type_ids": 0 * ones}


class Samples(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.samples = iter([inputs() for _ in range(20)])

    def get_next(self):
        return next(self.samples, None)


def quantizers(inputs):
    for weights in (QuantType.QInt8, QuantType.QUInt8):
        for each in (False, True):
            # With 7 bits, ONNX Runtime's products cannot saturate.
            options = {"weight_type": weights, "per_channel": each, "reduce_range": True}
            name = f"{weights.name}{', per channel' * each}"
            extra = {"extra_options": {"DefaultTensorType": onnx.TensorProto.FLOAT}}
            yield (
                f"dynamic, {name}",
                lambda a, b, o=options | extra: quantization.quantize_dynamic(a, b, **o),
            )
            for form in (QuantFormat.QOperator, QuantFormat.QDQ):
                static = options | {"quant_format": form, "activation_type": weights}
                if inputs is transformer_inputs:
                    static["op_types_to_quantize"] = ["MatMul", "Gemm", "Gather"]
                yield (
                    f"{form.name}, {name}",
                    lambda a, b, o=static: quantization.quantize_static(a, b, Samples(inputs), **o),
                )

    def in_bits(source, target, **options):
        quantizer = MatMulNBitsQuantizer(onnx.load(source), block_size=16, **options)
        quantizer.process()
        quantizer.model.save_model_to_file(str(target))

    for options in (
        {"is_symmetric": True},
        {"is_symmetric": False, "op_types_to_quantize": ("MatMul", "Gather")},
        {"is_symmetric": False, "quant_format": QuantFormat.QDQ},
        {"is_symmetric": False, "bits": 8},
    ):
        yield f"in bits, {options}", lambda a, b, o=options: in_bits(a, b, **o)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    rankex = parser.parse_args().rankex
    logging.disable(logging.WARNING)
    settings = onnxruntime.SessionOptions()
    # Its fusions quantize more than the graph says.
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        network, target = Path(scratch) / "network.onnx", Path(scratch) / "quantized.onnx"
        model = onnx.parser.parse_model(NETWORK)
        for name, shape in SHAPES.items():
            weights = (random.normal(size=shape) / 4).astype(np.float32)
            model.graph.initializer.append(numpy_helper.from_array(weights, name))
        onnx.save(model, network)
        for source, inputs in (network, network_inputs), (TRANSFORMER, transformer_inputs):
            for name, quantize in quantizers(inputs):
                quantize(source, target)
                given = inputs()
                expected = onnxruntime.InferenceSession(target, settings).run(None, given)[0]
                error = np.abs(run(rankex, target, given, ["logits"])["logits"] - expected).max()
                print(f"{inputs.__name__.split('_')[0]}, {name}: differs by {error:.2g}")
                passed = passed and error <= 1e-4
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
