"""No update or copy erases a tensor that is not stored in _source."""

import json
import random

import pytest
from harness import attributes, listing, refused, schema, tensor

TYPES = {
    "dense": "tensor<float>(x[2],y[2])",
    "rough": "tensor<bfloat16>(x[64])",
    "sparse": "tensor(j{},k{})",
    "mixed": "tensor<int8>(k{},x[2])",
}
MAPPING = {
    **{name: tensor(kind) for name, kind in TYPES.items()},
    "inner": {"properties": {"v": tensor("tensor(x[1])"), "n": {"type": "long"}}},
    "n": {"type": "long"},
}
LEFT_OUT = {"excludes": [*TYPES, "*.v"]}
FULL = {
    "dense": [[0.1, -0.0], [1e30, "Infinity"]],
    "rough": [random.Random(i).gauss(0, 1) for i in range(64)],
    "sparse": {"cells": [{"address": {"j": 'é"', "k": "007"}, "value": 1 / 3}]},
    "mixed": {"cells": [1, -2], "type": [3, 4], "9": [5, 6]},
    "inner": {"v": [7], "n": 1},
    "n": 1,
}
DOCUMENTS = {"full": FULL, "bare": {"n": 1}}


@pytest.fixture(scope="module")
def tensors(site):
    """Gives all the tensors of an index, by document."""
    features = [f"attribute({name})" for name in TYPES]
    site.put("updated", schema(listing(features), attributes(**TYPES)))

    def read(index):
        site.call("POST", f"/{index}/_refresh")
        inner = site.values(index, "sum(attribute(inner.v))")
        hits = site.search(index, {"application": "updated"})["hits"]["hits"]
        return {hit["_id"]: (hit["fields"], inner[hit["_id"]]) for hit in hits}

    site.create("plain", MAPPING, DOCUMENTS, 1)
    return read


def reindex(site, source, target, **more):
    site.create(target, MAPPING, {}, 1)
    site.call(
        "POST",
        "/_reindex",
        {"source": {"index": source, "size": 1, **more}, "dest": {"index": target}},
    )


def test_a_derived_source_keeps_them_through_everything(site, tensors):
    site.create("lean", MAPPING, DOCUMENTS, 2, 1, {"index.derived_source.enabled": True})
    for _ in range(2):  # The second finds the document in the translog.
        site.call("POST", "/lean/_update/full", {"script": "ctx._source.n += 1"})
    assert site.call("GET", "/lean/_doc/full")["_source"]["n"] == 3
    assert tensors("lean") == tensors("plain")
    reindex(site, "lean", "lean_copy")
    assert tensors("lean_copy") == tensors("plain")
    site.call("POST", "/lean/_update/full", {"doc": {"mixed": {"new": [1, 1]}}})
    assert tensors("lean")["full"][0]["matchfeatures"][0]["attribute(mixed)"]["blocks"] == {
        "new": [1, 1]
    }


@pytest.mark.parametrize("source", [LEFT_OUT, {"includes": ["n", "inner.n"]}], ids=["ex", "in"])
def test_an_update_that_would_erase_one_is_refused(site, tensors, source):
    index = f"guarded_{next(iter(source))}"
    site.create(index, MAPPING, DOCUMENTS, 2, _source=source)
    site.call("PUT", f"/{index}/_alias/{index}_alias")
    partial = {name: value for name, value in FULL.items() if name != "inner"}
    for update in ({"doc": {"n": 2}}, {"doc": partial}, {"script": "ctx._source.n = 2"}):
        with refused(400, "the update of [full] would erase the tensor"):
            site.call("POST", f"/{index}_alias/_update/full", update)
    lines = [{"update": {"_id": "full"}}, {"doc": {"n": 2}}]
    lines += [{"update": {"_id": "full"}}, {"doc": {**FULL, "n": 3}}]
    lines += [{"update": {"_id": "bare"}}, {"doc": {**dict.fromkeys([*TYPES, "inner.v"]), "n": 3}}]
    for node in site.nodes:
        body = "".join(json.dumps(line) + "\n" for line in lines)
        items = node.client()("POST", f"/{index}/_bulk", body)["items"]
        assert [item["update"]["status"] for item in items] == [400, 200, 200]
    assert tensors(index) == tensors("plain")
    assert site.values(index, "attribute(n)") == {"full": 3, "bare": 3}


def test_copies_by_a_scroll_get_them_back(site, tensors):
    site.create("sparing", MAPPING, DOCUMENTS, 2, _source=LEFT_OUT)
    assert (
        site.call("POST", "/sparing/_update_by_query", {"script": "ctx._source.n = 2"})["updated"]
        == 2
    )
    assert tensors("sparing") == tensors("plain")
    reindex(site, "sparing", "sparing_copy")
    assert tensors("sparing_copy") == tensors("plain")
    assert site.call("GET", "/sparing_copy/_doc/full")["_source"]["inner"] == {"n": 1, "v": [7]}
    reindex(site, "sparing", "sparing_part", _source=["n", "sparse"])
    assert set(site.call("GET", "/sparing_part/_doc/full")["_source"]) == {"n", "sparse"}
    assert all(
        "dense" not in hit["_source"]
        for hit in site.call("GET", "/sparing/_search")["hits"]["hits"]
    )


def test_a_nested_one_stops_a_copy(site):
    mapping = {"parts": {"type": "nested", "properties": {"v": tensor("tensor(x[1])")}}}
    site.create("parted", mapping, {"a": {"parts": [{"v": [1]}]}}, 1, _source={"excludes": ["*.v"]})
    with refused(400, "the nested tensor [parts.v] is not in _source"):
        site.call("POST", "/parted/_update_by_query")
    assert (
        site.call("POST", "/parted/_delete_by_query", {"query": {"match_all": {}}})["deleted"] == 1
    )
