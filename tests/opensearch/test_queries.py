"""Beside OpenSearch's queries, aggregations and filters, the right hits get the right scores."""

import pytest
from harness import first_phase, refused, schema, scores

COUNT = 2000
BY_N = {"expression": "attribute(n)"}


@pytest.fixture(scope="module", autouse=True)
def many(site):
    mapping = {"n": {"type": "long"}, "x": {"type": "double"}, "day": {"type": "date"}}
    documents = {str(n): {"n": n, "x": n, "day": 10**12 + n} for n in range(COUNT)}
    site.create("many", mapping, documents, 1)
    site.call("POST", "/many/_forcemerge?max_num_segments=1")
    site.call("POST", "/many/_refresh")


@pytest.mark.parametrize("field", ["n", "x", "day"])
@pytest.mark.parametrize("search_type", ["query_then_fetch", "dfs_query_then_fetch"])
def test_a_range_is_not_cut_short(site, field, search_type):
    large = {"range": {field: {"gte": 10**12 + 5 if field == "day" else 5}}}
    common = {"track_total_hits": False, "options": f"search_type={search_type}"}
    ends = {"ids": {"values": ["4", "1999"]}}
    for feature in (large, {"bool": {"must": large}}, {"constant_score": {"filter": large}}):
        rankex = {"expression": "large", "features": {"large": feature}}
        assert scores(site.search("many", rankex, query=ends, **common)) == [("1999", 1), ("4", 0)]
    for place in ("query", "post_filter"):
        answer = site.search("many", BY_N, window=COUNT, size=1, **common, **{place: large})
        assert scores(answer) == [("1999", 1999)]


def test_an_alias_goes_on_filtering_a_range(site):
    site.call("PUT", "/many/_alias/early", {"filter": {"range": {"n": {"lt": 1500}}}})
    for query in ({"range": {"n": {"gte": 5}}}, {"match_all": {}}):
        answer = site.search("early", BY_N, COUNT, size=1, query=query, track_total_hits=False)
        assert scores(answer) == [("1499", 1499)]


@pytest.mark.parametrize(
    ("size", "query"), [(0, {"match_all": {}}), (3, {"match_none": {}}), (3, {"term": {"n": 7}})]
)
def test_top_hits_under_global(site, size, query):
    aggs = {"all": {"global": {}, "aggs": {"top": {"top_hits": {"size": 2}}}}}
    answer = site.search("many", BY_N, COUNT, size=size, query=query, aggs=aggs)
    assert scores(answer["aggregations"]["all"]["top"]) == [("1999", 1999), ("1998", 1998)]
    assert scores(answer) == ([("7", 7)] if "term" in query else [])


def test_top_hits_of_nested_documents_keep_their_scores(site):
    mapping = {"n": {"type": "long"}, "parts": {"type": "nested"}}
    site.create("wholes", mapping, {"a": {"n": 5, "parts": [{"k": 1}, {"k": 2}]}}, 1)
    aggs = {"parts": {"nested": {"path": "parts"}, "aggs": {"top": {"top_hits": {}}}}}
    answer = site.search("wholes", BY_N, aggs=aggs)
    assert scores(answer) == [("a", 5)]
    assert scores(answer["aggregations"]["parts"]["top"]) == [("a", 1)] * 2


def test_a_hybrid_query_is_refused(site):
    hybrid = {"hybrid": {"queries": []}}
    assert site.call("POST", "/many/_search", {"query": hybrid})["hits"]["hits"]
    for query in (hybrid, {"bool": {"must": hybrid}}):
        with refused(400, "cannot rescore a [hybrid] query"):
            site.search("many", BY_N, query=query)


def test_the_default_pipeline_of_an_index_filters(site):
    site.create("guarded", {"n": {"type": "long"}}, {str(n): {"n": n} for n in range(4)}, 2)
    only = {"filter_query": {"query": {"term": {"n": 2}}}}
    site.call("PUT", "/_search/pipeline/two", {"request_processors": [only]})
    site.call("PUT", "/guarded/_settings", {"index.search.default_pipeline": "two"})
    site.put("guarded", schema(first_phase("attribute(n)")))
    assert scores(site.search("guarded", {"application": "guarded"})) == [("2", 2)]
    assert len(scores(site.search("guarded", BY_N, options="search_pipeline=_none"))) == 4
