"""pyvespa, the Vespa CLI and Cohere's client, as they come from PyPI."""

import json
import math
import os
import subprocess

import cohere
import pytest
import vespacli
from harness import HYBRID, ITEMS, MODEL, hits, id_of, ranked, run, scores
from vespa.application import Vespa
from vespa.exceptions import VespaError

ALL = "select * from item where true"
TEXTS = ["rivers carry minerals", "salt the soup", "the sea is salty", "why not"]


@pytest.fixture
def vespa(tmp_path):
    def command(server, *arguments, status=0):
        done = subprocess.run(
            [vespacli.get_binary_path(), "--target", server.url, *arguments],
            env={**os.environ, "VESPA_CLI_HOME": tmp_path, "VESPA_CLI_CACHE_DIR": tmp_path},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    return command


def test_pyvespa_gets_the_hits_of_rankex_rank(serve):
    client = Vespa(serve(HYBRID, docs=HYBRID / "docs.jsonl").url)
    assert client.get_application_status().status_code == 200
    body = json.loads((HYBRID / "query.json").read_text())
    expected = ranked(HYBRID, "--docs", HYBRID / "docs.jsonl", "--query", HYBRID / "query.json")
    # Its JSON parser may be off in the last place.
    expected = [(key, pytest.approx(score, rel=1e-15)) for key, score in expected]
    response = client.query(body=body)
    assert scores(response.hits) == expected
    assert response.hits[0]["fields"]["title"] == "Mend a bicycle puncture"
    assert response.number_documents_indexed == response.number_documents_retrieved == 10
    assert scores(client.query(body=body, hits=2).hits) == expected[:2]
    # These go over HTTP/2.
    assert [scores(one.hits) for one in client.query_many([body] * 200)] == [expected] * 200
    with pytest.raises(VespaError, match="did you mean 'hybrid'"):
        client.query(query="bike", ranking="hybird")


def test_pyvespa_feeds_updates_visits_and_removes(serve, app):
    client = Vespa(serve(app, scratch=True).url)
    where = {"schema": "item", "namespace": "shop"}
    statuses = []
    # Long enough to be compressed.
    items = [{"id": f"k/{i} é", "fields": {"title": "red " * 400, "price": i}} for i in range(300)]
    for feed, part in (
        (client.feed_iterable, items[:100]),
        (client.feed_async_iterable, items[100:]),
    ):
        feed(part, callback=lambda response, _: statuses.append(response.status_code), **where)
    assert statuses == [200] * 300
    assert client.query(yql=ALL).number_documents_retrieved == 300

    client.update_data(data_id="k/7 é", fields={"price": -1}, **where)
    assert client.query(query="red", ranking="cheap").hits[0]["id"] == id_of("k/7 é")
    assert client.get_data(data_id="k/7 é", **where).json["fields"]["price"] == -1
    client.delete_data(data_id="k/7 é", **where)
    assert client.get_data(data_id="k/7 é", **where).status_code == 404
    with pytest.raises(VespaError, match="no field"):
        client.feed_data_point(data_id="bad", fields={"titel": "x"}, **where)

    slices = client.visit("any", slices=3, wanted_document_count=40, **where)
    ids = [one["id"] for pages in slices for page in pages for one in page.documents]
    assert sorted(ids) == sorted(id_of(item["id"]) for item in items if item["id"] != "k/7 é")
    client.delete_all_docs("any", slices=2, **where)
    assert client.query(yql=ALL).hits == []


def test_pyvespa_sends_its_token_as_the_key(serve, app, monkeypatch):
    monkeypatch.setenv("RANKEX_API_KEY", "sesame")
    url = serve(app, docs=app / "docs.jsonl").url
    assert len(Vespa(url, vespa_cloud_secret_token="sesame").query(yql=ALL).hits) == 3
    with pytest.raises(VespaError, match="API key"):
        Vespa(url).query(yql=ALL)


def test_the_vespa_cli_feeds_queries_and_visits(serve, vespa):
    server = serve(HYBRID, scratch=True)
    assert "ready" in vespa(server, "status")
    fed = json.loads(vespa(server, "feed", "--compression=gzip", HYBRID / "docs.jsonl"))
    assert (fed["feeder.ok.count"], fed["feeder.error.count"]) == (10, 0)

    # The feed's order is not the file's, and decides between equal scores.
    files = ["--docs", HYBRID / "docs.jsonl"]
    found = json.loads(vespa(server, "query", "query=a bike", "ranking=lexical"))
    expected = ranked(HYBRID, *files, "--set=query=a bike", "--profile=lexical")
    assert dict(scores(found["root"]["children"])) == dict(expected)
    found = json.loads(vespa(server, "query", "--file", HYBRID / "query.json"))
    expected = ranked(HYBRID, *files, "--query", HYBRID / "query.json")
    assert dict(scores(found["root"]["children"])) == dict(expected)
    assert "no field" in vespa(server, "query", "select * from article where x > 1", status=1)

    visited = [json.loads(line) for line in vespa(server, "visit", "--chunk-count=3").splitlines()]
    assert sorted(one["id"] for one in visited) == sorted(dict(expected))


def test_the_vespa_cli_changes_single_documents(scratch, shop, vespa, tmp_path):
    change = tmp_path / "change.json"
    change.write_text(json.dumps({"update": id_of("hat"), "fields": {"price": {"increment": 2}}}))
    vespa(scratch, "document", change)
    fields = json.loads(vespa(scratch, "document", "get", id_of("hat")))["fields"]
    assert (fields["price"], fields["title"]) == (7, "blue hat")
    vespa(scratch, "document", "remove", id_of("hat"))
    assert len(hits(scratch, yql=ALL)) == 2
    assert "--scratch" in vespa(shop, "document", change, status=1)


def test_cohere_gets_a_cross_encoders_order(serve):
    url = serve(MODEL).url
    lines = run("rerank", MODEL, "why is the sea salty", *TEXTS, "--format=json").stdout
    logits = [json.loads(line) for line in lines.splitlines()]
    client = cohere.ClientV2(api_key="none", base_url=url)
    results = client.rerank(model="any", query="why is the sea salty", documents=TEXTS).results
    assert [one.index for one in results] == [one["index"] for one in logits]
    chances = [1 / (1 + math.exp(-one["score"])) for one in logits]
    assert [one.relevance_score for one in results] == pytest.approx(chances, rel=1e-6)

    def best(texts, **options):
        return client.rerank(model="any", query="sea", documents=texts, top_n=1, **options).results

    assert best(["the sea is salty"], max_tokens_per_doc=1) == best(["the"])
    assert best(["the sea is salty"]) != best(["the"])
    old = cohere.Client(api_key="none", base_url=url)
    texts = [{"text": text} for text in TEXTS]
    [top] = old.rerank(
        query="why is the sea salty", documents=texts, top_n=1, return_documents=True
    ).results
    assert top.document.text == TEXTS[logits[0]["index"]]


def test_cohere_names_a_profile_as_its_model(serve, app, monkeypatch):
    monkeypatch.setenv("RANKEX_API_KEY", "sesame")
    url = serve(app).url
    client = cohere.ClientV2(api_key="sesame", base_url=url)
    request = {"query": "red", "documents": list(ITEMS.values())}
    more = {"additional_body_parameters": {"input.query(thrift)": 2}}
    results = client.rerank(model="cheap", request_options=more, **request).results
    flags = ["--profile=cheap", "--set=query=red", "--input=query(thrift)=2", "--all"]
    assert [(id_of(list(ITEMS)[one.index]), one.relevance_score) for one in results] == ranked(
        app, "--docs", app / "docs.jsonl", *flags
    )
    with pytest.raises(cohere.BadRequestError, match="did you mean 'cheap'"):
        client.rerank(model="cheep", **request)
    with pytest.raises(cohere.UnauthorizedError):
        cohere.ClientV2(api_key="sesam", base_url=url).rerank(model="cheap", **request)
