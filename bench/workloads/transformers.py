"""A cross-encoder, which reads the query and the document together, from raw text."""

import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from bench.contest import CACHE, ROOT, Call, Setup, Workload, peak_megabytes

FOLDER = CACHE / "minilm"
QUERY = "how are the documents of one query scored"
SHORTEST, LONGEST = 20, 500


def load_tokenizer() -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(str(FOLDER / "tokenizer.json"))


def passages(count: int) -> list[str]:
    """Stretches of the license, whose pairs have lengths evenly spread over the range."""
    tokenizer = load_tokenizer()
    words = re.findall(r"\S+", (ROOT / "LICENSE").read_text())
    random = np.random.default_rng(1)
    texts = []
    for length in random.permutation(np.linspace(SHORTEST, LONGEST, count).round()):
        text = " ".join(np.roll(words, -random.integers(len(words))))
        # The last token is the separator.
        texts.append(text[: tokenizer.encode(QUERY, text).offsets[int(length) - 2][1]])
    return texts


def each_at_its_own_length(run: Any, texts: list[str]) -> Call:
    tokenizer = load_tokenizer()

    def score(text: str) -> float:
        pair = tokenizer.encode(QUERY, text)
        rows = {
            "input_ids": pair.ids,
            "attention_mask": pair.attention_mask,
            "token_type_ids": pair.type_ids,
        }
        return float(run({name: np.array([row]) for name, row in rows.items()})[0].item())

    return lambda: [score(text) for text in texts]


def onnx_runtime(model: Path, texts: list[str]) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return each_at_its_own_length(partial(session.run, None), texts)


def openvino(model: Path, texts: list[str]) -> Call:
    from openvino import Core

    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32"}
    return each_at_its_own_length(Core().compile_model(model, "CPU", options), texts)


def memory_of_onnx_runtime(model: Path, texts: list[str]) -> float:
    """What it adds to a Python that has imported the libraries."""
    import onnxruntime  # noqa: F401
    import tokenizers  # noqa: F401

    before = peak_megabytes()
    onnx_runtime(model, texts)()
    return peak_megabytes() - before


def memory_note(model: Path, texts: list[str]) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return f"{fresh.submit(memory_of_onnx_runtime, model, texts).result():.0f} MB at most"


def cross_encoder(stem: str, count: int) -> Workload:
    """cross-encoder/ms-marco-MiniLM-L6-v2, as exported or after quantize_dynamic."""
    model, fused = FOLDER / f"{stem}.onnx", FOLDER / f"{stem}-fused.onnx"
    if not fused.exists():
        raise ImportError("the model; tests/differential/cross_encoder.py exports it")
    texts = passages(count)
    files = {"ONNX Runtime": model, "ONNX Runtime, after its optimizer for transformers": fused}
    peers = {name: partial(onnx_runtime, file, texts) for name, file in files.items()}
    return Workload(
        ours={"rankex": Setup([], model=str(model), query=QUERY, texts=texts)},
        peers={**peers, "OpenVINO": partial(openvino, model, texts)},
        notes={name: partial(memory_note, file, texts) for name, file in files.items()},
        # A last bit of a float can move a quantized value by a whole step.
        tolerance=1e-4 if stem == "model" else 3e-2,
    )
