"""Boosted trees over 50 features, trained by the real libraries."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.contest import CACHE, Array, Call, Feature, Setup, Workload
from bench.workloads.networks import normal, onnx_runtime

FEATURES = 50
QUERY_FEATURES = 10


def training_data() -> tuple[Array, Array]:
    """Every feature matters, alone and with a neighbour, so that trees grow to their full size."""
    x = normal(1, 50_000, FEATURES)
    effects = np.sin(x * normal(2, FEATURES)) + x * np.roll(x, 1, axis=1) * normal(3, FEATURES) / 4
    return x, effects.sum(axis=1) + normal(4, len(x))


def cached(name: str, make: Callable[[str], Any]) -> Path:
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        make(str(draft := path.with_name(f"draft-{name}")))
        draft.rename(path)
    return path


def imported(path: Path, rows: Array) -> Setup:
    features = [Feature("d", f"tensor<float>(x[{FEATURES}])", rows)]
    return Setup(features, model=str(path), inputs={"features": "d"})


def typed(expression: str, rows: Array, predict: Callable[[Array], Any]) -> dict[str, Setup]:
    """The model as text over scalar features, and again with some of them from the query."""
    columns = [Feature(f"f{i}", "double", rows[:, i].astype(float)) for i in range(FEATURES)]
    of_query = [replace(c, cells=c.cells[:1], stage="query") for c in columns[:QUERY_FEATURES]]
    shared = rows.copy()
    shared[:, :QUERY_FEATURES] = rows[0, :QUERY_FEATURES]
    return {
        "typed by hand": Setup(columns, expression),
        f"{QUERY_FEATURES} features from the query": Setup(
            of_query + columns[QUERY_FEATURES:], expression, expected=predict(shared)
        ),
    }


def tl2cgen_peer(path: Path, loader: str, rows: Array) -> Call:
    import tl2cgen
    import treelite

    def build(library: str) -> None:
        model = getattr(treelite.frontend, loader)(path)
        profile = CACHE / f"{path.name}.branches"
        tl2cgen.annotate_branch(
            model, tl2cgen.DMatrix(training_data()[0].astype(rows.dtype)), profile
        )
        settings = {"quantize": 1, "parallel_comp": 8, "annotate_in": str(profile)}
        tl2cgen.export_lib(model, "gcc", library, settings, nthread=1, options=["-march=native"])

    predictor = tl2cgen.Predictor(cached(f"{path.name}.so", build), nthread=1)
    matrix = tl2cgen.DMatrix(rows)
    return lambda: predictor.predict(matrix)


def onnx_peer(booster: Any, converter: str, rows: Array) -> Call:
    import onnxmltools
    from onnxmltools.convert.common.data_types import FloatTensorType

    def convert(path: str) -> None:
        inputs = [("x", FloatTensorType([None, FEATURES]))]
        model = getattr(onnxmltools, converter)(booster, initial_types=inputs)
        Path(path).write_bytes(model.SerializeToString())

    return onnx_runtime(cached(f"{converter}.onnx", convert).read_bytes(), x=rows)


def xgboost(count: int) -> Workload:
    """300 trees of depth 6."""
    import xgboost as xgb

    def load(trees: int, depth: int) -> tuple[Path, Any]:
        def train(path: str) -> None:
            settings = {"max_depth": depth, "eta": 0.1, "base_score": 0}
            xgb.train(settings, xgb.DMatrix(*training_data()), trees).save_model(path)

        path = cached(f"xgboost-{trees}x{depth}.json", train)
        return path, xgb.Booster({"nthread": 1}, model_file=path)

    def text(node: dict[str, Any]) -> str:
        if "leaf" in node:
            return str(node["leaf"])
        yes, no = map(text, node["children"])
        return f"if({node['split']} < {float(np.float32(node['split_condition']))}, {yes}, {no})"

    rows = normal(5, count, FEATURES)
    path, booster = load(300, 6)
    expression = " + ".join(text(json.loads(tree)) for tree in booster.get_dump(dump_format="json"))
    deep_path, deep = load(37, 9)
    return Workload(
        ours={"rankex": imported(path, rows)},
        peers={
            "XGBoost": lambda: lambda: booster.inplace_predict(rows),
            "TL2cgen": lambda: tl2cgen_peer(path, "load_xgboost_model", rows),
            "ONNX Runtime": lambda: onnx_peer(booster, "convert_xgboost", rows),
        },
        variants={
            **typed(expression, rows, booster.inplace_predict),
            "37 trees of depth 9": replace(
                imported(deep_path, rows), expected=deep.inplace_predict(rows)
            ),
        },
    )


def lightgbm(count: int) -> Workload:
    """500 trees of 64 leaves."""
    import lightgbm as lgb

    def train(path: str) -> None:
        lgb.train({"num_leaves": 64, "verbose": -1}, lgb.Dataset(*training_data()), 500).save_model(
            path
        )

    def text(node: dict[str, Any]) -> str:
        if "leaf_value" in node:
            return str(node["leaf_value"])
        left, right = text(node["left_child"]), text(node["right_child"])
        return f"if({node['threshold']} >= f{node['split_feature']}, {left}, {right})"

    def lleaves_peer() -> Call:
        import lleaves

        model = lleaves.Model(str(path))
        model.compile(cache=str(CACHE / "lleaves.o"))
        return lambda: model.predict(doubles, n_jobs=1)

    rows = normal(5, count, FEATURES)
    doubles = rows.astype(float)
    path = cached("lightgbm.txt", train)
    booster = lgb.Booster(model_file=path)
    trees = booster.dump_model()["tree_info"]
    return Workload(
        ours={"rankex": imported(path, rows)},
        peers={
            "LightGBM": lambda: lambda: booster.predict(doubles, num_threads=1),
            "lleaves": lleaves_peer,
            "TL2cgen": lambda: tl2cgen_peer(path, "load_lightgbm_model", doubles),
            "ONNX Runtime": lambda: onnx_peer(booster, "convert_lightgbm", rows),
        },
        variants=typed(" + ".join(text(t["tree_structure"]) for t in trees), rows, booster.predict),
    )


def catboost(count: int, trees: int = 1000, depth: int = 6) -> Workload:
    """Symmetric trees, by default as many and as deep as CatBoost's own defaults make them."""
    import catboost as cb

    def train(path: str) -> None:
        x, y = training_data()
        model = cb.CatBoostRegressor(trees, depth=depth, verbose=0, allow_writing_files=False)
        model.fit(x[:5000], y[:5000]).save_model(path)

    rows = normal(5, count, FEATURES)
    # Its fastest input: columns that are already in its own memory.
    pool = cb.Pool(np.asfortranarray(rows))
    path = cached(f"catboost-{trees}x{depth}.cbm", train)
    model = cb.CatBoost().load_model(path)
    return Workload(
        ours={"rankex": imported(path, rows)},
        peers={"CatBoost": lambda: lambda: model.predict(pool, thread_count=1)},
    )
