"""The cluster has started from a release's data, which testdata/opensearch/generate.py stored."""

import json

from harness import RELEASED, refused, scores, tensor

REQUESTS = json.loads(RELEASED.with_suffix(".json").read_text())


def test_every_answer_is_the_same(site):
    for node in site.nodes:
        for request in REQUESTS:
            assert node.client()("GET", request["path"], request["body"]) == request["answer"]


def test_tensors_that_it_left_out_of_source_are_safe(site):
    with refused(400, "would erase the tensor"):
        site.call("POST", "/slim/_update/0", {"doc": {"price": 5}})
    mappings = site.call("GET", "/whole/_mapping")["whole"]["mappings"]
    assert mappings["properties"]["mixed_int8"] == tensor("tensor<int8>(k{},x[2])")
    site.create("moved", mappings["properties"], {}, 1)
    site.call(
        "POST", "/_reindex?refresh", {"source": {"index": "slim"}, "dest": {"index": "moved"}}
    )
    before, after = (site.search(index, {"application": "shop"}) for index in ("slim", "moved"))
    assert scores(after) == scores(before) and len(scores(after)) == 3
    assert [hit["fields"] for hit in after["hits"]["hits"]] == [
        hit["fields"] for hit in before["hits"]["hits"]
    ]
