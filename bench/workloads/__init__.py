"""Every workload: how to make it for some documents, their usual number, and the most that fit."""

from collections.abc import Callable
from functools import partial

from bench.contest import Workload
from bench.workloads import forests, formulas, networks, transformers, vectors

WORKLOADS: dict[str, tuple[Callable[[int], Workload], int, int]] = {
    "blog": (networks.blog, 1000, 100_000),
    "two-tower": (networks.two_tower, 1000, 100_000),
    "maxsim": (vectors.maxsim, 1000, 10_000),
    "maxsim-bits": (vectors.maxsim_bits, 1000, 10_000),
    "xgboost": (forests.xgboost, 1000, 100_000),
    # ONNX has thresholds in float, which among more documents sends one the wrong way.
    "lightgbm": (forests.lightgbm, 1000, 10_000),
    "catboost": (forests.catboost, 1000, 100_000),
    "catboost-deep": (lambda count: forests.catboost(count, 100, 10), 1000, 100_000),
    "dot": (vectors.dot, 1000, 100_000),
    "hamming": (vectors.hamming, 1000, 100_000),
    "sparse": (formulas.sparse, 1000, 100_000),
    "scalar": (formulas.scalar, 1000, 100_000),
    "cross-encoder": (partial(transformers.cross_encoder, "model"), 16, 100),
    "cross-encoder-int8": (partial(transformers.cross_encoder, "int8"), 16, 100),
}
