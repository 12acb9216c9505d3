"""bm25 and embed, from the text of a search."""

import random
import shutil
import subprocess

import pytest
from harness import RANKEX, ROOT, assert_same, expected_scores, refused, schema, scores, tensor

WORDS = ["red", "fox", "hen", "barn", "moon", "owl", "pond"]
TITLE = "field title type string {\nindexing: index\nindex: enable-bm25\n}"
PROFILES = """
fieldset default { fields: title }
rank-profile default {
    first-phase { expression: bm25(title) }
}
rank-profile tuned inherits default {
    rank-properties {
        bm25(title).k1: 2
        bm25(title).b: 0.25
    }
}
"""


@pytest.fixture(scope="module")
def titles(site):
    draw = random.Random(6)
    documents = {
        str(i): {"title": " ".join(draw.choices(WORDS, k=draw.randint(1, 30)))} if i % 7 else {}
        for i in range(120)
    }
    mapping = {"title": {"type": "text"}, "tag": {"type": "keyword"}}
    site.create("titles", mapping, documents)
    site.create("titles1", mapping, documents, 1)
    return documents


@pytest.mark.parametrize("profile", ["default", "tuned"])
@pytest.mark.parametrize("enabled", [True, False])
def test_bm25_needs_only_the_text(site, titles, profile, enabled):
    field = TITLE if enabled else TITLE.replace("index: enable-bm25", "")
    folder = site.serve(site.folder(schema(PROFILES, field)), "titles")
    text = "Red owl, absent"
    expected = site.rank(folder, titles, profile, hits=120, query=text)
    rankex = {"application": "titles", "profile": profile, "parameters": {"query": text}}
    assert_same(site.search("titles1", rankex, size=120), expected)
    assert site.call.warnings == []
    spread = site.search("titles", rankex, size=120, options="search_type=dfs_query_then_fetch")
    assert_same(spread, expected)


def test_bm25_inline_and_its_refusals(site, titles):
    folder = site.folder(schema(PROFILES, TITLE))
    rankex = {"expression": "bm25(title)", "parameters": {"query": "fox hen"}}
    expected = expected_scores(site.rank(folder, titles, "default", hits=120, query="fox hen"))
    assert sorted(scores(site.search("titles1", rankex, size=120))) == sorted(expected)
    assert site.call.warnings == []
    own = {"bm25(title)": {"constant_score": {"filter": {"match_all": {}}, "boost": 5}}}
    assert site.search("titles1", {**rankex, "features": own})["hits"]["max_score"] == 5
    with refused(400, "without the query's text"):
        site.search("titles1", {"expression": "bm25(title)"})
    site.put("tags", schema(PROFILES, TITLE).replace("title", "tag"))
    with refused(400, "[tag] of the index [titles1] gives bm25 no lengths"):
        site.search("titles1", {"application": "tags", "parameters": {"query": "x"}})


EMBEDDING = """
rank-profile dense {
    inputs { query(q) tensor<float>(x[16]) }
    first-phase { expression: sum(query(q) * attribute(mean)) }
}
rank-profile cross inherits default {
    first-phase { expression: sum(onnx(folder)) }
}
"""


@pytest.fixture(scope="module")
def embedding(site):
    folder = site.folders.mktemp("embedding")
    shutil.copytree(ROOT / "testdata/text/app", folder, dirs_exist_ok=True)
    path = folder / "schemas/doc.sd"
    path.write_text(path.read_text().rstrip()[:-1] + EMBEDDING + "}\n")
    return site.serve(folder, "embedding")


def test_queries_and_documents_are_embedded_on_the_node(site, embedding):
    documents = {str(i): {"text": text} for i, text in enumerate(["the red fox", "a hen", "moon"])}
    documents["given"] = {"text": "unread", "mean": [0.25] * 16}
    mapping = {"text": {"type": "text"}, "mean": tensor("tensor<float>(x[16])")}
    site.create("embedded", mapping, documents, 2)
    parameters = {"words": 'a "red", hen'}
    for profile, inputs in [
        ("dense", {"q": "embed(mean, @words)"}),
        ("cross", {"ids": "embed(tokenizer, @words)"}),
    ]:
        rankex = {"application": "embedding", "profile": profile, "inputs": inputs}
        expected = site.rank(embedding, documents, profile, inputs, **parameters)
        assert len({hit["relevance"] for hit in expected}) == 4
        assert_same(site.search("embedded", {**rankex, "parameters": parameters}), expected)


def test_deploy_sends_the_embedders_unless_told_not_to(embedding):
    def listed(*flags):
        return subprocess.check_output(
            [RANKEX, "deploy", embedding, "--dry-run", *flags], text=True
        )

    assert "models/colbert/a.safetensors" in listed() and "roberta" not in listed()
    assert "colbert" not in listed("--without-embedders")
