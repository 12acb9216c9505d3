"""One cluster of two nodes for all the tests, since starting one takes a while.

It has the k-NN plugin too, and starts from the data that the last release left on a node.
"""

import subprocess
import zipfile
from pathlib import Path

import pytest
from harness import RELEASED, Site

from opensearch.cluster import ROOT, ZIP, cluster

# The quick compiler starts sooner, and a heap that is resident from the start lets a test see
# native memory grow.
JVM_OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+AlwaysPreTouch"]
KNN = ZIP.with_name("opensearch-knn.zip")


def hybrid_plugin(folder):
    """Stands in for neural-search, which is in no registry."""
    home = Path(subprocess.check_output([ROOT / "scripts/install-opensearch"], text=True).strip())
    libraries = f"{home}/libexec/opensearch/lib/*"
    source = Path(__file__).with_name("HybridPlugin.java")
    javac = [home / "lib/jvm/bin/javac", "-proc:none", "-nowarn", "-cp", libraries]
    subprocess.run([*javac, "-d", folder, source], check=True)
    with zipfile.ZipFile(folder / "hybrid.jar", "w") as jar:
        for path in folder.glob("*.class"):
            jar.write(path, path.name)
    with zipfile.ZipFile(ZIP) as ours, zipfile.ZipFile(folder / "hybrid.zip", "w") as plugin:
        plugin.write(folder / "hybrid.jar", "hybrid.jar")
        descriptor = ours.read("plugin-descriptor.properties").decode()
        plugin.writestr(
            "plugin-descriptor.properties", descriptor + "name=hybrid\nclassname=HybridPlugin\n"
        )
    return folder / "hybrid.zip"


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with cluster(
        2,
        JVM_OPTIONS,
        more_settings={"plugins.rankex.max_nesting": 20_000},
        plugins=[ZIP, KNN, hybrid_plugin(tmp_path_factory.mktemp("hybrid"))],
        data=RELEASED.with_suffix(".tar.xz"),
    ) as nodes:
        yield Site(nodes, tmp_path_factory)
        assert all(node.process.poll() is None for node in nodes), "a node has died"
