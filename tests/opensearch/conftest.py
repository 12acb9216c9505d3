"""One cluster of two nodes for all the tests, since starting one takes a while."""

import pytest
from harness import Site

from opensearch.cluster import cluster

# The quick compiler starts sooner, and a heap that is resident from the start lets a test see
# native memory grow.
JVM_OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+AlwaysPreTouch"]


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with cluster(2, JVM_OPTIONS, more_settings={"plugins.rankex.max_nesting": 20_000}) as nodes:
        yield Site(nodes, tmp_path_factory)
        assert all(node.process.poll() is None for node in nodes), "a node has died"
