"""Whole models, from the command that imports them to their scores in Vespa."""

import functools
import itertools
import json
import re
import shlex
import shutil

import numpy as np
import pytest
from conftest import ROOT, rankex

TREES = ROOT / "testdata/trees"
FORESTS = sorted(
    path.name
    for path in TREES.iterdir()
    if path.suffix != ".rows" and path.with_suffix(".rows").exists()
)
COLUMNS = 7


@functools.cache
def scalar(value):
    """A string is the number that the language makes of it."""
    return "double", float(rankex("eval", json.dumps(value, ensure_ascii=False)))


def scores(application, docs, query, profile):
    flags = ["--docs", docs, "--query", query, "--profile", profile, "--hits", 1000]
    result = json.loads(rankex("rank", application, *flags, "--format", "json"))
    return {hit["id"]: hit["relevance"] for hit in result["root"]["children"]}


def test_the_blog_model_after_the_command_that_check_gives(app):
    blog = ROOT / "examples/blog"
    shutil.copytree(blog / "schemas", app.folder / "schemas")
    shutil.copytree(blog / "models", app.folder / "models")
    # Vespa imports nothing, and passes on a feature that no content node has.
    app.evaluate("neural", [], [])
    assert "tensorflow(" in app.derived

    advice = rankex("check", app.folder, "--target", "vespa", status=1)
    rankex(*shlex.split(re.search("`rankex (import .*)`", advice)[1]))
    shutil.rmtree(app.folder / "models")
    schema = (blog / "schemas/post.sd").read_text()
    schema = schema.replace("inherits dot", "inherits blog").replace('tensorflow("blog")', "blog_y")
    app.write("schemas/post.sd", schema)
    rankex("check", app.folder, "--target", "vespa")

    expected = scores(blog, blog / "docs.jsonl", blog / "query.json", "neural")
    assert scores(app.folder, blog / "docs.jsonl", blog / "query.json", "neural") == pytest.approx(
        expected
    )
    documents = [json.loads(line) for line in (blog / "docs.jsonl").read_text().splitlines()[:5]]
    vector = "tensor<float>(x[128])"
    reader = json.loads((blog / "query.json").read_text())["input.query(reader)"]
    rows = [
        {
            "query(reader)": (vector, reader),
            "attribute(factors)": (vector, one["fields"]["factors"]["values"]),
        }
        for one in documents
    ]
    got = [row[0][0] for row in app.evaluate("neural", ["blog_y"], rows)]
    assert got == pytest.approx([expected[one["put"]] for one in documents], rel=1e-5)


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest_with_its_features_in_one_tensor(app, name):
    recorded = np.loadtxt((TREES / name).with_suffix(".rows"))
    vector = f"tensor(x[{COLUMNS}])"
    app.declare({"row": vector})
    flags = ["--input", "features=attribute(row)", "--shape", f"features=1x{COLUMNS}"]
    rankex("import", TREES / name, "--into", app.folder, "--name", "m", *flags)
    rows = [{"attribute(row)": (vector, row[:COLUMNS])} for row in recorded]
    got = np.array([row[0] for row in app.evaluate("m", ["m_prediction"], rows)])
    np.testing.assert_allclose(got, recorded[:, COLUMNS:], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest_with_a_feature_for_each_input(app, name):
    recorded = np.loadtxt((TREES / name).with_suffix(".rows"))
    app.declare()
    rankex("import", TREES / name, "--into", app.folder, "--name", "m")
    inputs = [port["identifier"] for port in app.manifest("m")["inputs"]]
    columns = {f"query({one})": int(re.search(r"feature_(\d+)", one)[1]) for one in inputs}
    rows = [{query: ("double", row[at]) for query, at in columns.items()} for row in recorded]
    got = np.array([row[0] for row in app.evaluate("m", ["m_prediction"], rows)])
    np.testing.assert_allclose(got, recorded[:, COLUMNS:], rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["lightgbm_binary.txt", "xgboost_logistic.ubj"])
def test_every_split_has_a_form_that_a_content_node_runs_as_a_forest(app, name):
    app.declare()
    rankex(
        "import", TREES / name, "--into", app.folder, "--name", "m", "--input", "features=query(v)"
    )
    app.evaluate("m", [], [])
    trees = max(app.derived.splitlines(), key=len)
    feature, number = r"rankingExpression\(\w+\)", r"(?:-?[\d.E-]+|exp\(1000.0\))"
    forms = rf"{feature} < {number}|!\({feature} >= {number}\)|{feature} in \[[^\]]*\]"
    assert len(re.findall(rf"if \((?:{forms}), ", trees)) == trees.count("if (") > 10


@pytest.mark.parametrize(
    "feature", ['lightgbm("labelled_lightgbm.txt")', 'xgboost("labelled_xgboost.json")']
)
def test_a_forest_with_labelled_categories(app, tmp_path, feature):
    name = feature.split('"')[1]
    (app.folder / "models").mkdir(parents=True)
    shutil.copy(TREES / name, app.folder / "models")
    fields = {"price": "double", "drink": "string", "cup": "int", "size": "string"}
    functions = "".join(
        f"function {one}() {{\nexpression: attribute({one})\n}}\n" for one in fields
    )
    app.declare(
        fields, f"rank-profile p {{\n{functions}first-phase {{\nexpression: {feature}\n}}\n}}\n"
    )
    documents = [
        {"id": str(row), **dict(zip(fields, row, strict=True))}
        for row in itertools.product(
            (0.5, 7.5), ("tea", "juice", "new"), (10, 20, 7), ("small", "large")
        )
    ]
    (tmp_path / "docs").write_text("\n".join(map(json.dumps, documents)))
    (tmp_path / "query").write_text("{}")
    expected = scores(app.folder, tmp_path / "docs", tmp_path / "query", "p")
    assert len(set(expected.values())) > 3

    advice = rankex("check", app.folder, "--target", "vespa", status=1)
    rankex(*shlex.split(re.search("`rankex (import .*)`", advice)[1]))
    shutil.rmtree(app.folder / "models")
    app.declare(fields)
    rows = [{f"attribute({field})": scalar(one[field]) for field in fields} for one in documents]
    profile = name.split(".")[0]
    got = [row[0][0] for row in app.evaluate(profile, [f"{profile}_prediction"], rows)]
    assert got == pytest.approx([expected[one["id"]] for one in documents], rel=1e-12)


def test_a_transformer_beside_another_model(app):
    recorded = np.load(ROOT / "testdata/onnx/transformer.npz")
    tokens = "tensor<float>(t[6])"
    app.declare(
        {"tokens": tokens},
        "rank-profile both inherits transformer, twin {\n"
        "function total() {\nexpression: sum(transformer_score) + sum(twin_score)\n}\n}\n",
    )
    for name in ("transformer", "twin"):
        inputs = ["--input", "ids=attribute(tokens)", "--input", "mask=attribute(tokens) > 0"]
        rankex(
            "import",
            "testdata/onnx/transformer.onnx",
            "--into",
            app.folder,
            "--name",
            name,
            *inputs,
        )
    rows = [{"attribute(tokens)": (tokens, ids)} for ids in recorded["ids"]]
    got = [row[0][0] for row in app.evaluate("both", ["total"], rows)]
    assert got == pytest.approx(2 * recorded["score"].ravel(), rel=1e-4)


def test_a_folder_of_its_own_copied_as_the_manual_says(app, tmp_path):
    rankex("import", "testdata/onnx/transformer.onnx", "--to", tmp_path / "model")
    app.declare()
    shutil.copytree(tmp_path / "model/constants", app.folder / "constants")
    app.write("schemas/doc/model.profile", (tmp_path / "model/model.profile").read_text())
    recorded = np.load(ROOT / "testdata/onnx/transformer.npz")
    row = {f"query({name})": ("tensor(d0[1],d1[6])", recorded[name][0]) for name in ("ids", "mask")}
    assert app.evaluate("model", ["score"], [row])[0][0] == pytest.approx(
        recorded["score"][0], rel=1e-4
    )
