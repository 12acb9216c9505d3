"""Reranking in the protocol of text-embeddings-inference."""

import json
import math

import pytest
from harness import ITEMS, MODEL, SCHEMA, call, id_of, ranked, run, write_shop


def rerank(server, **body):
    answer = call(server, "/rerank", body)
    assert answer.status == 200, answer.text
    return answer.json


def test_a_cross_encoder_gives_the_commands_logits_or_their_sigmoid(serve):
    server = serve(MODEL)
    texts = ["salt the soup", "", "rivers " * 2000]
    lines = run("rerank", MODEL, "sea", *texts, "--format=json").stdout.splitlines()
    expected = [{"index": one["index"], "score": one["score"]} for one in map(json.loads, lines)]
    assert rerank(server, query="sea", texts=texts, raw_scores=True) == expected
    for one, raw in zip(
        rerank(server, query="sea", texts=texts, return_text=True), expected, strict=True
    ):
        assert one["score"] == pytest.approx(1 / (1 + math.exp(-raw["score"])), rel=1e-6)
        assert one["text"] == texts[raw["index"]]
    assert rerank(server, query="sea", texts=[]) == []


def test_a_request_says_how_to_cut(serve):
    server = serve(MODEL, "--max-tokens=8")

    def score(text, **options):
        return rerank(server, query="a", texts=[text], **options)

    assert score("a " * 20 + "the " * 20) == score("a a a a") != score("the the the the")
    assert score("a " * 20 + "the " * 20, truncation_direction="Left") == score("the the the the")
    refused = call(server, "/rerank", {"query": "a", "texts": ["a " * 20], "truncate": False})
    assert (refused.status, refused.json["error_type"]) == (400, "Validation")
    assert "the model takes 8" in refused.json["error"]


def test_saved_statistics_give_candidates_their_scores_in_the_collection(serve, app):
    run("statistics", app, "--docs", app / "docs.jsonl", "--output", app / "s.json", check=True)
    whole = dict(ranked(app, "--docs", app / "docs.jsonl", "--profile=cheap", "--set=query=red"))
    request = {"query": "red", "texts": [ITEMS["shoe"]]}
    [one] = rerank(serve(app, "--profile=cheap", "--statistics", app / "s.json"), **request)
    assert one["score"] == whole[id_of("shoe")]
    assert one["matchfeatures"]["words"] == pytest.approx(one["score"] + 2)
    alone = call(serve(app, "--profile=cheap"), "/rerank", request)
    assert alone.json[0]["score"] != one["score"]
    assert "statistics" in alone.headers["warning"]
    assert (
        "stemming"
        in run("serve", app, "--port=0", "--stem=none", "--statistics", app / "s.json").stderr
    )


def test_candidates_come_as_strings_fields_or_hits_and_all_are_ranked(serve, app):
    server = serve(app)
    fields = {"title": "red", "price": 0}
    texts = [fields, {"id": "a", "fields": fields}, {"_id": "a", "_source": fields}, {"price": 1}]
    results = rerank(server, query="red", texts=texts * 5, ranking="cheap")
    assert sorted(one["index"] for one in results) == list(range(20))
    assert len({one["score"] for one in results}) == 2
    assert [one["index"] for one in rerank(server, query="red", texts=["blue", "red"])] == [1, 0]
    # Without a price the score is NaN, which ranks last.
    assert rerank(server, query="red", texts=["red"], ranking="cheap")[0]["score"] < -1e38


def test_candidates_may_bring_features(serve, tmp_path):
    app = write_shop(tmp_path, schema=SCHEMA.replace("bm25(title) }", "clicks }"))
    server = serve(app, "--profile=cheap", "--supply=clicks")
    texts = [
        {"price": 0, "features": {"clicks": 2}},
        {"fields": {"price": 0}, "features": {"clicks": 3}},
    ]
    assert [one["score"] for one in rerank(server, texts=texts)] == [3, 2]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('{"query": ', "column"),
        ("[]", "expected an object"),
        ({"query": "red"}, 'expected a list under "texts"'),
        ({"texts": ["a", 1]}, "texts[1]: expected a string"),
        ({"texts": [{}, {"price": "dear"}], "ranking": "cheap"}, "texts[1]: field price"),
        ({"texts": [{"titel": "a"}]}, "did you mean 'title'"),
        ({"texts": ["a"], "raw_scores": "perhaps"}, "raw_scores: expected true or false"),
    ],
)
def test_bad_input_is_named(serve, app, body, message):
    answer = call(serve(app), "/rerank", body)
    assert answer.status == 400
    assert message in answer.json["error"]
