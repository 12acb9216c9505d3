from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

class Error(Exception): ...
class DeadlineError(Error, TimeoutError): ...

def version() -> str: ...
def hash_text(text: str, /) -> float: ...
def evaluate(expression: str, inputs: Mapping[str, Value], /) -> Value: ...

class Value:
    def __init__(self, number: float, /) -> None: ...
    @staticmethod
    def parse(text: str, type: str, /) -> Value: ...
    @staticmethod
    def wrap(type: str, cells: NDArray[np.uint8], /) -> Value: ...
    def type(self) -> str: ...
    def shape(self) -> list[int]: ...
    def subspace_count(self) -> int: ...
    def labels(self, subspace: int, /) -> list[str]: ...
    def cells(self) -> NDArray[np.uint8]: ...
    def as_double(self) -> float: ...
    def to_string(self) -> str: ...
    def to_json(self) -> str: ...
    def difference(self, expected: str, tolerance: float, /) -> str: ...

class Query:
    @staticmethod
    def from_json(body: str, /) -> Query: ...
    def set(self, key: str, value: str, /) -> None: ...
    def set_input(self, name: str, value: Value, /) -> None: ...
    def rank_all(self) -> None: ...
    def set_candidates(self, rows: NDArray[np.uint32], /) -> None: ...
    def supply_numbers(self, feature: str, numbers: NDArray[np.float64], /) -> None: ...
    def supply_values(self, feature: str, values: Sequence[Value], /) -> None: ...
    def set_timeout(self, seconds: float, /) -> None: ...

class DenseInput:
    def __init__(self, name: str, type: str, cells: str, shape: Sequence[int], /) -> None: ...
    def set(self, query: Query, array: object, /) -> bool: ...

class Statistics:
    @staticmethod
    def collect(
        application: Application,
        path: str,
        schema: str,
        stemming: str,
        ignore_unknown_fields: bool,
        /,
    ) -> Statistics: ...
    @staticmethod
    def load(path: str, /) -> Statistics: ...
    def to_json(self) -> str: ...

class Documents:
    def __init__(self, size: int, /) -> None: ...
    def load(
        self,
        source: str,
        is_path: bool,
        profiles: Sequence[Profile],
        stemming: str,
        ignore_unknown_fields: bool,
        skip_bad: bool,
        /,
    ) -> list[str]: ...
    def load_arrow(
        self,
        stream: object,
        profiles: Sequence[Profile],
        stemming: str,
        ignore_unknown_fields: bool,
        /,
    ) -> None: ...
    def size(self) -> int: ...
    def id(self, row: int, /) -> str: ...
    def set_statistics(self, statistics: Statistics, /) -> None: ...
    def set_ids(self, ids: Sequence[str], /) -> None: ...
    def lend(self, feature: str, type: str, cells: NDArray[np.uint8], /) -> None: ...
    def set(self, feature: str, values: Sequence[Value], /) -> None: ...
    def prepare(self, profile: Profile, /) -> None: ...

class Limits:
    cells: int
    nesting: int
    nodes: int
    scratch_bytes: int

class Profile:
    @staticmethod
    def from_expression(
        expression: str, features: Mapping[str, str], threads: int, limits: Limits, /
    ) -> Profile: ...
    def features(self) -> list[tuple[str, str, int]]: ...
    def name(self) -> str: ...
    def computes(self, feature: str, /) -> bool: ...
    def is_text(self, feature: str, /) -> bool: ...
    def warnings(self) -> list[str]: ...
    def program(self) -> str: ...
    def describe(self, query: Query, stemming: str, /) -> str: ...
    def score(
        self, documents: Documents, query: Query, scores: NDArray[np.float64], /
    ) -> list[str]: ...
    def review(self, documents: Documents, query: Query, /) -> list[str]: ...
    def evaluate(self, documents: Documents, query: Query, /) -> list[Value]: ...
    def explain(self, documents: Documents, query: Query, row: int, tree_paths: bool, /) -> str: ...

def rank(
    profiles: Sequence[Profile], documents: Sequence[Documents], query: Query, /
) -> tuple[
    int, int, list[tuple[str, float, int, dict[str, Value], dict[str, Value]]], list[str]
]: ...

class Application:
    @staticmethod
    def load(folder: str, limits: Limits, /) -> Application: ...
    @staticmethod
    def from_files(files: Mapping[str, bytes], limits: Limits, /) -> Application: ...
    def profiles(self) -> list[str]: ...
    def compile(
        self, name: str, expression: str, features: Mapping[str, str], threads: int, /
    ) -> Profile: ...

class Array:
    dtype: str
    shape: list[int]
    strings: list[str]
    def __init__(
        self, dtype: str, shape: Sequence[int], data: NDArray[np.uint8], strings: Sequence[bytes], /
    ) -> None: ...
    def data(self, size: int, /) -> NDArray[np.uint8]: ...

class ModelOptions:
    signature: str
    tags: list[str]
    checkpoint: str
    outputs: list[str]
    shapes: dict[str, list[int]]
    values: dict[str, list[float]]
    max_iterations: int
    max_bytes: int
    raw_margin: bool
    absent_is_zero: bool
    limits: Limits
    threads: int

class Model:
    @staticmethod
    def load(path: str, options: ModelOptions, /) -> Model: ...
    def warnings(self) -> list[str]: ...
    def inputs(self) -> list[tuple[str, str, list[int]]]: ...
    def outputs(self) -> list[tuple[str, str, list[int]]]: ...
    def run(self, inputs: Mapping[str, Array], /) -> dict[str, Array]: ...
    def write(self, folder: str, /) -> None: ...

_Table: TypeAlias = list[tuple[str, list[Any]]]
_Progress: TypeAlias = Callable[[int, int], object]

class Judgments:
    @staticmethod
    def read(path: str, /) -> Judgments: ...
    @staticmethod
    def from_columns(
        queries: Sequence[str], documents: Sequence[str], grades: Sequence[float], /
    ) -> Judgments: ...

class Measurement:
    text: str
    means: _Table
    values: _Table
    comparisons: _Table
    losses: _Table
    windows: _Table
    hits: _Table
    runs: list[str]
    warnings: list[str]

class Tuning:
    text: str
    best: list[tuple[str, float]]
    lines: str
    before: float
    held_out: float
    trials: _Table
    queries: _Table
    warnings: list[str]

class FeatureLogger:
    @staticmethod
    def make(profile: Profile, features: Sequence[str], /) -> FeatureLogger: ...
    def profile(self) -> Profile: ...
    def log(
        self,
        documents: Documents,
        queries: Sequence[Query],
        judgments: Judgments | None,
        hits: int,
        judged_only: bool,
        progress: _Progress,
        /,
    ) -> tuple[_Table, list[str]]: ...

class TestReport:
    passed: bool
    results: _Table
    mutants: _Table
    warnings: list[str]

class ScoreAccount:
    text: str
    verdict: str
    lines: _Table

def read_queries(path: str, /) -> list[Query]: ...
def find_row(documents: Documents, id: str, /) -> int | None: ...
def measure(
    profiles: Sequence[tuple[str, Profile]],
    documents: Documents,
    queries: Sequence[Query],
    judgments: Judgments,
    metrics: Sequence[str],
    hits: int,
    windows: Sequence[int],
    runs: bool,
    progress: _Progress,
    /,
) -> Measurement: ...
def tune(
    profile: Profile,
    documents: Documents,
    queries: Sequence[Query],
    judgments: Judgments,
    parameters: Sequence[tuple[str, str]],
    metric: str,
    trials: int,
    folds: int,
    seed: int,
    progress: _Progress,
    /,
) -> Tuning: ...
def run_tests(
    paths: Sequence[str],
    filter: str,
    update: bool,
    mutate: bool,
    limits: Limits,
    progress: _Progress,
    /,
) -> TestReport: ...
def explain(
    profile: Profile, documents: Documents, query: Query, rows: Sequence[int], tree_paths: bool, /
) -> ScoreAccount: ...
