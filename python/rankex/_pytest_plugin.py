"""The fixtures that pytest finds wherever this package is installed."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from rankex._server import Server


def _serve() -> Iterator[Callable[..., Server]]:
    """Starts servers, with the arguments of `rankex.Server`, and stops them after the test."""
    with ExitStack() as servers:

        def start(*arguments: Any, **options: Any) -> Server:
            return servers.enter_context(Server(*arguments, **options))

        yield start


rankex_serve = pytest.fixture(_serve, name="rankex_serve")
