"""On several shards, the cluster ranks as `rankex rank` does."""

import json
import random
import re
import subprocess

import pytest
from harness import (
    ROOT,
    assert_same,
    expected_scores,
    first_phase,
    refused,
    schema,
    scores,
    tensor,
    vector,
)

# OpenSearch's BM25 leaves out the factor k1 + 1.
BM25_SCALE = 2.2


def match(field, text):
    return {"match": {field: {"query": text, "boost": BM25_SCALE}}}


def feed(example):
    lines = (ROOT / "examples" / example / "docs.jsonl").read_text().splitlines()
    return {put["put"].rpartition(":")[2]: put["fields"] for put in map(json.loads, lines)}


def test_the_walk_through_of_the_docs(site):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/opensearch.md").read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "localhost:9200" in block)
    script = script.replace("localhost:9200", f"127.0.0.1:{site.nodes[0].port}")
    printed = subprocess.check_output(["bash", "-euc", script], cwd=ROOT, text=True)
    assert re.search(r'"_score":0.968\d+,"_source":{"title":"The complete guide to telesc', printed)


@pytest.mark.parametrize("shards", [1, 4])
def test_blog(site, shards):
    folder = site.serve(ROOT / "examples/blog", "blog")
    posts = feed("blog")
    site.create(f"blog{shards}", {"factors": tensor("tensor<float>(x[128])")}, posts, shards)
    inputs = {"reader": json.loads((folder / "query.json").read_text())["input.query(reader)"]}
    for profile in ("neural", "post.dot"):
        rankex = {"application": "blog", "profile": profile, "inputs": inputs}
        expected = site.rank(folder, posts, profile, inputs, hits=240)
        assert len(expected) == 240
        for node in site.nodes:
            assert_same(
                site.search(f"blog{shards}", rankex, size=240, call=node.client()), expected
            )
        assert_same(site.search(f"blog{shards}", rankex, **{"from": 20}), expected[20:30])


def test_trees_with_bm25_and_a_drop_limit(site):
    draw = random.Random(1)
    words = ["running", "shoes", "trail", "road", "socks", "light", "winter", "racing"]
    products = {
        str(i): {
            "title": " ".join(draw.choices(words, k=draw.randint(1, 6))),
            "price": round(draw.uniform(10, 300), 2),
            "in_stock": draw.random() < 0.8,
            **({"stars": round(draw.uniform(1, 5), 1)} if i % 5 else {}),
        }
        for i in range(400)
    }
    kinds = {"title": "text", "price": "float", "stars": "double", "in_stock": "boolean"}
    site.create("products", {name: {"type": kind} for name, kind in kinds.items()}, products)
    folder = site.serve(ROOT / "examples/trees", "trees")
    deep = {"ranking.rerankCount": 400}
    rankex = {
        "application": "trees",
        "profile": "trees",
        "inputs": {"budget": 80},
        "parameters": deep,
    }
    with refused(400, "rankex does not compute bm25(title)"):
        site.search("products", rankex)
    rankex["features"] = {"bm25(title)": match("title", "running shoes")}
    answer = site.search("products", rankex, options="search_type=dfs_query_then_fetch", size=400)
    expected = site.rank(
        folder, products, "trees", {"budget": 80}, 400, query="running shoes", **deep
    )
    assert 100 < len(expected) < 400
    assert answer["hits"]["total"]["value"] == len(expected)
    assert sorted(scores(answer)) == sorted(expected_scores(expected))
    features = {hit["id"]: hit["fields"]["matchfeatures"] for hit in expected}
    for hit in answer["hits"]["hits"]:
        assert hit["fields"]["matchfeatures"][0] == pytest.approx(features[hit["_id"]], rel=1e-5)
    assert site.call.warnings == []


COLBERT_FIELDS = """
field words type tensor<bfloat16>(token{}, x[32]) { indexing: attribute }
field bits type tensor<int8>(token{}, x[4]) { indexing: attribute }
field n type double { indexing: attribute }
"""
COLBERT = """
rank-profile colbert {
    inputs {
        query(q) tensor<float>(word{}, x[32])
    }
    function max_sim(tokens) {
        expression: sum(reduce(sum(query(q) * tokens, x), max, token), word)
    }
    function rough() {
        expression: max_sim(unpack_bits(attribute(bits)))
    }
    function fine() {
        expression: max_sim(attribute(words))
    }
    first-phase {
        expression: rough
    }
    second-phase {
        rerank-count: 1000
        expression: fine
    }
    match-features: rough firstPhase
    summary-features: attribute(n) secondPhase
}
rank-profile fine {
    inputs {
        query(q) tensor<float>(word{}, x[32])
    }
    first-phase {
        expression: sum(reduce(sum(query(q) * attribute(words), x), max, token), word)
    }
    match-features: attribute(n)
}
rank-profile global inherits colbert {
    second-phase {
        rerank-count: 1000
        expression: attribute(n)
    }
    global-phase {
        rerank-count: 25
        expression: normalize_linear(fine) + reciprocal_rank(relevanceScore) - firstPhase / 100 - 9
    }
}
"""


@pytest.fixture(scope="module")
def passages(site):
    draw = random.Random(2)
    documents = {
        str(i): {
            "words": {str(t): vector(draw, 32) for t in range(draw.randint(1, 12))},
            "bits": {f"t{t}": draw.randbytes(4).hex() for t in range(draw.randint(1, 12))},
            "n": draw.random(),
        }
        for i in range(300)
    }
    documents["bare"] = {"n": 0.999}
    mapping = {
        "words": tensor("tensor<bfloat16>(token{},x[32])"),
        "bits": tensor("tensor<int8>(token{},x[4])"),
        "n": {"type": "double"},
    }
    site.create("passages", mapping, documents)
    site.create("passages1", mapping, documents, shards=1)
    folder = site.serve(site.folder(schema(COLBERT, COLBERT_FIELDS)), "colbert")
    inputs = {"query(q)": {str(w): vector(draw, 32) for w in range(8)}}
    rankex = {"application": "colbert", "inputs": inputs}
    return rankex, lambda profile, **more: site.rank(
        folder, documents, profile, inputs, 301, **more
    )


def test_colbert(site, passages):
    rankex, rank = passages
    assert_same(
        site.search("passages", {**rankex, "profile": "colbert"}, size=301), rank("colbert")
    )
    quiet = site.search("passages", {**rankex, "profile": "colbert", "match_features": False})
    assert all("fields" not in hit for hit in quiet["hits"]["hits"])


@pytest.mark.parametrize("index", ["passages", "passages1"])
def test_global_phase_pages(site, passages, index):
    rankex, rank = passages
    rankex = {**rankex, "profile": "global"}
    expected = rank("global")
    for start in (0, 10, 20, 30, 295, 400):
        answer = site.search(index, rankex, call=site.nodes[1].client(), **{"from": start})
        assert_same(answer, expected[start : start + 10])
        assert answer["hits"]["max_score"] == pytest.approx(expected[0]["relevance"])
        assert answer["hits"]["total"]["value"] == 301

    limit = expected[7]["relevance"]
    parameters = {"ranking.globalPhase.rankScoreDropLimit": limit}
    assert_same(site.search(index, {**rankex, "parameters": parameters}), expected[:7])
    parameters = {"ranking": {"globalPhase": {"rerankCount": 3}}}
    assert_same(
        site.search(index, {**rankex, "parameters": parameters}), rank("global", **parameters)[:10]
    )


@pytest.mark.parametrize("limit", [{}, {"ranking.rankScoreDropLimit": 10}])
def test_a_shortlist_ranks_as_the_whole_window(site, passages, limit):
    """With so few hits, the first phase runs in chunks, and only the best are gathered whole."""
    rankex, rank = passages
    parameters = {"ranking.rerankCount": 20, **limit}
    expected = rank("colbert", **parameters)
    answer = site.search(
        "passages1", {**rankex, "profile": "colbert", "parameters": parameters}, size=30
    )
    assert_same(answer, expected[:30])
    assert answer["hits"]["total"]["value"] == len(expected) > 30


def test_a_screened_shortlist_has_the_best_hits(site, passages):
    rankex, rank = passages
    rankex = {**rankex, "profile": "fine"}
    expected = rank("fine")
    for size in (1, 10, 40):
        assert_same(site.search("passages1", rankex, size=size), expected[:size])
    # All tie, so that the screen rules out none.
    zeros = {**rankex, "inputs": {"q": {"0": [0] * 32}}}
    found = scores(site.search("passages1", zeros))
    assert found == scores(site.search("passages1", zeros, size=301))[:10]


def test_explain(site, passages):
    rankex, rank = passages
    best = rank("global")[0]
    hit = site.search("passages", {**rankex, "profile": "global"}, explain=True)["hits"]["hits"][0]
    top = hit["_explanation"]
    assert top["value"] == hit["_score"] and "global-phase" in top["description"]
    (shard,) = top["details"]
    assert "[global] of [colbert], version" in shard["description"]
    parts = {part["description"]: part["value"] for part in shard["details"]}
    assert parts == {
        "first-phase": best["fields"]["matchfeatures"]["rough"],
        "second-phase": best["fields"]["summaryfeatures"]["attribute(n)"],
        "_score": 1,
    }


def test_with_the_rest_of_a_search(site, passages):
    """Aggregations, a point in time, an earlier rescorer, profiling and _msearch."""
    rankex, rank = passages
    rankex = {**rankex, "profile": "global"}
    expected = rank("global")[:10]
    aggs = {
        "top": {"top_hits": {"size": 1, "_source": False}},
        "n": {"value_count": {"field": "n"}},
    }
    answer = site.search("passages", rankex, aggs=aggs, profile=True, track_total_hits=False)
    assert_same(answer, expected)
    assert answer["aggregations"]["n"]["value"] == 301 and answer["profile"]["shards"]
    (top,) = answer["aggregations"]["top"]["hits"]["hits"]
    assert top["_id"] == "bare" and "fields" not in top
    assert site.search("passages", rankex, size=0)["hits"]["hits"] == []

    rescore = [{"query": {"rescore_query": {"match_all": {}}}}, {"rankex": rankex}]
    pit = site.call("POST", "/passages/_search/point_in_time?keep_alive=1m")["pit_id"]
    for _ in range(2):
        assert_same(
            site.call("POST", "/_search", {"pit": {"id": pit}, "rescore": rescore}), expected
        )
    site.call("DELETE", "/_search/point_in_time", {"pit_id": [pit]})
    both = f"{{}}\n{json.dumps({'rescore': rescore})}\n" * 2
    for answer in site.call("POST", "/passages/_msearch", both)["responses"]:
        assert_same(answer, expected)


def test_hybrid_example(site):
    folder = site.serve(ROOT / "examples/hybrid", "hybrid")
    articles = feed("hybrid")
    mapping = {
        "published": {"type": "long"},
        "embedding": tensor("tensor<float>(x[16])"),
        "tokens": tensor("tensor<int8>(token{},x[2])"),
    }
    site.create("articles", mapping, articles, shards=2)
    query = json.loads((folder / "query.json").read_text())
    inputs = {name: query[f"input.query({name})"] for name in ("embedding", "tokens")}
    parameters = {
        "yql": "nearestNeighbor(embedding, embedding)",
        "ranking.properties.vespa.now": 1780000000,
        "ranking.rerankCount": 100,
    }
    # No word matches: with a fieldset, Vespa counts a word's documents over all its fields.
    features = {f"bm25({field})": match(field, "zzz") for field in ("title", "body")}
    rankex = {"application": "hybrid", "profile": "hybrid", "inputs": inputs}
    answer = site.search("articles", {**rankex, "features": features, "parameters": parameters})
    assert_same(answer, site.rank(folder, articles, "hybrid", inputs, query="zzz", **parameters))


def test_inline_expressions(site):
    mapping = {
        "v": tensor("tensor<float>(x[2])"),
        "shop": {"properties": {"price": {"type": "double"}}},
        "kind": {"type": "keyword"},
        "title": {"type": "text"},
    }
    documents = {
        "a": {"v": [1, 2], "shop": {"price": 10}, "kind": 'é"', "title": "red fox"},
        "b": {"v": [3, 4], "shop": {"price": 20}, "kind": "other", "title": "red red hen"},
    }
    site.create("inline", mapping, documents, shards=1)

    def run(expression, query=None, **more):
        body = {"query": query} if query else {}
        return dict(scores(site.search("inline", {"expression": expression, **more}, **body)))

    for q in ("tensor<float>(x[2]):[1,10]", {"values": [1, 10], "type": "tensor<float>(x[2])"}):
        inputs = {"q": q, "query(w)": 0.5}
        expression = "sum(query(q) * attribute(v)) + query(w) * attribute(shop.price)"
        assert run(expression, inputs=inputs) == {"a": 26, "b": 53}
    assert run("attribute(kind) == query(k)", inputs={"k": 'é"'}) == {"a": 1, "b": 0}
    red = {"match": {"title": "red"}}
    plain = dict(scores(site.call("POST", "/inline/_search", {"query": red})))
    assert run("_score", red) == run("bm25(title)", features={"bm25(title)": red}) == plain
    assert run(
        "fox", features={"fox": {"constant_score": {"filter": {"match": {"title": "fox"}}}}}
    ) == {"a": 1, "b": 0}
    assert run("num_docs_indexed + averageFieldLength(title)") == {"a": 4.5, "b": 4.5}

    site.put(
        "inline", schema("rank-profile default {\nfunction twice(a) {\nexpression: 2 * a\n}\n}")
    )
    assert run("twice(4)", application="inline") == {"a": 8, "b": 8}
    site.put("inline", schema(first_phase("7"), ""))
    assert run("", application="inline") == {"a": 7, "b": 7}
