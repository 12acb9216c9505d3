"""Records what TensorFlow computes for each operation, over its attributes.

Writes ops.pb, one GraphDef with every case under its own name scope, and ops.npz, which has for a
case C the arrays C/in0, C/in1, ... and either C/out0, C/out1, ... or, if TensorFlow fails, C/fails
with the number of outputs. The cases are in op_cases.py. Needs TensorFlow.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf
from op_cases import Case, all_cases
from tensorflow.python.framework import meta_graph

HERE = Path(__file__).parent


def build(case: Case, scope: str, function: Any) -> tuple[dict[Any, Any], list[Any]]:
    with tf.name_scope(scope + "/"):
        feeds = {
            tf.placeholder(tf.as_dtype(value.dtype), value.shape, f"in{i}"): value
            for i, value in enumerate(case.inputs)
        }
        if case.old_control_flow:
            tf.disable_control_flow_v2()
        results = tf.nest.flatten(function(*feeds))
        tf.enable_control_flow_v2()
        return feeds, [tf.identity(result, f"out{i}") for i, result in enumerate(results)]


def record(case: Case, scope: str) -> dict[str, Any]:
    arrays = {f"{scope}/in{i}": value for i, value in enumerate(case.inputs)}
    with tf.Graph().as_default(), tf.Session() as session:
        feeds, outputs = build(case, scope, case.equivalent or case.function)
        session.run([tf.tables_initializer(), tf.global_variables_initializer()])
        try:
            results = session.run(outputs, feeds)
        except tf.errors.OpError:
            if not case.fails:
                raise
            return {**arrays, f"{scope}/fails": np.array(len(outputs))}
    assert not case.fails, scope
    for i, result in enumerate(map(np.asarray, results)):
        arrays[f"{scope}/out{i}"] = result.astype("S") if result.dtype == object else result
    return arrays


def main() -> None:
    tf.disable_eager_execution()
    arrays: dict[str, Any] = {}
    counts: Counter[str] = Counter()
    graph = tf.Graph()
    for case in all_cases():
        counts[case.name] += 1
        scope = f"{case.name}.{counts[case.name]}"
        arrays.update(record(case, scope))
        with graph.as_default():
            build(case, scope, case.function)
    definition = graph.as_graph_def()
    for node in definition.node:
        # Stands for an operation that this TensorFlow cannot build; see op_cases.as_op.
        if "_op" in node.attr:
            node.op = node.attr["_op"].s.decode()
    # As TensorFlow 2 and Estimator exports do, so that the importer's defaults are tested too.
    meta = tf.MetaGraphDef(graph_def=definition)
    meta_graph.strip_graph_default_valued_attrs(meta)
    (HERE / "ops.pb").write_bytes(meta.graph_def.SerializeToString(deterministic=True))
    np.savez_compressed(HERE / "ops.npz", **arrays)
    print(f"{counts.total()} cases")


if __name__ == "__main__":
    main()
