#!/usr/bin/env python3
"""Compares `rankex run` with XGBoost and LightGBM on many small random forests.

Each forest is scored on rows that lie on, just below and just above its thresholds, with missing
values, zeros and odd categories. It is scored twice: as trained, where the predictions must be
close, and with a random whole number in every leaf, where the sums must be equal, which shows that
every row reached the library's own leaf in every tree.

    tests/differential/forests.py [--forests 200] [--seed 1]

Needs numpy, xgboost and lightgbm.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm as lgb
import numpy as np
import xgboost as xgb
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Parameters = dict[str, Any]
Random = np.random.Generator

NUMERIC, CATEGORICAL = 5, [5, 6]
TYPES = ["q"] * NUMERIC + ["c"] * len(CATEGORICAL)
ODD_VALUES = [np.nan, np.nan, 0.0, -0.0, 1e-36, -1e-36, 1e-60, -1e-60, 1e30, -1e30]
ODD_CATEGORIES = [np.nan, -1, -0.5, -1e-60, 0.5, 1.9, 3 - 1e-12, 999, 2.0**24, 1e9]

XGBOOST_OBJECTIVES = [
    "reg:squarederror",
    "reg:squaredlogerror",
    "reg:logistic",
    "reg:pseudohubererror",
    "reg:absoluteerror",
    "reg:quantileerror",
    "reg:gamma",
    "reg:tweedie",
    "binary:logistic",
    "binary:logitraw",
    "binary:hinge",
    "count:poisson",
    "survival:cox",
    "survival:aft",
    "multi:softmax",
    "multi:softprob",
    "rank:ndcg",
    "rank:map",
    "rank:pairwise",
]
LIGHTGBM_OBJECTIVES = [
    "regression",
    "regression_l1",
    "huber",
    "fair",
    "poisson",
    "quantile",
    "mape",
    "gamma",
    "tweedie",
    "binary",
    "multiclass",
    "multiclassova",
    "cross_entropy",
    "cross_entropy_lambda",
    "lambdarank",
    "rank_xendcg",
]


class Case(NamedTuple):
    """A model file, and what its library makes of some rows."""

    name: str
    contents: bytes
    rows: Floats
    expected: Floats
    exact: bool = False
    flags: tuple[str, ...] = ()


def pick(random: Random, options: list[Any]) -> Any:
    return options[random.integers(len(options))]


def training_data(random: Random, objective: str) -> tuple[Floats, Floats]:
    count = 1200
    x = random.normal(size=(count, len(TYPES)))
    x[:, 1] = np.round(x[:, 1] * 2)
    x[:, 2] *= 10.0 ** random.integers(-8, 9)
    x[random.random(count) < 0.3, 3] = 0
    x[:, 5] = random.integers(0, 4, count)
    x[:, 6] = random.integers(0, pick(random, [12, 70, 300]), count)
    signal = x[:, 0] + np.sin(x[:, 1]) + np.sign(x[:, 2]) + 2 * (x[:, 3] == 0) - x[:, 4]
    signal += (x[:, 5] == 2) + 2 * (x[:, 6] % 3 == 0) + random.normal(size=count)
    for column in np.flatnonzero(random.random(len(TYPES)) < 0.6):
        missing = random.random(count) < 0.15
        x[missing, column] = np.nan
        signal[missing] += random.normal() * 2
    if objective.startswith("multi") or objective in ("lambdarank", "rank_xendcg"):
        return x, np.digitize(signal, np.quantile(signal, [0.4, 0.7])).astype(float)
    if re.search("binary|logistic|entropy|rank", objective):
        return x, (signal > np.median(signal)).astype(float)
    return x, np.exp(signal / 3) if re.search("log|gamma|twee|pois|surv", objective) else signal


def edge_rows(random: Random, x: Floats, thresholds: list[tuple[int, float]], count: int) -> Floats:
    values: list[list[float]] = [list(ODD_VALUES) for _ in range(NUMERIC)]
    values += [list(ODD_CATEGORIES) for _ in CATEGORICAL]
    for column, threshold in thresholds:
        if abs(threshold) < 1e38:
            single = np.float32(threshold)
            neighbours = [float(np.nextafter(single, np.float32(s))) for s in (-np.inf, np.inf)]
            # Rounding to float changes direction halfway to a neighbour.
            for value in [threshold, *neighbours, *((float(single) + n) / 2 for n in neighbours)]:
                values[column] += [value, np.nextafter(value, -np.inf), np.nextafter(value, np.inf)]
    rows = x[random.integers(len(x), size=count)]
    for column, edges in enumerate(values):
        chosen = random.random(count) < (0.6 if column < NUMERIC else 0.2)
        rows[chosen, column] = random.choice(edges, chosen.sum())
        rows[random.random(count) < 0.05, column] = np.nan
    return rows


def xgboost_parameters(random: Random) -> Parameters:
    objective = pick(random, XGBOOST_OBJECTIVES)
    parameters = {
        "objective": objective,
        "tree_method": pick(random, ["hist", "hist", "approx"]),
        "max_depth": pick(random, [1, 3, 6, 9, 14]),
        "max_bin": pick(random, [16, 256, 1024]),
        "max_cat_to_onehot": pick(random, [1, 5, 400]),
        "min_child_weight": pick(random, [0, 1]),
        "gamma": pick(random, [0, 0, 1]),
    }
    variants: list[Parameters] = [
        {},
        {"booster": "dart", "rate_drop": 0.4},
        {"num_parallel_tree": 3, "subsample": 0.7},
        {"grow_policy": "lossguide", "max_leaves": 40, "max_depth": 0},
        {"base_score": 0.3},
    ]
    if objective.startswith("multi"):
        parameters["num_class"] = 3
        variants.append({"multi_strategy": "multi_output_tree", "tree_method": "hist"})
    if objective == "reg:quantileerror":
        parameters["quantile_alpha"] = pick(random, [0.3, [0.2, 0.5, 0.8]])
    if objective in ("reg:squarederror", "binary:logistic", "multi:softprob"):
        variants.append({"booster": "gblinear"})
    return {**parameters, **pick(random, variants)}


def xgboost_cases(random: Random, parameters: Parameters, rounds: int, rows: int) -> Iterator[Case]:
    x, y = training_data(random, parameters["objective"])
    linear = parameters.get("booster") == "gblinear"
    types = None if linear or "multi_strategy" in parameters else TYPES

    def matrix(values: Floats) -> xgb.DMatrix:
        return xgb.DMatrix(values, feature_types=types, enable_categorical=True)

    data = matrix(x)
    data.set_info(label=y, label_lower_bound=y, label_upper_bound=y, group=[20] * (len(x) // 20))
    booster = xgb.train({"nthread": 1, "verbosity": 0, **parameters}, data, rounds)
    model = json.loads(booster.save_raw("json"))
    inner = model["learner"]["gradient_booster"]
    trees = inner.get("gbtree", inner)["model"].get("trees", [])
    splits = [
        (feature, float(np.float32(threshold)))
        for tree in trees
        for feature, threshold, left in zip(
            tree["split_indices"], tree["split_conditions"], tree["left_children"], strict=True
        )
        if left != -1 and feature < NUMERIC
    ]
    edges = x[:rows] if linear else edge_rows(random, x, splits, rows)
    for form in ("json", "ubj"):
        yield Case(f"model.{form}", booster.save_raw(form), edges, booster.predict(matrix(edges)))
    zeroed = booster.predict(matrix(np.nan_to_num(edges)))
    yield Case("model.json", booster.save_raw("json"), edges, zeroed, False, ("--absent-is-zero",))
    if linear:
        return

    for tree in trees:
        for node in np.flatnonzero(np.array(tree["left_children"]) == -1):
            tree["split_conditions"][node] = float(random.integers(10_000))
        if "leaf_weights" in tree:
            tree["leaf_weights"] = [float(random.integers(10_000)) for _ in tree["leaf_weights"]]
    for holder in (inner, inner.get("model", {})):
        if "weight_drop" in holder:
            holder["weight_drop"] = [1.0] * len(holder["weight_drop"])
    outputs = booster.predict(matrix(edges), output_margin=True).size // len(edges)
    model["learner"]["learner_model_param"]["base_score"] = str([0.0] * outputs)
    if outputs == 1:
        model["learner"]["objective"] = {"name": "reg:squarederror", "reg_loss_param": {}}
    text = json.dumps(model).encode()
    booster = xgb.Booster(model_file=bytearray(text))
    sums = booster.predict(matrix(edges), output_margin=True)
    yield Case("numbered.json", text, edges, sums, True, ("--raw-margin",))
    if outputs == 1 or "multi_strategy" in parameters:
        dump = "[" + ",".join(booster.get_dump(dump_format="json")) + "]"
        yield Case("dump.json", dump.encode(), edges, sums, True)


def lightgbm_parameters(random: Random) -> Parameters:
    objective = pick(random, LIGHTGBM_OBJECTIVES)
    parameters = {
        "objective": objective,
        "num_leaves": pick(random, [2, 7, 64, 300]),
        "min_data_in_leaf": pick(random, [1, 10]),
        "max_bin": pick(random, [15, 255, 1023]),
        "max_cat_to_onehot": pick(random, [1, 5]),
        "min_data_per_group": 2,
        "sigmoid": pick(random, [1, 0.7]),
        "reg_sqrt": pick(random, [False, True]),
        "num_class": 3 if objective.startswith("multi") else 1,
        **pick(random, [{}, {}, {"zero_as_missing": True}, {"use_missing": False}]),
    }
    variants: list[Parameters] = [
        {},
        {"boosting": "dart", "drop_rate": 0.4},
        {"boosting": "rf", "bagging_fraction": 0.7, "bagging_freq": 1},
        {"extra_trees": True},
    ]
    if objective in ("regression", "binary", "multiclass", "lambdarank"):
        variants += [{"linear_tree": True, "zero_as_missing": False}] * 2
    return {**parameters, **pick(random, variants)}


def lightgbm_cases(
    random: Random, parameters: Parameters, rounds: int, rows: int
) -> Iterator[Case]:
    x, y = training_data(random, parameters["objective"])
    data = lgb.Dataset(x, y, categorical_feature=CATEGORICAL, group=[20] * (len(x) // 20))
    booster = lgb.train({"num_threads": 1, "verbose": -1, **parameters}, data, rounds)
    # The parameters say nothing about a prediction.
    text = re.sub(r"(?s)\nparameters:.*end of parameters", "", booster.model_to_string())
    dump = json.dumps(booster.dump_model())
    pattern = r'"split_feature": (\d), "split_gain": [^,]*, "threshold": ([-+.e\d]+)'
    splits = [(int(feature), float(value)) for feature, value in re.findall(pattern, dump)]
    edges = edge_rows(random, x, splits, rows)
    predicted = np.asarray(booster.predict(edges))
    yield Case("model.txt", text.encode(), edges, predicted)
    yield Case("dump.json", dump.encode(), edges, predicted)
    zeroed = np.asarray(booster.predict(np.nan_to_num(edges)))
    yield Case("model.txt", text.encode(), edges, zeroed, False, ("--absent-is-zero",))

    def number_leaves(line: re.Match[str]) -> str:
        return "leaf_value=" + " ".join(str(random.integers(10**9)) for _ in line[1].split())

    text = re.sub(r"leaf_value=(.*)", number_leaves, text).replace("is_linear=1", "is_linear=0")
    text = re.sub(r"(?m)^tree_sizes=.*\n", "", text)
    booster = lgb.Booster(model_str=text)
    sums = np.asarray(booster.predict(edges, raw_score=True))
    yield Case("numbered.txt", text.encode(), edges, sums, True, ("--raw-margin",))
    dump = json.dumps(booster.dump_model())
    yield Case("numbered.json", dump.encode(), edges, sums, True, ("--raw-margin",))


def find_fault(rankex: Path, case: Case, through_text: bool) -> str | None:
    with tempfile.TemporaryDirectory() as scratch:
        model, rows, result = (Path(scratch, n) for n in (case.name, "rows.npy", "result.npy"))
        model.write_bytes(case.contents)
        np.save(rows, case.rows)
        files = [f"--input=features={rows}", f"--output=prediction={result}"]
        commands: list[list[Any]] = [["run", model, *case.flags, *files]]
        if through_text:
            folder = Path(scratch, "text")
            commands = [["import", model, *case.flags, "--to", folder]]
            commands.append(["run", folder, *files])
        for command in commands:
            done = subprocess.run([rankex, *command], capture_output=True, text=True, check=False)
            if done.returncode != 0:
                return f"{command[0]} exited with {done.returncode}: {done.stderr.strip()}"
        got = np.load(result)
    if got.shape != case.expected.shape:
        return f"shape {got.shape}, expected {case.expected.shape}"
    # XGBoost adds in float, and LightGBM in double.
    tolerance = 0 if case.exact else 2e-5 if case.expected.dtype == np.float32 else 1e-10
    wrong = np.argwhere(~np.isclose(got, case.expected, tolerance, tolerance, equal_nan=True))
    if len(wrong) == 0:
        return None
    row = wrong[0][0]
    return f"row {case.rows[row].tolist()} gives {got[row]}, expected {case.expected[row]}"


Library = tuple[Callable[[Random], Parameters], Callable[..., Iterator[Case]]]
LIBRARIES: list[Library] = [
    (xgboost_parameters, xgboost_cases),
    (lightgbm_parameters, lightgbm_cases),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    parser.add_argument("--forests", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1, help="of the first forest")
    arguments = parser.parse_args()
    files = rows = faults = 0
    for seed in range(arguments.seed, arguments.seed + arguments.forests):
        random = np.random.default_rng(seed)
        choose, cases = LIBRARIES[seed % 2]
        parameters = choose(random)
        for case in cases(random, parameters, pick(random, [1, 4, 9]), 1000):
            files, rows = files + 1, rows + len(case.rows)
            if fault := find_fault(arguments.rankex, case, through_text=random.random() < 0.2):
                faults += 1
                print(f"seed {seed}, {case.name} {case.flags}, {parameters}:\n  {fault}")
    print(f"{arguments.forests} forests, {files} files, {rows} rows: {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
