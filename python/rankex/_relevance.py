"""Measuring, tuning, logging features, testing and explaining."""

from __future__ import annotations

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from rankex import _core
from rankex._collection import Collection, PathLike
from rankex._profile import Documents, Profile, QueryLike, to_core_query, to_limits

Table = dict[str, list[Any]]
"""Columns by name, which pandas.DataFrame, polars.DataFrame and pyarrow.table take as they are."""

Progress = Callable[[int, int], object] | bool | None
"""A function of the steps done and of all; or whether to show them, by default on a terminal."""


@contextmanager
def _progress(progress: Progress, activity: str) -> Iterator[Callable[[int, int], object]]:
    if callable(progress):
        yield progress
        return
    if progress is None:
        progress = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    due = time.monotonic() + 0.3  # Work that ends soon shows nothing.
    line = ""

    def show(done: int, total: int) -> None:
        nonlocal due, line
        if progress and time.monotonic() >= due:
            due, line = time.monotonic() + 0.1, f"{activity}: {done} of {total}"
            print(f"\r{line}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _one_or_more(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _at_least(least: int, **counts: int) -> None:
    for name, count in counts.items():
        if count < least:
            raise _core.Error(f"{name} must be at least {least}")


@dataclass(frozen=True, repr=False)
class _Printed:
    text: str
    """What the command prints."""

    def __repr__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Measurement(_Printed):
    means: Table
    """A row for each profile, and a column for each metric."""
    values: Table
    """The same for each profile and query."""
    comparisons: Table
    """With the first profile, for each metric."""
    losses: Table
    """The queries that lost by the first metric, most first."""
    windows: Table
    hits: Table
    """Empty without `runs=True`."""
    runs: dict[str, str]
    """The same, as the text of each profile's TREC run."""


def measure(
    profiles: Profile | Sequence[Profile] | Mapping[str, Profile],
    collection: Collection,
    metrics: str | Iterable[str] = (),
    *,
    hits: int | None = None,
    windows: Iterable[int] = (),
    runs: bool = False,
    progress: Progress = None,
) -> Measurement:
    """How good each profile is, and whether it differs from the first, as `rankex measure`."""
    if isinstance(profiles, Profile):
        profiles = [profiles]
    if not isinstance(profiles, Mapping):
        named = {profile.name.partition(".")[2] or "expression": profile for profile in profiles}
        if len(named) < len(profiles):
            raise _core.Error("two profiles have one name; give them in a dict")
        profiles = named
    windows = sorted(set(windows))
    _at_least(1, hits=1 if hits is None else hits, windows=min(windows, default=1))
    judgments = collection._judgments()
    documents, queries = collection._parts(list(profiles.values()))
    cores = [(name, profile._core) for name, profile in profiles.items()]
    with _progress(progress, "ranking") as show:
        core = _core.measure(
            cores,
            documents,
            queries,
            judgments,
            _one_or_more(metrics),
            hits or 0,
            windows,
            runs,
            show,
        )
    _warn(core.warnings)
    return Measurement(
        core.text,
        dict(core.means),
        dict(core.values),
        dict(core.comparisons),
        dict(core.losses),
        dict(core.windows),
        dict(core.hits),
        dict(zip(profiles, core.runs, strict=runs)),
    )


@dataclass(frozen=True, repr=False)
class Tuning(_Printed):
    best: dict[str, float]
    lines: str
    """Those values, to paste into the profile."""
    before: float
    """The metric's mean as the profile is."""
    held_out: float
    """Its mean with each query under values that were chosen without it."""
    trials: Table
    queries: Table


def _domain(name: str, values: str | Iterable[float]) -> str:
    if isinstance(values, str):
        return values
    numbers = [repr(float(value)) for value in values]
    if not isinstance(values, tuple):
        return ",".join(numbers)
    if len(numbers) != 2:
        raise _core.Error(f"{name}: a tuple is a range, (low, high); put single values in a list")
    return "..".join(numbers)


def tune(
    profile: Profile,
    collection: Collection,
    vary: Mapping[str, str | Iterable[float]],
    metric: str = "nDCG@10",
    *,
    trials: int = 1000,
    folds: int = 5,
    seed: int = 0,
    progress: Progress = None,
) -> Tuning:
    """The best inputs and rank properties, as `rankex tune`.

    Each in `vary` has a range as (low, high), a list of values, or text such as "0.1..100 log".
    """
    _at_least(0, trials=trials, folds=folds, seed=seed)
    domains = [(name, _domain(name, values)) for name, values in vary.items()]
    judgments = collection._judgments()
    documents, queries = collection._parts([profile])
    with _progress(progress, "tuning") as show:
        core = _core.tune(
            profile._core, documents, queries, judgments, domains, metric, trials, folds, seed, show
        )
    _warn(core.warnings)
    return Tuning(
        core.text,
        dict(core.best),
        core.lines,
        core.before,
        core.held_out,
        dict(core.trials),
        dict(core.queries),
    )


def log(
    profile: Profile,
    collection: Collection,
    features: str | Iterable[str] = (),
    *,
    hits: int = 100,
    judged_only: bool = False,
    progress: Progress = None,
) -> Table:
    """The columns query_id, doc_id, group and grade, and then the features, as `rankex log`."""
    _at_least(1, hits=hits)
    logger = _core.FeatureLogger.make(profile._core, _one_or_more(features))
    judgments = None if collection.qrels is None else collection._judgments()
    documents, queries = collection._parts([Profile(logger.profile())])
    with _progress(progress, "ranking") as show:
        table, doubts = logger.log(documents, queries, judgments, hits, judged_only, show)
    _warn(doubts)
    return dict(table)


@dataclass(frozen=True)
class TestReport:
    __test__ = False  # For pytest.

    passed: bool
    results: Table
    """A row for each test, with its failure or ""."""
    mutants: Table = field(repr=False)
    """With `mutate=True`, if all passed: each change, with the test that noticed it or ""."""

    def __bool__(self) -> bool:
        return self.passed


def run_tests(
    *paths: PathLike,
    filter: str = "",
    update: bool = False,
    mutate: bool = False,
    limits: Mapping[str, int] | None = None,
    progress: Progress = None,
) -> TestReport:
    """Files of tests, or folders to search for *.test.yaml, as `rankex test`."""
    with _progress(progress, "trying changes") as show:
        core = _core.run_tests(
            [os.fspath(path) for path in paths], filter, update, mutate, to_limits(limits), show
        )
    _warn(core.warnings)
    return TestReport(core.passed, dict(core.results), dict(core.mutants))


@dataclass(frozen=True, repr=False)
class Explanation(_Printed):
    verdict: str
    """Of two documents: why the one is above the other."""
    lines: Table
    """With the columns depth, sign, label, value and, for a second document, other."""


def _row(documents: Documents, document: int | str) -> int:
    row = _core.find_row(documents._core, document) if isinstance(document, str) else document
    if row is None or not 0 <= row < len(documents):
        raise _core.Error(f"there is no document {document!r}")
    return int(row)


def explain(
    profile: Profile,
    documents: Documents,
    query: QueryLike,
    document: int | str,
    other: int | str | None = None,
    *,
    tree_paths: bool = False,
) -> Explanation:
    """How one score came about, or why one document is above another. Each is a row or an id."""
    rows = [_row(documents, one) for one in (document, other) if one is not None]
    core_query = to_core_query(query, [profile])
    _warn(profile._core.review(documents._core, core_query))
    core = _core.explain(profile._core, documents._core, core_query, rows, tree_paths)
    return Explanation(core.text, core.verdict, dict(core.lines))
