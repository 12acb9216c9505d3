#!/usr/bin/env python3
"""Compares `rankex run` with Keras on small random models, as .keras and as .h5.

Sequences have padding anywhere, numbers lie on and around bin boundaries or are missing, and
tokens may be unknown. With TF_USE_LEGACY_KERAS=1 and tf-keras it is Keras 2 that is compared.

    tests/differential/keras_models.py [--rounds 10] [--record testdata/recorded]

Needs numpy and tensorflow.
"""

import sys
import warnings

import numpy as np
import tensorflow as tf
from saved_models import Case, around, main, pick

keras = tf.keras
L = keras.layers
IS_2 = not hasattr(keras, "ops")
VERSION = tuple(map(int, keras.__version__.split(".")[:2])) if not IS_2 else (2, 0)
ROWS, STEPS, WIDTH = 7, 5, 4
ACTIVATIONS = ["linear", "relu", "sigmoid", "tanh", "softmax", "softplus", "softsign", "elu"]
ACTIVATIONS += ["selu", "gelu", "swish", "mish", "hard_sigmoid"]
if VERSION >= (3, 9):
    ACTIVATIONS += ["relu6", "leaky_relu", "log_softmax", "hard_silu", "hard_tanh", "log_sigmoid"]
    ACTIVATIONS += ["celu", "tanh_shrink", "squareplus"]


def flip(random):
    return bool(random.integers(2))


def dense(random):
    """A sequential model with a random choice of what works on rows."""
    choices = [
        lambda: L.Dense(WIDTH, pick(random, ACTIVATIONS), use_bias=flip(random)),
        lambda: L.Dense(WIDTH, L.LeakyReLU(0.1), trainable=False),
        lambda: L.EinsumDense("ab,bc->ac", WIDTH, "tanh", pick(random, ["c", None])),
        lambda: L.BatchNormalization(center=flip(random), scale=flip(random)),
        lambda: L.LayerNormalization(center=flip(random), scale=flip(random)),
        lambda: L.GroupNormalization(2),
        lambda: L.UnitNormalization(),
        lambda: L.Normalization(mean=[1.0, 2, 3, 4], variance=[4.0, 3, 2, 1], invert=flip(random)),
        lambda: L.Normalization(axis=pick(random, [-1, None])),
        lambda: L.Rescaling(0.5, 1),
        lambda: L.ReLU(pick(random, [None, 1.0]), pick(random, [0, 0.2]), pick(random, [0, 0.3])),
        lambda: L.PReLU(),
        lambda: L.ELU(0.5),
        lambda: L.Softmax(),
        lambda: L.Activation(pick(random, ACTIVATIONS)),
        lambda: L.Dropout(0.5),
        lambda: L.GaussianNoise(1.0),
    ]
    if VERSION >= (3, 9):
        choices += [lambda: L.RMSNormalization(), lambda: L.LayerNormalization(rms_scaling=True)]
    layers = [choices[index]() for index in random.permutation(len(choices))[:8]]
    model = keras.Sequential([keras.Input((WIDTH,), name="x"), *layers, L.Dense(1)])
    return model, {"x": random.normal(size=(ROWS, WIDTH)).astype(np.float32)}


def towers(random):
    """Models within models, which share layers and are called twice, and operators."""
    shared = L.Dense(WIDTH, "tanh")

    def tower():
        x = keras.Input((WIDTH,))
        return keras.Model(x, L.Dense(WIDTH)(L.BatchNormalization()(shared(x))))

    query, item = keras.Input((WIDTH,), name="query"), keras.Input((WIDTH,), name="item")
    head = keras.Sequential([keras.Input((WIDTH,)), L.BatchNormalization(), L.Dense(WIDTH)])
    head.layers[0].trainable = flip(random)
    first = tower()
    a, b = head(first(query)), head(tower()(item))
    merged = [merge()([a, b]) for merge in (L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum)]
    merged += [L.Minimum()([a, b, item]), L.Dot(1, normalize=flip(random))([a, b])]
    ops = tf if IS_2 else keras.ops
    total = (tf.reduce_sum if IS_2 else ops.sum)(ops.square(a - b), axis=1, keepdims=True)
    merged += [
        (1 - a * 2)[:, 1:3] / (ops.exp(b[:, :1] if IS_2 else b[..., :1]) + 1),
        ops.where(a > 0, a, -b),
        total,
    ]
    score = L.Dense(1, name="score")(L.Concatenate()(merged))
    model = keras.Model({"query": query, "item": item}, {"score": score, "vector": first(item)})
    return model, {name: random.normal(size=(ROWS, WIDTH)) for name in ("query", "item")}


def sequence(random, name, masked=True):
    """An input of ids, its embedding, and its rows, each with at least one that is not padding."""
    ids = keras.Input((STEPS,), dtype="int32", name=name)
    rows = random.integers(0, 9, (ROWS, STEPS)) * (random.random((ROWS, STEPS)) < 0.7)
    rows[np.arange(ROWS), random.integers(STEPS, size=ROWS)] = 1
    return ids, L.Embedding(9, WIDTH, mask_zero=masked)(ids), rows.astype(np.int32)


def convolutions(random):
    ids, x, rows = sequence(random, "ids", masked=False)
    order = pick(random, ["channels_last", "channels_first"])
    padding = pick(random, ["valid", "same"])
    branches = [
        L.Conv1D(4, 3, padding=pick(random, [padding, "causal"]), dilation_rate=2)(x),
        L.Conv1D(4, 2, strides=2, padding=padding, groups=2, activation="relu")(x),
        L.SeparableConv1D(3, 2, depth_multiplier=2, padding=padding)(x),
        L.DepthwiseConv1D(3, depth_multiplier=2, use_bias=flip(random))(x),
        L.MaxPooling1D(2, padding=padding)(x),
        L.AveragePooling1D(3, 2, padding)(x),
        L.GlobalMaxPooling1D(order, keepdims=flip(random))(x),
        L.GlobalAveragePooling1D(order)(x),
        L.UpSampling1D(2)(L.Cropping1D((1, 2))(L.ZeroPadding1D((2, 0))(x))),
        L.Permute((2, 1))(L.Reshape((2, -1))(x)),
        L.RepeatVector(2)(L.Flatten(order)(x)),
        L.Dot((2, 2))([x, L.TimeDistributed(L.Dense(WIDTH))(x)]),
    ]
    flat = L.Concatenate(name="y")([L.Flatten()(branch) for branch in branches])
    return keras.Model(ids, flat), {"ids": rows}


def recurrences(random):
    ids, x, rows = sequence(random, "ids", masked=random.random() < 0.8)

    def recurrent(**options):
        options |= {"use_bias": flip(random)}
        kinds = [
            lambda: L.LSTM(3, recurrent_activation=pick(random, ACTIVATIONS[2::10]), **options),
            lambda: L.GRU(3, reset_after=flip(random), **options),
            lambda: L.SimpleRNN(3, **options),
        ]
        return pick(random, kinds)()

    mode = pick(random, ["concat", "sum", "ave", "mul"])
    both = L.Bidirectional(recurrent(return_sequences=True), mode)(x)
    stacked = recurrent()(recurrent(return_sequences=True, go_backwards=flip(random))(both))
    steps, *state = L.LSTM(3, return_sequences=True, return_state=True)(x)
    outputs = [
        stacked,
        steps,
        L.LSTM(3, return_sequences=flip(random))(x, initial_state=state),
        L.Bidirectional(recurrent())(x),
        L.RNN(L.GRUCell(2))(L.Masking()(L.Reshape((STEPS, 1))(L.Rescaling(0.2)(ids)))),
        L.GlobalAveragePooling1D()(L.TimeDistributed(L.Dense(2))(x)),
    ]
    return keras.Model(ids, outputs), {"ids": rows}


def attentions(random):
    query_ids, query, query_rows = sequence(random, "query")
    item_ids, item, item_rows = sequence(random, "item", masked=flip(random))
    heads = {"use_bias": flip(random), "dropout": pick(random, [0.0, 0.1])}
    if VERSION >= (3, 16):
        heads |= {"use_gate": flip(random), "sliding_window": pick(random, [None, 3])}
    # Attention may take the mask off its input, so some layers get one of their own.
    left, right = (L.Embedding(9, WIDTH, mask_zero=True)(ids) for ids in (query_ids, item_ids))
    attended, scores = L.MultiHeadAttention(2, 3, 2, **heads)(
        query, item, return_attention_scores=True
    )
    encoded = L.MultiHeadAttention(2, 2, **heads)(query, query, use_causal_mask=flip(random))
    grid = L.Reshape((STEPS, 2, 2))(item)
    outputs = [
        L.Flatten()(attended),
        L.Flatten()(scores),
        L.GlobalAveragePooling1D()(L.LayerNormalization()(L.Add()([query, encoded]))),
        L.MultiHeadAttention(1, 2, output_shape=3)(query, item, L.Dense(2)(item)),
        L.MultiHeadAttention(2, 2, attention_axes=pick(random, [None, (2,)]))(grid, grid),
        L.Attention(flip(random), pick(random, ["dot", "concat"]))([query, item]),
        L.AdditiveAttention(flip(random))([query, item, query], use_causal_mask=flip(random)),
        L.Attention()([left, right], use_causal_mask=flip(random)),
        *(merge()([left, right]) for merge in (L.Multiply, L.Minimum)),
        *(merge()([query, item]) for merge in (L.Multiply, L.Maximum)),
    ]
    # Keras 3.11 itself fails to concatenate these masks.
    if IS_2 or VERSION >= (3, 15):
        joined = L.Concatenate(pick(random, [1, 2]))([query, item])
        stacked = L.Concatenate(1)([L.Add()([left, right]), right])
        outputs += [L.GlobalAveragePooling1D()(x) for x in (joined, stacked)]
    if not IS_2:
        outputs.append(L.GroupQueryAttention(2, 4, 2)(query, item))
    return keras.Model([query_ids, item_ids], outputs), {"query": query_rows, "item": item_rows}


def preprocessing(random):
    words = ["é", "two words", *"abcd"]
    tags = keras.Input((3,), dtype="string", name="tags")
    city = keras.Input((1,), dtype="string", name="city")
    shop = keras.Input((1,), dtype="int64", name="shop")
    price = keras.Input((1,), name="price")

    def mode():
        return {"output_mode": pick(random, ["int", "multi_hot", "count"])}

    def unknown(mask):
        return {"num_oov_indices": pick(random, [1, 3]), "mask_token": pick(random, [None, mask])}

    learnt = L.StringLookup(**unknown(""), **mode())
    learnt.adapt(np.array(words))
    shops = L.IntegerLookup(**unknown(0), output_mode="one_hot")
    shops.adapt(np.array([3, -5, 7, 2**62 + 1]))
    bins = L.Discretization(num_bins=4)
    bins.adapt(random.normal(size=(50, 1)).astype(np.float32))
    boundaries = sorted(random.normal(size=pick(random, [3, 40])).tolist())
    city_id = L.StringLookup(vocabulary=words, **unknown(""))(city)
    features = [
        learnt(tags),
        shops(shop),
        L.IntegerLookup(vocabulary=[7, 3], max_tokens=9, pad_to_max_tokens=True, **mode())(shop),
        L.Embedding(10, 2)(city_id),
        L.Hashing(7, pick(random, [None, ""]), pick(random, [None, 5, [1, 2]]), **mode())(tags),
        L.Hashing(5, output_mode="one_hot")(shop),
        L.Hashing(3)(city_id),
        L.HashedCrossing(11)([city, city_id]),
        L.CategoryEncoding(10, pick(random, ["one_hot", "multi_hot", "count"]))(city_id),
        L.Discretization(boundaries, output_mode=pick(random, ["int", "one_hot"]))(price),
        bins(price),
    ]
    flat = L.Concatenate(name="y")([L.Rescaling(1.0)(L.Flatten()(one)) for one in features])
    name = L.StringLookup(vocabulary=words, invert=True, name="name")(city_id)
    count = 4 * ROWS
    return keras.Model([tags, city, shop, price], [flat, name]), {
        "tags": random.choice([*words, "", "new", "other"], (count, 3)),
        "city": random.choice([*words, "", "new", "other"], (count, 1)),
        "shop": random.choice([3, -5, 7, 0, -4, 11, 2**62, 2**62 + 1], (count, 1)),
        "price": around(random, [*boundaries, *bins.bin_boundaries], count)[:, None],
    }


def shake(random, model):
    """Gives every weight a value of its own, and keeps a variance positive."""
    for weight in model.weights:
        if "float" in str(getattr(weight, "dtype", "")) and "summary" not in weight.name:
            values = random.normal(0, 0.6, tuple(weight.shape))
            weight.assign(np.abs(values) + 0.3 if "variance" in weight.name else values)
    for layer in model.layers:
        if isinstance(layer, L.Normalization):
            layer.finalize_state()


def cases(random, folder, small):
    warnings.simplefilter("ignore")
    for build in (dense, towers, convolutions, recurrences, attentions, preprocessing):
        keras.backend.clear_session()
        model, inputs = build(random)
        shake(random, model)
        inputs = {
            name: x.astype(np.float32) if x.dtype == float else x for name, x in inputs.items()
        }
        tensors = {name: tf.constant(x) for name, x in inputs.items()}
        listed = [*tensors.values()]
        results = model(tensors if build is towers else listed if len(listed) > 1 else listed[0])
        if not isinstance(results, dict):
            names = (
                [model.layers[-1].name]
                if build is dense
                else [x._keras_history[0].name for x in model.outputs]
            )
            results = dict(zip(names, tf.nest.flatten(results), strict=True))
        outputs = {name: np.asarray(x) for name, x in results.items()}
        outputs = {
            name: np.char.decode(x.astype("S")) if x.dtype == object else x
            for name, x in outputs.items()
        }
        # An .h5 file holds no learnt vocabulary.
        for form in ("keras",) if build is preprocessing else ("keras", "h5"):
            path = folder / f"model.{form}"
            model.save(path)
            is_fixture = (
                build in (towers, preprocessing) if IS_2 else form == "keras" or build is dense
            )
            name = f"keras{2 if IS_2 else 3}_{build.__name__}_{form}"
            yield Case(name, path, inputs, outputs, 1e-4, (), is_fixture)


if __name__ == "__main__":
    sys.exit(main(__doc__, cases))
