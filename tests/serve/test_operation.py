"""Reloads, metrics, shutdown and load."""

import itertools
import json
import random
import shutil
import signal
import socket
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import (
    MODEL,
    SCHEMA,
    SLOW,
    call,
    connect,
    health,
    hits,
    id_of,
    run,
    send,
    wait_until,
    write_shop,
)
from prometheus_client.parser import text_string_to_metric_families

DOCUMENT = "/document/v1/shop/item/docid/new"


def metrics(server):
    families = text_string_to_metric_families(call(server, "/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def best(server):
    return hits(server, query="red", ranking="cheap")[0]["id"]


def test_metrics_count_what_happened(shop):
    for path in "/search/", "/search/", "/search/?hits=x", '/absent"':
        call(shop, path)
    figures = metrics(shop)
    assert figures["rankex_requests_total", "/search", "200"] == 2
    assert figures["rankex_requests_total", "/search", "400"] == 1
    assert figures["rankex_requests_total", "other", "404"] == 1
    assert figures["rankex_request_duration_seconds_bucket", "/search", "+Inf"] == 3
    assert figures["rankex_documents",] == 3


def test_a_change_is_swapped_in_and_a_broken_one_is_not(shop, app):
    schema = app / "schemas/item.sd"
    assert best(shop) == id_of("boot")
    schema.write_text(SCHEMA.replace("words - ", "wrods + "))
    wait_until(lambda: "not reloaded" in shop.log)
    assert "schemas/item.sd:17" in shop.log
    assert (best(shop), health(shop)["failed_reloads"]) == (id_of("boot"), 1)
    schema.write_text(SCHEMA.replace("words - ", "words + "))
    wait_until(lambda: health(shop)["generation"] == 2)
    assert (best(shop), health(shop)["failed_reloads"]) == (id_of("shoe"), 0)
    (app / "docs.jsonl").write_text(json.dumps({"id": "only", "title": "red"}))
    wait_until(lambda: best(shop) == "only")
    shutil.rmtree(app)
    wait_until(lambda: health(shop)["failed_reloads"] > 0)
    assert best(shop) == "only"


def test_a_link_to_another_folder_is_followed(serve, app, tmp_path):
    write_shop(tmp_path / "next", schema=SCHEMA.replace("words - ", "words + "))
    (tmp_path / "live").symlink_to(app)
    server = serve(tmp_path / "live", docs=app / "docs.jsonl")
    (tmp_path / "link").symlink_to(tmp_path / "next")
    (tmp_path / "link").replace(tmp_path / "live")
    wait_until(lambda: best(server) == id_of("shoe"))


def test_a_model_outlasts_its_files(serve, tmp_path):
    model = shutil.copytree(MODEL, tmp_path / "model")
    server = serve(model)
    request = {"query": "sea", "texts": ["salt"]}
    before = call(server, "/rerank", request).json
    (model / "model.safetensors").write_bytes(b"")
    wait_until(lambda: health(server)["failed_reloads"] == 1)
    assert call(server, "/rerank", request).json == before
    shutil.copy(MODEL / "model.safetensors", model)
    wait_until(lambda: health(server)["generation"] == 2)


def test_a_reload_keeps_what_was_written(serve, app):
    server = serve(
        app, "--skip-bad", "--ignore-unknown-fields", docs=app / "docs.jsonl", scratch=True
    )
    call(server, DOCUMENT, {"fields": {"title": "red", "price": 99, "stock": 7}})
    (app / "schemas/item.sd").write_text(SCHEMA.replace("stock", "store"))
    wait_until(lambda: health(server)["failed_reloads"] == 1)
    (app / "schemas/item.sd").write_text(SCHEMA.replace("words - ", "words + "))
    wait_until(lambda: best(server) == id_of("new"))
    assert call(server, DOCUMENT).json["fields"]["stock"] == 7


def test_a_broken_profile_stops_the_start_unless_it_is_left_out(serve, app):
    (app / "schemas/item.sd").write_text(SCHEMA.replace("closeness(", "closeness(("))
    refused = run("serve", app, "--port=0")
    assert refused.returncode == 1
    assert "--profile" in refused.stderr
    server = serve(app, "--profile=cheap", docs=app / "docs.jsonl")
    assert "matchfeatures" in hits(server, query="red")[0]["fields"]
    assert "not served" in call(server, "/search/?ranking=near").text


def test_sigterm_finishes_the_requests_under_way(serve, tmp_path):
    app = write_shop(tmp_path, {key: {"price": key} for key in range(4)})
    server = serve(app, "--workers=1", docs=app / "docs.jsonl")
    idle = connect(server)
    send(idle, "/health")
    with (
        socket.create_connection(("127.0.0.1", server.port)) as partial,
        httpx.Client(http1=False, http2=True, timeout=60, trust_env=False) as client,
        ThreadPoolExecutor() as pool,
    ):
        partial.sendall(b"POST /search/ HTTP/1.1\r\ncontent-length: 2\r\n\r\n{")
        first = pool.submit(call, server, "/search/", SLOW)
        second = pool.submit(client.post, server.url + "/search/", json=SLOW)
        wait_until(lambda: metrics(server)["rankex_requests_in_progress",] == 2)
        server.process.send_signal(signal.SIGTERM)
        assert first.result().json["root"]["fields"]["totalCount"] == 4
        assert second.result().json() == first.result().json
        with pytest.raises(ConnectionRefusedError):
            call(server, "/health")
        partial.sendall(b"}")
        assert partial.makefile("rb").read().startswith(b"HTTP/1.1 200 ")
    assert server.process.wait(30) == 0


def versioned(number):
    """Every score and every feature tells the version, by way of two files."""
    profile = "rank-profile told { function told() { expression: file:told } "
    profile += (
        f"first-phase {{ expression: told + {number} + 0 * bm25(title) * attribute(price) }} "
    )
    return SCHEMA.replace("rank-profile near", profile + "match-features: told } rank-profile near")


def test_load_with_reloads_has_no_failed_or_mixed_answer_and_no_growth(serve, tmp_path, request):
    seconds = request.config.getoption("load_seconds")
    items = {key: {"title": f"red w{key % 50}", "price": key} for key in range(1000)}

    def publish(number):
        folder = write_shop(tmp_path / str(number), items, versioned(number))
        (folder / "schemas/told.expression").write_text(str(number))
        if number % 4 == 0:
            (folder / "schemas/told.expression").write_text("broken +")
        (tmp_path / "link").symlink_to(folder)
        (tmp_path / "link").replace(tmp_path / "live")

    publish(1)
    server = serve(tmp_path / "live", docs=tmp_path / "live/docs.jsonl", scratch=True)
    done = threading.Event()

    def check(results, score, features):
        [told] = {features(one)["matchfeatures"]["told"] for one in results}
        assert {one[score] for one in results} == {2 * told}
        assert told % 4 != 0
        return told

    def search(connection, count):
        keys = {"query": f"w{count % 50}", "ranking": "told", "offset": count % 10}
        answer = send(connection, "/search/", keys)
        assert answer.status == 200, answer.text
        assert answer.json["root"]["fields"]["totalCount"] == 20
        return check(answer.json["root"]["children"], "relevance", lambda hit: hit["fields"])

    def rerank(connection, count):
        texts = [{"title": f"word{random.random()}", "price": 1} for _ in range(20)]
        answer = send(
            connection, "/rerank", {"query": f"q{count}", "ranking": "told", "texts": texts}
        )
        assert answer.status == 200, answer.text
        connection.close()
        return check(answer.json, "score", lambda one: one)

    def write(connection, count):
        assert (
            send(connection, DOCUMENT, {"fields": {"title": f"n{count}", "price": 1}}).status == 200
        )
        time.sleep(0.05)
        answer = send(connection, "/search/", {"query": f"n{count}", "ranking": "told"})
        return check(answer.json["root"]["children"], "relevance", lambda hit: hit["fields"])

    def client(ask):
        connection = connect(server)
        versions = []
        while not done.is_set():
            versions.append(ask(connection, len(versions)))
        assert versions == sorted(versions)
        return versions

    memory = []
    with ThreadPoolExecutor(4) as pool:
        clients = [pool.submit(client, ask) for ask in (search, search, rerank, write)]
        try:
            end = time.monotonic() + seconds
            for number in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(2)):
                before = health(server)
                publish(number)
                wait_until(lambda before=before: health(server) != before)
                memory.append(metrics(server)["process_resident_memory_bytes",] / 2**20)
        finally:
            done.set()
        seen = [version for one in clients for version in one.result()]
    third = len(memory) // 3
    middle, last = statistics.median(memory[third:-third]), statistics.median(memory[-third:])
    print(f"{len(seen)} answers, {len(memory)} reloads, {middle:.1f} MiB, then {last:.1f} MiB")
    assert len(set(seen)) >= 3
    assert last < middle * 1.05
