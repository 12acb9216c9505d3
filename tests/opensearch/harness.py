"""What a user does with a cluster, and what the command line says that it should answer."""

import json
import random
import struct
import subprocess
from contextlib import contextmanager

import pytest

from opensearch.cluster import ROOT, Refused

RANKEX = ROOT / "build/rankex"
APPLICATIONS = "/_plugins/_rankex/applications"
RELEASED = ROOT / "testdata/opensearch/f093eed"


def tensor(kind):
    return {"type": "rankex_tensor", "tensor_type": kind}


def vector(draw: random.Random, size):
    return [round(draw.gauss(0, 0.5), 3) for _ in range(size)]


def as_float(number):
    return struct.unpack("f", struct.pack("f", number))[0]


def scores(answer):
    return [(hit["_id"], as_float(hit["_score"])) for hit in answer["hits"]["hits"]]


def schema(profiles, fields="field n type double { indexing: attribute }"):
    return f"schema doc {{\ndocument doc {{\n{fields}\n}}\n{profiles}\n}}\n"


def first_phase(expression, name="default", more=""):
    return f"rank-profile {name} {{\nfirst-phase {{\nexpression: {expression}\n{more}\n}}\n}}\n"


def listing(features):
    return (
        f"rank-profile default {{\nfirst-phase {{\nexpression: 1\n}}\n"
        f"match-features: {' '.join(features)}\n}}"
    )


def attributes(**types):
    return "\n".join(
        f"field {name} type {kind} {{ indexing: attribute }}" for name, kind in types.items()
    )


@contextmanager
def refused(status, *words):
    with pytest.raises(Refused) as caught:
        yield
    assert caught.value.status == status, caught.value
    for word in words:
        assert word in caught.value.body, caught.value


class Site:
    def __init__(self, nodes, folders):
        self.nodes = nodes
        self.folders = folders
        self.call = nodes[0].client()

    def create(self, index, properties, documents, shards=4, replicas=0, settings=None, **mappings):
        settings = {"number_of_shards": shards, "number_of_replicas": replicas, **(settings or {})}
        settings["unassigned.node_left.delayed_timeout"] = "10m"
        body = {"settings": settings, "mappings": {"properties": properties, **mappings}}
        self.call("PUT", f"/{index}", body)
        self.nodes[0].wait_for(2)
        # In two parts, so that shards have several segments.
        pairs = list(documents.items())
        self.call.index(index, pairs[::2])
        self.call.index(index, pairs[1::2])

    def folder(self, text, files=None):
        folder = self.folders.mktemp("application")
        for path, contents in {"schemas/doc.sd": text, **(files or {})}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(contents)
        return folder

    def deploy(self, folder, name):
        command = [RANKEX, "deploy", folder, "--to", self.nodes[1].url, "--name", name]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def serve(self, folder, name):
        done = self.deploy(folder, name)
        assert done.returncode == 0, done.stderr
        return folder

    def put(self, name, text, call=None):
        return (call or self.call)(
            "PUT", f"{APPLICATIONS}/{name}", {"files": {"schemas/doc.sd": text}}
        )

    def search(self, index, rankex, window=1000, options="", call=None, **body):
        body["rescore"] = {"window_size": window, "rankex": rankex}
        return (call or self.call)(
            "POST", f"/{index}/_search?{options}", {"_source": False, **body}
        )

    def values(self, index, expression, **more):
        """Each document's score by an inline expression."""
        return dict(scores(self.search(index, {"expression": expression}, size=1000, **more)))

    def compare(self, index, fields, features, documents, **parameters):
        """The index gives the features that these documents would as a feed."""
        folder = self.serve(self.folder(schema(listing(features), fields)), index)
        answer = self.search(index, {"application": index, "parameters": parameters}, size=1000)
        assert_same(answer, self.rank(folder, documents, "default", hits=1000, **parameters))

    def stats(self):
        return list(self.call("GET", "/_plugins/_rankex/stats")["nodes"].values())

    def total(self, counter):
        return sum(node[counter] for node in self.stats())

    def rank(self, folder, documents, profile, inputs=None, hits=10, **parameters):
        """The hits of `rankex rank`, of documents that OpenSearch has matched."""
        work = self.folders.mktemp("rank")
        lines = (json.dumps({"id": key, "fields": fields}) for key, fields in documents.items())
        (work / "docs.jsonl").write_text("\n".join(lines))
        query = {"ranking.profile": profile, "hits": hits, "input": inputs or {}, **parameters}
        (work / "query.json").write_text(json.dumps(query))
        files = ["--all", "--docs", work / "docs.jsonl", "--query", work / "query.json"]
        printed = subprocess.check_output([RANKEX, "rank", folder, *files, "--format", "json"])
        return json.loads(printed)["root"].get("children", [])


def expected_scores(hits):
    return [(hit["id"], as_float(hit["relevance"])) for hit in hits]


def assert_same(answer, hits):
    """The same documents with the same scores, bit for bit as floats, and the same features."""
    found = scores(answer)
    assert found == sorted(found, key=lambda hit: -hit[1])
    assert sorted(found) == sorted(expected_scores(hits))
    features = {hit["id"]: hit["fields"] for hit in hits}
    for hit in answer["hits"]["hits"]:
        fields = {name: value[0] for name, value in hit.get("fields", {}).items()}
        assert fields == features[hit["_id"]], (hit["_id"], fields, features[hit["_id"]])
