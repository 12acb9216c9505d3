"""Documents from pyarrow, pandas and Polars."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rankex

SCHEMA = """schema s { document s {
  struct part { field grade type int {} }
  field price type double { indexing: attribute }
  field code type long { indexing: attribute }
  field sold type bool { indexing: attribute }
  field since type long { indexing: attribute }
  field brand type string { indexing: attribute }
  field title type string { indexing: index
                            index: enable-bm25 }
  field tags type array<string> { indexing: attribute }
  field parts type array<part> { struct-field grade { indexing: attribute } }
  field likes type weightedset<string> { indexing: attribute }
  field v type tensor<float>(x[2]) { indexing: attribute }
  field tokens type tensor<float>(t{},x[2]) { indexing: attribute } }
rank-profile default {
  first-phase { expression: bm25(title) }
  match-features {
    attribute(price) tensorFromLabels(attribute(code)) attribute(sold) attribute(since)
    attribute(brand) tensorFromLabels(attribute(tags)) attribute(parts.grade, 1)
    attribute(v) attribute(tokens) } }
rank-profile vector { first-phase { expression: sum(attribute(v)) + attribute(price) } }
rank-profile likes { first-phase { expression: attribute(likes, tea).weight } } }"""
APPLICATION = rankex.Application({"schemas/s.sd": SCHEMA})
DAY = datetime.datetime(1970, 1, 2)
COLUMNS = {
    "id": ["a", "b", "c"],
    "price": [1.5, None, 3.0],
    "code": [2**53 + 1, 7, -(2**62) - 1],
    "sold": [True, False, None],
    "since": [DAY, None, DAY],
    "brand": ["a brand with a long name", None, "é"],
    "title": ["red hat", "red red shoes for all weathers", None],
    "tags": [["x", "y"], [], None],
    "parts": [[{"grade": 1}, {"grade": 2}], None, [{"grade": 3}]],
    "v": [[1.0, 2.0], None, [3.0, 4.0]],
    "tokens": [[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0]], None],
}


def as_feed(row):
    fields = {name: values[row] for name, values in COLUMNS.items()}
    fields["since"] = fields["since"] and 86400
    fields["tokens"] = {str(i): cells for i, cells in enumerate(fields["tokens"] or [])}
    return fields


def through_parquet(folder):
    pq.write_table(pa.table(COLUMNS), folder / "docs.parquet", row_group_size=2)
    return pq.read_table(folder / "docs.parquet")


TABLES = {
    "pyarrow": lambda _: pa.table(COLUMNS),
    "sliced": lambda _: pa.concat_tables([pa.table(COLUMNS)] * 2).combine_chunks().slice(3),
    "parquet": through_parquet,
    "pandas": lambda _: pd.DataFrame(COLUMNS).astype({"brand": "category"}),
    "polars": lambda _: pl.DataFrame(COLUMNS).cast({"price": pl.Float32, "brand": pl.Categorical}),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_gives_what_its_feed_does(kind, tmp_path):
    profile = APPLICATION.compile()

    def ranked(source):
        hits = profile.rank(rankex.Documents.read(source, profile), {"query": "red"})
        return [(hit.id, hit.score, str(hit.match_features)) for hit in hits]

    expected = ranked([as_feed(row) for row in range(3)])
    assert "9007199254740993" in str(expected)
    assert ranked(TABLES[kind](tmp_path)) == expected


def test_a_map_is_a_weighted_set():
    profile = APPLICATION.compile("likes")
    likes = pa.array([[("tea", 3)], [("milk", 1)]], pa.map_(pa.string(), pa.int32()))
    documents = rankex.Documents.read(pa.table({"likes": likes}), profile)
    assert list(profile.score(documents)) == [3, 0]


def test_vectors_and_doubles_are_not_copied():
    profile = APPLICATION.compile("vector")
    cells, prices = np.ones(4, np.float32), np.ones(2)
    table = pa.table({"v": pa.FixedSizeListArray.from_arrays(cells, 2), "price": prices})
    documents = rankex.Documents.read(table, profile)
    del table
    cells[0], prices[1] = 10, 100
    assert list(profile.score(documents)) == [12, 102]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"v": [[1.0, 2.0]], "prise": [1]}, "no field \"prise\"; did you mean 'price'"),
        ({"v": [[1.0, 2.0]]}, 'the table has no column "price"'),
        ({"id": ["a"], "v": [[1.0]], "price": [1]}, 'document "a": field v: expected 2 numbers'),
        ({"v": [[1.0, 2.0]], "price": ["many"]}, "field price: expected a number"),
    ],
)
def test_what_does_not_fit_is_named(columns, message):
    with pytest.raises(rankex.Error, match=message):
        rankex.Documents.read(pa.table(columns), APPLICATION.compile("vector"))
