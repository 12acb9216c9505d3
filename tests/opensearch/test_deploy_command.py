"""`rankex deploy` against a small server that stands in for a secured cluster."""

import base64
import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from harness import RANKEX

ANSWER = {
    "acknowledged": True,
    "version": 3,
    "profiles": [{"name": "doc.p\u001b[0m", "features": [{"name": "bm25(title)"}]}],
}


class Guard(BaseHTTPRequestHandler):
    def do_PUT(self):
        self.server.seen = (self.path, self.rfile.read(int(self.headers["Content-Length"])))
        known = self.headers["Authorization"] == "Basic " + base64.b64encode(b"ann:p:w").decode()
        body = json.dumps(ANSWER).encode() if known else b"Unauthorized"
        self.send_response(200 if known else 401)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "security/key.pem"
    key.parent.mkdir()
    command = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), Guard) as running:
        running.socket = context.wrap_socket(running.socket, server_side=True)
        threading.Thread(target=running.serve_forever).start()
        yield running
        running.shutdown()


def test_tls_passwords_and_which_files_are_sent(server, tmp_path):
    files = {
        "schemas/doc.sd": """schema doc { document doc {}
            rank-profile p {
              constants { c tensor(x[1]): file: "my tables/c.json" }
              first-phase { expression: sum(constant(c)) }
            } }""",
        "my tables/c.json": "[12345]",
        "schemas/notes.txt": "private notes",
        "models/train.csv": "private data",
        "docs.jsonl": "private documents",
    }
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    url = f"https://127.0.0.1:{server.server_port}/"
    trust = ["--cacert", tmp_path / "certificate.pem"]

    def deploy(*flags, **variables):
        command = [RANKEX, "deploy", tmp_path, "--to", url, "--name", "a/b", *flags]
        environment = {"PATH": os.defpath, **variables}
        return subprocess.run(command, capture_output=True, text=True, env=environment, check=False)

    assert "name its authority with --cacert" in deploy("--user", "ann:p:w").stderr
    assert "401: give a valid --user" in deploy(*trust, "--user", "ann:wrong").stderr
    assert deploy("--insecure", "--user", "ann:p:w").returncode == 0
    done = deploy(*trust, "--user", "ann", RANKEX_PASSWORD="p:w")
    assert "as version 3" in done.stdout and "needs bm25(title)" in done.stdout
    assert "\u001b" not in done.stdout
    path, body = server.seen
    assert path == "/_plugins/_rankex/applications/a%2Fb"
    assert b"[12345]" in body and "sending my tables/c.json" in done.stderr
    assert b"private" not in body and b"PRIVATE KEY" not in body


class Odd(BaseHTTPRequestHandler):
    def do_PUT(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        status, body = self.server.answer
        if status is None:
            self.rfile.read(1)  # Until the command gives up.
            return
        self.send_response(status)
        self.send_header("Location", "https://localhost/login")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((None, b""), "silent for 1 s"),
        ((200, b"<html><body>Welcome</body></html>"), "a web page"),
        ((200, b'{"profiles": 3}'), "not the plugin's answer"),
        ((200, b"[]"), "not the plugin's answer"),
        ((502, b""), "502: this is not the plugin's answer, but nothing"),
        ((302, b""), "redirects to https://localhost"),
    ],
)
def test_a_silent_server_and_odd_answers(tmp_path, answer, message):
    (tmp_path / "doc.sd").write_text("schema doc { document doc {} }")
    with HTTPServer(("127.0.0.1", 0), Odd) as server:
        server.answer = answer
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        command = [RANKEX, "deploy", tmp_path, "--to", url, "--name", "a", "--timeout", "1"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1 and message in done.stderr
