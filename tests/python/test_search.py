"""Queries that select, several schemas, and saved statistics."""

import json

import pyarrow as pa
import pytest
import rankex

SCHEMA = """schema NAME { document NAME {
  field title type string { indexing: index
                            index: enable-bm25 }
  field year type int { indexing: attribute } }
rank-profile text { first-phase { expression: bm25(title) } } }"""
APPLICATION = rankex.Application(
    {f"schemas/{name}.sd": SCHEMA.replace("NAME", name) for name in ("book", "film")}
)
BOOKS = APPLICATION.compile("book.text")
ROWS = [
    {"id": "a", "title": "red ponies", "year": 1},
    {"id": "b", "title": "a red oak desk", "year": 3},
    {"id": "c", "title": "elm", "year": 5},
]


def ids(ranking):
    return [hit.id for hit in ranking]


@pytest.mark.parametrize("form", [list, pa.Table.from_pylist])
def test_a_query_selects(form):
    documents = rankex.Documents.read(form(ROWS), BOOKS)
    ranking = BOOKS.rank(documents, {"yql": "userQuery() and year > 1", "query": "red"})
    assert (ids(ranking), ranking.matched) == (["b"], 1)
    assert ids(BOOKS.rank(documents, rankex.Query({"query": "elms"}, all=True))) == ["c", "a", "b"]
    assert BOOKS.describe({"yql": "title contains 'Ponies'"}) == "title:pony"


def test_a_table_may_lack_a_column_until_a_query_searches_it():
    documents = rankex.Documents.read(pa.table({"title": ["red"]}), BOOKS)
    assert BOOKS.rank(documents, {"query": "red"}).matched == 1
    with pytest.raises(rankex.Error, match='no column "year"'):
        BOOKS.rank(documents, {"yql": "year > 1"})


def test_several_schemas():
    films = APPLICATION.compile("film.text")
    sources = {
        BOOKS: rankex.Documents.read(ROWS, BOOKS),
        films: rankex.Documents.read([{"id": "f", "title": "red"}], films),
    }
    assert ids(rankex.rank_together(sources, {"query": "red", "offset": 1})) == ["b", "f"]


def test_statistics(tmp_path):
    (tmp_path / "all.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    collected = rankex.Statistics.collect(APPLICATION, tmp_path / "all.jsonl", "book")
    (tmp_path / "statistics.json").write_text(collected.to_json())
    statistics = rankex.Statistics.load(tmp_path / "statistics.json")
    one = rankex.Documents.read(ROWS[:1], BOOKS, statistics=statistics)
    query = {"query": "red pony"}
    assert BOOKS.score(one, query)[0] == BOOKS.score(rankex.Documents.read(ROWS, BOOKS), query)[0]


def test_a_column_replaces_a_feature_that_would_be_computed():
    profile = APPLICATION.compile("book.default")
    documents = rankex.Documents.from_columns(profile, {"nativeRank": [0.25, 0.5]})
    assert profile.score(documents).tolist() == [0.25, 0.5]
