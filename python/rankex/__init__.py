"""A ranking engine for tensor expressions. docs/python.md walks through it."""

from rankex._core import DeadlineError, Error, version
from rankex._model import Model, Port
from rankex._profile import Application, Documents, Feature, Hit, Profile, Query, Ranking
from rankex._tensor import Tensor, evaluate

__version__ = version()

__all__ = [
    "Application",
    "DeadlineError",
    "Documents",
    "Error",
    "Feature",
    "Hit",
    "Model",
    "Port",
    "Profile",
    "Query",
    "Ranking",
    "Tensor",
    "evaluate",
]
