#!/usr/bin/env python3
"""Compares `rankex run` with Yggdrasil Decision Forests on small random models.

Rows lie on and around the thresholds, with missing values and categories that training never saw.

    tests/differential/ydf_models.py [--rounds 10] [--record testdata/recorded]

Needs numpy and ydf.
"""

import sys

import numpy as np
import ydf
from saved_models import Case, around, main, pick

Task = ydf.Task
BOOSTED, FOREST = ydf.GradientBoostedTreesLearner, ydf.RandomForestLearner
KINDS = {
    "ranking": (BOOSTED, {"task": Task.RANKING, "ranking_group": "group"}),
    "xe_ndcg": (BOOSTED, {"task": Task.RANKING, "ranking_group": "group", "loss": "XE_NDCG_MART"}),
    "regression": (BOOSTED, {"task": Task.REGRESSION}),
    "poisson": (BOOSTED, {"task": Task.REGRESSION, "loss": "POISSON"}),
    "dart": (BOOSTED, {"task": Task.REGRESSION, "forest_extraction": "DART"}),
    "binary": (BOOSTED, {}),
    "binary_focal": (BOOSTED, {"loss": "BINARY_FOCAL_LOSS"}),
    "binary_logits": (BOOSTED, {"apply_link_function": False}),
    "classes": (BOOSTED, {}),
    "forest": (FOREST, {"task": Task.REGRESSION}),
    "binary_forest": (FOREST, {}),
    "binary_forest_shares": (FOREST, {"winner_take_all": False}),
    "classes_forest": (FOREST, {}),
    "classes_forest_shares": (FOREST, {"winner_take_all": False}),
    "cart": (ydf.CartLearner, {"task": Task.REGRESSION}),
}
OPTIONS = [
    {},
    {"split_axis": "SPARSE_OBLIQUE", "sparse_oblique_weights": "CONTINUOUS"},
    {"discretize_numerical_columns": True},
    {"allow_na_conditions": True},
    {"missing_value_policy": "LOCAL_IMPUTATION"},
    {"categorical_algorithm": "RANDOM"},
    {"growing_strategy": "BEST_FIRST_GLOBAL"},
]
FIXTURES = [("ranking", OPTIONS[1], True), ("classes_forest_shares", OPTIONS[3], False)]
WORDS = ["", "é", "two words", *"abcdefgh"]
NUMBERS = ("a", "b", "c")


def train(random, kind, options, has_text, small):
    rows = 200 if small else 600
    table = {name: random.normal(size=rows).astype(np.float32) for name in NUMBERS}
    table |= {"shop": random.integers(-3, 9, rows), "flag": random.random(rows) < 0.5}
    codes = np.minimum(random.geometric(0.3, rows), len(WORDS)) - 1
    if has_text:
        table["kind"] = np.array(WORDS)[codes]
    signal = table["a"] * (codes % 2) + table["b"] * table["flag"] + table["shop"] % 3 + table["c"]
    table["a"][(random.random(rows) < 0.3) & (signal > 1)] = np.nan
    grades = np.digitize(signal, np.quantile(signal, [0.4, 0.8]))
    learner, fixed = KINDS[kind]
    features = [*table.keys() - {"shop"}]
    features = [*sorted(features), ("shop", ydf.Semantic.CATEGORICAL)]
    if learner != ydf.CartLearner:
        options = options | {"num_trees": 3 if small else pick(random, [2, 15])}
    if learner == BOOSTED:
        options = options | {"validation_ratio": 0.0}
    table |= {"y": grades > 0 if "binary" in kind else grades, "group": np.arange(rows) // 10}
    settings = {"max_depth": 4 if small else 7, "random_seed": int(random.integers(1 << 30))}
    return learner("y", features=features, num_threads=1, **settings, **fixed, **options).train(
        table
    )


def thresholds(model, name):
    spec = model.data_spec()
    found = []
    for tree in model.get_all_trees():
        nodes = [tree.root]
        while nodes:
            if (node := nodes.pop()).is_leaf:
                continue
            nodes += [node.neg_child, node.pos_child]
            condition = node.condition
            if spec.columns[getattr(condition, "attribute", 0)].name == name:
                found += [condition.threshold] if hasattr(condition, "threshold") else []
    column = next(column for column in spec.columns if column.name == name)
    return [*found, *column.discretized_numerical.boundaries]


def cases(random, folder, small):
    ydf.verbose(0)
    choices = [(kind, pick(random, OPTIONS), random.random() < 0.5) for kind in KINDS]
    for kind, options, has_text in FIXTURES if small else choices:
        model = train(random, kind, options, has_text, small)
        count = 40 if small else 1000
        columns = {name: around(random, thresholds(model, name), count) for name in NUMBERS}
        if "split_axis" in options:
            # The sums that are nearest to a threshold come from values like those of training.
            columns["b"] = random.normal(size=count)
        columns |= {"shop": random.integers(-4, 11, count), "flag": random.random(count) < 0.5}
        if has_text:
            columns["kind"] = random.choice([*WORDS, "new"], count)
        # Some options leave a model without a fast engine.
        is_slow = not model.list_compatible_engines()
        outputs = {"prediction": model.predict(columns, use_slow_engine=is_slow)}
        if is_slow and kind == "binary_logits":
            # The slow engine alone applies the link function regardless.
            share = outputs["prediction"].astype(float)
            outputs = {"prediction": np.log(share / (1 - share))}
        inputs = columns
        if not has_text:
            inputs = {
                "features": np.stack([columns[name] for name in model.input_feature_names()], 1)
            }
        path = folder / f"{kind} {list(options)}"
        prefix = "one_" if has_text else None
        model.save(str(path), advanced_options=ydf.ModelIOOptions(file_prefix=prefix))
        yield Case(f"ydf_{kind}", path, inputs, outputs, 5e-6, (), True)
        (folder / "model").write_bytes(model.serialize())
        yield Case(f"ydf_{kind}_serialized", folder / "model", inputs, outputs, 5e-6, (), has_text)


if __name__ == "__main__":
    sys.exit(main(__doc__, cases))
