"""Tests of a rank profile, for pytest."""

from pathlib import Path

import pytest
import rankex

HERE = Path(__file__).parent
APPLICATION = rankex.Application(HERE)


def test_vectors_find_the_article_that_has_none_of_the_words() -> None:
    profile = APPLICATION.compile("hybrid")
    documents = rankex.Documents.read(HERE / "docs.jsonl", profile)
    best = profile.rank(documents, (HERE / "query.json").read_text())[0]
    assert best.id == "id:example:article::puncture"
    assert best.match_features["text"] == 0


@pytest.mark.parametrize("word", ["bread", "Brot", "хлеб"])
def test_a_match_in_the_title_beats_one_in_the_body(word: str) -> None:
    profile = APPLICATION.compile("lexical")
    feed = [
        {"id": "body", "title": "food", "body": word},
        {"id": "title", "title": word, "body": "food"},
    ]
    title, body = profile.rank(rankex.Documents.read(feed, profile), {"query": word})
    assert title.id == "title"
    assert title.score == pytest.approx(2 * body.score)
