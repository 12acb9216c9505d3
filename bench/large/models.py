"""Builds the models, with random weights, and saves each as its makers would have."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
ONE_THREAD = v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)


@dataclass
class Subject:
    """A saved model, and TensorFlow ready to compute `outputs` from `inputs` with it."""

    path: Path
    inputs: dict[str, Any]
    outputs: list[str]
    peer: Callable[[], list[Any]]


def served(folder: Path, inputs: dict[str, Any], output: str) -> Subject:
    loaded = tf.saved_model.load(str(folder))
    tensors = {name: tf.constant(value) for name, value in inputs.items()}

    def peer() -> list[Any]:
        return [loaded.signatures["serving_default"](**tensors)[output].numpy()]

    return Subject(folder, inputs, [output], peer)


def efficientnet(folder: Path) -> Subject:
    """EfficientNet-B2 behind one packed input of pixels and metadata, with a dozen heads."""
    side, extra = 260, 20
    random = np.random.default_rng(0)
    if not (folder / "saved_model.pb").exists():
        keras.utils.set_random_seed(0)
        packed = keras.Input([side * side * 3 + extra], name="packed")
        image = keras.layers.Reshape([side, side, 3])(packed[:, :-extra])
        body = keras.applications.EfficientNetB2(include_top=False, weights=None, pooling="avg")
        features = keras.layers.Concatenate()([body(image), packed[:, -extra:] / 255])
        heads = [keras.layers.Dense(2 + i, "softmax")(features) for i in range(12)]
        model = keras.Model(packed, {"heads": keras.layers.Concatenate()(heads)})
        # Untrained statistics would let the image fade out long before the heads.
        for layer in body.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = 0.0
        model(random.uniform(0, 255, [2, packed.shape[1]]), training=True)
        model.export(folder, verbose=False)
    row = np.random.default_rng(1).uniform(0, 255, [1, side * side * 3 + extra])
    return served(folder, {"packed": row.astype(np.float32)}, "heads")


def embedding(folder: Path) -> Subject:
    """The mean of 50 rows of a 1 GB table, under one dense layer."""
    rows, width = 1 << 22, 64
    if not (folder / "saved_model.pb").exists():
        root = tf.Module()
        root.table = tf.Variable(np.random.default_rng(0).random([rows, width], np.float32))
        root.weights = tf.Variable(tf.random.normal([width, 1], seed=0))

        def score(ids: Any) -> Any:
            return {"score": tf.reduce_mean(tf.gather(root.table, ids), 1) @ root.weights}

        signature = tf.function(score).get_concrete_function(tf.TensorSpec([None, 50], tf.int64))
        tf.saved_model.save(root, str(folder), signature)
    return served(folder, {"ids": np.random.default_rng(1).integers(rows, size=[100, 50])}, "score")


def variable(name: str, *shape: int, gain: float = 1.0) -> Any:
    spread = gain / np.sqrt(np.prod(shape[:-1])) if len(shape) > 1 else 0.1
    return v1.get_variable(name, shape, initializer=v1.random_normal_initializer(0, spread))


def dense(x: Any, name: str, size: int, gain: float = 1.0) -> Any:
    with v1.variable_scope(name):
        kernel = variable("kernel", x.shape[-1], size, gain=gain)
        return tf.tensordot(x, kernel, 1) + variable("bias", size)


def lstm_cell(name: str, features: int, size: int) -> Callable[[Any, Any, Any], tuple[Any, Any]]:
    with v1.variable_scope(name):
        kernel = variable("kernel", features + size, 4 * size, gain=2)
        bias = variable("bias", 4 * size)

    def step(x: Any, c: Any, h: Any) -> tuple[Any, Any]:
        i, j, f, o = tf.split(tf.nn.bias_add(tf.concat([x, h], 1) @ kernel, bias), 4, 1)
        c = c * tf.sigmoid(f + 1) + tf.sigmoid(i) * tf.tanh(j)
        return c, tf.tanh(c) * tf.sigmoid(o)

    return step


def dynamic_rnn(x: Any, name: str, size: int, lengths: Any) -> Any:
    """A TensorFlow 1 frame over tensor arrays, which ends with the longest sequence."""
    cell = lstm_cell(name, x.shape[-1], size)
    count = tf.shape(x)[1]
    inputs = tf.TensorArray(tf.float32, count).unstack(tf.transpose(x, [1, 0, 2]))

    def step(time: Any, c: Any, h: Any, outputs: Any) -> Any:
        new_c, new_h = cell(inputs.read(time), c, h)
        live = (time < lengths)[:, None]
        outputs = outputs.write(time, tf.where(live, new_h, 0.0))
        return time + 1, tf.where(live, new_c, c), tf.where(live, new_h, h), outputs

    zeros = tf.zeros([tf.shape(x)[0], size])
    last = tf.minimum(count, tf.reduce_max(lengths))
    start = 0, zeros, zeros, tf.TensorArray(tf.float32, count)
    return tf.transpose(v1.while_loop(lambda t, *_: t < last, step, start)[3].stack(), [1, 0, 2])


def bilstm(x: Any, size: int, lengths: Any) -> Any:
    backward = dynamic_rnn(tf.reverse_sequence(x, lengths, 1), "bw", size, lengths)
    forward = dynamic_rnn(x, "fw", size, lengths)
    return tf.concat([forward, tf.reverse_sequence(backward, lengths, 1)], 2)


def new_session() -> Any:
    v1.disable_control_flow_v2()
    session = v1.Session(graph=tf.Graph(), config=ONE_THREAD)
    session.graph.seed = 1
    return session


def ctpn(folder: Path) -> Subject:
    """VGG16 and a BiLSTM, as a training checkpoint with Adam, averages and a loss in Python."""
    session = new_session()
    with session.graph.as_default(), v1.variable_scope("", use_resource=False):
        x = image = v1.placeholder(tf.float32, [None, None, None, 3], "image")
        for block, widths in enumerate([[64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 4]):
            x = tf.nn.max_pool2d(x, 2, 2, "VALID") if block > 0 else x
            for number, width in enumerate(widths):
                with v1.variable_scope(f"conv{block + 1}_{number + 1}"):
                    kernel = variable("weights", 3, 3, x.shape[-1], width, gain=np.sqrt(2))
                    x = tf.nn.relu(tf.nn.conv2d(x, kernel, 1, "SAME") + variable("biases", width))
        rows = tf.reshape(x, [-1, tf.shape(x)[2], 512])
        x = dense(bilstm(rows, 128, tf.fill(tf.shape(rows)[:1], tf.shape(rows)[1])), "fc", 512)
        boxes = tf.identity(dense(x, "box", 40), "boxes")
        text = tf.nn.softmax(tf.reshape(dense(x, "class", 20), [-1, 2]), name="text")
        targets = tf.stop_gradient(v1.py_func(np.sign, [boxes], tf.float32, name="targets"))
        loss = tf.reduce_sum((boxes - targets) ** 2) + tf.reduce_sum(text[:, 0])
        v1.train.AdamOptimizer().minimize(loss)
        v1.train.ExponentialMovingAverage(0.99).apply(v1.trainable_variables())
        saver, prefix = v1.train.Saver(), str(folder / "ctpn.ckpt")
        if (folder / "ctpn.ckpt.meta").exists():
            saver.restore(session, prefix)
        else:
            session.run(v1.global_variables_initializer())
            saver.save(session, prefix)
    pixels = np.random.default_rng(1).normal(size=[1, 600, 900, 3]).astype(np.float32)
    return Subject(
        folder / "ctpn.ckpt.meta",
        {"image": pixels},
        ["boxes", "text"],
        lambda: list(session.run([boxes, text], {image: pixels})),
    )


def follow_beams(ids: Any, parents: Any, lengths: Any, end: Any) -> Any:
    """GatherTree, whose kernel left TensorFlow with tf.contrib."""
    paths = np.full_like(ids, end)
    for batch, length in enumerate(np.minimum(lengths, len(ids))):
        beams = np.arange(ids.shape[2])
        for time in reversed(range(length)):
            paths[time, batch], beams = ids[time, batch, beams], parents[time, batch, beams]
    return np.where(np.cumsum(paths == end, 0) > 0, end, paths)


def summarizer(folder: Path, steps: int = 50) -> Subject:
    """A BiLSTM encoder, Bahdanau attention and beam search, frozen with every node kept."""
    words, size, beams, end = 20_000, 256, 10, 1
    session = new_session()
    with session.graph.as_default(), v1.variable_scope("", use_resource=False):
        text = v1.placeholder(tf.int32, [None, 50], "text")
        length = v1.placeholder(tf.int32, [None], "length")
        batch = tf.shape(text)[0]
        table = variable("embeddings", words, size, gain=np.sqrt(words))
        memory = tf.repeat(bilstm(tf.gather(table, text), size // 2, length), beams, 0)
        mask = tf.repeat(tf.sequence_mask(length, 50), beams, 0)
        keys = dense(memory, "keys", size)
        cell = lstm_cell("decoder", 2 * size, size)
        query, energy = variable("query", size, size), variable("energy", size)
        mix = variable("mix", 2 * size, size, gain=3)
        projection = variable("projection", size, words, gain=6)
        only_end = tf.one_hot(end, words, 0.0, tf.float32.min)

        def step(time: Any, last: Any, state: Any, totals: Any, done: Any, history: Any) -> Any:
            c, h = cell(
                tf.concat([tf.gather(table, tf.reshape(last, [-1])), state[2]], 1), *state[:2]
            )
            scores = tf.reduce_sum(energy * tf.tanh(keys + (h @ query)[:, None]), 2)
            weights = tf.nn.softmax(tf.where(mask, scores, -np.inf))
            attention = tf.concat([h, (weights[:, None] @ memory)[:, 0]], 1) @ mix
            odds = tf.reshape(tf.nn.log_softmax(attention @ projection), [batch, beams, words])
            candidates = totals[..., None] + tf.where(done[..., None], only_end, odds)
            totals, best = tf.math.top_k(tf.reshape(candidates, [batch, beams * words]), beams)
            last, parents = best % words, best // words
            rows = tf.reshape(parents + tf.range(batch)[:, None] * beams, [-1])
            state = tuple(tf.gather(part, rows) for part in (c, h, attention))
            done = tf.gather(done, parents, batch_dims=1) | tf.equal(last, end)
            history = history[0].write(time, last), history[1].write(time, parents)
            return time + 1, last, state, totals, done, history

        start = (
            0,
            tf.zeros([batch, beams], tf.int32),
            (tf.zeros([batch * beams, size]),) * 3,
            tf.tile(tf.one_hot([0], beams, 0.0, -np.inf), [batch, 1]),
            tf.zeros([batch, beams], tf.bool),
            tuple(tf.TensorArray(tf.int32, 0, dynamic_size=True) for _ in range(2)),
        )
        taken, _, _, totals, _, history = v1.while_loop(
            lambda time, *rest: (time < steps) & ~tf.reduce_all(rest[3]), step, start
        )
        operands = [history[0].stack(), history[1].stack(), tf.fill([batch], taken), end]
        paths = v1.py_func(follow_beams, operands, tf.int32, name="paths")
        outputs = [tf.transpose(paths, [1, 2, 0], name="summary"), tf.identity(totals, "scores")]
        v1.train.Saver()
        session.run(v1.global_variables_initializer())
        graph = session.graph.as_graph_def()
        names = [node.name for node in graph.node]
        frozen = v1.graph_util.convert_variables_to_constants(session, graph, names)
    tree = next(node for node in frozen.node if node.name == "paths")
    tree.op = "GatherTree"
    tree.attr.clear()
    (folder / "frozen.pb").write_bytes(frozen.SerializeToString())
    inputs = {
        "text": np.random.default_rng(1).integers(2, words, [1, 50], np.int32),
        "length": np.array([47], np.int32),
    }
    feeds = {text: inputs["text"], length: inputs["length"]}
    return Subject(
        folder / "frozen.pb",
        inputs,
        ["summary", "scores"],
        lambda: list(session.run(outputs, feeds)),
    )


MODELS: dict[str, Callable[[Path], Subject]] = {
    "efficientnet": efficientnet,
    "embedding": embedding,
    "ctpn": ctpn,
    "summarizer": summarizer,
    # With the one above, these show how an import grows with the steps.
    "summarizer-100": lambda folder: summarizer(folder, 100),
    "summarizer-200": lambda folder: summarizer(folder, 200),
}
