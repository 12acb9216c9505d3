"""Times rankex and its peers in turns on one workload, after checking that their scores agree."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "bench"
# For models that take long to make.
CACHE = ROOT / ".cache" / "bench"

# All sides run on the last of these, so that none has a better core than another.
CORES = sorted(os.sched_getaffinity(0))

Array = npt.NDArray[Any]
# Scores every document for the query.
Call = Callable[[], Any]


@dataclass
class Feature:
    """An input, with its cells at their own width and a row for each document.

    A sparse one also has where each row's subspaces start, and each subspace's labels as numbers.
    """

    name: str
    type: str
    cells: Array
    stage: Literal["document", "query", "constant"] = "document"
    offsets: Array | None = None
    labels: Array | None = None


@dataclass
class Setup:
    """What rankex runs. With a model, `inputs` feeds its inputs and `model` names its output."""

    features: list[Feature]
    expression: str = "sum(model)"
    model: str | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    shapes: dict[str, str] = field(default_factory=dict)
    # In place of features, for a cross-encoder that is given raw text.
    query: str = ""
    texts: list[str] = field(default_factory=list)
    prepared: bool = False
    # If not 0, only so many of the best scores are wanted, and the others may be screened out.
    best: int = 0
    disabled: list[str] = field(default_factory=list)
    instruction_set: str = ""
    reference: bool = False
    threads: int = 1
    # Only this many of the documents, for a setup that is very slow.
    most_documents: int | None = None
    # Its own right scores, for a variant that computes something other than the peers do.
    expected: Array | None = None


@dataclass
class Workload:
    """The first of `ours` is what the others are compared with. Variants run only when asked for.

    Each peer is a function that sets it up, and raises ImportError if it is absent.
    """

    ours: dict[str, Setup]
    peers: dict[str, Callable[[], Call]]
    variants: dict[str, Setup] = field(default_factory=dict)
    # Peers that were given by hand what the optimizer finds, to tell its gain from the kernels'.
    by_hand: dict[str, Callable[[], Call]] = field(default_factory=dict)
    # Peers that give up accuracy. Their error is shown, and not checked.
    inexact: dict[str, Callable[[], Call]] = field(default_factory=dict)
    # The floating-point operations per document that cannot be avoided, where that is the limit.
    flops: float | None = None
    tolerance: float = 1e-4
    # What to say of a peer besides its time.
    notes: dict[str, Callable[[], str]] = field(default_factory=dict)


@dataclass
class Result:
    name: str
    is_peer: bool
    nanoseconds: float | None = None  # Per document; None if the peer is absent.
    note: str = ""
    steps: list[str] = field(default_factory=list)


def peak_megabytes(process: int | str = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


class Driver:
    """A running bench_driver."""

    def __init__(self, setup: Setup, documents: int, folder: Path) -> None:
        self.documents = min(documents, setup.most_documents or documents)
        features = []
        for number, feature in enumerate(setup.features):
            entry: dict[str, str] = {
                "name": feature.name,
                "type": feature.type,
                "stage": feature.stage,
            }
            for part in ("cells", "offsets", "labels"):
                if (array := getattr(feature, part)) is not None:
                    entry[part] = str(folder / f"{number}.{part}")
                    array.astype(array.dtype if part == "cells" else np.uint32).tofile(entry[part])
            features.append(entry)
        plain = asdict(replace(setup, features=[], expected=None))
        self.process = subprocess.Popen(
            [BUILD / "bench_driver"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        os.sched_setaffinity(self.process.pid, CORES[-setup.threads :])
        described = json.dumps({**plain, "features": features, "documents": self.documents})
        compile_time, prepared_bytes, _ = self.ask(described + "\nfacts").split()
        self.note = f"compiles in {float(compile_time) / 1e6:.0f} ms"
        if setup.texts:
            self.scores()
            self.note += f"; {peak_megabytes(self.process.pid):.0f} MB at most"
        if setup.prepared:
            self.note = f"keeps {int(prepared_bytes) // self.documents} bytes per document"
        if setup.best:
            self.note += f"; {int(self.ask('survivors')):,} are scored exactly"

    def ask(self, request: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise RuntimeError("the driver failed")
        return str(answer)

    def scores(self) -> Array:
        return np.array(self.ask("scores").split(), dtype=float)

    def time(self, calls: int) -> list[float]:
        return [float(word) / self.documents for word in self.ask(f"time {calls}").split()]

    def close(self) -> None:
        self.process.communicate()


class Peer:
    def __init__(self, call: Call, documents: int) -> None:
        self.call, self.documents = call, documents

    def scores(self) -> Array:
        return np.asarray(self.call(), dtype=float).ravel()

    def time(self, calls: int) -> list[float]:
        times = []
        for _ in range(calls):
            start = time.perf_counter_ns()
            self.call()
            times.append((time.perf_counter_ns() - start) / self.documents)
        return times


def peak_gigaflops() -> float:
    return float(subprocess.check_output([BUILD / "bench_driver"], stdin=subprocess.DEVNULL))


def hold(
    workload: Workload, documents: int, rounds: int, variants: bool, steps: bool
) -> list[Result]:
    """Each side's figure is the median call of its best turn: a busy host only ever adds time."""
    os.sched_setaffinity(0, CORES[-1:])
    setups = workload.ours | (workload.variants if variants else {})
    results: list[Result] = []
    sides: dict[str, Driver | Peer] = {}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        for name, setup in setups.items():
            sides[name] = driver = stack.enter_context(closing(Driver(setup, documents, folder)))
            results.append(Result(name, is_peer=False, note=driver.note))
        for name, make in (workload.peers | workload.inexact | workload.by_hand).items():
            results.append(Result(name, is_peer=name in workload.peers))
            try:
                sides[name] = Peer(make(), documents)
                results[-1].note = workload.notes.get(name, str)()
            except ImportError as error:
                results[-1].note = f"absent: {error.name or error}"

        common = next(iter(sides.values())).scores()
        for name, side in sides.items():
            own = setups[name].expected if name in setups else None
            expected = (common if own is None else own)[: side.documents]
            if name in workload.inexact:
                result = next(result for result in results if result.name == name)
                result.note = (
                    f"scores are off by up to {np.abs(side.scores() - expected).max():.1g}"
                )
                continue
            scale = workload.tolerance * np.abs(expected).max()
            np.testing.assert_allclose(
                side.scores(), expected, workload.tolerance, scale, err_msg=name
            )

        turn_nanoseconds = 4e7
        calls = {
            name: int(np.clip(turn_nanoseconds / side.time(1)[0] / side.documents, 1, 2000))
            for name, side in sides.items()
        }
        turns: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(rounds):
            for name, side in sides.items():
                turns[name].append(statistics.median(side.time(calls[name])))
        for result in results:
            if result.name in turns:
                result.nanoseconds = min(turns[result.name])
            if steps and isinstance(timed := sides.get(result.name), Driver):
                result.steps = timed.ask("steps").split("\t")[:-1]
    return results
