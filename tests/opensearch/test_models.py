"""Models that come from elsewhere deploy as they are."""

import json
import random
import shutil

import pytest
from harness import (
    APPLICATIONS,
    ROOT,
    assert_same,
    attributes,
    first_phase,
    refused,
    schema,
    scores,
    tensor,
    vector,
)

FILMS = {
    "a": {"title": 'the "big" sleep', "year": 1946},
    "b": {"title": "big fish", "year": 2003},
    "c": {"title": "heat", "year": 1995},
}
KEYWORDS = 'big" }} \\'
FEATURES = [
    {
        "name": "title-match",
        "params": ["keywords"],
        "template_language": "mustache",
        "template": {"match": {"title": "{{keywords}}"}},
    },
    {"name": "2", "params": ["since"], "template": '{"range": {"year": {"gte": {{since}}}}}'},
    {
        "name": "now",
        "params": [],
        "template": {"function_score": {"field_value_factor": {"field": "year"}}},
    },
]


def stored(kind, definition, features=FEATURES):
    """As the LTR plugin gives a model back."""
    model = {
        "feature_set": {"name": "set", "features": features},
        "model": {"type": kind, "definition": definition},
    }
    return {
        "_index": ".ltrstore",
        "_id": "model-m",
        "_source": {"name": "m", "type": "model", "model": {"name": "m", **model}},
    }


@pytest.fixture(scope="module")
def matches(site):
    site.create("films", {"title": {"type": "text"}, "year": {"type": "long"}}, FILMS, 2)
    return dict(scores(site.call("POST", "/films/_search", {"query": {"match": {"title": "big"}}})))


def ranked(site, application, **more):
    rankex = {
        "application": application,
        "parameters": {"keywords": KEYWORDS, "since": 1990},
        **more,
    }
    return dict(scores(site.search("films", rankex)))


def test_a_linear_model_runs_its_feature_set(site, matches):
    model = stored("model/linear", json.dumps({"title-match": 10, "2": 100, "now": 0.5}))
    expected = {"a": 10 * matches["a"] + 973, "b": 10 * matches["b"] + 1101.5, "c": 1097.5}
    for saved in (json.dumps(model), "\ufeff" + json.dumps(model, indent=2).replace("\n", "\r\n")):
        site.call("PUT", f"{APPLICATIONS}/linear/_ltr", saved)
        assert ranked(site, "linear") == pytest.approx(expected, rel=1e-6)
        assert site.call.warnings == []
    assert ranked(site, "linear", features={"now": {"match_none": {}}})["c"] == 100
    with refused(400, "the model's feature [_2] needs [since] under [parameters]"):
        site.search("films", {"application": "linear", "parameters": {"keywords": "big"}})


def test_a_feature_that_does_not_match_is_missing(site, matches):
    leaves = [{"nodeid": 1, "leaf": 1}, {"nodeid": 2, "leaf": 2}]
    split = {
        "nodeid": 0,
        "split": "title-match",
        "split_condition": 100,
        "yes": 1,
        "no": 2,
        "missing": 2,
    }
    model = stored("model/xgboost+json", json.dumps([{**split, "children": leaves}]))
    site.call("PUT", f"{APPLICATIONS}/boosted/_ltr", model)
    assert ranked(site, "boosted") == {"a": 1, "b": 1, "c": 2}


def test_a_function_replaces_a_feature_in_an_application(site, matches):
    product = {"name": "product", "template_language": "derived_expression", "template": "now * 2"}
    model = stored("model/linear", {"2": 1, "product": 1}, [*FEATURES, product])
    site.call("PUT", f"{APPLICATIONS}/derived/_ltr", model)
    with refused(400, "[product] is a derived_expression"):
        ranked(site, "derived")
    profile = """rank-profile default {
        function product() { expression: now * 2 }
        first-phase { expression: ltr("m.json") }
    }"""
    site.serve(site.folder(schema(profile), {"models/m.json": json.dumps(model)}), "derived")
    assert ranked(site, "derived") == {"a": 3892, "b": 4007, "c": 3991}
    with refused(400, "model.json"):
        site.call("PUT", f"{APPLICATIONS}/derived/_ltr", {"found": False, "_id": "model-m"})


@pytest.mark.parametrize(
    ("case", "file"), [("keras3_dense_keras", "m.keras"), ("keras3_dense_h5", "m.h5")]
)
def test_keras_files_are_read_in_a_child_of_the_jvm(site, case, file):
    draw = random.Random(7)
    documents = {str(i): {"x": vector(draw, 4)} for i in range(10)}
    kind = "tensor<float>(d1[4])"
    site.create(case, {"x": tensor(kind)}, documents, 2)
    profile = first_phase(f'sum(keras("{file}"))').replace(
        "first-phase", "function x() {\nexpression: attribute(x)\n}\nfirst-phase"
    )
    folder = site.folder(schema(profile, attributes(x=kind)))
    (folder / "models").mkdir()
    shutil.copy(ROOT / "testdata/recorded" / case / "model", folder / "models" / file)
    site.serve(folder, case)
    assert_same(site.search(case, {"application": case}), site.rank(folder, documents, "default"))
