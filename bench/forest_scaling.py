#!/usr/bin/env python3
"""Prints the CPU time and the peak memory that forests of 1,000 and 10,000 trees take.

    bench/forest_scaling.py [--rankex build/rankex]

The trees are random, with 64 leaves over 100 features, in an XGBoost dump.
"""

import argparse
import array
import json
import os
import random
import subprocess
import tempfile
from pathlib import Path
from typing import Any

DEPTH = 6
FEATURES = 100
ROWS = 10_000


def tree(node: int = 0) -> dict[str, Any]:
    if node >= 2**DEPTH - 1:
        return {"nodeid": node, "leaf": round(random.gauss(0, 0.1), 6)}
    yes, no = 2 * node + 1, 2 * node + 2
    return {
        "nodeid": node,
        "split": f"f{random.randrange(FEATURES)}",
        "split_condition": random.randrange(250) / 250,
        "yes": yes,
        "no": no,
        "missing": random.choice([yes, no]),
        "children": [tree(yes), tree(no)],
    }


def write_rows(path: Path, rows: int) -> None:
    header = repr({"descr": "<f4", "fortran_order": False, "shape": (rows, FEATURES)}).ljust(117)
    cells = array.array("f", (random.random() for _ in range(rows * FEATURES)))
    path.write_bytes(b"\x93NUMPY\1\0\x76\0" + header.encode() + b"\n" + cells.tobytes())


def measure(*command: str | Path) -> str:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command} failed")
    return f"{usage.ru_utime + usage.ru_stime:.2f} s, {usage.ru_maxrss // 1024} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    rankex = parser.parse_args().rankex
    random.seed(0)
    print(f"| Trees | Import | Run, 1 row | Run, {ROWS:,} rows | Run the import, 1 row |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        model, folder = scratch / "forest.json", scratch / "imported"
        for rows in (1, ROWS):
            write_rows(scratch / f"{rows}.npy", rows)

        def run(path: Path, rows: int) -> str:
            files = [f"--input=features={name}/{rows}.npy", f"--output=prediction={name}/y.npy"]
            return measure(rankex, "run", path, *files)

        for trees in (1_000, 10_000):
            model.write_text(f"[{','.join(json.dumps(tree()) for _ in range(trees))}]")
            imported = measure(rankex, "import", model, "--to", folder)
            cells = [f"{trees:,}", imported, run(model, 1), run(model, ROWS), run(folder, 1)]
            print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
