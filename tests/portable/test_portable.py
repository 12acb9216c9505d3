"""What scripts/build-portable made, tried as on an older system that has none of the libraries."""

import json
import os
import platform
import pty
import re
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from opensearch.cluster import ROOT, ZIP, cluster

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rankex"
TOOLS = CACHE / "portable"
(TARBALL,) = ROOT.glob("dist/rankex-*.tar.gz")
WHEELS = sorted(ROOT.glob("dist/rankex-*.whl"))
OLD_GLIBC = TOOLS / f"{platform.machine()}-conda-linux-gnu/sysroot/lib64"
SYSTEM_LIBSTDCXX = f"/usr/lib/{platform.machine()}-linux-gnu/libstdc++.so.6"

BLOG = ["examples/blog", "--docs", "examples/blog/docs.jsonl"]
RANK_BLOG = ["rank", *BLOG, "--query", "examples/blog/query.json", "--format", "json"]
RANK_BLOG_IN_PYTHON = """
import pathlib, rankex
profile = rankex.Application("examples/blog").compile("neural")
documents = rankex.Documents.read("examples/blog/docs.jsonl", profile)
hit = profile.rank(documents, pathlib.Path("examples/blog/query.json").read_text())[0]
print(hit.id, hit.score)
try:
    rankex.evaluate("1 +")
except rankex.Error as error:
    assert "ends too soon" in str(error)
"""
BEST = ("id:blog:post::the-complete-guide-to-telescopes", pytest.approx(0.968, abs=1e-3))


def run(*command, **options):
    options = {"cwd": ROOT, "capture_output": True, "text": True, **options}
    done = subprocess.run(command, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def best_of(printed):
    hit = json.loads(printed)["root"]["children"][0]
    return hit["id"], hit["relevance"]


def is_binary(path):
    return path.is_file() and path.read_bytes().startswith(b"\x7fELF")


@pytest.fixture(scope="session")
def old_system(tmp_path_factory):
    """The start of a command that runs a program with glibc 2.28, and not this system's."""
    folder = tmp_path_factory.mktemp("system")
    shutil.copy(TOOLS / "lib/libgcc_s.so.1", folder)
    (loader,) = OLD_GLIBC.glob("ld-2.28.so")
    return [loader, "--inhibit-cache", "--library-path", f"{OLD_GLIBC}:{folder}"]


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    run("tar", "--extract", "--file", TARBALL, "--directory", folder)
    (found,) = folder.glob("*/bin/rankex")
    return found


@pytest.mark.parametrize("archive", [ZIP, TARBALL, *WHEELS], ids=lambda path: path.name)
def test_needs_nothing_but_glibc_2_28(archive, old_system, tmp_path):
    shutil.unpack_archive(archive, tmp_path, "gztar" if archive == TARBALL else "zip")
    binaries = list(filter(is_binary, tmp_path.rglob("*")))
    assert any(binary.name.startswith("libprotobuf") for binary in binaries)
    # What `ldd -r` does: loads the libraries and binds every symbol.
    trace = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_BIND_NOW": "1", "LD_WARN": "1"}
    allowed = (str(tmp_path), *old_system[-1].split(":"))
    for binary in binaries:
        needs = run("readelf", "--version-info", binary).partition("Version needs")[2]
        for version in re.findall(r"Name: GLIBC_(\S+)", needs):
            assert tuple(map(int, version.split("."))) <= (2, 28), binary
        assert bytes(TOOLS) not in binary.read_bytes(), binary
        done = subprocess.run([*old_system, binary], env=trace, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert all(path.startswith(allowed) for path in re.findall(r"=> (\S+)", done.stdout))
        unbound = [line for line in done.stderr.splitlines() if not re.search(r": _?Py", line)]
        assert not unbound, binary
    (licenses,) = (path for path in tmp_path.rglob("libstdcxx") if path.is_dir())
    assert (licenses.parent / "libstemmer0d.txt").exists()


def test_the_command_ranks(command, old_system):
    assert best_of(run(*old_system, command, *RANK_BLOG)) == BEST
    assert best_of(run(command, *RANK_BLOG, env={})) == BEST
    run(*old_system, command, "test", "examples")


@pytest.mark.parametrize(
    ("model", "saved"),
    [
        pytest.param("tensorflow/models/keras2", "../keras2.npz", id="FarmHash"),
        pytest.param("recorded/keras2_towers_h5/model", "../case.npz", id="HDF5"),
        pytest.param("recorded/keras3_towers_keras/model", "../case.npz", id="zip"),
    ],
)
def test_the_command_imports(command, old_system, tmp_path, model, saved):
    path = ROOT / "testdata" / model
    verify = ["--verify", os.path.normpath(path / saved)]
    assert "worst difference" in run(
        *old_system, command, "import", path, "--to", tmp_path, *verify
    )


def test_the_command_reads_flatbuffers(command, old_system, tmp_path):
    model = "testdata/recorded/catboost_queryrmse_cbm/model"
    assert "output prediction" in run(*old_system, command, "import", model, "--to", tmp_path)


@pytest.mark.parametrize(
    ("flags", "word", "stem"), [([], "ponies", "pony"), (["--stem", "german"], "katzen", "katz")]
)
def test_the_command_stems(command, old_system, flags, word, stem):
    query = ["query", "examples/hybrid", "--profile", "lexical", "--set", f"query={word}"]
    assert re.search(rf"\b{stem}\b", run(*old_system, command, *query, *flags))


def test_the_command_knows_the_terminal(command, tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"6 * 7\n:quit\n")
    environment = {"TERM": "xterm", "HOME": str(tmp_path)}
    done = subprocess.run(
        [command, "eval"], stdin=terminal, env=environment, capture_output=True, timeout=60
    )
    assert b"42" in done.stdout
    assert done.stderr == b""


def test_the_command_checks_certificates_by_the_systems_authorities(command, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
    run(*request, "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        url = f"https://127.0.0.1:{server.server_port}"
        deploy = [command, "deploy", "examples/hybrid", "--name", "hybrid", "--to", url]
        done = subprocess.run(deploy, cwd=ROOT, capture_output=True, text=True)
        server.shutdown()
    # Without a file of authorities, it would not get as far as judging the certificate.
    assert "name its authority with --cacert" in done.stderr


@pytest.mark.parametrize("wheel", WHEELS, ids=lambda path: path.name)
def test_the_wheel_ranks(wheel, old_system, tmp_path):
    audit = " ".join(run(TOOLS / "bin/auditwheel", "show", wheel).split())
    minor = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', audit)
    assert minor and int(minor[1]) <= 28, audit

    version = "3." + wheel.name.split("-")[2].removeprefix("cp3")
    run(CACHE / f"portable-python-{version}/bin/python", "-m", "venv", tmp_path)
    python = tmp_path / "bin/python"
    run(python, "-m", "pip", "install", wheel)
    assert best_of(run(tmp_path / "bin/rankex", *RANK_BLOG)) == BEST

    load = f"import ctypes; ctypes.CDLL('{SYSTEM_LIBSTDCXX}', ctypes.%s)"
    for start, first in [
        # NumPy takes libstdc++ from the system.
        ([*old_system[:-1], f"{old_system[-1]}:{TOOLS}/lib", python], ""),
        ([python], load % "RTLD_LOCAL"),
        ([python], load % "RTLD_GLOBAL"),
    ]:
        name, score = run(*start, "-c", first + RANK_BLOG_IN_PYTHON).split()
        assert (name, float(score)) == BEST


def test_the_zip_ranks_on_a_node(command):
    reader = json.loads((ROOT / "examples/blog/query.json").read_text())["input.query(reader)"]
    rankex = {"application": "blog", "profile": "neural", "inputs": {"reader": reader}}
    with cluster(1, ["-XX:TieredStopAtLevel=1"]) as (node,):
        call = node.client()
        run(command, "deploy", "examples/blog", "--to", node.url, "--name", "blog")
        call("PUT", "/posts", run(command, "mapping", "examples/blog"))
        assert not call("POST", "/posts/_bulk?refresh", run(command, "bulk", *BLOG))["errors"]
        hit = call("POST", "/posts/_search", {"rescore": {"rankex": rankex}})["hits"]["hits"][0]
        assert (hit["_id"], hit["_score"]) == BEST
