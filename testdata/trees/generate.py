#!/usr/bin/env python3
"""Writes the models in this folder, each with a .rows file of features and the library's result.

PYTHONPATH=tests/differential testdata/trees/generate.py
"""

import json
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from forests import Parameters, lightgbm_cases, xgboost_cases

HERE = Path(__file__).parent

# The file to keep, under its name here and its name in the differential test.
XGBOOST: list[tuple[str, str, Parameters]] = [
    ("logistic.ubj", "model.ubj", {"objective": "binary:logistic"}),
    ("dart.json", "model.json", {"objective": "reg:gamma", "booster": "dart", "rate_drop": 0.6}),
    ("classes.json", "model.json", {"objective": "multi:softmax", "num_class": 3, "max_depth": 1}),
    (
        "vector_leaves.json",
        "model.json",
        {"objective": "multi:softprob", "num_class": 3, "multi_strategy": "multi_output_tree"},
    ),
    ("linear.json", "model.json", {"objective": "reg:squarederror", "booster": "gblinear"}),
    ("dump.json", "dump.json", {"objective": "rank:ndcg"}),
]
LIGHTGBM: list[tuple[str, str, Parameters]] = [
    ("binary.txt", "model.txt", {"objective": "binary", "sigmoid": 0.7}),
    ("zero.json", "dump.json", {"objective": "poisson", "zero_as_missing": True}),
    ("linear.txt", "model.txt", {"objective": "regression", "linear_tree": True}),
    (
        "forest.txt",
        "model.txt",
        {"objective": "multiclass", "num_class": 3, "boosting": "rf", "feature_fraction": 0.5},
    ),
]


def write_edge_cases() -> None:
    for library, cases, models, small in (
        ("xgboost", xgboost_cases, XGBOOST, {"max_depth": 3}),
        ("lightgbm", lightgbm_cases, LIGHTGBM, {"num_leaves": 7, "min_data_per_group": 2}),
    ):
        for seed, (name, kind, parameters) in enumerate(models):
            made = cases(np.random.default_rng(seed), {**small, **parameters}, 2, 40)
            case = next(case for case in made if case.name == kind)
            path = HERE / f"{library}_{name}"
            path.write_bytes(case.contents)
            table = np.column_stack([case.rows, case.expected]).tolist()
            lines = [" ".join(map(repr, row)) + "\n" for row in table]
            path.with_suffix(".rows").write_text("".join(lines))


def write_labelled() -> None:
    """One exact tree each: 1 for "tea", 2 for the cup 20, 4 for "large" and 8 for a high price."""
    random = np.random.default_rng(0)
    sizes = ["small", "medium", "large"]
    frame = pd.DataFrame(
        {
            "price": random.choice([0.5, 7.5], 400),
            "drink": pd.Categorical(random.choice(["coffee", "juice", "tea"], 400)),
            "cup": pd.Categorical(random.choice([10, 20, 30], 400)),
            "size": pd.Categorical(random.choice(sizes, 400), sizes, ordered=True),
        }
    )
    y = (frame["drink"] == "tea") + 2 * (frame["cup"] == 20) + 4 * (frame["size"] == "large")
    y += 8 * (frame["price"] > 1)
    exact = {"learning_rate": 1, "reg_lambda": 0, "max_cat_to_onehot": 4}
    data = xgb.DMatrix(frame, y, enable_categorical=True)
    xgb.train({**exact, "max_depth": 4}, data, 1).save_model(HERE / "labelled_xgboost.json")
    tiny = {"min_data_in_leaf": 1, "min_data_per_group": 1, "cat_l2": 0, "verbose": -1}
    booster = lgb.train({**exact, **tiny, "num_leaves": 16}, lgb.Dataset(frame, y), 1)
    booster.save_model(HERE / "labelled_lightgbm.txt")
    (HERE / "labelled_lightgbm.json").write_text(json.dumps(booster.dump_model()))


if __name__ == "__main__":
    write_edge_cases()
    write_labelled()
