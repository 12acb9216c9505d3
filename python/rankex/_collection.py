"""Documents, queries and judgments, in the forms that people have them in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rankex import _core
from rankex._profile import ArrowTable, Documents, Profile, Query, to_core_query

PathLike = str | os.PathLike[str]

# The columns of a table of judgments. A later group counts only if the earlier one is absent.
_JUDGMENT_COLUMNS = {
    "the query's id": (("queryid", "qid", "topicid"), ("query", "topic")),
    "the document's id": (("corpusid", "docid", "docno", "documentid", "pid"), ("document", "doc")),
    "the grade": (("score", "relevance", "rel", "grade", "label", "rating", "judgment"),),
}


def _records(table: Any) -> list[Any]:
    """The rows of a frame or of a pyarrow table, or else the items. Named tuples become dicts."""
    if hasattr(table, "to_dicts"):
        return list(table.to_dicts())
    if hasattr(table, "to_pylist"):
        return list(table.to_pylist())
    if hasattr(table, "to_dict"):
        return list(table.to_dict("records"))
    return [row._asdict() if hasattr(row, "_asdict") else row for row in table]


def _name(value: Any) -> str:
    """An id, which a frame may have made a float."""
    if value is None or (isinstance(value, float) and not value.is_integer()):
        raise _core.Error(f"expected an id, but found {value!r}")
    return str(int(value) if isinstance(value, float) else value)


def _column(row: Mapping[str, Any], role: str) -> str:
    for names in _JUDGMENT_COLUMNS[role]:
        found = [key for key in row if "".join(filter(str.isalnum, str(key))).lower() in names]
        if len(found) > 1:
            raise _core.Error(f"the columns {found[0]!r} and {found[1]!r} could both be {role}")
        if found:
            return found[0]
    raise _core.Error(f"the judgments have no column for {role}; they have {list(row)}")


def _judgments(qrels: Any) -> _core.Judgments:
    if isinstance(qrels, str | os.PathLike):
        return _core.Judgments.read(os.fspath(qrels))
    rows: list[Any]
    if isinstance(qrels, Mapping):
        rows = [(query, *pair) for query, grades in qrels.items() for pair in grades.items()]
    else:
        rows = _records(qrels)
        if rows and isinstance(rows[0], Mapping):
            keys = [_column(rows[0], role) for role in _JUDGMENT_COLUMNS]
            rows = [tuple(row[key] for key in keys) for row in rows]
    return _core.Judgments.from_columns(
        [_name(query) for query, _, _ in rows],
        [_name(document) for _, document, _ in rows],
        [float(grade) for _, _, grade in rows],
    )


def _queries(queries: Any, profiles: Sequence[Profile]) -> list[_core.Query]:
    if isinstance(queries, str | os.PathLike):
        return _core.read_queries(os.fspath(queries))
    if not isinstance(queries, Mapping):
        return [to_core_query(query, profiles) for query in _records(queries)]
    cores = []
    for id_, query in queries.items():
        cores.append(to_core_query({"query": query} if isinstance(query, str) else query, profiles))
        cores[-1].set("id", _name(id_))
    return cores


@dataclass(frozen=True)
class Collection:
    """What profiles are judged on."""

    documents: Documents | PathLike | ArrowTable | Sequence[Mapping[str, Any]]
    """What `Documents.read` takes, to be read anew by each call, or what it gives."""
    queries: PathLike | ArrowTable | Sequence[Query | Mapping[str, Any]] | Mapping[Any, Any]
    """A file, a frame or a list of query bodies; or the words, a body or a Query under each id."""
    qrels: PathLike | ArrowTable | Sequence[Any] | Mapping[Any, Mapping[Any, float]] | None = None
    """A file, a frame, (query, document, grade) tuples, or grades by query and document."""

    @staticmethod
    def beir(folder: PathLike, split: str = "test") -> Collection:
        root = Path(folder)
        return Collection(
            root / "corpus.jsonl", root / "queries.jsonl", root / "qrels" / f"{split}.tsv"
        )

    def read(self, *profiles: Profile, **options: Any) -> Collection:
        """The same with its documents read once for these profiles, by `Documents.read`."""
        return replace(self, documents=self._documents(profiles, **options))

    def _documents(self, profiles: Iterable[Profile], **options: Any) -> Documents:
        if isinstance(self.documents, Documents):
            return self.documents
        return Documents.read(self.documents, *profiles, **options)

    def _parts(self, profiles: Sequence[Profile]) -> tuple[_core.Documents, list[_core.Query]]:
        queries = _queries(self.queries, profiles)
        return self._documents(profiles)._core, queries

    def _judgments(self) -> _core.Judgments:
        if self.qrels is None:
            raise _core.Error("the collection has no judgments")
        return _judgments(self.qrels)
