#!/usr/bin/env python3
"""Compares `rankex run` with ONNX Runtime on cross-encoder/ms-marco-MiniLM-L6-v2.

    tests/differential/cross_encoder.py [--folder .cache/bench/minilm]

Needs numpy, onnx and onnxruntime. The first run downloads the model from huggingface.co and exports
it into the folder with both of PyTorch's exporters, which needs torch, transformers and onnxscript.
"""

import argparse
import shutil
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from onnx_operations import run

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
EXPORTS = {"model.onnx": False, "dynamo.onnx": True}
TOKENS = 128
TOLERANCE = 1e-3

QUERIES = ["how do trees drink water", "best way to store bread", "why is the sea salty", "?"]
PASSAGES = [
    "Roots take up water from the soil, and evaporation from the leaves pulls it up the trunk.",
    "A loaf keeps its crust in a paper bag, and keeps longest when it is sliced and frozen.",
    "Rivers carry dissolved minerals to the ocean, where they stay when the water evaporates.",
    "The ferry leaves at half past six.",
    "Boosted trees add many small models, each fitted to the errors of those before it.",
    "Crème brûlée, 寿司 and 🥖 are on the menu.",
    "",
    "Salt, water, flour and time make bread. " * 30,
]


def export_for_benchmarks(folder: Path) -> None:
    """The first export as ONNX Runtime's optimizer for transformers leaves it, and both in int8."""
    from onnx import TensorProto
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    fused = optimize_model(str(folder / "model.onnx"), "bert", num_heads=12, hidden_size=384)
    fused.save_model_to_file(str(folder / "model-fused.onnx"))
    for suffix in ("", "-fused"):
        quantize_dynamic(
            folder / f"model{suffix}.onnx",
            folder / f"int8{suffix}.onnx",
            extra_options={"DefaultTensorType": TensorProto.FLOAT},
        )


def export(folder: Path) -> None:
    """Writes the two models, and the tokens of every query with every passage."""
    import torch
    from huggingface_hub import hf_hub_download
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    pairs = [(query, passage) for query in QUERIES for passage in PASSAGES]
    tokens = dict(
        AutoTokenizer.from_pretrained(MODEL)(
            pairs, padding="max_length", truncation=True, max_length=TOKENS, return_tensors="pt"
        )
    )
    tokens = {name: tokens[name] for name in ("input_ids", "attention_mask", "token_type_ids")}
    model = AutoModelForSequenceClassification.from_pretrained(MODEL).eval()
    folder.mkdir(parents=True, exist_ok=True)
    for name, dynamo in EXPORTS.items():
        axes = dict.fromkeys(tokens, {0: "batch", 1: "tokens"})
        torch.onnx.export(
            model,
            (),
            folder / name,
            kwargs=tokens,
            input_names=list(tokens),
            output_names=["logits"],
            dynamo=dynamo,
            **({"dynamic_shapes": axes} if dynamo else {"dynamic_axes": axes, "opset_version": 17}),
        )
    tokenizer = hf_hub_download(MODEL, "tokenizer.json")
    shutil.copyfile(tokenizer, folder / "tokenizer.json")
    export_for_benchmarks(folder)
    np.savez(folder / "tokens.npz", **{name: value.numpy() for name, value in tokens.items()})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    parser.add_argument("--folder", type=Path, default=Path(".cache/bench/minilm"))
    arguments = parser.parse_args()
    if not (arguments.folder / "tokens.npz").exists():
        export(arguments.folder)
    tokens = dict(np.load(arguments.folder / "tokens.npz"))
    passed = True
    for name in EXPORTS:
        path = arguments.folder / name
        expected = onnxruntime.InferenceSession(path).run(["logits"], tokens)[0]
        got = run(arguments.rankex, path, tokens, ["logits"])["logits"]
        error = np.abs(got - expected).max()
        passed = passed and got.shape == expected.shape and error <= TOLERANCE
        print(f"{name}: {len(got)} pairs, largest difference {error:.2g}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
