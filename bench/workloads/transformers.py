"""A cross-encoder, which reads the query and the document together."""

import numpy as np

from bench.contest import CACHE, Call, Feature, Setup, Workload
from bench.workloads.networks import onnx_runtime

FOLDER = CACHE / "minilm"
TOKENS, WIDTH, HIDDEN, LAYERS = 128, 384, 1536, 6


def cross_encoder(count: int) -> Workload:
    """cross-encoder/ms-marco-MiniLM-L6-v2 on 128 tokens."""
    model = FOLDER / "model.onnx"
    if not (FOLDER / "tokens.npz").exists():
        raise ImportError("the model; tests/differential/cross_encoder.py exports it")
    stored = np.load(FOLDER / "tokens.npz")
    tokens = {name: np.resize(stored[name], (count, TOKENS)) for name in stored}

    def one_at_a_time() -> Call:
        feeds = {name: rows[:1].copy() for name, rows in tokens.items()}
        call = onnx_runtime(model.read_bytes(), **feeds)

        def score(row: int) -> float:
            for name, rows in tokens.items():
                feeds[name][0] = rows[row]
            return float(call().item())

        return lambda: [score(row) for row in range(count)]

    features = [
        Feature(name, f"tensor<float>(x[{TOKENS}])", rows.astype(np.float32))
        for name, rows in tokens.items()
    ]
    setup = Setup(
        features,
        model=str(model),
        inputs={name: name for name in tokens},
        shapes=dict.fromkeys(tokens, f"1x{TOKENS}"),
    )
    return Workload(
        ours={"rankex": setup},
        peers={
            "ONNX Runtime, one batch": lambda: onnx_runtime(model.read_bytes(), **tokens),
            "ONNX Runtime, one at a time": one_at_a_time,
        },
        flops=2 * LAYERS * TOKENS * WIDTH * (4 * WIDTH + 2 * HIDDEN + 2 * TOKENS),
    )
