#!/usr/bin/env python3
"""Compares `rankex run` with CatBoost on small random models, as .cbm and as JSON.

Rows lie on and around the borders, with missing values and categories that training never saw.
CatBoost adds in double, so the tolerance leaves no room for another leaf.

    tests/differential/catboost_models.py [--rounds 10] [--record testdata/recorded]

Needs numpy, pandas and catboost.
"""

import sys

import catboost
import numpy as np
import pandas as pd
from saved_models import Case, around, main, pick

LOSSES = {
    "RMSE": "RawFormulaVal",
    "Quantile": "RawFormulaVal",
    "MultiRMSE": "RawFormulaVal",
    "Poisson": "Exponent",
    "Tweedie:variance_power=1.5": "Exponent",
    "Logloss": "Probability",
    "CrossEntropy": "Probability",
    "MultiClass": "Probability",
    "MultiClassOneVsAll": "Probability",
    "YetiRank": "RawFormulaVal",
    "YetiRankPairwise": "RawFormulaVal",
    "PairLogit": "RawFormulaVal",
    "QueryRMSE": "RawFormulaVal",
    "QuerySoftMax": "RawFormulaVal",
    "LambdaMart": "RawFormulaVal",
}
COUNTERS = ["Borders", "Buckets", "BinarizedTargetMeanValue", "Counter"]
# One of each length that the hash treats in its own way.
WORDS = ["", "é", *("abcdefghij"[size % 7 :][:3] * size for size in (1, 2, 4, 7, 15, 22, 50))]
FIXTURES = [("QueryRMSE", "SymmetricTree", True), ("MultiClass", "Lossguide", False)]


def train(random, loss, policy, has_text, small):
    rows = 600
    table = pd.DataFrame({name: random.normal(size=rows) for name in ("a", "b", "c")})
    table.insert(1, "kind", random.choice(WORDS if has_text else 9, rows))
    table["shop"] = random.integers(-3, 9, rows)
    table["flag"] = random.integers(0, 2, rows)
    codes = table.kind.astype("category").cat.codes
    signal = table.a * (codes % 2) + table.b * table.flag + (table.shop + codes) % 3 + table.c / 4
    table.loc[random.random(rows) < 0.1, "a"] = np.nan
    grades = np.digitize(signal, np.quantile(signal, [0.4, 0.8]))
    labels = grades > 0 if loss in ("Logloss", "CrossEntropy") else grades
    labels = np.stack([grades, signal], 1) if loss == "MultiRMSE" else labels.astype(int)
    parameters = {
        "loss_function": loss,
        "iterations": pick(random, [3, 30, 210]),
        "depth": pick(random, [1, 4, 6]),
        "grow_policy": "SymmetricTree" if "Pairwise" in loss else policy,
        "nan_mode": pick(random, ["Min", "Max"]),
        "border_count": pick(random, [8, 254, 600]),
        "random_seed": int(random.integers(1 << 30)),
    }
    if "Pairwise" not in loss:
        parameters["one_hot_max_size"] = pick(random, [2, 2, 10])
    if parameters["iterations"] == 3 and "Pairwise" not in loss:
        parameters["depth"] = pick(random, [8, 9, 12])
    if small:
        # Fixtures are to have one-hot splits, counters, and counters of combinations.
        parameters |= {"iterations": 25, "depth": 4, "learning_rate": 0.7, "one_hot_max_size": 2}
        parameters |= {"max_ctr_complexity": 3, "model_size_reg": 0}
    if loss == "RMSE":
        counter = pick(random, COUNTERS)
        counter += "" if counter == "Counter" else f":TargetBorderCount={pick(random, [1, 2])}"
        parameters["simple_ctr"] = parameters["combinations_ctr"] = [counter]
    quiet = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}
    pool = catboost.Pool(table, labels, ["kind", "shop", "flag"], group_id=np.arange(rows) // 10)
    model = catboost.CatBoost(parameters | quiet).fit(pool)
    if random.random() < 0.3:
        model.set_scale_and_bias(
            0.5, random.normal(size=np.size(model.predict(table[:1]))).tolist()
        )
    return model


def cases(random, folder, small):
    policies = ["SymmetricTree", "SymmetricTree", "Depthwise", "Lossguide"]
    choices = [(loss, pick(random, policies), random.random() < 0.5) for loss in LOSSES]
    for loss, policy, has_text in FIXTURES if small else choices:
        model = train(random, loss, policy, has_text, small)
        count = 40 if small else 1000
        borders = model.get_borders()
        columns = {
            "a": around(random, borders[0], count),
            "kind": random.choice([*WORDS, "new"] if has_text else 11, count),
            "b": around(random, borders[2], count),
            "c": around(random, borders[3], count),
            "shop": random.integers(-4, 10, count),
            "flag": random.integers(0, 3, count),
        }
        pool = catboost.Pool(pd.DataFrame(columns), cat_features=["kind", "shop", "flag"])
        expected = model.predict(pool, LOSSES[loss])
        if loss in ("Logloss", "CrossEntropy"):
            expected = expected[:, 1]
        inputs = columns if has_text else {"features": np.stack([*columns.values()], 1)}
        name = f"catboost_{loss.partition(':')[0].lower()}"
        # CatBoost's own exp is an approximation.
        tolerance = 1e-11 if LOSSES[loss] == "RawFormulaVal" else 1e-6
        for form in ("cbm", "json"):
            path = folder / f"model.{form}"
            model.save_model(path, format=form, pool=pool)
            yield Case(
                f"{name}_{form}", path, inputs, {"prediction": expected}, tolerance, (), True
            )
        margin = {"prediction": model.predict(pool, "RawFormulaVal")}
        yield Case(name, folder / "model.cbm", inputs, margin, 1e-11, ["--raw-margin"])


if __name__ == "__main__":
    sys.exit(main(__doc__, cases))
