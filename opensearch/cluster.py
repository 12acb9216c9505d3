"""A throwaway OpenSearch cluster with the plugin, on loopback, for tests and benchmarks.

python3 -m opensearch.cluster    starts one node on port 9200, until it is interrupted
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
ZIP = ROOT / "opensearch/target/rankex-opensearch.zip"
NOBODY = 65534
PATIENCE_SECONDS = 600


class Refused(Exception):
    """An answer with a status of 400 or more."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"{status}: {body}")
        self.status = status
        self.body = body


class Client:
    """One connection to one node, for one thread."""

    def __init__(self, port: int) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
        self.warnings: list[str] = []

    def __call__(self, method: str, path: str, body: Any = None) -> Any:
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        try:
            self.connection.request(
                method, path, text and text.encode(), {"Content-Type": "application/json"}
            )
            response = self.connection.getresponse()
            answer = response.read().decode()
        except (OSError, HTTPException):
            self.connection.close()
            raise
        self.warnings = response.headers.get_all("Warning", [])
        if response.status >= 400:
            raise Refused(response.status, answer)
        return json.loads(answer)

    def index(self, name: str, documents: Iterable[tuple[str, Any]]) -> None:
        """Adds documents by their ids, in a few requests."""
        lines: list[str] = []
        size = 0
        for key, document in documents:
            lines += [json.dumps({"index": {"_id": key}}), json.dumps(document)]
            size += len(lines[-1])
            if size > 4 << 20:
                self._bulk(name, lines)
                lines, size = [], 0
        if lines:
            self._bulk(name, lines)
        self("POST", f"/{name}/_refresh")

    def _bulk(self, name: str, lines: list[str]) -> None:
        for item in self("POST", f"/{name}/_bulk", "\n".join(lines) + "\n")["items"]:
            if "error" in item["index"]:
                raise Refused(item["index"]["status"], json.dumps(item["index"]["error"]))


def _free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


class Node:
    def __init__(self, installed: Path, name: str, port: int) -> None:
        self.installed = installed
        self.name = name
        self.folder = installed / name
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.process: subprocess.Popen[bytes] | None = None

    def client(self) -> Client:
        return Client(self.port)

    def configure(
        self, settings: dict[str, Any], jvm_options: Sequence[str], data: Path | None
    ) -> None:
        config = self.folder / "config"
        shutil.copytree(self.installed / "home/config", config)
        for name in ("data", "logs", "tmp"):
            (self.folder / name).mkdir()
        if data is not None:
            shutil.unpack_archive(data, self.folder / "data")
        settings = {
            "node.name": self.name,
            "network.host": "127.0.0.1",
            "http.port": self.port,
            "path.data": str(self.folder / "data"),
            "path.logs": str(self.folder / "logs"),
            "cluster.routing.allocation.disk.threshold_enabled": False,
            **settings,
        }
        (config / "opensearch.yml").write_text(json.dumps(settings))
        # The stock options name paths under the home, which this user cannot write to.
        options = (config / "jvm.options").read_text()
        for name in ("logs", "data"):
            options = options.replace(f"={name}", f"={self.folder}/{name}")
        options = "\n".join([options, "--enable-native-access=ALL-UNNAMED", *jvm_options])
        (config / "jvm.options").write_text(options + "\n")
        if os.geteuid() == 0:
            for path in [self.folder, *self.folder.rglob("*")]:
                os.chown(path, NOBODY, NOBODY)

    def start(self) -> None:
        environment = {
            "PATH": os.defpath,
            "OPENSEARCH_JAVA_HOME": str(self.installed / "lib/jvm"),
            "OPENSEARCH_PATH_CONF": str(self.folder / "config"),
            "OPENSEARCH_TMPDIR": str(self.folder / "tmp"),
            "TMPDIR": str(self.folder / "tmp"),
        }
        # OpenSearch refuses to run as root.
        user: dict[str, Any] = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        with (self.folder / "logs/console.txt").open("ab") as log:
            self.process = subprocess.Popen(
                [self.installed / "home/bin/opensearch"],
                env=environment,
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **(user if os.geteuid() == 0 else {}),
            )

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self.process is not None and self.process.poll() is None:
            os.killpg(self.process.pid, how)
            self.process.wait()

    def wait_for(self, nodes: int, status: str = "green") -> None:
        """Until the cluster has this many nodes and this health, and no shard is on the move."""
        wanted = f"wait_for_nodes={nodes}&wait_for_status={status}&wait_for_events=languid"
        wanted += "&wait_for_no_initializing_shards=true&wait_for_no_relocating_shards=true"
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process and self.process.poll() is None and time.monotonic() < deadline:
            try:
                self.client()("GET", f"/_cluster/health?{wanted}&timeout=5s")
                return
            except (OSError, HTTPException, Refused):
                time.sleep(0.5)
        log = (self.folder / "logs/console.txt").read_text(errors="replace")
        raise RuntimeError(f"{self.name} is not ready; its log ends:\n{log[-6000:]}")


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _install(folder: Path, plugins: Sequence[Path]) -> None:
    """Puts OpenSearch, the plugins and a JDK where any user can read them."""
    script = ROOT / "scripts/install-opensearch"
    environment = Path(subprocess.check_output([script], text=True).strip())
    folder.chmod(0o755)
    # The JDK finds its libraries in the folder around it.
    shutil.copytree(environment / "lib", folder / "lib", True, copy_function=_link_or_copy)
    shutil.copytree(
        environment / "libexec/opensearch", folder / "home", copy_function=_link_or_copy
    )
    (folder / "home/plugins").mkdir(exist_ok=True)
    zips = [plugin.resolve().as_uri() for plugin in plugins]
    subprocess.run(
        [folder / "home/bin/opensearch-plugin", "install", "--silent", "--batch", *zips],
        env={"PATH": os.defpath, "OPENSEARCH_JAVA_HOME": str(folder / "lib/jvm")},
        check=True,
    )


@contextmanager
def cluster(
    size: int,
    jvm_options: Sequence[str] = (),
    first_port: int = 0,
    more_settings: Mapping[str, Any] | None = None,
    plugins: Sequence[Path] = (ZIP,),
    data: Path | None = None,
) -> Iterator[list[Node]]:
    """Running nodes. Only the first can be the cluster manager, so any other may be stopped.

    `data` is an archive of the data folder that the first starts with.
    """
    with tempfile.TemporaryDirectory(prefix="rankex-cluster-") as name:
        folder = Path(name)
        _install(folder, plugins)
        ports = _free_ports(2 * size)
        ports[0] = first_port or ports[0]
        nodes = [Node(folder, f"node-{i}", ports[i]) for i in range(size)]
        try:
            for i, node in enumerate(nodes):
                settings = {
                    "cluster.name": folder.name,
                    "transport.port": ports[size + i],
                    "discovery.seed_hosts": [f"127.0.0.1:{ports[size]}"],
                    "cluster.initial_cluster_manager_nodes": [nodes[0].name],
                    "node.roles": ["data", "ingest", *(["cluster_manager"] if i == 0 else [])],
                    **(more_settings or {}),
                }
                node.configure(settings, jvm_options, data if i == 0 else None)
                node.start()
            for node in nodes:
                node.wait_for(size)
            yield nodes
        finally:
            for node in nodes:
                node.stop(signal.SIGKILL)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with cluster(1, first_port=9200) as nodes:
            print(f"Listening at {nodes[0].url}; Ctrl-C stops it and removes its data", flush=True)
            signal.pause()
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
