"""What `rankex mapping` and `rankex bulk` write is accepted, and ranks as the feed does."""

import json
import subprocess

from harness import RANKEX, assert_same

from opensearch.cluster import ROOT

SHOP = """schema shop { document shop { field stars type float { indexing: attribute } } }"""
ITEM = """schema doc {
  document doc {
    struct part { field name type string {} field grade type int {} }
    field title type string { indexing: index | summary
                              index: enable-bm25 }
    field note type string { indexing: summary }
    field brand type string { indexing: attribute }
    field code type string { indexing: lowercase | attribute }
    field big type long { indexing: attribute }
    field price type double { indexing: attribute }
    field weight type float { indexing: attribute }
    field sold type bool { indexing: attribute }
    field sizes type array<int> { indexing: attribute }
    field tags type weightedset<string> { indexing: attribute }
    field parts type array<part> { struct-field grade { indexing: attribute } }
    field place type position { indexing: attribute }
    field dense type tensor<bfloat16>(x[2],y[2]) { indexing: attribute }
    field mixed type tensor<float>(k{},x[2]) { indexing: attribute }
    field shop type reference<shop> { indexing: attribute }
  }
  field doubled type double { indexing: input price * 2 | attribute }
  field both type string { indexing: input title . " " . (input note || "") | index
                           index: enable-bm25 }
  import field shop.stars as stars {}
  rank-profile default {
    function is_acme() { expression: attribute(brand) == "Acme" }
    function is_ab() { expression: attribute(code) == "ab" }
    function cells() { expression: sum(attribute(dense) * tensor(x[2],y[2])(1 + x + 2 * y)) }
    function blocks() { expression: sum(attribute(mixed){k:"a.b"}) }
    first-phase { expression: attribute(big) + cells }
    match-features: is_acme is_ab cells blocks attribute(price) attribute(weight) attribute(sold) \
attribute(sizes,0) attribute(tags,red).weight attribute(parts.grade,1) attribute(doubled) \
attribute(stars) attribute(place_zcurve)
  }
  rank-profile text { first-phase { expression: bm25(title) + 3 * bm25(both) } }
}"""
FULL = {
    "title": "Red ponies at the Café's door",
    "note": "a pony",
    "brand": "Acme",
    "code": "AB",
    "big": 2**40 + 1,
    "price": 0.1,
    "weight": 0.3,
    "sold": True,
    "sizes": [9, 2],
    "tags": {"red": 3, "a.b": 1},
    "parts": [{"name": "x", "grade": 5}, {"grade": 4}],
    "place": {"lat": 63.4, "lng": 10.4},
    "dense": "3F80400040404080",
    "mixed": {"blocks": [{"address": {"k": "a.b"}, "values": [0.1, 0.2]}]},
    "shop": "id:n:shop::s",
}
FEED = [
    {"put": "id:n:doc::full", "fields": FULL},
    {"put": "id:n:doc::bare", "fields": {"title": "oak", "big": "7", "price": "NaN", "brand": ""}},
    {"put": "id:n:doc::changed", "fields": {**FULL, "title": "one red pony", "shop": None}},
    {"put": "id:n:doc::gone", "fields": FULL},
    {"update": "id:n:doc::changed", "fields": {"price": {"multiply": 3}, "sizes": {"add": [1]}}},
    {"update": "id:n:doc::full", "condition": "doc.big < 0", "fields": {"big": {"assign": 1}}},
    {"remove": "id:n:doc::gone"},
    {"put": "id:n:shop::s", "fields": {"stars": 4.7}},
]


def run(*arguments):
    return subprocess.check_output([RANKEX, *arguments], text=True)


def fill(site, name, folder, feed, *flags):
    site.serve(folder, name)
    site.call("PUT", f"/{name}", run("mapping", folder, *flags))
    answer = site.call(
        "POST", f"/{name}/_bulk?refresh", run("bulk", folder, "--docs", feed, *flags)
    )
    assert not answer["errors"], answer


def ranked(folder, feed, *flags):
    printed = run("rank", folder, "--docs", feed, "--format", "json", *flags)
    return json.loads(printed)["root"]["children"]


def test_every_kind_of_field_and_operation(site, tmp_path):
    folder = site.folder(ITEM, {"schemas/shop.sd": SHOP})
    feed = tmp_path / "feed.jsonl"
    feed.write_text("\n".join(map(json.dumps, FEED)))
    fill(site, "converted", folder, feed, "--schema", "doc")

    hits = ranked(folder, feed, "--profile", "doc.default")
    assert len(hits) == 3
    assert_same(
        site.search("converted", {"application": "converted", "profile": "doc.default"}), hits
    )

    words = "RED pony cafes"
    rankex = {"application": "converted", "profile": "text", "parameters": {"query": words}}
    hits = ranked(folder, feed, "--profile", "text", "--all", "--set", f"query={words}")
    assert sum(hit["relevance"] > 0 for hit in hits) == 2
    assert_same(site.search("converted", rankex), hits)


def test_the_blog_example(site):
    folder = ROOT / "examples/blog"
    fill(site, "converted-blog", folder, folder / "docs.jsonl")
    reader = json.loads((folder / "query.json").read_text())["input.query(reader)"]
    rankex = {"application": "converted-blog", "profile": "neural", "inputs": {"reader": reader}}
    hits = ranked(folder, folder / "docs.jsonl", "--query", folder / "query.json")
    assert_same(site.search("converted-blog", rankex, size=len(hits)), hits)
    assert not site.call.warnings
