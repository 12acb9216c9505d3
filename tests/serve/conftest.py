from contextlib import ExitStack

import pytest
from harness import RANKEX, Server, write_shop


def pytest_addoption(parser):
    parser.addoption("--load-seconds", type=float, default=60, help="how long the load lasts")
    parser.addoption("--picture", help="where to save a picture of the page")


@pytest.fixture(autouse=True)
def _no_key(monkeypatch):
    monkeypatch.delenv("RANKEX_API_KEY", raising=False)


@pytest.fixture
def serve():
    """Starts servers, each of which must end well."""
    servers = []
    with ExitStack() as stack:

        def start(*arguments, **options):
            servers.append(stack.enter_context(Server(*arguments, command=RANKEX, **options)))
            return servers[-1]

        yield start
    assert [server.process.returncode for server in servers] == [0] * len(servers)


@pytest.fixture
def app(tmp_path):
    return write_shop(tmp_path / "shop")


@pytest.fixture
def shop(serve, app):
    return serve(app, docs=app / "docs.jsonl")


@pytest.fixture
def scratch(serve, app):
    return serve(app, docs=app / "docs.jsonl", scratch=True)
