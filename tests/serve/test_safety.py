"""Who is let in, and the limits. Every request here goes to the test's own server on loopback."""

import gzip
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from harness import SLOW, call, connect, hits, run, send, wait_until, write_shop

SEARCH = "/search/?query=red"


def exchange(server, data):
    """All that the server says to these bytes."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        connection.sendall(data)
        return connection.makefile("rb").read()


def test_it_listens_on_loopback_and_elsewhere_needs_a_key(shop, app):
    assert shop.url.startswith("http://127.0.0.1:")
    refused = run("serve", app, "--host=0.0.0.0", "--port=0")
    assert refused.returncode == 2
    assert "RANKEX_API_KEY" in refused.stderr
    assert "expected an API key" in run("serve", app, "--port=0", env={"RANKEX_API_KEY": ""}).stderr
    assert "cannot listen" in run("serve", app, f"--port={shop.port}").stderr


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"origin": "http://other.example"}, 403),
        ({"origin": "null"}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:2"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"host": "other.example", "origin": "http://other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"host": "localhost:1", "origin": "http://localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"sec-fetch-site": "same-origin"}, 200),
    ],
)
def test_other_sites_are_refused(shop, headers, status):
    answer = call(shop, SEARCH, headers=headers)
    assert answer.status == status
    assert "access-control-allow-origin" not in answer.headers


def test_a_name_can_be_allowed(serve, app):
    server = serve(app, "--allow-host=rank.example", scratch=True)
    assert call(server, SEARCH, headers={"host": "Rank.example:80"}).status == 200
    assert call(server, SEARCH + "&rankex.expression=1").status == 403


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_guards_all_but_health_and_the_pages_files(serve, app, tmp_path, encoding):
    (tmp_path / "key").write_text("sesame\r\n", encoding)
    server = serve(app, "--api-key-file", tmp_path / "key", scratch=True)
    for path in SEARCH, "/metrics", "/page/version", "/document/v1/":
        for wrong in "", "Bearer ", "Bearer sesam", "Bearer sesamesesame", "sesame":
            assert call(server, path, headers={"authorization": wrong}).status == 401
        assert call(server, path, headers={"authorization": "Bearer sesame"}).status == 200
    assert [call(server, path).status for path in ("/health", "/", "/page.js")] == [200] * 3


def test_expressions_are_off_where_others_come_in(serve, app, monkeypatch):
    monkeypatch.setenv("RANKEX_API_KEY", "sesame")
    body = {"rankex.expression": "1", "texts": ["a"]}
    for flags, status in ([], 403), (["--allow-expressions"], 200):
        server = serve(app, *flags, scratch=True)
        for path in "/search/", "/rerank":
            assert (
                call(server, path, body, headers={"authorization": "Bearer sesame"}).status
                == status
            )


def test_a_large_body_is_refused_however_it_comes(serve, app):
    server = serve(app, "--max-body-bytes=100000", scratch=True)
    large = json.dumps({"query": "red", "padding": " " * 8_000_000}).encode()
    assert call(server, "/search/", large).status == 413
    assert call(server, "/search/", iter([large[:50], large[50:]])).status == 413
    packed = {"content-encoding": "gzip"}
    assert call(server, "/search/", gzip.compress(large), headers=packed).status == 413
    assert call(server, "/search/", gzip.compress(b"{}")[:-5], headers=packed).status == 400
    assert call(server, "/search/", iter([b'{"que', b'ry": "red"}'])).status == 200
    assert call(server, "/search/?query=" + "a" * 70_000).status == 431
    with httpx.Client(base_url=server.url, http1=False, http2=True, trust_env=False) as client:
        assert client.post("/search/", content=large).status_code == 413
        assert client.post("/search/", content=iter([large])).status_code == 413
        assert client.get("/search/", headers={"origin": "null"}).status_code == 403
        assert client.get(SEARCH).status_code == 200


def test_candidates_hits_keys_and_the_store_have_limits(serve, app):
    server = serve(app, "--max-candidates=3", "--max-store-bytes=2000", scratch=True)
    assert [call(server, "/rerank", {"texts": ["a"] * n}).status for n in (3, 4)] == [200, 413]
    assert [call(server, f"/search/?hits={n}").status for n in (3, 4)] == [200, 413]
    assert "limit" in call(server, "/search/", {"k" * 2000: {"a": 1}}).text
    path = "/document/v1/shop/item/docid/"
    body = {"fields": {"title": "a" * 1000}}
    assert [call(server, path + key, body).status for key in "aab"] == [200, 200, 507]


def test_time_and_the_queue_have_limits(serve, tmp_path):
    app = write_shop(tmp_path, {key: {"price": key} for key in range(5000)})
    server = serve(app, "--workers=1", "--max-queue=1", "--timeout=2", docs=app / "docs.jsonl")
    answer = call(server, "/search/", {**SLOW, "timeout": "20ms"})
    assert (answer.status, answer.json["root"]["errors"][0]["code"]) == (504, 12)
    with ThreadPoolExecutor() as pool:
        slow = [pool.submit(call, server, "/search/", SLOW) for _ in range(2)]
        wait_until(lambda: "rankex_requests_in_progress 2" in call(server, "/metrics").text)
        full = call(server, SEARCH)
        assert (full.status, full.headers["retry-after"]) == (429, "1")
        assert call(server, "/health").status == 200
        assert [one.result().status for one in slow] == [504, 504]
    wait_until(lambda: "rankex_requests_in_progress 0" in call(server, "/metrics").text)
    assert len(hits(server)) == 10


def test_what_is_not_http_is_refused_and_harms_nothing(shop):
    for data in (
        b"\x16\x03\x01 hello\r\n\r\n",
        b"POST /search/ HTTP/1.1\r\ncontent-length: -1\r\n\r\n",
        b"POST /search/ HTTP/1.1\r\ntransfer-encoding: gzip\r\n\r\n",
        b"POST /search/ HTTP/1.1\r\ntransfer-encoding: chunked\r\n\r\nzz\r\n",
    ):
        assert exchange(shop, data).startswith(b"HTTP/1.1 400 ")
    exchange(shop, b"PRI * HTTP/2.0\r\n\r\nno preface")
    assert call(shop, "/absent").status == 404
    assert call(shop, "/rerank").headers["allow"] == "POST"


def test_connections_serve_many_requests_and_idle_ones_hold_up_none(shop):
    idle = [socket.create_connection(("127.0.0.1", shop.port)) for _ in range(200)]
    for connection in idle:
        connection.sendall(b"GET /sea")
    said = exchange(shop, b"GET /search/?query=hat HTTP/1.1\r\n\r\nGET /health HTTP/1.0\r\n\r\n")
    assert said.index(b"blue hat") < said.index(b'"up"')
    connection = connect(shop)
    assert send(connection, "/", method="HEAD").text == ""
    assert send(connection, "/search/", {}, headers={"expect": "100-continue"}).status == 200
    for one in *idle, connection:
        one.close()
