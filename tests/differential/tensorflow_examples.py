#!/usr/bin/env python3
"""Compares `rankex run` with TensorFlow on serialized examples, sequences and lists of examples.

Values that the padding of a matrix would hide (-1, "" and NaN) are among the features. Where
tensorflow_decision_forests is installed, its SavedModels are compared too.

    tests/differential/tensorflow_examples.py [--rounds 10] [--record testdata/tensorflow/recorded]

Needs numpy and tensorflow.
"""

import importlib.util
import sys

import numpy as np
import tensorflow as tf
from google.protobuf import descriptor_pb2
from saved_models import Case, around, main, pick

io = tf.io
WORDS = ["", "a", "b", "é"]
FEATURES = {
    "price": io.FixedLenFeature([1], tf.float32, [2.5]),
    "shop": io.FixedLenFeature([], tf.int64, 7),
    "city": io.FixedLenFeature([1], tf.string, ["none"]),
    "tags": io.VarLenFeature(tf.int64),
}
CONTEXT = {"user": io.FixedLenFeature([2], tf.float32), "terms": io.VarLenFeature(tf.string)}
LISTS = {
    "dwell": io.FixedLenSequenceFeature([2], tf.float32),
    "seen": io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
    "clicks": io.VarLenFeature(tf.int64),
}


def feature(values, kind):
    if kind is float:
        return tf.train.Feature(float_list={"value": values})
    if kind is int:
        return tf.train.Feature(int64_list={"value": values})
    return tf.train.Feature(bytes_list={"value": [text.encode() for text in values]})


def item(random):
    features = {
        "price": feature([pick(random, [0.0, 1.5, np.nan])], float),
        "shop": feature(random.integers(-1, 2, 1), int),
        "city": feature([pick(random, WORDS)], str),
        "tags": feature(random.integers(-1, 3, random.integers(4)), int),
        "history": feature(random.normal(size=2 * random.integers(3)), float),
    }
    kept = {key: value for key, value in features.items() if random.random() < 0.7}
    return tf.train.Example(features={"feature": kept})


def context(random):
    terms = feature(random.choice(WORDS, random.integers(3)), str)
    return {"feature": {"user": feature(random.normal(size=2), float), "terms": terms}}


def sequence(random):
    def steps(make, least=0):
        return tf.train.FeatureList(feature=[make() for _ in range(random.integers(least, 4))])

    lists = {
        "dwell": steps(lambda: feature(random.normal(size=2), float), 1),
        "seen": steps(lambda: feature([pick(random, WORDS)], str)),
        "clicks": steps(lambda: feature(random.integers(-1, 3, random.integers(3)), int), 1),
        "rated": steps(lambda: feature(random.normal(size=random.integers(3)), float)),
    }
    return tf.train.SequenceExample(context=context(random), feature_lists={"feature_list": lists})


def example_list(random):
    """An ExampleListWithContext: each example as field 1, and the context as field 2."""
    fields = [(1, item(random)) for _ in range(random.integers(1, 5))]
    fields.append((2, tf.train.Example(features=context(random))))
    encoded = [(number, message.SerializeToString()) for number, message in fields]
    return b"".join(
        bytes([number << 3 | 2, len(data) % 128 | 128, len(data) // 128]) + data
        for number, data in encoded
    )


def numbers(x):
    """One number for each example or step, which depends on every value and on their count."""
    if isinstance(x, tf.RaggedTensor):
        return tf.reduce_sum(x + 3.0, axis=list(range(1, x.shape.rank)))
    if isinstance(x, tf.SparseTensor):
        values = numbers(x.values) + 3 + tf.cast(x.indices[:, -1], tf.float32)
        if x.shape.rank == 1:
            return tf.reduce_sum(values)
        values *= tf.cast(x.indices[:, -2] + 1, tf.float32)
        return tf.math.unsorted_segment_sum(values, x.indices[:, 0], x.dense_shape[0])
    if x.dtype == tf.string:
        x = tf.strings.to_hash_bucket_fast(x, 100)
    return tf.cast(x, tf.float32)


def parse_examples(serialized):
    history = io.FixedLenSequenceFeature([2], tf.float32, True, -3.0)
    return io.parse_example(serialized, FEATURES | {"history": history})


def parse_sequences(serialized):
    lists = LISTS | {"rated": io.RaggedFeature(tf.float32)}
    shared, steps, lengths = io.parse_sequence_example(serialized, CONTEXT, lists)
    return shared | steps | {"length": lengths["seen"]}


def parse_sequence(serialized):
    shared, steps = io.parse_single_sequence_example(serialized, CONTEXT, LISTS)
    return shared | steps


def parse_as_tensorflow_1(serialized):
    """The operations that TensorFlow 1 wrote."""
    shared = {"context_dense_defaults": [tf.zeros([0])], "context_dense_keys": ["user"]}
    shared |= {"context_dense_shapes": [[2]], "feature_list_dense_keys": ["dwell"]}
    shared |= {"feature_list_dense_types": [tf.float32], "feature_list_dense_shapes": [[2]]}
    shared |= {"context_sparse_keys": [], "feature_list_sparse_keys": []}
    shared |= {"feature_list_dense_missing_assumed_empty": []}
    one = tf.raw_ops.ParseSingleSequenceExample(serialized=serialized, debug_name="", **shared)
    many = tf.raw_ops.ParseSequenceExample(
        serialized=tf.reshape(serialized, [1]),
        debug_name=[],
        Ncontext_dense=1,
        Nfeature_list_dense=1,
        **shared,
    )
    plain = tf.raw_ops.ParseSingleExample(
        serialized=serialized,
        dense_defaults=[tf.zeros([0])],
        num_sparse=0,
        sparse_keys=[],
        dense_keys=["user"],
        sparse_types=[],
        dense_shapes=[[2]],
    )
    return {"one": one[7][0], "many": many[7][0], "plain": plain[3][0] + one[3][0]}


def list_parser(size):
    """Cuts or pads the lists to `size` if there is one, in the steps that TF-Ranking takes."""
    descriptors = descriptor_pb2.FileDescriptorSet()
    message = descriptors.file.add(name="lists.proto", package="serving", syntax="proto3")
    message = message.message_type.add(name="ExampleListWithContext")
    message.field.add(name="examples", number=1, type=12, label=3)
    message.field.add(name="context", number=2, type=12)

    def parse(serialized):
        sizes, (shared, items) = io.decode_proto(
            serialized,
            "serving.ExampleListWithContext",
            ["context", "examples"],
            [tf.string, tf.string],
            b"bytes://" + descriptors.SerializeToString(),
        )
        lists, longest = tf.shape(items)[0], tf.shape(items)[1]
        if size:
            cut = tf.slice(items, [0, 0], [lists, tf.minimum(longest, size)])
            items = tf.pad(cut, [[0, 0], [0, tf.maximum(size - longest, 0)]], constant_values="")
        features = io.parse_example(tf.reshape(items, [-1]), FEATURES)
        features = {key: tf.reshape(numbers(x), tf.shape(items)) for key, x in features.items()}
        features["mask"] = tf.sequence_mask(sizes[:, 1], size)
        return features | io.parse_example(tf.reshape(shared, [lists]), CONTEXT)

    return parse


def serving(parse):
    return lambda serialized: {key: numbers(x) for key, x in parse(serialized).items()}


def parsing_cases(random, folder):
    count = 6
    items = [item(random).SerializeToString() for _ in range(count)]
    sequences = [sequence(random).SerializeToString() for _ in range(count)]
    lists = [example_list(random) for _ in range(count)]
    for name, parse, records in [
        ("examples", parse_examples, items),
        ("sequences", parse_sequences, sequences),
        ("sequence", parse_sequence, sequences[0]),
        ("sequence_1", parse_as_tensorflow_1, sequences[0]),
        ("lists", list_parser(None), lists),
        ("lists_cut", list_parser(2), lists),
        ("lists_padded", list_parser(6), lists),
    ]:
        module = tf.Module()
        module.serve = tf.function(
            serving(parse),
            input_signature=[tf.TensorSpec([None] * isinstance(records, list), tf.string)],
            autograph=False,
        )
        tf.saved_model.save(module, folder / name, {"serving_default": module.serve})
        outputs = {key: np.asarray(x) for key, x in module.serve(records).items()}
        inputs = {"serialized": np.array(records, "S")}
        yield Case(
            name, folder / name, inputs, outputs, is_fixture=name not in ("lists_cut", "sequence")
        )


def forest_cases(random, folder, small):
    import tensorflow_decision_forests as tfdf

    def table(rows):
        columns = {name: random.normal(size=rows).astype(np.float32) for name in "ab"}
        columns["a"][random.random(rows) < 0.2] = np.nan
        return columns | {"city": random.choice(WORDS, rows), "flag": random.integers(0, 2, rows)}

    forests, tasks = tfdf.keras, tfdf.keras.Task
    for name, learner, classes, options in [
        ("ranking", forests.GradientBoostedTreesModel, 3, {"task": tasks.RANKING}),
        ("binary", forests.GradientBoostedTreesModel, 2, {"split_axis": "SPARSE_OBLIQUE"}),
        ("classes", forests.RandomForestModel, 3, {}),
    ]:
        training = table(300)
        signal = np.nan_to_num(training["a"]) + training["b"] * training["flag"]
        labels = (np.digitize(signal, [-0.5, 0.5]) + (training["city"] == "a")) % classes
        if name == "ranking":
            training["group"], options["ranking_group"] = np.repeat([*"abcde"], 60), "group"
        model = learner(num_trees=3 if small else 10, max_depth=4, verbose=0, **options)
        model.fit(tf.data.Dataset.from_tensor_slices((training, labels)).batch(100), verbose=0)
        model.save(folder / name)
        inputs = table(30 if small else 300)
        inputs["city"][::7] = "n"
        inputs["b"] = around(random, training["b"], len(inputs["b"])).astype(np.float32)
        if name == "ranking":
            inputs["group"] = inputs["city"]
        serve = tf.saved_model.load(folder / name).signatures["serving_default"]
        results = serve(**{key: tf.constant(x) for key, x in inputs.items()})
        outputs = {key: np.asarray(x) for key, x in results.items()}
        yield Case(f"forest_{name}", folder / name, inputs, outputs, is_fixture=name == "binary")


def cases(random, folder, small):
    yield from parsing_cases(random, folder)
    if importlib.util.find_spec("tensorflow_decision_forests"):
        yield from forest_cases(random, folder, small)


if __name__ == "__main__":
    sys.exit(main(__doc__, cases))
