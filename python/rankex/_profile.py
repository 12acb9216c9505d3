"""Applications, profiles, documents and queries."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rankex import _core
from rankex._tensor import Tensor, from_value, layout, to_cells, to_json, to_value

Source = Literal["query", "document", "supplied"]
_SOURCES: tuple[Source, ...] = ("query", "document", "supplied")


@runtime_checkable
class ArrowTable(Protocol):
    """Such as a pandas or Polars frame, or a pyarrow table."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class Feature(NamedTuple):
    name: str
    type: str
    source: Source


class Hit(NamedTuple):
    id: str
    score: float
    row: int
    match_features: dict[str, float | Tensor]
    summary_features: dict[str, float | Tensor]


class Ranking(list[Hit]):
    """The hits, best first."""

    matched: int = 0
    """The documents that the query matches, or else all the candidates."""
    total: int = 0
    """Those among them that no drop limit removed."""


@dataclass
class Query:
    """What to rank for. Wherever a query is wanted, its body alone will do."""

    body: Mapping[str, Any] | str | None = None
    """A Vespa query body, with flat or nested keys."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """Values by "query(q)" or just "q". An array with the input's cells is not copied."""
    candidates: ArrayLike | None = None
    """The rows to rank; by default those that the query matches."""
    supplied: Mapping[str, Any] = field(default_factory=dict)
    """For each feature, a value for each candidate."""
    timeout: float | None = None
    """Seconds after which DeadlineError is raised."""
    all: bool = False
    """Ranks every document, whether or not the query matches it."""


QueryLike = Query | Mapping[str, Any] | str | None


def to_limits(limits: Mapping[str, int] | None) -> _core.Limits:
    core = _core.Limits()
    for name, value in (limits or {}).items():
        if not hasattr(core, name):
            raise _core.Error(f"there is no limit {name!r}")
        setattr(core, name, value)
    return core


def _input_name(key: str) -> str:
    start = key.find("query(")
    return key[start:] if start >= 0 else f"query({key})"


def _hashes(key: str, values: Iterable[Any]) -> list[float]:
    """A string attribute's column. As in a feed, a whole number is its digits and unset is ""."""

    def text(value: Any) -> str:
        if isinstance(value, str | int | np.integer):
            return str(value)
        if isinstance(value, bytes):
            return value.decode()
        if value is None or (isinstance(value, float | np.floating) and np.isnan(value)):
            return ""
        raise _core.Error(f"{key}: expected a string, but found {value!r}")

    return [_core.hash_text(text(value)) for value in values]


def _named(values: Mapping[str, _core.Value]) -> dict[str, float | Tensor]:
    return {name: from_value(value) for name, value in values.items()}


class Profile:
    """A compiled rank profile. Any number of threads may rank with one at once."""

    def __init__(self, core: _core.Profile) -> None:
        self._core = core
        self.name = core.name()
        """As "schema.profile"; empty for a lone expression."""
        self.features = {
            name: Feature(name, type_, _SOURCES[source]) for name, type_, source in core.features()
        }
        """What it reads from outside."""
        self.warnings = core.warnings()
        for message in self.warnings:
            warnings.warn(message, stacklevel=3)
        # The inputs that an array can be as it is, by both of their names. NumPy has no bfloat16.
        self._dense: dict[str, _core.DenseInput] = {}
        for name, type_, source in self.features.values():
            cells, shape, is_dense = layout(type_)
            if source == "query" and is_dense and cells != "bfloat16":
                short = name[len("query(") : -1]
                self._dense[name] = self._dense[short] = _core.DenseInput(name, type_, cells, shape)

    @staticmethod
    def from_expression(
        expression: str,
        features: Mapping[str, str] | None = None,
        threads: int = 1,
        limits: Mapping[str, int] | None = None,
    ) -> Profile:
        """An expression without a schema. `features` gives types by name; the rest are numbers."""
        return Profile(
            _core.Profile.from_expression(
                expression, dict(features or {}), threads, to_limits(limits)
            )
        )

    def rank(self, documents: Documents, query: QueryLike = None) -> Ranking:
        """Matching, all phases, and the features of the hits."""
        return _rank((self,), (documents,), query)

    def describe(self, query: QueryLike, stemming: str = "") -> str:
        """The operators and terms that a query comes to."""
        return self._core.describe(to_core_query(query, (self,)), stemming)

    def score(self, documents: Documents, query: QueryLike = None) -> NDArray[np.float64]:
        """The first phase's score for each candidate."""
        rows = query.candidates if isinstance(query, Query) else None
        scores = np.empty(documents._size if rows is None else np.size(rows))
        if doubts := self._core.score(documents._core, to_core_query(query, (self,)), scores):
            self._warn(doubts)
        return scores

    def evaluate(self, documents: Documents, query: QueryLike = None) -> list[float | Tensor]:
        """The same for an expression that may be a tensor."""
        core = to_core_query(query, (self,))
        self._warn(self._core.review(documents._core, core))
        return [from_value(value) for value in self._core.evaluate(documents._core, core)]

    def explain(
        self, documents: Documents, query: QueryLike, row: int, tree_paths: bool = False
    ) -> str:
        """How the score of one row came about."""
        core = to_core_query(query, (self,))
        self._warn(self._core.review(documents._core, core))
        return self._core.explain(documents._core, core, row, tree_paths)

    def program(self) -> str:
        """The steps by stage, as `rankex explain` prints them."""
        return self._core.program()

    def _warn(self, messages: Iterable[str]) -> None:
        for message in messages:
            warnings.warn(message, stacklevel=3)


def _rank(profiles: Sequence[Profile], documents: Sequence[Documents], query: QueryLike) -> Ranking:
    total, matched, hits, doubts = _core.rank(
        [one._core for one in profiles],
        [one._core for one in documents],
        to_core_query(query, profiles),
    )
    for message in doubts:
        warnings.warn(message, stacklevel=3)
    ranking = Ranking(
        Hit(id_, score, row, _named(match), _named(more)) for id_, score, row, match, more in hits
    )
    ranking.total, ranking.matched = total, matched
    return ranking


def rank_together(sources: Mapping[Profile, Documents], query: QueryLike = None) -> Ranking:
    """One list of the hits of several schemas, each ranked by its own profile."""
    if not sources:
        raise _core.Error("there are no documents to rank")
    return _rank(list(sources), list(sources.values()), query)


def _feature(name: str, profiles: Sequence[Profile]) -> Feature | None:
    return next((one.features[name] for one in profiles if name in one.features), None)


def to_core_query(query: QueryLike, profiles: Sequence[Profile]) -> _core.Query:
    """The profiles say of which types its inputs and supplied features are."""
    if not isinstance(query, Query):
        query = Query(query)
    body = query.body
    core = (
        _core.Query.from_json(body if isinstance(body, str) else to_json(dict(body)))
        if body
        else _core.Query()
    )
    for key, value in query.inputs.items():
        dense = profiles[0]._dense.get(key)
        if dense and type(value) is np.ndarray and dense.set(core, value):
            continue
        name = _input_name(key)
        feature = _feature(name, profiles)
        if feature and isinstance(value, np.ndarray | Tensor):
            core.set_input(name, to_value(value, feature.type))
        else:
            core.set(name, value if isinstance(value, str) else to_json(value))
    if query.all:
        core.rank_all()
    if query.candidates is not None:
        rows = np.asarray(query.candidates).reshape(-1)
        if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= 2**32):
            raise _core.Error("candidates are rows: whole numbers from 0")
        core.set_candidates(np.ascontiguousarray(rows, np.uint32))
    for name, values in query.supplied.items():
        type_ = feature.type if (feature := _feature(name, profiles)) else "double"
        if type_ == "double":
            core.supply_numbers(name, np.ascontiguousarray(values, np.float64))
        else:
            core.supply_values(name, [to_value(value, type_) for value in values])
    if query.timeout is not None:
        core.set_timeout(query.timeout)
    return core


class Application:
    """A Vespa application, from its folder or from its files' contents by path."""

    def __init__(
        self,
        source: str | os.PathLike[str] | Mapping[str, str | bytes],
        limits: Mapping[str, int] | None = None,
    ) -> None:
        if isinstance(source, Mapping):
            files = {
                path: text.encode() if isinstance(text, str) else text
                for path, text in source.items()
            }
            self._core = _core.Application.from_files(files, to_limits(limits))
        else:
            self._core = _core.Application.load(os.fspath(source), to_limits(limits))
        self.profiles = self._core.profiles()
        """Each as "schema.profile"."""

    def compile(
        self,
        profile: str = "default",
        *,
        expression: str = "",
        features: Mapping[str, str] | None = None,
        threads: int = 1,
    ) -> Profile:
        """`expression` replaces the first phase. `features` has a type or "" for each to supply."""
        return Profile(self._core.compile(profile, expression, dict(features or {}), threads))


class Statistics:
    """What text features know of a whole collection, for scoring a few of its documents."""

    def __init__(self, core: _core.Statistics) -> None:
        self._core = core

    @staticmethod
    def collect(
        application: Application,
        path: str | os.PathLike[str],
        schema: str = "",
        *,
        stemming: str = "",
        ignore_unknown_fields: bool = False,
    ) -> Statistics:
        """Of a feed. The schema may be left out where there is only one."""
        return Statistics(
            _core.Statistics.collect(
                application._core, os.fspath(path), schema, stemming, ignore_unknown_fields
            )
        )

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Statistics:
        return Statistics(_core.Statistics.load(os.fspath(path)))

    def to_json(self) -> str:
        """What `load` reads."""
        return self._core.to_json()


class Documents:
    """The documents of one schema, as a column for each feature."""

    def __init__(self, core: _core.Documents, skipped: Sequence[str] = ()) -> None:
        self._core = core
        self._size = core.size()
        self.skipped = list(skipped)
        """With `skip_bad`, what was wrong with each document that was left out."""

    @staticmethod
    def read(
        source: str | os.PathLike[str] | ArrowTable | Iterable[Mapping[str, Any]],
        *profiles: Profile,
        stemming: str = "",
        ignore_unknown_fields: bool = False,
        skip_bad: bool = False,
        statistics: Statistics | None = None,
    ) -> Documents:
        """What these profiles need of a feed: a file's path, a data frame, or dicts."""
        core = _core.Documents(0)
        cores = [profile._core for profile in profiles]
        skipped: list[str] = []
        if isinstance(source, ArrowTable):
            if skip_bad:
                raise _core.Error("a table's bad rows cannot be skipped; filter it first")
            core.load_arrow(source.__arrow_c_stream__(), cores, stemming, ignore_unknown_fields)
        else:
            if isinstance(source, str | os.PathLike):
                text, is_path = os.fspath(source), True
            else:
                text, is_path = "\n".join(to_json(dict(document)) for document in source), False
            skipped = core.load(text, is_path, cores, stemming, ignore_unknown_fields, skip_bad)
        if statistics is not None:
            core.set_statistics(statistics._core)
        return Documents(core, skipped)

    @staticmethod
    def from_columns(
        profile: Profile, columns: Mapping[str, Any], ids: Iterable[Any] | None = None
    ) -> Documents:
        """Columns by feature or attribute. An array with the feature's cells is not copied."""
        size = len(next(iter(columns.values()))) if columns else 0
        core = _core.Documents(size)
        for key, values in columns.items():
            feature = profile.features.get(key) or profile.features.get(f"attribute({key})")
            if feature is None and profile._core.computes(key):
                feature = Feature(key, "double", "supplied")
            if feature is None:
                continue
            if profile._core.is_text(feature.name):
                values = _hashes(key, values)
            if layout(feature.type).is_dense and np.asarray(values).dtype.kind in "biuf":
                core.lend(feature.name, feature.type, to_cells(values, feature.type, (size,)))
            else:
                core.set(feature.name, [to_value(value, feature.type) for value in values])
        if ids is not None:
            core.set_ids([str(id_) for id_ in ids])
        return Documents(core)

    def prepare(self, profile: Profile) -> None:
        """Does now the profile's work that needs no query. Scores stay the same."""
        self._core.prepare(profile._core)

    def id(self, row: int) -> str:
        return self._core.id(row)

    def __len__(self) -> int:
        return self._size
