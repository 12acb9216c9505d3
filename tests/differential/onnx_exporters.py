#!/usr/bin/env python3
"""Compares `rankex run` with ONNX Runtime on what real exporters write.

    tests/differential/onnx_exporters.py torch    # Needs torch and onnxscript.
    tests/differential/onnx_exporters.py sklearn  # Needs skl2onnx, onnxmltools, xgboost, lightgbm.
    tests/differential/onnx_exporters.py keras    # Needs tf_keras and tf2onnx.

Each also needs numpy, onnx and onnxruntime. With `--keep DIR`, the models stay in DIR.
"""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx_operations import Arrays, Refused, difference, run

Exports = Iterator[tuple[str, onnx.ModelProto, Arrays]]
RANDOM = np.random.default_rng(0)


def floats(*shape: int) -> Any:
    return RANDOM.normal(size=shape).astype(np.float32)


def torch_models() -> Exports:
    import torch
    from torch import nn
    from torch.nn import functional

    class Model(nn.Module):
        def __init__(self, formula: Callable[..., Any], *layers: nn.Module) -> None:
            super().__init__()
            self.formula, self.layers = formula, nn.ModuleList(layers)

        def forward(self, x: Any, ids: Any) -> Any:
            return self.formula(x, ids, *self.layers)

    def pairs(x: Any, ids: Any, table: Any) -> Any:
        fields = torch.cat([x, table(ids)], 1)
        first, second = torch.triu_indices(10, 10, 1)
        return torch.bmm(fields, fields.transpose(1, 2))[:, first, second]

    def pooled(x: Any, ids: Any, table: Any) -> Any:
        mask = (ids != 0).unsqueeze(-1).float()
        mean = (table(ids) * mask).sum(1) / mask.sum(1).clamp(min=1e-9)
        return functional.cosine_similarity(functional.normalize(mean), x.amax(1))

    def positions(x: Any, ids: Any) -> Any:
        order = torch.cumsum((ids != 0).long(), 1) * (ids != 0)
        best = x.topk(3, dim=1).values.flip(1).mean((1, 2))
        return order + best[:, None] + torch.stack(x.chunk(2, -1)).std((0, 3)) + x[:, -1, :5]

    torch.manual_seed(0)
    wide = [nn.Linear(8, 16), nn.GELU(), nn.LayerNorm(16), nn.Linear(16, 8), nn.SiLU(), nn.PReLU()]
    image = [nn.Conv1d(5, 6, 3, padding=1), nn.BatchNorm1d(6), nn.ReLU(), nn.MaxPool1d(2)]
    models = {
        "mlp": Model(lambda x, _, f: f(x).log_softmax(-1), nn.Sequential(*wide)),
        "convolution": Model(lambda x, _, f: f(x).flatten(1), nn.Sequential(*image)),
        "interactions": Model(pairs, nn.Embedding(9, 8)),
        "mean_pooling": Model(pooled, nn.Embedding(9, 8)),
        "bag": Model(lambda _, ids, f: f(ids), nn.EmbeddingBag(9, 8)),
        "indexing": Model(positions),
        "attention": Model(
            lambda x, ids, f: f(x, x, x, key_padding_mask=ids == 0)[0],
            nn.MultiheadAttention(8, 2, batch_first=True),
        ),
        "causal": Model(
            lambda x, _: functional.scaled_dot_product_attention(*[x[:, None]] * 3, is_causal=True)
        ),
        "encoder": Model(
            lambda x, _, f: f(x), nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
        ),
        "lstm": Model(lambda x, _, f: f(x)[0], nn.LSTM(8, 4, 2, bidirectional=True)),
        "gru": Model(lambda x, _, f: f(x)[1], nn.GRU(8, 4, batch_first=True)),
    }
    inputs = {"x": floats(3, 5, 8), "ids": np.array([[1, 2, 3, 0, 0], [8] * 5, [4, 0, 0, 0, 0]])}
    arguments = tuple(torch.from_numpy(value) for value in inputs.values())
    for name, model in models.items():
        for opset, dynamo in ((14, False), (17, False), (20, True), (23, True)):
            with tempfile.TemporaryDirectory() as scratch:
                path = f"{scratch}/model.onnx"
                options: dict[str, Any] = {"opset_version": opset, "dynamo": dynamo}
                if not dynamo:
                    options["dynamic_axes"] = {name: {0: "batch"} for name in inputs}
                try:
                    torch.onnx.export(
                        model.eval(),
                        arguments,
                        path,
                        input_names=list(inputs),
                        verbose=False,
                        **options,
                    )
                except RuntimeError:
                    print(f"{name}_{opset}: PyTorch cannot export it")
                    continue
                yield f"{name}_{opset}", onnx.load(path), inputs


def sklearn_models() -> Exports:
    import lightgbm
    import onnxmltools
    import skl2onnx
    import xgboost
    from onnxmltools.convert.common.data_types import FloatTensorType
    from sklearn import compose, ensemble, impute, linear_model, neural_network, preprocessing, tree
    from sklearn.pipeline import make_pipeline

    x = floats(400, 4)
    x[:, 3] = RANDOM.integers(0, 4, 400)
    score = x[:, 0] * x[:, 1] + (x[:, 3] == 2) - x[:, 2]
    holed = np.where(RANDOM.random(x.shape) < 0.1, np.nan, x)
    targets = {
        "number": score,
        "binary": (score > 0).astype(int),
        "classes": np.array(["low", "middle", "high"])[np.digitize(score, [-0.5, 0.8])],
    }
    columns = compose.make_column_transformer(
        (preprocessing.MinMaxScaler(), [0, 1, 2]), (preprocessing.OneHotEncoder(), [3])
    )
    filled = [impute.SimpleImputer(), preprocessing.StandardScaler(), preprocessing.Normalizer()]
    for target, y in targets.items():
        kind = "Regressor" if target == "number" else "Classifier"
        linear = linear_model.Ridge() if target == "number" else linear_model.LogisticRegression()
        models = {
            "tree": (getattr(tree, f"DecisionTree{kind}")(), x),
            "forest": (getattr(ensemble, f"RandomForest{kind}")(8), holed),
            "boosting": (getattr(ensemble, f"GradientBoosting{kind}")(n_estimators=8), x),
            "mlp": (
                make_pipeline(*filled, getattr(neural_network, f"MLP{kind}")(max_iter=20)),
                holed,
            ),
            "linear": (make_pipeline(columns, linear), x),
        }
        for name, (model, rows) in models.items():
            yield f"{name}_{target}", skl2onnx.to_onnx(model.fit(rows, y), rows), {"X": rows}
        codes = y if target == "number" else np.unique(y, return_inverse=True)[1]
        types = [("X", FloatTensorType([None, 4]))]
        model = getattr(xgboost, f"XGB{kind}")(n_estimators=8).fit(holed, codes)
        yield f"xgboost_{target}", onnxmltools.convert_xgboost(model, None, types), {"X": holed}
        model = getattr(lightgbm, f"LGBM{kind}")(n_estimators=8, verbose=-1)
        model.fit(holed, codes, categorical_feature=[3])
        yield f"lightgbm_{target}", onnxmltools.convert_lightgbm(model, None, types), {"X": holed}


def keras_models() -> Exports:
    import tensorflow as tf
    import tf2onnx
    import tf_keras as keras
    from tf_keras import layers

    def attend(x: Any) -> Any:
        return layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 4)(x, x))

    heads = {
        "mlp": lambda x: layers.BatchNormalization()(layers.Dense(6, "swish")(layers.Flatten()(x))),
        "pooling": layers.GlobalAveragePooling1D(),
        "convolution": lambda x: layers.AveragePooling1D()(layers.Conv1D(4, 3, padding="same")(x)),
        "dot": lambda x: layers.Dot(-1, normalize=True)([x[:, 0], x[:, 1]]),
        "attention": attend,
        "lstm": layers.Bidirectional(layers.LSTM(4)),
        "gru": layers.GRU(4, return_sequences=True),
    }
    inputs = {"ids": np.array([[1, 2, 3, 0, 0], [8] * 5, [4, 5, 0, 0, 0]], np.int32)}
    for name, head in heads.items():
        for opset, masked in ((11, False), (15, True), (18, False)):
            ids = keras.Input([5], dtype="int32")
            model = keras.Model(ids, head(layers.Embedding(9, 8, mask_zero=masked)(ids)))
            signature = [tf.TensorSpec([None, 5], tf.int32, "ids")]
            try:
                converted = tf2onnx.convert.from_function(tf.function(model), signature, opset)
            except ValueError:
                print(f"{name}_{opset}: tf2onnx cannot convert it")
                continue
            yield f"{name}_{opset}", converted[0], inputs


def find_fault(rankex: Path, path: Path, session: Any, inputs: Arrays) -> str | None:
    inputs = {given.name: inputs[given.name] for given in session.get_inputs()}
    expected = {}
    for output, value in zip(session.get_outputs(), session.run(None, inputs), strict=True):
        if isinstance(value, list):  # From ZipMap, with the classes in sorted order.
            value = np.array([[row[key] for key in sorted(row)] for row in value])
        expected[output.name] = value
    try:
        return difference(run(rankex, path, inputs, list(expected)), expected, 1e-4)
    except Refused as refusal:
        return f"refused: {refusal}"


EXPORTERS = {"torch": torch_models, "sklearn": sklearn_models, "keras": keras_models}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("exporter", choices=EXPORTERS)
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    parser.add_argument("--keep", type=Path, help="a folder for the models and their inputs")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    onnxruntime.set_default_logger_severity(4)
    models = faults = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, model, inputs in EXPORTERS[arguments.exporter]():
            path = Path(arguments.keep or scratch, f"{arguments.exporter}_{name}.onnx")
            onnx.save(model, path)
            np.savez(path.with_suffix(".npz"), **inputs)
            try:
                session = onnxruntime.InferenceSession(path)
            except Exception:  # Its errors share no narrower class.
                print(f"{name}: ONNX Runtime refuses it")
                continue
            models += 1
            if fault := find_fault(arguments.rankex, path, session, inputs):
                faults += 1
                print(f"{name}: {fault}")
    print(f"{models} models: {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
