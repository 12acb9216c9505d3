"""The server's fixture. tests/serve/ tests the server itself."""

import json
from urllib.request import urlopen

import pytest
import rankex


def test_the_fixture_starts_a_server_that_ranks_as_the_package_does(rankex_serve):
    server = rankex_serve("examples/hybrid", docs="examples/hybrid/docs.jsonl")
    with urlopen(f"{server.url}/search/?query=bike&ranking=lexical") as response:
        hits = json.load(response)["root"]["children"]
    profile = rankex.Application("examples/hybrid").compile("lexical")
    documents = rankex.Documents.read("examples/hybrid/docs.jsonl", profile)
    expected = [(hit.id, hit.score) for hit in profile.rank(documents, {"query": "bike"})]
    assert [(hit["id"], hit["relevance"]) for hit in hits] == expected


def test_a_server_ends_with_its_block():
    with rankex.Server("examples/hybrid", scratch=True) as server:
        assert server.process.poll() is None
    assert server.process.returncode == 0


def test_a_server_that_cannot_start_says_why(rankex_serve):
    with pytest.raises(RuntimeError, match="absent.jsonl"):
        rankex_serve("examples/hybrid", docs="absent.jsonl")
