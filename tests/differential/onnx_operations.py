#!/usr/bin/env python3
"""Runs the test models that come with the `onnx` package through `rankex run`.

A refusal is counted and a wrong result is a fault. So is a refusal of a model that this file does
not expect to be refused.

    tests/differential/onnx_operations.py [--match lstm] [--verbose]

Needs numpy and onnx.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]

SUITES = ["node", "simple", "pytorch-converted", "pytorch-operator"]

# What docs/onnx.md says is refused, and whole numbers that a double cannot hold.
EXPECTED_REFUSALS = "is not supported|is not a tensor|training mode|int64 and cannot be"

# A float scalar is computed in double, which moves a quotient of this model across a rounding tie.
KNOWN_DIFFERENCES = {"test_dynamicquantizelinear_expanded"}


class Refused(Exception):
    pass


def run(rankex: Path, model: Path, inputs: Arrays, outputs: list[str], *flags: str) -> Arrays:
    with tempfile.TemporaryDirectory() as scratch:
        command = [str(rankex), "run", str(model), *flags]
        for index, (name, value) in enumerate(inputs.items()):
            np.save(f"{scratch}/in{index}.npy", value.astype(str) if value.dtype == "O" else value)
            command.append(f"--input={name}={scratch}/in{index}.npy")
        command += [f"--output={name}={scratch}/{index}.npy" for index, name in enumerate(outputs)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 1:
            raise Refused(done.stderr.strip())
        done.check_returncode()
        return {name: np.load(f"{scratch}/{index}.npy") for index, name in enumerate(outputs)}


def difference(got: Arrays, expected: Arrays, tolerance: float) -> str | None:
    for name, want in expected.items():
        have = got[name]
        if have.shape != want.shape:
            return f"{name} has the shape {have.shape}, expected {want.shape}"
        if want.dtype.kind == "f":
            limit = 5e-3 if want.dtype == np.float16 else tolerance
            same = np.isclose(have, want, limit, limit, equal_nan=True)
        else:
            same = have.astype(str) == want.astype(str)
        if not np.all(same):
            at = tuple(np.argwhere(~np.atleast_1d(same))[0])
            return f"{name} has {np.atleast_1d(have)[at]}, expected {np.atleast_1d(want)[at]}"
    return None


def read_arrays(folder: Path, kind: str, infos: list[onnx.ValueInfoProto]) -> Arrays | None:
    """Nothing if one of them cannot be an .npy file."""
    arrays = {}
    for index, info in enumerate(infos):
        if not info.type.HasField("tensor_type"):
            return None
        value = onnx.numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{index}.pb"))
        if value.dtype.isbuiltin != 1 or value.dtype.kind == "c":
            return None
        arrays[info.name] = value
    return arrays


def try_model(rankex: Path, folder: Path) -> tuple[str, str]:
    """The outcome, and what to say about it."""
    model = folder / "model.onnx"
    graph = onnx.load(model).graph
    weights = {tensor.name for tensor in graph.initializer}
    data = folder / "test_data_set_0"
    inputs = read_arrays(data, "input", [i for i in graph.input if i.name not in weights])
    expected = read_arrays(data, "output", list(graph.output))
    if inputs is None or expected is None:
        return "not tried", "an input or an output has no .npy form"
    if any(value.size == 0 for value in (*inputs.values(), *expected.values())):
        return "not tried", "an input or an output is empty"
    # These models take axes and shapes as inputs, which real ones have as constants.
    fixed = [
        f"--value={name}={','.join(map(str, value.astype(float).ravel()))}"
        for name, value in inputs.items()
        if value.size <= 12 and value.dtype.kind in "ibf" and (value.ndim < 2)
    ]
    try:
        try:
            got = run(rankex, model, inputs, list(expected))
        except Refused:
            got = run(rankex, model, inputs, list(expected), *fixed)
    except Refused as refusal:
        return "refused" if re.search(EXPECTED_REFUSALS, str(refusal)) else "fault", str(refusal)
    except subprocess.CalledProcessError as crash:
        return "fault", f"exit status {crash.returncode}: {crash.stderr}"
    wrong = difference(got, expected, 1e-4)
    if not wrong:
        return "right", ""
    return "known difference" if folder.name in KNOWN_DIFFERENCES else "fault", wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    parser.add_argument("--match", default="", help="a regular expression for the models' names")
    parser.add_argument("--verbose", action="store_true", help="show refusals too")
    arguments = parser.parse_args()
    root = Path(onnx.__file__).parent / "backend/test/data"
    counts: Counter[str] = Counter()
    for folder in sorted(folder for suite in SUITES for folder in (root / suite).iterdir()):
        if not re.search(arguments.match, folder.name):
            continue
        outcome, message = try_model(arguments.rankex, folder)
        counts[outcome] += 1
        if outcome in ("fault", "known difference") or (arguments.verbose and outcome == "refused"):
            print(f"{outcome} {folder.name}: {message.replace(f'{folder}/model.onnx: ', '')}")
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    return 1 if counts["fault"] else 0


if __name__ == "__main__":
    sys.exit(main())
