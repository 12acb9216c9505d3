"""Times the rescoring of 1,000 hits on one shard, by the plugin and by Painless scripts."""

import argparse
import base64
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from bench.opensearch import painless
from opensearch.cluster import ROOT, Client, Node, cluster

Floats = npt.NDArray[np.float32]
Json = dict[str, Any]

RANKEX = ROOT / "build/rankex"
WINDOW = 1000
MAXSIM = """
schema passage {
    document passage {
        field tokens type tensor<float>(token{}, x[128]) {
            indexing: attribute
        }
    }
    rank-profile default {
        inputs {
            query(q) tensor<float>(word{}, x[128])
        }
        first-phase {
            expression: sum(reduce(sum(query(q) * attribute(tokens), x), max, token), word)
        }
    }
}
"""


@dataclass
class Workload:
    field: str
    tensor_type: str
    documents: Floats
    rankex: Json
    scripts: dict[str, Json]


def normal(seed: int, *shape: int) -> Floats:
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32) / np.float32(2)


def encode(cells: Floats) -> str:
    return base64.b64encode(cells.astype("<f4").tobytes()).decode()


def in_panels(matrix: Floats, width: int) -> str:
    """From [inputs][outputs] to [outputs / width][inputs][width]."""
    return encode(matrix.reshape(len(matrix), -1, width).transpose(1, 0, 2))


def blog_weights() -> list[Floats]:
    names = [
        f"{layer}/{part}" for layer in ("hidden", "second", "final") for part in ("weights", "bias")
    ]
    with tempfile.TemporaryDirectory() as folder:
        outputs = [f"--output={name}={folder}/{i}.npy" for i, name in enumerate(names)]
        subprocess.run([RANKEX, "run", ROOT / "examples/blog/models/blog", *outputs], check=True)
        return [np.load(f"{folder}/{i}.npy") for i in range(len(names))]


def blog(node: Node) -> Workload:
    folder = ROOT / "examples/blog"
    subprocess.run(
        [RANKEX, "deploy", folder, "--to", node.url, "--name", "blog"],
        check=True,
        capture_output=True,
    )
    reader = json.loads((folder / "query.json").read_text())["input.query(reader)"]
    w1, b1, w2, b2, w3, b3 = blog_weights()
    shared = {"b1": encode(np.array(reader, np.float32) @ w1[128:] + b1), "b2": encode(b2)}
    scripts = {
        f"{width} sums at a time": {
            "source": painless.blog(width),
            "params": {
                "w1": in_panels(w1[:128], width),
                "w2": in_panels(w2, width),
                "w3": encode(w3),
                "b3": float(b3[0]),
                **shared,
            },
        }
        for width in (4, 8, 16)
    }
    rankex = {"application": "blog", "profile": "neural", "inputs": {"reader": reader}}
    return Workload("factors", "tensor<float>(x[128])", normal(1, 20_000, 128), rankex, scripts)


def maxsim(node: Node) -> Workload:
    files = {"schemas/passage.sd": MAXSIM}
    node.client()("PUT", "/_plugins/_rankex/applications/maxsim", {"files": files})
    query = normal(2, 32, 128)
    scripts = {
        f"{words} words by {tokens} tokens": {
            "source": painless.maxsim(words, tokens),
            "params": {"q": in_panels(query.T, words)},
        }
        for words, tokens in ((8, 1), (4, 2), (4, 4))
    }
    rankex = {"application": "maxsim", "inputs": {"q": as_fed(query)}}
    return Workload(
        "tokens", "tensor<float>(token{},x[128])", normal(3, 4000, 80, 128), rankex, scripts
    )


def as_fed(cells: Floats) -> Any:
    if cells.ndim == 1:
        return cells.astype(">f4").tobytes().hex()
    return {str(label): as_fed(row) for label, row in enumerate(cells)}


def fill(call: Client, index: str, workload: Workload) -> None:
    """The documents that match are spread evenly over one segment."""
    properties = {
        workload.field: {"type": "rankex_tensor", "tensor_type": workload.tensor_type},
        "raw": {"type": "binary", "doc_values": True},
        "matches": {"type": "boolean"},
    }
    settings = {"number_of_shards": 1, "number_of_replicas": 0}
    # An index drops its recovery source only in later merges. Until then every hit's id lies
    # behind the whole document, and fetching would be timed in place of rescoring.
    source = {"excludes": [workload.field, "raw"], "recovery_source_enabled": False}
    mappings = {"properties": properties, "_source": source}
    call("PUT", f"/{index}", {"settings": settings, "mappings": mappings})
    step = len(workload.documents) // WINDOW
    call.index(
        index,
        (
            (
                str(i),
                {workload.field: as_fed(cells), "raw": encode(cells), "matches": i % step == 0},
            )
            for i, cells in enumerate(workload.documents)
        ),
    )
    call("POST", f"/{index}/_forcemerge?max_num_segments=1")
    call("POST", f"/{index}/_refresh")


def searches(workload: Workload) -> dict[str, str]:
    def body(rescorer: Json | None) -> str:
        rescore = {"rescore": {"window_size": WINDOW, **rescorer}} if rescorer else {}
        return json.dumps({"query": {"term": {"matches": True}}, "_source": False, **rescore})

    bodies = {"rankex": body({"rankex": workload.rankex}), "no rescoring": body(None)}
    for name, script in workload.scripts.items():
        query = {"script_score": {"query": {"match_all": {}}, "script": script}}
        bodies[f"Painless, {name}"] = body({"query": {"rescore_query": query, "query_weight": 0}})
    return bodies


def counted(call: Client) -> Json:
    (node,) = call("GET", "/_plugins/_rankex/stats")["nodes"].values()
    return dict(node)


class Turn(NamedTuple):
    """Milliseconds for a search: the median at the client, and the plugin's own means."""

    whole: float
    gather: float
    rank: float


def contest(node: Node, name: str, workload: Workload, rounds: int) -> str:
    """Prints a row for each rescorer, and gives a note on where the plugin's time goes."""
    call = node.client()
    bodies = searches(workload)

    def turn(body: str, seconds: float) -> Turn:
        before = counted(call)
        times: list[float] = []
        end = time.perf_counter() + seconds
        while (start := time.perf_counter()) < end or len(times) < 5:
            call("POST", f"/{name}/_search", body)
            times.append(1000 * (time.perf_counter() - start))
        after = counted(call)
        own = (
            (after[key] - before[key]) / len(times) / 1e6 for key in ("gather_nanos", "rank_nanos")
        )
        return Turn(statistics.median(times), *own)

    def top(engine: str) -> list[float]:
        return [
            hit["_score"]
            for hit in call("POST", f"/{name}/_search", bodies[engine])["hits"]["hits"]
        ]

    for engine, body in bodies.items():
        if engine.startswith("Painless"):
            np.testing.assert_allclose(top(engine), top("rankex"), rtol=1e-4)
        turn(body, 5 if engine.startswith("Painless") else 10)  # For the JIT compiler.
    turns = [{engine: turn(body, 1) for engine, body in bodies.items()} for _ in range(rounds)]
    best = {engine: min(one[engine] for one in turns) for engine in bodies}
    ours = best["rankex"]
    for engine, one in best.items():
        print(f"| {name} | {engine} | {one.whole:.1f} | {one.whole / ours.whole:.3g}× |")
    memory = counted(call)["native_bytes"] / 1e6
    return (
        f"{name}: {ours.gather:.2f} ms to gather, {ours.rank:.2f} ms to rank, {memory:.1f} MB held"
    )


WORKLOADS: dict[str, Callable[[Node], Workload]] = {"blog": blog, "maxsim": maxsim}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run opensearch", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with cluster(1) as (node,):
        print("| Workload | Rescorer | ms for a search | Time against rankex |")
        print("|---|---|--:|--:|")
        notes = []
        for name, make in WORKLOADS.items():
            workload = make(node)
            fill(node.client(), name, workload)
            notes.append(contest(node, name, workload, arguments.rounds))
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
