#!/usr/bin/env python3
"""Compares `rankex run` with TensorFlow on random chains of operations.

The recorded cases try each operation alone. These meet what others have left: transposed and
broadcast axes, constants, empty tensors, and sizes that depend on the data. A refusal is counted,
and a wrong result is a fault. All numbers are small and whole, so that results are exact.

    tests/differential/tensorflow_graphs.py [--first 0] [--count 300] [--verbose]

Needs numpy, onnx and TensorFlow.
"""

import argparse
import random
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from onnx_operations import Refused, difference, run

STEPS = 14
MOST_ELEMENTS = 200


def flags(x: Any) -> Any:
    return tf.reshape(x, [-1]) > 0


def ids(x: Any, count: Any) -> Any:
    return tf.cast(x, tf.int32) % count


def rows(x: Any) -> Any:
    """One number for each position along the first axis."""
    return tf.reduce_sum(x, list(range(1, x.shape.rank)))


def sparse(x: Any) -> Any:
    return tf.sparse.from_dense(tf.nn.relu(x))


def ragged(x: Any) -> Any:
    return tf.ragged.boolean_mask(x, x > 0)


def loop(x: Any, y: Any) -> Any:
    steps = ids(tf.reduce_sum(y), 3)
    return tf.while_loop(lambda i, _: i < steps, lambda i, z: (i + 1, z + x), (0, x))[1]


def bounded(x: Any) -> Any:
    """Hides what an empty maximum gives."""
    return tf.clip_by_value(x, -9, 9)


# Each takes two tensors of one type, an axis, and a small number that may be negative.
OPERATIONS: dict[str, Callable[[Any, Any, int, int], Any]] = {
    "add": lambda x, y, a, n: x + y,
    "affine": lambda x, y, a, n: x * n + a,
    "argmax": lambda x, y, a, n: tf.argmax(x, a),
    "bincount": lambda x, y, a, n: tf.math.bincount(ids(x, 4), minlength=n),
    "broadcast": lambda x, y, a, n: tf.broadcast_to(x, tf.shape(y)),
    "compare": lambda x, y, a, n: [tf.equal, tf.less, tf.greater_equal][n % 3](x, y),
    "concat": lambda x, y, a, n: tf.concat([x, y, x][: 2 + n % 2], a),
    "cond": lambda x, y, a, n: tf.cond(tf.reduce_sum(y) > n, lambda: x + 1, lambda: x[1:]),
    "cumsum": lambda x, y, a, n: tf.cumsum(x, a, n > 0, n % 2 == 0),
    "divide": lambda x, y, a, n: x // (abs(y) + 1) * (n or 1),
    "expand": lambda x, y, a, n: tf.expand_dims(x, a),
    "fill": lambda x, y, a, n: tf.fill(tf.shape(x), tf.reduce_sum(y)),
    "flatten": lambda x, y, a, n: tf.reshape(x, [[-1], [-1, 2], [2, -1], [1, -1, 1]][n % 4]),
    "gather": lambda x, y, a, n: tf.gather(x, ids(y, tf.shape(x)[a]), axis=a),
    "gather_batch": lambda x, y, a, n: tf.gather(x, ids(y, tf.shape(x)[1]), batch_dims=1),
    "gather_where": lambda x, y, a, n: tf.gather_nd(x, tf.where(y > n)),
    "loop": lambda x, y, a, n: loop(x, y),
    "mask": lambda x, y, a, n: tf.boolean_mask(x, flags(y), axis=a % x.shape.rank),
    "mask_rows": lambda x, y, a, n: tf.boolean_mask(x, rows(x) > n),
    "matmul": lambda x, y, a, n: tf.matmul(x, y, n > 0, n % 2 == 0),
    "max": lambda x, y, a, n: bounded(tf.reduce_max(x, a, n > 0)),
    "maximum": lambda x, y, a, n: tf.maximum(x, y),
    "minimum": lambda x, y, a, n: tf.minimum(x, n),
    "modulo": lambda x, y, a, n: x % (n or 3),
    "multiply": lambda x, y, a, n: x * y,
    "one_hot": lambda x, y, a, n: tf.one_hot(tf.cast(x, tf.int32), abs(n) + 1, axis=max(a, -1)),
    "pad": lambda x, y, a, n: tf.pad(x, [[a % 2, n % 2]] * x.shape.rank, constant_values=n),
    "partition": lambda x, y, a, n: tf.dynamic_partition(x, ids(rows(x), 2), 2)[n % 2],
    "pick": lambda x, y, a, n: x[..., n],
    "ragged": lambda x, y, a, n: ragged(x).to_tensor(n),
    "ragged_slice": lambda x, y, a, n: ragged(x)[:, a:n].to_tensor(),
    "ragged_sparse": lambda x, y, a, n: tf.sparse.to_dense(ragged(x).to_sparse()),
    "ragged_sum": lambda x, y, a, n: tf.reduce_sum(ragged(x), -1),
    "range": lambda x, y, a, n: tf.range(a, tf.shape(x)[0], abs(n) + 1),
    "reshape_like": lambda x, y, a, n: tf.reshape(x, tf.shape(y)),
    "reverse": lambda x, y, a, n: tf.reverse(x, [a]),
    "scatter": lambda x, y, a, n: tf.tensor_scatter_nd_add(x, tf.where(x > n), x[x > n]),
    "segments": lambda x, y, a, n: tf.math.unsorted_segment_sum(x, ids(rows(x), 4) - 1, 3),
    "sequence_mask": lambda x, y, a, n: tf.sequence_mask(ids(x, 4)),
    "shape": lambda x, y, a, n: tf.shape(x),
    "size": lambda x, y, a, n: tf.size(x),
    "slice": lambda x, y, a, n: x[a:n],
    "slice_by_data": lambda x, y, a, n: x[..., ids(tf.reduce_sum(y), 5) - 2 :],
    "slice_step": lambda x, y, a, n: x[..., a :: n or 1],
    "sort": lambda x, y, a, n: tf.sort(x, a),
    "sparse_concat": lambda x, y, a, n: tf.sparse.to_dense(
        tf.sparse.concat(a, [sparse(x), sparse(y)])
    ),
    "sparse_fill": lambda x, y, a, n: tf.sparse.fill_empty_rows(sparse(x), n)[0].values,
    "sparse_multiply": lambda x, y, a, n: tf.sparse.add(sparse(x) * y, x),
    "sparse_slice": lambda x, y, a, n: tf.sparse.to_dense(
        tf.sparse.slice(sparse(x), [abs(a)] * x.shape.rank, [abs(n)] * x.shape.rank)
    ),
    "squeeze": lambda x, y, a, n: tf.squeeze(x, [a]),
    "stack": lambda x, y, a, n: tf.stack([x, y], a),
    "sum": lambda x, y, a, n: tf.reduce_sum(x, a, n > 0),
    "tile": lambda x, y, a, n: tf.tile(x, [1 + (i + n) % 2 for i in range(x.shape.rank)]),
    "top_k": lambda x, y, a, n: tf.math.top_k(x, abs(n))[a % 2],
    "transpose": lambda x, y, a, n: tf.transpose(x, np.roll(range(x.shape.rank), a)),
    "unique": lambda x, y, a, n: tf.unique_with_counts(tf.reshape(x, [-1]))[n % 3],
    "where": lambda x, y, a, n: tf.where(x > n),
    "which": lambda x, y, a, n: tf.where(x > n, x, y),
}

Step = tuple[str, int, int, int, int]


def apply(step: Step, values: list[Any]) -> Any:
    name, x, y, axis, number = step
    result = OPERATIONS[name](values[x], values[y], axis, number)
    return tf.cast(tf.convert_to_tensor(result), values[0].dtype)


def invent(chance: random.Random) -> tuple[list[Any], list[Step]]:
    """Three given tensors and then each step's result, and the steps."""
    kind = chance.choice([tf.float32, tf.int32, tf.int64])
    sizes = [1, chance.randint(2, 3), chance.randint(2, 5)]
    shapes = [chance.choices(sizes, k=chance.choice([0, 1, 1, 2, 2, 2, 3])) for _ in range(3)]
    numbers = np.random.default_rng(chance.getrandbits(32))
    values = [tf.constant(numbers.integers(-3, 5, shape), kind) for shape in shapes]
    steps: list[Step] = []
    while len(steps) < STEPS:
        x = chance.choice([len(values) - 1, chance.randrange(len(values))])
        y = chance.choice([x, chance.randrange(len(values))])
        rank = max(values[x].shape.rank, 1)
        name = chance.choice(list(OPERATIONS))
        step = (name, x, y, chance.randrange(-rank, rank), chance.randint(-2, 3))
        try:
            result = apply(step, values)
        except Exception:  # The operands do not suit the operation.
            continue
        is_small = np.size(result) <= MOST_ELEMENTS and np.all(np.abs(result) < 200)
        if is_small and result.shape.rank <= 4 and (np.size(result) or chance.random() < 0.3):
            values.append(result)
            steps.append(step)
    return values, steps


def compare(seed: int, rankex: Path, file: Path, refusals: dict[str, list[str]]) -> str | None:
    chance = random.Random(seed)
    values, steps = invent(chance)
    inputs = {f"v{i}": values[i].numpy() for i in range(chance.randint(1, 3))}
    with tf.Graph().as_default() as graph:
        tensors = [
            tf.compat.v1.placeholder(value.dtype, value.shape, f"v{i}")
            if f"v{i}" in inputs
            else tf.constant(value.numpy())
            for i, value in enumerate(values[:3])
        ]
        for step in steps:
            try:
                tensors.append(tf.identity(apply(step, tensors), f"v{len(tensors)}"))
            except (TypeError, ValueError):  # In a graph, less is known about the shapes.
                break
    file.write_bytes(graph.as_graph_def().SerializeToString())
    refused: set[int] = set()
    for i, step in enumerate(steps[: len(tensors) - 3], 3):
        if refused & {step[1], step[2]}:
            refused.add(i)
            continue
        try:
            got = run(rankex, file, inputs, [f"v{i}"])
        except Refused as refusal:
            cause = re.sub(r'.*node "[^"]*":? ?|\d+', "", str(refusal).splitlines()[-1])
            refusals.setdefault(cause, []).append(f"{seed}/v{i} {step[0]}")
            refused.add(i)
            continue
        if fault := difference(got, {f"v{i}": values[i].numpy()}, 0):
            return f"seed {seed}: {fault}, from {step}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--verbose", action="store_true", help="list the kinds of refusal")
    options = parser.parse_args()
    refusals: dict[str, list[str]] = {}
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(options.first, options.first + options.count):
            if fault := compare(seed, options.rankex, Path(scratch, "graph.pb"), refusals):
                wrong += 1
                print(fault, flush=True)
    for cause, places in sorted(refusals.items()) if options.verbose else []:
        print(f"{len(places)} times, as in {places[0]}: {cause}")
    refused = sum(map(len, refusals.values()))
    print(f"{options.count} graphs, {wrong} wrong, {refused} steps refused")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
