"""The built command, and an application for it to serve."""

import http.client
import json
import runpy
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[2]
RANKEX = ROOT / "build/rankex"
HYBRID = ROOT / "examples/hybrid"
MODEL = ROOT / "testdata/text/app/models/bert"

# By its path, which takes no build of the Python package.
Server = runpy.run_path(ROOT / "python/rankex/_server.py")["Server"]

SCHEMA = """schema item {
    document item {
        field title type string {
            indexing: index | summary
            index: enable-bm25
        }
        field price type double { indexing: attribute | summary }
        field stock type int { indexing: attribute }
        field tags type array<string> { indexing: attribute | summary }
        field vector type tensor<float>(x[2]) { indexing: attribute | summary }
    }
    fieldset default { fields: title }
    document-summary short { summary price {} }
    rank-profile cheap {
        inputs { query(thrift) double: 0.1 }
        function words() { expression: bm25(title) }
        first-phase { expression: words - query(thrift) * attribute(price) }
        match-features: words
        summary-features: attribute(vector)
    }
    rank-profile near {
        inputs { query(q) tensor<float>(x[2]) }
        first-phase { expression: closeness(field, vector) }
    }
}
"""

ITEMS = {
    "boot": {"title": "red boot", "price": 9.5, "stock": 3, "tags": ["a"], "vector": [1, 0]},
    "shoe": {"title": "red red shoe", "price": 20, "stock": 1, "vector": [0, 1]},
    "hat": {"title": "blue hat", "price": 5, "stock": 2, "vector": [1, 1]},
}

# A query that is still being ranked after many seconds, given some thousands of documents.
SLOW = {
    "yql": "select * from item where true",
    "ranking": "cheap",
    "rankex.expression": "sum(tensor(i[3000],j[3000])(sin(i * j + attribute(price))))",
}


def id_of(key):
    return f"id:shop:item::{key}"


def write_shop(folder, items=ITEMS, schema=SCHEMA):
    (folder / "schemas").mkdir(parents=True, exist_ok=True)
    (folder / "schemas/item.sd").write_text(schema)
    lines = [json.dumps({"put": id_of(key), "fields": fields}) for key, fields in items.items()]
    (folder / "docs.jsonl").write_text("\n".join(lines))
    return folder


def run(*arguments, **options):
    return subprocess.run(
        [RANKEX, *arguments], capture_output=True, text=True, timeout=60, **options
    )


def ranked(*arguments):
    """The hits of `rankex rank`."""
    output = run("rank", *arguments, "--format=json", check=True).stdout
    return scores(json.loads(output)["root"]["children"])


def scores(hits):
    return [(hit["id"], hit["relevance"]) for hit in hits]


def connect(server):
    return http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)


def send(connection, path, body=None, method=None, headers=None):
    data = json.dumps(body) if isinstance(body, dict) else body
    connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
    response = connection.getresponse()
    text = response.read().decode()
    is_json = text and "json" in response.getheader("content-type")
    return SimpleNamespace(
        status=response.status,
        headers=response.headers,
        text=text,
        json=json.loads(text) if is_json else None,
    )


def call(server, *arguments, **options):
    connection = connect(server)
    try:
        return send(connection, *arguments, **options)
    finally:
        connection.close()


def hits(server, **keys):
    answer = call(server, "/search/", keys)
    assert answer.status == 200, answer.text
    return answer.json["root"].get("children", [])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def health(server):
    return call(server, "/health").json
