"""What the comparisons of saved models share: running a case, and recording it as a fixture."""

import argparse
import gzip
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Random = np.random.Generator


class Case(NamedTuple):
    name: str
    model: Path
    inputs: Arrays
    outputs: Arrays
    tolerance: float = 2e-5
    flags: Sequence[str] = ()
    # Whether `--record` keeps it. Such a case has no flags.
    is_fixture: bool = False


def pick(random: Random, choices: Sequence[Any]) -> Any:
    return choices[random.integers(len(choices))]


def around(random: Random, thresholds: Iterable[float], count: int) -> NDArray[np.float64]:
    """Values on the thresholds, a float or a double beside them, between those, and missing."""
    on = np.array([*thresholds, 0], np.float32)
    with np.errstate(over="ignore"):
        beside = [np.nextafter(on, np.float32(way)).astype(float) for way in (-np.inf, np.inf)]
    ties = [(on + other) / 2 for other in beside]
    near = [np.nextafter(tie, way) for tie in ties for way in (-np.inf, np.inf)]
    values = random.choice(np.concatenate([on, *beside, *ties, *near]), count)
    values[random.random(count) < 0.1] = np.nan
    return np.where(np.isinf(values), 0, values)


def find_fault(rankex: Path, case: Case, through_text: bool) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        run, shapes = [], []
        for index, (name, array) in enumerate(case.inputs.items()):
            np.save(f"{scratch}/in{index}.npy", array)
            run += ["--input", f"{name}={scratch}/in{index}.npy"]
            shapes += ["--shape", f"{name}={'x'.join(map(str, (1, *array.shape[1:])))}"]
        for index, name in enumerate(case.outputs):
            run += ["--output", f"{name}={scratch}/out{index}.npy"]
        commands = [["run", case.model, *case.flags, *run]]
        if through_text:
            # A graph is written for its whole batch, and trees for any.
            whole = [
                f"--shape={name}={'x'.join(map(str, array.shape))}"
                for name, array in case.inputs.items()
            ]
            shapes = shapes if "prediction" in case.outputs else whole
            commands = [
                ["import", case.model, *case.flags, *shapes, "--to", f"{scratch}/written"],
                ["run", f"{scratch}/written", *run],
            ]
        for command in commands:
            done = subprocess.run([rankex, *command], capture_output=True, text=True, check=False)
            if done.returncode != 0:
                return f"{command[0]} exited with {done.returncode}: {done.stderr.strip()}"
        results = [np.load(f"{scratch}/out{index}.npy") for index in range(len(case.outputs))]
    faults = []
    for got, (name, expected) in zip(results, case.outputs.items(), strict=True):
        if got.shape != expected.shape:
            return f"{name} has the shape {got.shape}, expected {expected.shape}"
        if expected.dtype.kind in "SU":
            same = got.astype(str) == expected.astype(str)
        else:
            same = np.isclose(got, expected, case.tolerance, case.tolerance, equal_nan=True)
        if not same.all():
            at = tuple(np.argwhere(~same)[0])
            row = {key: x[at[0]].tolist() for key, x in case.inputs.items() if at and x.ndim}
            wrong = f"{(~same).sum()} of {same.size}"
            faults.append(f"{name}: {wrong} differ; {row} gives {got[at]}, not {expected[at]}")
    return "\n  ".join(faults) or None


def fits_written_folder(case: Case) -> bool:
    """It takes neither serialized examples nor ids beyond 2^53."""
    return not any(
        x.dtype.kind == "S" or (x.dtype.kind == "i" and (np.abs(x) >= 2**53).any())
        for x in case.inputs.values()
    )


def record(case: Case, folder: Path) -> None:
    """As NAME/model and NAME/case.npz, which tests/importer/recorded_test.cc reads."""
    shutil.rmtree(folder / case.name, ignore_errors=True)
    (folder / case.name).mkdir(parents=True)
    if case.model.is_dir():
        unread = shutil.ignore_patterns("fingerprint.pb", "keras_metadata.pb")
        shutil.copytree(case.model, folder / case.name / "model", ignore=unread)
    else:
        (folder / case.name / "model").write_bytes(gzip.compress(case.model.read_bytes(), mtime=0))
    arrays = {f"inputs/{name}": array for name, array in case.inputs.items()}
    arrays |= {f"outputs/{name}": array for name, array in case.outputs.items()}
    np.savez_compressed(folder / case.name / "case.npz", **arrays)


def main(description: str, cases: Callable[[Random, Path, bool], Iterable[Case]]) -> int:
    """`cases` takes a folder to save models in, and whether they are to be small fixtures."""
    parser = argparse.ArgumentParser(description=description.partition("\n")[0])
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    parser.add_argument("--rounds", type=int, default=10, help="each with a seed of its own")
    parser.add_argument("--seed", type=int, default=1, help="of the first round")
    parser.add_argument("--record", type=Path, help="write fixtures to this folder instead")
    arguments = parser.parse_args()
    files = rows = faults = 0
    for seed in range(
        arguments.seed, arguments.seed + (1 if arguments.record else arguments.rounds)
    ):
        with tempfile.TemporaryDirectory() as scratch:
            for case in cases(np.random.default_rng(seed), Path(scratch), bool(arguments.record)):
                if arguments.record:
                    if case.is_fixture:
                        record(case, arguments.record)
                    continue
                first = next(iter(case.inputs.values()))
                files, rows = files + 1, rows + len(np.atleast_1d(first))
                through_text = (files + seed) % 4 == 0 and fits_written_folder(case)
                if fault := find_fault(arguments.rankex, case, through_text):
                    faults += 1
                    print(f"seed {seed}, {case.name} {[*case.flags]}:\n  {fault}", flush=True)
    if not arguments.record:
        print(f"{files} files, {rows} rows: {faults} faults")
    return 1 if faults else 0
