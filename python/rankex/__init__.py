"""A ranking engine for tensor expressions. docs/python.md walks through it."""

from rankex._collection import Collection
from rankex._core import DeadlineError, Error, version
from rankex._model import Model, Port
from rankex._profile import (
    Application,
    Documents,
    Feature,
    Hit,
    Profile,
    Query,
    Ranking,
    Statistics,
    rank_together,
)
from rankex._relevance import (
    Explanation,
    Measurement,
    TestReport,
    Tuning,
    explain,
    log,
    measure,
    run_tests,
    tune,
)
from rankex._server import Server
from rankex._tensor import Tensor, evaluate

__version__ = version()

__all__ = [
    "Application",
    "Collection",
    "DeadlineError",
    "Documents",
    "Error",
    "Explanation",
    "Feature",
    "Hit",
    "Measurement",
    "Model",
    "Port",
    "Profile",
    "Query",
    "Ranking",
    "Server",
    "Statistics",
    "Tensor",
    "TestReport",
    "Tuning",
    "evaluate",
    "explain",
    "log",
    "measure",
    "rank_together",
    "run_tests",
    "tune",
]
