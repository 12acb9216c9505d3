"""Trains the blog model on synthetic readers and posts, and writes this example's files.

The model is saved as a training program leaves it: a TensorFlow 1 SavedModel with its loss,
gradients, optimizer and saver, and its weights in a checkpoint. Needs TensorFlow.
"""

import json
import re
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import tensorflow.compat.v1 as tf

Floats = npt.NDArray[np.float64]

HERE = Path(__file__).parent
FACTORS = 128
STEPS = 6000
BATCH = 128

SUBJECTS = {
    "baking": ["sourdough", "rye bread", "croissants", "pizza dough"],
    "cycling": ["gravel bikes", "bike touring", "wheel building", "winter cycling"],
    "databases": ["query planners", "B-trees", "replication", "write-ahead logs"],
    "gardening": ["tomatoes", "compost", "fruit trees", "raised beds"],
    "astronomy": ["telescopes", "Saturn's rings", "meteor showers", "star charts"],
    "chess": ["rook endgames", "the Sicilian", "blitz chess", "pawn structures"],
    "jazz": ["bebop", "walking bass", "jazz chords", "big bands"],
    "money": ["index funds", "mortgages", "household budgets", "pensions"],
    "travel": ["night trains", "packing light", "island ferries", "hostels"],
    "woodwork": ["dovetails", "hand planes", "workbenches", "oil finishes"],
}
# Each form of title, with how well such posts are written.
FORMS = {
    "The complete guide to {}": 1.0,
    "What ten years taught me about {}": 0.6,
    "Common mistakes with {}": 0.2,
    "Getting started with {}": -0.2,
    "A few notes on {}": -0.6,
    "Half a thought about {}": -1.0,
}
READER = {"astronomy": 1.0, "baking": 0.7, "money": -1.0}

random = np.random.default_rng(7)
BASIS = random.normal(size=(len(SUBJECTS) + 1, FACTORS)) * 0.4


def factors(topics: Floats, quality: Floats) -> Floats:
    """Hides the traits in noisy factors, as a matrix factorization would."""
    traits = np.column_stack([topics, quality])
    noise = random.normal(size=(len(traits), FACTORS)) * 0.05
    return np.asarray(np.round(traits @ BASIS + noise, 2))


def examples(count: int) -> tuple[Floats, Floats, Floats]:
    """Readers, posts, and how likely each reader is to finish the post."""
    shape = (count, len(SUBJECTS))
    tastes = random.uniform(-1, 1, shape) * (random.random(shape) < 0.4)
    topics = np.eye(len(SUBJECTS))[random.integers(len(SUBJECTS), size=count)]
    quality = random.uniform(-1, 1, count)
    odds = 4 * (tastes * topics).sum(axis=1) + quality - 1.5
    return factors(tastes, np.zeros(count)), factors(topics, quality), 1 / (1 + np.exp(-odds))


def layer(x: Any, name: str, size: int) -> Any:
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [x.shape[1], size])
        bias = tf.get_variable("bias", [size], initializer=tf.zeros_initializer())
        return tf.matmul(x, weights) + bias


def train(folder: Path) -> None:
    tf.disable_v2_behavior()
    tf.set_random_seed(7)
    reader = tf.placeholder(tf.float32, [None, FACTORS], "input_u")
    post = tf.placeholder(tf.float32, [None, FACTORS], "input_d")
    finished = tf.placeholder(tf.float32, [None], "finished")
    hidden = tf.nn.relu(layer(tf.concat([post, reader], 1), "hidden", 512), "hidden/relu")
    second = tf.nn.relu(layer(hidden, "second", 128), "second/relu")
    logit = layer(second, "final", 1)
    y = tf.sigmoid(logit, "y")
    loss = tf.losses.sigmoid_cross_entropy(finished, logit[:, 0])
    step = tf.train.GradientDescentOptimizer(0.2).minimize(loss)

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for _ in range(STEPS):
            session.run(step, dict(zip((reader, post, finished), examples(BATCH), strict=True)))
        readers, posts, truth = examples(4096)
        error = np.abs(session.run(y, {reader: readers, post: posts})[:, 0] - truth).mean()
        print(f"mean error on new examples: {error:.3f}")
        shutil.rmtree(folder, ignore_errors=True)
        tf.saved_model.simple_save(
            session, str(folder), {"input_u": reader, "input_d": post}, {"y": y}
        )


def write_posts_and_query() -> None:
    lines: list[str] = []
    for topic, subjects in zip(np.eye(len(SUBJECTS)), SUBJECTS.values(), strict=True):
        for subject in subjects:
            for form, quality in FORMS.items():
                values = factors(topic[None], np.array([quality]))[0].tolist()
                fields = {"title": form.format(subject), "factors": {"values": values}}
                key = re.sub(r"\W+", "-", form.format(subject).lower())
                post = {"put": f"id:blog:post::{key}", "fields": fields}
                lines.append(json.dumps(post, separators=(",", ":")) + "\n")
    (HERE / "docs.jsonl").write_text("".join(lines))

    tastes = np.array([[READER.get(topic, 0.0) for topic in SUBJECTS]])
    reader = json.dumps(factors(tastes, np.zeros(1))[0].tolist())
    (HERE / "query.json").write_text(
        f'{{\n  "ranking.profile": "neural",\n  "input.query(reader)": {reader}\n}}\n'
    )


if __name__ == "__main__":
    write_posts_and_query()
    train(HERE / "models" / "blog")
