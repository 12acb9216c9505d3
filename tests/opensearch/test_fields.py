"""Every kind of field means in the cluster what it means in a feed."""

import re

import pytest
from harness import assert_same, first_phase, listing, refused, schema, tensor

# For each shape, values in the forms that Vespa takes.
FORMS = {
    "(x[2],y[2])": [[1, 2, 3, 4], [[1.5, -2], [3, 4]], {"values": [0, 0, 0, 7]}],
    "(k{})": [
        {"a": 1, 'é😀"\n': 2, "": 3},
        {"cells": {"0": 1, "007": 2, "2147483647": 3, "2147483648": 4}},
        {"cells": [{"address": {"k": "a"}, "value": 5}]},
    ],
    "(j{},k{})": [{"cells": [{"address": {"j": "a", "k": "1"}, "value": 5}]}] * 3,
    "(k{},x[2])": [
        {"a": [1, 2], "b": [3, 4]},
        {"blocks": [{"address": {"k": "9"}, "values": [5, 6]}]},
        {"blocks": {}},
    ],
}


def test_tensors_of_every_shape_and_cell_type(site):
    cells = ("double", "float", "bfloat16", "int8")
    types = {
        f"t{cell}{i}": (f"tensor<{cell}>{shape}", shape)
        for cell in cells
        for i, shape in enumerate(FORMS)
    }
    documents = {
        str(i): {name: FORMS[shape][i] for name, (_, shape) in types.items()} for i in range(3)
    }
    documents["1"]["tint80"] = "01FF7F80"
    documents |= {"unset": {}, "null": dict.fromkeys(types), "empty": {name: [] for name in types}}
    site.create("tensors", {name: tensor(kind) for name, (kind, _) in types.items()}, documents, 2)
    fields = "\n".join(
        f"field {name} type {kind} {{ indexing: attribute }}" for name, (kind, _) in types.items()
    )
    folder = site.serve(
        site.folder(schema(listing(f"attribute({name})" for name in types), fields)), "tensors"
    )
    assert_same(
        site.search("tensors", {"application": "tensors"}), site.rank(folder, documents, "default")
    )
    assert (
        site.call("POST", "/tensors/_count", {"query": {"exists": {"field": "tfloat0"}}})["count"]
        == 3
    )


def test_tensors_are_checked_when_indexed(site):
    site.create(
        "checked",
        {"v": tensor("tensor<float>( x[3] )"), "o": {"properties": {"v": tensor("tensor(x[1])")}}},
        {},
        1,
    )
    mapping = site.call("GET", "/checked/_mapping")["checked"]["mappings"]["properties"]
    assert mapping["v"] == tensor("tensor<float>(x[3])")
    for value, message in [
        ([1, 2], "3"),
        ([1, 2, "x"], "expected a number"),
        ({"type": "tensor(y[3])", "values": [1, 2, 3]}, "y[3]"),
        (4, "expected a list of numbers"),
    ]:
        with refused(400, "field [v] of document [7]", message):
            site.call("PUT", "/checked/_doc/7", {"v": value})
    with refused(400, "not several"):
        site.call("PUT", "/checked/_doc/7", {"o": [{"v": [1]}, {"v": [2]}]})
    for field, message in [
        ({"type": "rankex_tensor"}, "needs a tensor_type"),
        (tensor("tensor<half>(x[3])"), "half"),
        (tensor("double"), "expected a tensor type"),
        (tensor("tensor(x[40000],y[40000])"), "limit"),
    ]:
        with refused(400, message):
            site.call("PUT", "/checked/_mapping", {"properties": {"w": field}})
    with refused(400, "tensor_type"):
        site.call("PUT", "/checked/_mapping", {"properties": {"v": tensor("tensor(x[4])")}})


FIELDS = """
field exact type double { indexing: attribute }
field narrow type double { indexing: attribute }
field big type long { indexing: attribute }
field flag type bool { indexing: attribute }
field kind type string { indexing: attribute }
field folded type string { indexing: attribute }
field lower type string { indexing: lowercase | attribute }
field list type array<int> { indexing: attribute }
field tags type weightedset<string> { indexing: attribute }
field plain type tensor<float>(x[8]) { indexing: attribute }
field place type position { indexing: attribute }
"""
DERIVED = """
field packed type tensor<int8>(x[1]) { indexing: input plain | binarize | pack_bits | attribute }
"""


def test_other_fields_come_from_doc_values_or_else_from_source(site):
    documents = {
        "full": {
            "exact": 0.1,
            "narrow": 0.1,
            "big": 2**53 + 1,
            "flag": True,
            "kind": "Ünï",
            "folded": "MiXed",
            "lower": "MiXed",
            "list": [3, 1, 2],
            "tags": {"a": 5, "b": -1},
            "plain": [1, -1, 1, 1, 0, 0, 0, 2.5],
            "place": {"lat": 63.4, "lon": 10.4},
        },
        "bare": {},
    }
    mapping = {
        "exact": {"type": "double"},
        "narrow": {"type": "float"},
        "big": {"type": "long"},
        "flag": {"type": "boolean"},
        "kind": {"type": "keyword"},
        "folded": {"type": "keyword", "normalizer": "lowercase"},
        "lower": {"type": "keyword"},
        "list": {"type": "integer"},
        "tags": {"type": "object", "enabled": False},
        "plain": {"type": "float"},
        "place": {"type": "geo_point"},
    }
    site.create("kinds", mapping, documents, 2)
    features = [f"attribute({name})" for name in ("exact", "narrow", "flag", "plain", "packed")]
    features += [
        f"tensorFromLabels(attribute({name}))" for name in ("big", "kind", "folded", "lower")
    ]
    features += ["attribute(list,0)", "attribute(tags,a).weight", "distance(place).km"]
    folder = site.serve(site.folder(schema(DERIVED + listing(features), FIELDS)), "kinds")
    parameters = {"yql": "geoLocation(place, 60, 10, '1 km')"}
    expected = site.rank(folder, documents, "default", **parameters)
    # Only a shard that has a document warns, and either may be the last to answer.
    for call in [node.client() for node in site.nodes] * 10:
        rankex = {"application": "kinds", "parameters": parameters}
        assert_same(site.search("kinds", rankex, call=call), expected)
        slow = re.findall(r"\[(\w+)\] from _source, which is slow", " ".join(call.warnings))
        assert sorted(slow) == ["folded", "narrow", "plain"]
        assert any(
            "[narrow] from _source, which is slow; map it as double" in w for w in call.warnings
        )


@pytest.fixture(scope="module")
def misfits(site):
    mapping = {"v": tensor("tensor<float>(x[2])"), "several": {"type": "double"}}
    mapping |= {"hidden": {"type": "float"}, "word": {"type": "keyword"}}
    documents = {str(i): {"v": [1, 2], "several": 1, "hidden": 1, "word": "1"} for i in range(20)}
    documents["odd"] = {"several": [1, 2], "word": "one"}
    site.create("misfits", mapping, documents, _source={"excludes": ["hid*"]})


@pytest.mark.parametrize(
    ("name", "declared", "message"),
    [
        ("absent", "double", "[absent] of the index [misfits] is not in the mapping"),
        (
            "v",
            "tensor<float>(x[3])",
            "is tensor<float>(x[2]), but the schema has tensor<float>(x[3])",
        ),
        ("several", "double", "has 2 values in one document"),
        ("hidden", "double", "left out of _source"),
        ("word", "double", "document [odd]: field word: expected a number"),
    ],
)
def test_a_field_that_does_not_fit_fails_the_whole_search(site, misfits, name, declared, message):
    field = f"field {name} type {declared} {{ indexing: attribute }}"
    site.put("misfits", schema(first_phase(f"sum(attribute({name}))"), field))
    with refused(400, message):
        site.search("misfits", {"application": "misfits"})
