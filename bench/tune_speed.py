"""Times 1,000 trials of three weights in `rankex tune`, on 200 queries of 1,000 candidates each.

Usage: tune_speed.py RANKEX
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SCHEMA = """schema s {
    document s {
        field text type string {
            indexing: index
            index: enable-bm25
        }
        field vector type tensor<float>(x[128]) { indexing: attribute }
        field stars type double { indexing: attribute }
    }
    fieldset default { fields: text }
    rank-profile default {
        inputs { query(q) tensor<float>(x[128]) }
        first-phase {
            expression {
                query(a) * bm25(text) + query(b) * sum(query(q) * attribute(vector))
                    + query(c) * log(attribute(stars))
            }
        }
    }
}"""


def write_collection(folder: Path) -> None:
    dice = random.Random(1)

    def words(count: int) -> str:
        # Every query finds every document by the first word.
        return " ".join(["all", *(f"w{dice.randrange(300)}" for _ in range(count))])

    def vector() -> list[float]:
        return [round(dice.gauss(0, 0.3), 3) for _ in range(128)]

    documents = [
        {"id": f"d{i}", "text": words(50), "vector": vector(), "stars": dice.uniform(1, 5)}
        for i in range(1000)
    ]
    queries = [
        {"id": f"q{i}", "query": words(3), "type": "any", "input.query(q)": vector()}
        for i in range(200)
    ]
    (folder / "schemas").mkdir()
    (folder / "schemas/s.sd").write_text(SCHEMA)
    (folder / "docs").write_text("\n".join(map(json.dumps, documents)))
    (folder / "queries").write_text("\n".join(map(json.dumps, queries)))
    pairs = [(query, document) for query in range(200) for document in dice.sample(range(1000), 30)]
    (folder / "qrels").write_text("".join(f"q{q} 0 d{d} {dice.randrange(3)}\n" for q, d in pairs))


def main(rankex: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_collection(Path(folder))
        command = [
            str(rankex.resolve()),
            "tune",
            ".",
            "--docs=docs",
            "--query=queries",
            "--qrels=qrels",
        ]
        command += [f"--vary=query({name})=0..1" for name in "abc"]
        subprocess.run(command, cwd=folder, check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{usage.ru_utime + usage.ru_stime:.1f} s of processor time")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
