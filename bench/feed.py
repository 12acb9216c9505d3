"""Loads and ranks large feeds with build/rankex, and reports speed and memory. Needs NumPy.

python bench/feed.py [DOCUMENTS]

The default is a million documents, which takes 1.5 GB in the temporary folder. Times are the
command's own processor time, from its start to its end.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parent.parent
DISTINCT = 1000

SCHEMA = """schema item {
    document item {
        field vector type tensor<float>(x[128]) { indexing: attribute }
        field sparse type tensor<float>(token{}) { indexing: attribute }
        field text type string { indexing: index
            index: enable-bm25 }
    }
    rank-profile vector {
        inputs { query(q) tensor<float>(x[128]) }
        first-phase { expression: closeness(field, vector) }
    }
    rank-profile sparse {
        inputs { query(s) tensor<float>(token{}) }
        first-phase { expression: sum(query(s) * attribute(sparse)) }
    }
    rank-profile text { first-phase { expression: bm25(text) } }
}"""


def sample(field: str, random: np.random.Generator) -> tuple[Any, int]:
    """A value of the field, and the bytes that its cells, label ids or postings take."""
    if field == "vector":
        return random.normal(0, 0.1, 128).round(6).tolist(), 4 * 128
    words = [f"word{rank % 30_000}" for rank in random.zipf(1.1, 120)]
    if field == "text":
        return " ".join(words), 8 * len(set(words)) + 4 * len(words)
    return {word: round(random.uniform(), 4) for word in words}, 8 * len(set(words))


def run(*arguments: str | Path) -> tuple[float, int]:
    """Processor seconds, and the most bytes resident."""
    process = subprocess.Popen([ROOT / "build/rankex", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit("rankex failed")
    return usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss


def measure(folder: Path, field: str, count: int) -> None:
    random = np.random.default_rng(1)
    samples = [sample(field, random) for _ in range(DISTINCT)]
    texts = [json.dumps({field: value}, separators=(",", ":")) for value, _ in samples]
    feed = folder / "docs.jsonl"
    data = 0
    with feed.open("w") as file:
        for row in range(count):
            name = f"id:bench:item::{row}"
            file.write(f'{{"put":"{name}","fields":{texts[row % DISTINCT]}}}\n')
            data += len(name) + samples[row % DISTINCT][1]
    query = {
        "ranking": field,
        "query": "word1 word20 word300",
        "yql": "select * from item where nearestNeighbor(vector, q)",
        "input.query(q)": sample("vector", random)[0],
        "input.query(s)": sample("sparse", random)[0],
    }
    (folder / "query.json").write_text(json.dumps(query))
    files = ["--docs", str(feed), "--query", str(folder / "query.json")]
    seconds, resident = run("rank", folder, "--all", *files)
    print(
        f"{field}: {count} documents in {seconds:.2f} s, "
        f"{feed.stat().st_size / seconds / 1e6:.0f} MB/s; "
        f"{resident / 1e6:.0f} MB resident for {data / 1e6:.0f} MB of data"
    )


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "schemas").mkdir()
        (folder / "schemas/item.sd").write_text(SCHEMA)
        for field, share in [("vector", 10), ("vector", 1), ("sparse", 5), ("text", 5)]:
            measure(folder, field, count // share)
    times = []
    for _ in range(10):
        start = time.perf_counter()
        run("test", ROOT / "examples/hybrid")
        times.append(time.perf_counter() - start)
    print(f"rankex test examples/hybrid: {1000 * min(times):.0f} ms on the clock, best of 10")


if __name__ == "__main__":
    main()
