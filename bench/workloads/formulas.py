"""Sparse features and scalar arithmetic."""

import ctypes

import numpy as np

from bench.contest import BUILD, Array, Call, Feature, Setup, Workload

VOCABULARY = 30_000
FORMULA = (
    "0.3*f0 + 0.2*f1*f2 + 0.1*log(1+f3) + if(f4>0.5, f5*f6, f7-f8) + sigmoid(f9*f10-f11)"
    " + if(f12<f13, 0.7*f14, f15/(1+f16)) + 0.05*(f17+f18)*f19"
)


def sparse(count: int) -> Workload:
    """30 query labels and 120 document labels, drawn from a Zipf distribution."""
    random = np.random.default_rng(1)
    ends = np.cumsum(1 / np.arange(1, VOCABULARY + 1))

    def draw(size: int) -> Array:
        drawn = np.searchsorted(ends, random.random(4 * size) * ends[-1])
        return np.sort(list(dict.fromkeys(drawn.tolist()))[:size])

    query_labels, labels = draw(30), np.concatenate([draw(120) for _ in range(count)])
    query, weights = random.random(30, np.float32), random.random(len(labels), np.float32)
    offsets = np.arange(count + 1) * 120

    def scipy() -> Call:
        from scipy.sparse import csr_array

        matrix = csr_array(
            (weights, labels.astype(np.int32), offsets.astype(np.int32)), (count, VOCABULARY)
        )
        dense = np.zeros(VOCABULARY, np.float32)
        dense[query_labels] = query
        return lambda: matrix @ dense

    features = [
        Feature("q", "tensor<float>(t{})", query, "query", np.array([0, 30]), query_labels),
        Feature("d", "tensor<float>(t{})", weights, "document", offsets, labels),
    ]
    return Workload({"rankex": Setup(features, "sum(q * d)")}, {"SciPy": scipy})


def scalar(count: int) -> Workload:
    columns = np.random.default_rng(1).random((20, count))

    def loop() -> Call:
        function = ctypes.CDLL(str(BUILD / "libbench_scalar_loop.so")).ScalarLoop
        scores = np.empty(count)
        arguments = [
            ctypes.c_void_p(value) for value in (columns.ctypes.data, count, scores.ctypes.data)
        ]
        return lambda: (function(*arguments), scores)[1]

    features = [Feature(f"f{n}", "double", column) for n, column in enumerate(columns)]
    return Workload(
        {"rankex": Setup(features, FORMULA)}, {"a C++ loop at -O3": loop}, tolerance=1e-12
    )
