"""Saves small models in each of TensorFlow's containers, with what TensorFlow computes for them.

Beside each model NAME is NAME.npz, with the arrays inputs/X and outputs/Y. Needs TensorFlow,
Keras 3 and tf_keras.
"""

import gzip
import shutil
import struct
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
import tf_keras
from tensorflow.core.protobuf.tensor_bundle_pb2 import BundleEntryProto, BundleHeaderProto

v1 = tf.compat.v1
HERE = Path(__file__).parent / "models"
ANONYMOUS = b"cd2c89b7-88b7-44c8-ad83-06c2a9158347"
random = np.random.default_rng(2)


def f(*shape: int) -> Any:
    return random.normal(size=shape).astype(np.float32)


def save_example(name: str, inputs: dict[str, Any], outputs: dict[str, Any]) -> None:
    arrays = {f"inputs/{key}": np.asarray(value) for key, value in inputs.items()}
    arrays |= {f"outputs/{key}": np.asarray(value) for key, value in outputs.items()}
    np.savez(HERE / f"{name}.npz", **arrays)


def save_served(name: str, inputs: dict[str, Any], signature: str = "serving_default") -> None:
    """Records a SavedModel, and drops the files that no reader of its graph needs."""
    loaded = tf.saved_model.load(str(HERE / name))
    tensors = {key: tf.constant(value) for key, value in inputs.items()}
    save_example(name, inputs, loaded.signatures[signature](**tensors))
    for unread in ("fingerprint.pb", "keras_metadata.pb"):
        (HERE / name / unread).unlink(missing_ok=True)


def keras3_sessions() -> None:
    """A GRU over a user's history, whose state scores an item."""
    history = keras.Input([5], dtype="int32", name="history")
    item = keras.Input([4], name="item")
    state = keras.layers.GRU(4)(keras.layers.Embedding(20, 3, mask_zero=True)(history))
    hidden = keras.layers.Dense(6, "relu", name="hidden")(keras.layers.Concatenate()([state, item]))
    score = keras.layers.Dense(1)(keras.layers.Dropout(0.5)(hidden))
    keras.Model([history, item], {"score": score}).export(HERE / "keras3", verbose=False)
    save_served(
        "keras3",
        {"history": np.array([[3, 9, 4, 0, 0], [1, 2, 19, 7, 7]], np.int32), "item": f(2, 4)},
    )


def keras2_text() -> None:
    layers = tf_keras.layers
    word = tf_keras.Input([1], dtype="string", name="word")
    price = tf_keras.Input([2], name="price")
    known = layers.Embedding(4, 2)(layers.StringLookup(vocabulary=["red", "grün", "blue"])(word))
    hashed = layers.Embedding(7, 2)(layers.Hashing(7)(word))
    both = layers.Concatenate()([known[:, 0], hashed[:, 0], layers.BatchNormalization()(price)])
    model = tf_keras.Model([word, price], layers.Dense(1, name="score")(both))
    model.save(HERE / "keras2")
    save_served("keras2", {"word": [["grün"], ["mauve"]], "price": f(2, 2)})


def module() -> None:
    """Signatures that score, train, loop without a bound, and cannot be imported."""
    root = tf.Module()
    root.table = tf.Variable(f(4, 2), name="table")
    with tempfile.TemporaryDirectory() as scratch:
        words = Path(scratch, "words.txt")
        words.write_text("ash\nbirch\ncedar\n")
        lines = tf.lookup.TextFileInitializer(str(words), tf.string, -2, tf.int64, -1)
        root.words = tf.lookup.StaticVocabularyTable(lines, 1)

        def predict(words: Any, unused: Any) -> Any:
            ids = root.words.lookup(words)
            rows = tf.identity(tf.gather(root.table, ids), "rows")
            return {
                "score": tf.reduce_sum(rows, 1) + root.table.gather_nd(tf.stack([ids, ids * 0], 1))
            }

        def learn(x: Any) -> Any:
            root.table.assign_add(x)
            return {"loss": tf.reduce_sum(x)}

        def halve(x: Any) -> Any:
            return {"y": tf.while_loop(lambda x: x > 1, lambda x: [x / 2], [x])[0]}

        def exotic(x: Any) -> Any:
            return {"y": tf.linalg.inv(x) + tf.linalg.cholesky(x) + tf.random.normal([2, 2])}

        def ids(x: Any, n: Any) -> Any:
            return {
                "square": x * x,
                "rows": tf.raw_ops.VariableShape(input=root.table.handle),
                "zeros": tf.zeros([n]),
                "narrow": tf.cast(x, tf.int32),
            }

        spec = tf.TensorSpec
        signatures = {
            predict: [spec([None], tf.string), spec(None)],
            learn: [spec([4, 2])],
            halve: [spec([])],
            exotic: [spec([2, 2])],
            ids: [spec([1], tf.int64), spec([], tf.int32)],
        }
        traced = {
            g.__name__: tf.function(g).get_concrete_function(*s) for g, s in signatures.items()
        }
        tf.saved_model.save(root, str(HERE / "module"), traced)
    save_served("module", {"words": ["cedar", "oak", "ash"], "unused": f(2)}, "predict")


def feature_columns() -> None:
    """What an Estimator exports: feature columns over parsed examples, in text format."""
    columns = v1.feature_column
    brand = columns.categorical_column_with_vocabulary_list("brand", ["a", "b", "c"])
    shop = columns.categorical_column_with_hash_bucket("shop", 11, tf.int64)
    age = columns.numeric_column("age")
    used = [
        columns.embedding_column(brand, 2),
        columns.embedding_column(shop, 2, "sqrtn"),
        columns.indicator_column(brand),
        columns.bucketized_column(age, [18, 40]),
    ]
    inputs: dict[str, Any] = {
        "brand": [["c", "", "a"], ["", "", ""], ["z", "b", "b"]],
        "shop": [[7, 2**50], [-1, 5], [-1, -1]],
        "age": np.array([[18], [3], [77]], np.float32),
    }
    examples = []
    for brands, shops, ages in zip(*inputs.values(), strict=True):
        example = tf.train.Example()
        feature = example.features.feature
        feature["brand"].bytes_list.value.extend(name.encode() for name in brands if name)
        feature["shop"].int64_list.value.extend(number for number in shops if number != -1)
        feature["age"].float_list.value.extend(ages)
        examples.append(example.SerializeToString())
    with tf.Graph().as_default(), v1.Session() as session:
        serialized = v1.placeholder(tf.string, [None])
        features = v1.parse_example(serialized, columns.make_parse_example_spec(used))
        logit = columns.input_layer(features, used) @ v1.get_variable("weights", [10, 1])
        (older,) = tf.raw_ops.ParseExample(
            serialized=serialized,
            names=[],
            sparse_keys=[],
            dense_keys=["age"],
            dense_defaults=[tf.zeros([0])],
            sparse_types=[],
            dense_shapes=[[1]],
        ).dense_values
        outputs = {"logit": logit, "age_again": older}
        session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        signature = v1.saved_model.predict_signature_def({"examples": serialized}, outputs)
        builder = v1.saved_model.Builder(str(HERE / "columns"))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            main_op=v1.tables_initializer(),
            strip_default_attrs=True,
        )
        builder.save()
        save_example("columns", inputs, session.run(outputs, {serialized: examples}))


def example_defaults() -> None:
    """Features that examples may lack, a crossed column, and a parser of single examples."""
    fixed = tf.io.FixedLenFeature
    spec = {
        "price": fixed([2], tf.float32, [1.5, 2.5]),
        "age": fixed([1], tf.int64, 30),
        "country": fixed([1], tf.string, "nø"),
        "tags": tf.io.VarLenFeature(tf.string),
    }

    def batch(examples: Any) -> Any:
        features = tf.io.parse_example(examples, spec)
        crossed = tf.sparse.cross_hashed([features["tags"], features["country"]], 97)
        age = tf.cast(features["age"], tf.float32)
        return {
            "all": tf.concat([features["price"], age], 1),
            "crossed": tf.math.unsorted_segment_sum(crossed.values, crossed.indices[:, 0], 2),
        }

    def single(example: Any) -> Any:
        return {"price": tf.io.parse_single_example(example, {"price": spec["price"]})["price"]}

    signatures = {
        "serving_default": tf.function(batch).get_concrete_function(
            tf.TensorSpec([None], "string")
        ),
        "single": tf.function(single).get_concrete_function(tf.TensorSpec([], "string")),
    }
    tf.saved_model.save(tf.Module(), str(HERE / "defaults"), signatures)
    (HERE / "defaults/fingerprint.pb").unlink()
    first, second = tf.train.Example(), tf.train.Example()
    first.features.feature["price"].float_list.value.extend([7, 8])
    first.features.feature["tags"].bytes_list.value.extend([b"a", b"b"])
    second.features.feature["tags"].bytes_list.value.append(b"c")
    inputs = {
        "price": np.array([[7, 8], [np.nan] * 2], np.float32),
        "tags": [["a", "b"], ["c", ""]],
    }
    save_example("defaults", inputs, batch([first.SerializeToString(), second.SerializeToString()]))


def example_rows() -> None:
    """A ragged feature, a graph that counts its examples, and one that parses two inputs."""
    clicks = {"clicks": tf.io.RaggedFeature(tf.string), "age": tf.io.FixedLenFeature([], "float32")}

    def batch(examples: Any) -> Any:
        count = tf.shape(examples)[0]
        features = tf.io.parse_example(examples, clicks)
        buckets = tf.strings.to_hash_bucket_fast(features["clicks"], 97)
        return {"buckets": buckets.to_tensor(-1), "ages": tf.reshape(features["age"], [count, -1])}

    def both(users: Any, items: Any) -> Any:
        ages = [tf.io.parse_example(x, {"age": clicks["age"]})["age"] for x in (users, items)]
        return {"gap": ages[0] - ages[1]}

    spec = tf.TensorSpec([None], "string")
    signatures = {
        "serving_default": tf.function(batch).get_concrete_function(spec),
        "both": tf.function(both).get_concrete_function(spec, spec),
    }
    tf.saved_model.save(tf.Module(), str(HERE / "rows"), signatures)
    (HERE / "rows/fingerprint.pb").unlink()
    inputs: dict[str, Any] = {
        "clicks": [["a", "", "b"], ["", "", ""], ["", "c", ""]],
        "age": np.array([5, 6, 7], np.float32),
    }
    examples = []
    for words, age in zip(*inputs.values(), strict=True):
        example = tf.train.Example()
        example.features.feature["clicks"].bytes_list.value.extend(w.encode() for w in words if w)
        example.features.feature["age"].float_list.value.append(age)
        examples.append(example.SerializeToString())
    save_example("rows", inputs, batch(tf.constant(examples)))


def vocabularies() -> None:
    """Tables from a file with an offset, whose one shared name says that they share nothing."""
    folder = HERE / "vocabularies"
    folder.mkdir()
    (folder / "words.tsv").write_text("ash\t5\nbirch\t9\n")
    raw = tf.raw_ops
    with tf.Graph().as_default() as graph, v1.Session() as session:
        words = v1.placeholder(tf.string, [3], "words")
        outputs = {}
        for name, kind, column in (
            ("narrow", "int32", 1),
            ("wide", "int64", 1),
            ("line", "int64", -1),
        ):
            table = raw.HashTableV2(key_dtype="string", value_dtype=kind, name=name + "_table")
            session.run(
                raw.InitializeTableFromTextFileV2(
                    table_handle=table,
                    filename=str(folder / "words.tsv"),
                    key_index=0,
                    value_index=column,
                    offset=100,
                )
            )
            outputs[name] = raw.LookupTableFindV2(
                table_handle=table, keys=words, default_value=tf.cast(-1, kind), name=name
            )
        inputs = {"words": ["birch", "oak", "ash"]}
        save_example("vocabularies", inputs, session.run(outputs, {words: inputs["words"]}))
    definition = graph.as_graph_def()
    for node in definition.node:
        if node.op == "HashTableV2":
            node.attr["shared_name"].s = ANONYMOUS
        if node.name.endswith("filename"):
            node.attr["value"].tensor.string_val[0] = b"words.tsv"
    v1.train.write_graph(definition, str(folder), "graph.pb", as_text=False)


def tag_sets() -> None:
    """A SavedModel in text format, with an asset and a second graph under more tags."""
    builder = v1.saved_model.Builder(str(HERE / "tags"))
    for tags, factor in ((["serve", "gpu"], 3.0), (["serve"], 2.0)):
        with (
            tempfile.TemporaryDirectory() as scratch,
            tf.Graph().as_default(),
            v1.Session() as session,
        ):
            prices = Path(scratch, "prices.tsv")
            prices.write_text("1.5\t10\n4\t20\n")
            path = tf.constant(str(prices))
            table = tf.raw_ops.HashTable(key_dtype=tf.int64, value_dtype=tf.float32)
            fill = tf.raw_ops.InitializeTableFromTextFile(
                table_handle=table, filename=path, key_index=1, value_index=0
            )
            x = v1.placeholder(tf.int64, [None])
            y = tf.raw_ops.LookupTableFind(table_handle=table, keys=x, default_value=0.0) * factor
            signatures = {
                "serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})
            }
            add = (
                builder.add_meta_graph
                if factor == 2
                else lambda *a, **k: builder.add_meta_graph_and_variables(session, *a, **k)
            )
            add(tags, signatures, assets_collection=[path], main_op=fill)
            session.run(fill)
            save_example("tags", {"x": [20, 5, 10]}, {"y": session.run(y, {x: [20, 5, 10]})})
    builder.save(as_text=True)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def masked_crc(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def write_index(path: Path, block: bytes) -> None:
    """An index of one block, compressed with Snappy as some builds of TensorFlow do."""
    output = b""
    handles: list[bytes] = []
    for contents in (block, struct.pack("<II", 0, 1), None):
        entry = contents or b"\0\1" + varint(len(handles[0])) + b"\xff" + handles[0] + struct.pack(
            "<II", 0, 1
        )
        packed = varint(len(entry)) + b"\xf4" + struct.pack("<H", len(entry) - 1) + entry
        handles.append(varint(len(output)) + varint(len(packed)))
        output += packed + b"\1" + masked_crc(packed + b"\1")
    magic = struct.pack("<Q", 0xDB4775248B80FB57)
    path.write_bytes(output + (handles[1] + handles[2]).ljust(40, b"\0") + magic)


def compress_index(path: Path) -> None:
    table = path.read_bytes()
    # The metaindex block, whose offset comes first in the footer, follows the data and its trailer.
    write_index(path, table[: (table[-48] & 127 | table[-47] << 7) - 5])


def false_claims() -> None:
    """A checkpoint of a few bytes whose entries each claim a terabyte."""
    shape = tf.TensorShape([2**19, 2**19]).as_proto()
    entries = {
        b"": BundleHeaderProto(num_shards=1),
        b"sliced": BundleEntryProto(dtype=1, shape=shape, slices=[{"extent": [{"length": 2}, {}]}]),
        b"whole": BundleEntryProto(dtype=1, shape=shape, size=2**40),
    }
    block = b""
    for key, entry in entries.items():
        value = entry.SerializeToString()
        block += b"\0" + varint(len(key)) + varint(len(value)) + key + value
    (HERE / "claims").mkdir()
    write_index(HERE / "claims/model.index", block + struct.pack("<II", 0, 1))
    (HERE / "claims/model.data-00000-of-00001").write_bytes(b"few")


def packed_graph() -> None:
    text = (HERE / "frozen.pbtxt").read_bytes()
    (HERE / "frozen.pbtxt.gz").write_bytes(gzip.compress(text, mtime=0))


def training_graph() -> None:
    """A graph with a checkpoint in shards and slices, an optimizer, and a loss in Python."""
    folder = HERE / "training"
    folder.mkdir()
    v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        ids = v1.placeholder(tf.int32, [None, 2], "ids")
        training = v1.placeholder_with_default(False, [], "training")
        with v1.variable_scope("", use_resource=False):
            table = v1.get_variable("table", [150, 3], partitioner=v1.fixed_size_partitioner(2))
            with tf.device("/cpu:1"):
                columns = v1.fixed_size_partitioner(2, axis=1)
                weights = v1.get_variable("weights", [3, 4], partitioner=columns)
            scale = v1.get_variable("scale", initializer=1.5)
            scale = tf.where(v1.is_variable_initialized(scale), scale, 0.0)
        mean = tf.reduce_mean(v1.nn.embedding_lookup(table, ids), 1, name="mean")
        noisy = v1.cond(training, lambda: mean + tf.random.normal([3]), lambda: mean * scale)
        scores = tf.tanh(noisy @ tf.convert_to_tensor(weights), "scores")
        labels = v1.py_func(np.sign, [scores], tf.float32, name="labels")
        loss = tf.reduce_sum(scores * tf.stop_gradient(labels), name="loss")
        v1.train.MomentumOptimizer(0.1, 0.9).minimize(loss)
        saver = v1.train.Saver(sharded=True, save_relative_paths=True)
        with v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
            session.run(v1.global_variables_initializer())
            prefix = saver.save(session, str(folder / "model.ckpt"), 7)
            compress_index(Path(prefix + ".index"))
            saver.restore(session, prefix)
            inputs = np.array([[0, 149], [76, 3], [8, 8]], np.int32)
            save_example(
                "training", {"ids": inputs}, {"scores": session.run(scores, {ids: inputs})}
            )
            older = v1.GraphDef.FromString(graph.as_graph_def().SerializeToString())
            next(node for node in older.node if node.name == "scale").op = "Variable"
            v1.train.write_graph(older, str(folder), "graph.pb", as_text=False)
            frozen = v1.graph_util.convert_variables_to_constants(
                session, graph.as_graph_def(), ["mean"]
            )
            v1.train.write_graph(frozen, str(HERE), "frozen.pbtxt")
            save_example("frozen", {"ids": inputs}, {"mean": session.run(mean, {ids: inputs})})


if __name__ == "__main__":
    shutil.rmtree(HERE, ignore_errors=True)
    HERE.mkdir()
    keras.utils.set_random_seed(2)
    for make in (keras3_sessions, keras2_text, module, feature_columns, tag_sets, training_graph):
        make()
    for make in (example_defaults, example_rows, vocabularies, false_claims, packed_graph):
        make()
