"""Similarities of vectors, and of sets of vectors."""

from dataclasses import replace

import numpy as np

from bench.contest import Array, Call, Feature, Setup, Workload
from bench.workloads.networks import normal

QUERY_TOKENS, TOKENS, WIDTH = 32, 80, 128
MAXSIM = "sum(reduce(sum(q * {}, x), max, dt))"


def unit(seed: int, *shape: int) -> Array:
    vectors = normal(seed, *shape)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def tokens(name: str, type: str, cells: Array, groups: int = 1) -> Feature:
    """Rows of equally many subspaces. With `groups`, a first label says which group each is in."""
    rows, count = cells.shape[:2]
    numbers = np.arange(count)
    labels = numbers if groups == 1 else np.column_stack(divmod(numbers, count // groups))
    offsets, labels = np.arange(rows + 1) * count, np.tile(labels.ravel(), rows)
    return Feature(name, type, cells, "query" if name == "q" else "document", offsets, labels)


def numpy_maxsim(documents: Array, query: Array) -> Array:
    """A few documents at a time, so that the products stay in the cache."""
    scores = []
    for start in range(0, len(documents), 16):
        chunk = documents[start : start + 16]
        products = query @ chunk.reshape(-1, chunk.shape[2]).T
        scores.append(products.reshape(len(query), len(chunk), -1).max(axis=2).sum(axis=0))
    return np.concatenate(scores)


def bfloat16(values: Array) -> tuple[Array, Array]:
    """The cells, and the floats that they stand for."""
    bits = (values.view(np.uint32) >> 16).astype(np.uint16)
    return bits, (bits.astype(np.uint32) << 16).view(np.float32)


def maxsim(count: int) -> Workload:
    documents, query = unit(1, count, TOKENS, WIDTH), unit(2, QUERY_TOKENS, WIDTH)
    q = tokens("q", "tensor<float>(qt{},x[128])", query[None])
    d = tokens("d", "tensor<float>(dt{},x[128])", documents)

    def maxsim_cpu() -> Call:
        import maxsim_cpu

        return lambda: maxsim_cpu.maxsim_scores(query, documents)

    halves, rounded = bfloat16(documents)
    odd, odd_query = (
        np.ascontiguousarray(documents[:, :79, :127]),
        np.ascontiguousarray(query[:31, :127]),
    )
    paragraphs = numpy_maxsim(documents.reshape(-1, TOKENS // 4, WIDTH), query).reshape(-1, 4)
    ours = Setup([q, d], MAXSIM.format("d"))
    variants = {
        "rankex, two threads": replace(ours, threads=2),
        "rankex, swapped and renamed": Setup(
            [
                replace(q, type="tensor<float>(a[128],z{})"),
                replace(d, type="tensor<float>(a[128],t{})"),
            ],
            "reduce(reduce(reduce(join(d, q, f(l, r)(r * l)), sum, a), max, t), sum, z)",
        ),
        "rankex, dense types": Setup(
            [
                Feature("q", "tensor<float>(qt[32],x[128])", query, "query"),
                Feature("d", "tensor<float>(dt[80],x[128])", documents),
            ],
            MAXSIM.format("d"),
        ),
        "rankex, 31 × 79 × 127": Setup(
            [
                tokens("q", "tensor<float>(qt{},x[127])", odd_query[None]),
                tokens("d", "tensor<float>(dt{},x[127])", odd),
            ],
            MAXSIM.format("d"),
            expected=numpy_maxsim(odd, odd_query),
        ),
        "rankex, bfloat16 documents": Setup(
            [q, tokens("d", "tensor<bfloat16>(dt{},x[128])", halves)],
            MAXSIM.format("d"),
            expected=numpy_maxsim(rounded, query),
        ),
        "rankex, best of 4 paragraphs": Setup(
            [q, tokens("d", "tensor<float>(c{},dt{},x[128])", documents, groups=4)],
            "reduce(sum(reduce(sum(q * d, x), max, dt), qt), max, c)",
            expected=paragraphs.max(axis=1),
        ),
    }
    peers = {"NumPy": lambda: lambda: numpy_maxsim(documents, query), "maxsim-cpu": maxsim_cpu}
    both = {"rankex": ours, "rankex, top 10": replace(ours, best=10)}
    return Workload(both, peers, variants, flops=2 * QUERY_TOKENS * TOKENS * WIDTH)


def maxsim_bits(count: int) -> Workload:
    packed = np.random.default_rng(1).integers(
        256, size=(count, TOKENS, WIDTH // 8), dtype=np.uint8
    )
    query, unpacked = (
        normal(2, QUERY_TOKENS, WIDTH),
        np.unpackbits(packed, axis=2).astype(np.float32),
    )
    q = tokens("q", "tensor<float>(qt{},x[128])", query[None])
    ours = {
        "rankex": Setup(
            [q, tokens("d", "tensor<int8>(dt{},x[16])", packed)], MAXSIM.format("unpack_bits(d)")
        ),
        "rankex, the same bits as floats": Setup(
            [q, tokens("d", "tensor<float>(dt{},x[128])", unpacked)], MAXSIM.format("d")
        ),
    }
    return Workload(
        ours, {"NumPy, unpacked beforehand": lambda: lambda: numpy_maxsim(unpacked, query)}
    )


def dot(count: int) -> Workload:
    documents, query = normal(1, count, 384), normal(2, 384)
    q = Feature("q", "tensor<float>(x[384])", query, "query")
    halves, rounded = bfloat16(documents)
    small = (documents * 20).astype(np.int8)
    items = documents.reshape(count, 3, 128)

    def of(cell_type: str, cells: Array, expected: Array | None = None) -> Setup:
        return Setup(
            [q, Feature("d", f"tensor<{cell_type}>(x[384])", cells)],
            "sum(q * d)",
            expected=expected,
        )

    ours = of("float", documents)
    variants = {
        "rankex, bfloat16 documents": of("bfloat16", halves, rounded @ query),
        "rankex, int8 documents": of("int8", small, small @ query),
        "rankex, as 3 matched subspaces of 128": Setup(
            [
                tokens("q", "tensor<float>(m{},x[128])", query.reshape(1, 3, 128)),
                replace(
                    tokens("d", "tensor<float>(item{},m{},x[128])", items),
                    labels=np.tile([0, 0, 0, 1, 1, 2], count),
                ),
            ],
            "sum(sum(d * q, x))",
        ),
    }
    return Workload(
        {"rankex": ours, "rankex, top 10, prepared": replace(ours, best=10, prepared=True)},
        {"OpenBLAS sgemv": lambda: lambda: documents @ query},
        variants,
    )


def hamming(count: int) -> Workload:
    cells = np.random.default_rng(1).integers(256, size=(count + 1, 96), dtype=np.uint8)
    query, documents = cells[:1], cells[1:]

    def simsimd() -> Call:
        import simsimd

        return lambda: simsimd.cdist(query, documents, metric="hamming", dtype="bin8", threads=1)

    features = [
        Feature("q", "tensor<int8>(x[96])", query, "query"),
        Feature("d", "tensor<int8>(x[96])", documents),
    ]
    return Workload({"rankex": Setup(features, "sum(hamming(q, d))")}, {"SimSIMD": simsimd})
