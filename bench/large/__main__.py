"""Imports each model, checks it against TensorFlow, and times both in turns on one thread."""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tensorflow as tf

from bench.large.models import MODELS, Subject

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".cache" / "bench"
SECONDS_PER_MODEL = 10

# A child inherits the peak memory of the process that starts it, so a small one must do that.
MEASURE = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stderr=sys.stdout);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure_import(subject: Subject, scratch: Path) -> list[str]:
    """The seconds and megabytes that `rankex import` takes, and the functions that it writes."""
    command = [str(ROOT / "build" / "rankex"), "import", str(subject.path), f"--to={scratch}/model"]
    command += [f"--output={name}" for name in subject.outputs]
    for name, value in subject.inputs.items():
        command.append(f"--shape={name}={'x'.join(map(str, value.shape))}")
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *command], text=True)
    seconds, kilobytes = printed.split()[-2:]
    functions = (scratch / "model" / "model.profile").read_text().count("    function ")
    return [f"{float(seconds):.2f} s", f"{int(kilobytes) / 1024:.0f} MB", str(functions)]


def measure_runs(subject: Subject, scratch: Path) -> list[str]:
    """The seconds to load, each side's median run, their ratio, and the worst difference."""
    np.savez(scratch / "inputs.npz", **subject.inputs)
    command = [
        ROOT / "build" / "bench" / "bench_large_driver",
        subject.path,
        scratch / "inputs.npz",
    ]
    pipe = subprocess.PIPE
    ours: list[float] = []
    theirs: list[float] = []
    with subprocess.Popen(
        [*command, scratch, *subject.outputs], stdin=pipe, stdout=pipe, text=True
    ) as driver:
        assert driver.stdin and driver.stdout
        loading = float(driver.stdout.readline())
        while len(ours) < 3 or (len(ours) < 30 and sum(ours + theirs) < SECONDS_PER_MODEL):
            print(file=driver.stdin, flush=True)
            ours.append(float(driver.stdout.readline()))
            start = time.perf_counter()
            expected = subject.peer()
            theirs.append(time.perf_counter() - start)
    worst = 0.0
    for number, wanted in enumerate(expected):
        got = np.load(scratch / f"{number}.npy")
        exact = wanted.dtype.kind == "i"
        np.testing.assert_allclose(got, wanted, 0 if exact else 1e-4, 0 if exact else 1e-4)
        worst = max(worst, np.abs(got - wanted).max())
    # The first turn of each side warms it up.
    our_time, their_time = statistics.median(ours[1:]), statistics.median(theirs[1:])
    times = [f"{seconds * 1000:.1f} ms" for seconds in (our_time, their_time)]
    return [f"{loading:.2f} s", *times, f"{our_time / their_time:.2f}", f"{worst:.1e}"]


def main() -> None:
    parser = argparse.ArgumentParser("bench/run large", description=__doc__)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    names = parser.parse_args().models or list(MODELS)
    if unknown := set(names) - set(MODELS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    print("| Model | Import | Its memory | Functions | Import and compile ", end="")
    print("| rankex | TensorFlow | Our time over theirs | Worst difference |\n" + "|---" * 9 + "|")
    for name in names:
        (CACHE / name).mkdir(parents=True, exist_ok=True)
        subject = MODELS[name](CACHE / name)
        with TemporaryDirectory() as scratch:
            cells = measure_import(subject, Path(scratch)) + measure_runs(subject, Path(scratch))
        print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
