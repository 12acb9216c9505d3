#!/usr/bin/env python3
"""Compares `rankex run` with the jars of RankLib and Solr on small random models.

Rows lie on and around the thresholds, also as a normalizer moves them, and have missing values.
The Elasticsearch and OpenSearch plugin is not on Maven Central. Its models are compared with
RankLib and XGBoost, on rows that are normalized here in float as its source does.

    tests/differential/ltr_models.py [--rounds 10] [--record testdata/recorded]

Needs numpy, xgboost, Java and Maven.
"""

import functools
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import xgboost
from saved_models import Case, around, main, pick

HERE = Path(__file__).parent / "ltr"
NAMES = ["title", "price", "age", "clicks"]
RANKERS = {
    "mart": 0,
    "ranknet": 1,
    "rankboost": 2,
    "adarank": 3,
    "coordinate_ascent": 4,
    "lambdamart": 6,
    "listnet": 7,
    "forest": 8,
    "linear": 9,
}
FIXTURES = ["ranknet", "rankboost", "lambdamart", "forest", "linear"]


@functools.cache
def classpath():
    with tempfile.NamedTemporaryFile("r") as listing:
        command = ["mvn", "-B", "dependency:build-classpath", f"-Dmdep.outputFile={listing.name}"]
        subprocess.run(command, cwd=HERE, check=True, capture_output=True)
        return Path(listing.name).read_text()


def java(*arguments):
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", classpath(), *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def scores(rows_by_model):
    for model, rows in rows_by_model.items():
        np.savetxt(f"{model}.rows", rows)
    java(HERE / "Scorer.java", *rows_by_model)
    return {model: np.loadtxt(f"{model}.scores").astype(np.float32) for model in rows_by_model}


class Scaling:
    """A normalizer for each feature: none, from a minimum to a maximum, or standard."""

    def __init__(self, random):
        self.kinds = random.permutation(len(NAMES)) % 3
        self.first = np.where(self.kinds, random.normal(size=len(NAMES)), 0).astype(np.float32)
        self.second = (self.first + random.uniform(0.5, 3, len(NAMES))).astype(np.float32)
        self.second = np.where(self.kinds == 2, np.abs(self.second), self.second)
        self.divisors = np.choose(
            self.kinds, [np.float32(1), self.second - self.first, self.second]
        )

    def apply(self, rows):
        return (rows.astype(np.float32) - self.first) / self.divisors

    def rows(self, random, thresholds, count):
        """Within a few floats of where the normalized values meet the thresholds."""
        raw = np.outer(thresholds, self.divisors) + self.first
        raw = np.concatenate([raw * (1 + steps * 2.0**-23) for steps in range(-2, 3)])
        return np.stack([around(random, column, count) for column in raw.T], 1)

    def pairs(self):
        return zip(NAMES, self.kinds, self.first.tolist(), self.second.tolist(), strict=True)

    def for_solr(self):
        classes = ["IdentityNormalizer", "MinMaxNormalizer", "StandardNormalizer"]
        return [
            {
                "name": name,
                "norm": {
                    "class": f"org.apache.solr.ltr.norm.{classes[kind]}",
                    "params": [{}, {"min": str(a), "max": str(b)}, {"avg": str(a), "std": str(b)}][
                        kind
                    ],
                },
            }
            for name, kind, a, b in self.pairs()
        ]

    def for_plugin(self, kind_of_model, definition):
        normalizers = {
            name: {"min_max": {"minimum": a, "maximum": b}}
            if kind == 1
            else {"standard": {"mean": a, "standard_deviation": b}}
            for name, kind, a, b in self.pairs()
            if kind
        }
        model = {
            "type": kind_of_model,
            "definition": definition,
            "feature_normalizers": normalizers,
        }
        feature_set = {"name": "set", "features": [{"name": name} for name in NAMES]}
        stored = {"name": "m", "feature_set": feature_set, "model": model}
        return {"_index": ".ltrstore", "_source": {"name": "m", "type": "model", "model": stored}}


def solr_models(random, scaling, count):
    thresholds = []

    def node(depth):
        if depth == 0 or random.random() < 0.15:
            return {"value": str(random.normal())}
        thresholds.append(np.float32(random.normal()))
        split = {"feature": pick(random, NAMES), "threshold": str(thresholds[-1])}
        return split | {"left": node(depth - 1), "right": node(depth - 1)}

    def layer(units, sources):
        return {
            "matrix": random.normal(size=(units, sources)).tolist(),
            "bias": random.normal(size=units).tolist(),
            "activation": pick(random, ["relu", "leakyrelu", "tanh", "sigmoid", "identity"]),
        }

    trees = [{"weight": str(random.random()), "root": node(3)} for _ in range(5)]
    rows = scaling.rows(random, [*thresholds, *(np.array(thresholds) + np.float32(1e-6))], count)
    for kind, params in {
        "MultipleAdditiveTreesModel": {"trees": trees},
        "LinearModel": {"weights": {name: random.normal() for name in reversed(NAMES)}},
        "NeuralNetworkModel": {"layers": [layer(3, len(NAMES)), layer(2, 3), layer(1, 2)]},
    }.items():
        model = {"class": f"org.apache.solr.ltr.model.{kind}", "name": "m", "params": params}
        yield f"solr_{kind.lower()[:6]}", model | {"features": scaling.for_solr()}, rows


def xgboost_models(random, scaling, table, grades, count):
    objective = pick(random, ["binary:logistic", "reg:logistic"])
    table = np.where(random.random(table.shape) < 0.1, np.nan, table)
    matrix = xgboost.DMatrix(table, grades > 0, feature_names=NAMES, feature_types=["float"] * 4)
    booster = xgboost.train({"objective": objective, "base_score": 0.5, "max_depth": 3}, matrix, 4)
    dump = f"[{','.join(booster.get_dump(dump_format='json'))}]"
    thresholds = [float(text) for text in re.findall(r'"split_condition": ([^,]+)', dump)]
    rows = scaling.rows(random, thresholds, count)
    wrapped = {"objective": objective, "splits": json.loads(dump)}
    filled = np.nan_to_num(rows)
    for name, kind, definition, seen, margin in [
        ("dump", "model/xgboost+json", dump, rows, True),
        ("wrapper", "model/xgboost+json", wrapped, rows, False),
        ("zeros", "model/xgboost+json", wrapped | {"missing_as_zero": True}, filled, False),
    ]:
        given = xgboost.DMatrix(scaling.apply(seen), feature_names=NAMES)
        yield (
            name,
            scaling.for_plugin(kind, definition),
            rows,
            booster.predict(given, output_margin=margin),
        )
    weights = random.normal(size=len(NAMES))
    linear = scaling.for_plugin("model/linear", dict(zip(NAMES[::-1], weights[::-1], strict=True)))
    yield "linear", linear, rows, (scaling.apply(filled) @ weights).astype(np.float32)


def cases(random, folder, small):
    count = 40 if small else 1000
    table = random.normal(size=(120, len(NAMES))).round(3)
    grades = np.digitize(table[:, 0] * table[:, 1] + table[:, 2] + table[:, 3] / 2, [0, 1])
    with open(folder / "training", "w") as training:
        for index, (grade, row) in enumerate(zip(grades, table, strict=True)):
            print(
                grade,
                f"qid:{index // 10}",
                *(f"{i}:{x}" for i, x in enumerate(row, 1)),
                file=training,
            )

    scaling = Scaling(random)
    rows_by_model = {}
    for name in FIXTURES if small else RANKERS:
        path = folder / f"ranklib_{name}"
        sizes = ["-tree", "3", "-leaf", "5", "-bag", "2", "-round", "8", "-epoch", "2"]
        sizes += ["-layer", "2", "-node", "3", "-r", "1", "-i", "3"]
        sizes += ["-frate", "1", "-metric2t", "NDCG@10", "-silent"]
        trainer = "ciir.umass.edu.eval.Evaluator"
        java(
            trainer, "-train", folder / "training", "-ranker", RANKERS[name], *sizes, "-save", path
        )
        if not re.search("^[^#\n]", path.read_text(), re.MULTILINE):
            continue  # AdaRank may keep no round, and RankLib cannot load such a file either.
        found = re.findall(r"<threshold>([^<]+)|\d:(\S+):", path.read_text())
        thresholds = [float(a or b) for a, b in found] or table.ravel()
        rows_by_model[path] = np.stack([around(random, thresholds, count) for _ in NAMES], 1)
        if name == "lambdamart":
            inner, inner_rows = folder / "inner", scaling.rows(random, thresholds, count)
            inner.write_text(path.read_text())
    for name, model, rows in solr_models(random, scaling, count):
        (folder / name).write_text(json.dumps(model))
        rows_by_model[folder / name] = rows
    expected = scores(rows_by_model | {inner: scaling.apply(np.nan_to_num(inner_rows))})
    for path, rows in rows_by_model.items():
        yield Case(
            path.name, path, {"features": rows}, {"prediction": expected[path]}, 5e-6, (), True
        )

    ranklib = scaling.for_plugin("model/ranklib", inner.read_text())
    others = xgboost_models(random, scaling, table, grades, count)
    for name, model, rows, wanted in [("ranklib", ranklib, inner_rows, expected[inner]), *others]:
        path = folder / f"plugin_{name}"
        path.write_text(json.dumps(model))
        yield Case(path.name, path, {"features": rows}, {"prediction": wanted}, 5e-6, (), True)


if __name__ == "__main__":
    sys.exit(main(__doc__, cases))
