"""Vespa's own jars, behind the Java programs here. scripts/check-vespa sets the class path."""

import json
import os
import re
import select
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
RANKEX = os.environ.get("RANKEX", ROOT / "build/rankex")
SERVICES = """<services version="1.0">
  <container id="search" version="1.0"><search/></container>
  <content id="store" version="1.0">
    <redundancy>1</redundancy>
    <documents><document type="{}" mode="index"/></documents>
    <nodes><node hostalias="node1" distribution-key="0"/></nodes>
  </content>
</services>
"""


class Refused(Exception):
    pass


def rankex(*arguments, status=0):
    done = subprocess.run([RANKEX, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout


def java(name):
    command = ["java", "-XX:+UseSerialGC", Path(__file__).with_name(name)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        yield run
        run.kill()


def ask(process, request):
    print(json.dumps(request), file=process.stdin, flush=True)
    assert select.select([process.stdout], [], [], 300)[0], "Vespa does not answer"
    return json.loads(process.stdout.readline())


class Application:
    def __init__(self, folder, process):
        self.folder = folder
        self.process = process

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def declare(self, fields=None, profiles=""):
        """The schema `doc`, with an attribute of each of these names and types."""
        document = "".join(
            f"field {name} type {kind} {{\nindexing: attribute\n}}\n"
            for name, kind in (fields or {}).items()
        )
        self.write(
            "schemas/doc.sd", f"schema doc {{\ndocument doc {{\n{document}}}\n{profiles}}}\n"
        )

    def manifest(self, profile):
        return json.loads(
            next(self.folder.glob(f"constants/*.{profile}.manifest.json")).read_text()
        )

    def evaluate(self, profile, functions, rows):
        """For each row, the cells of each function. A row has each feature's type and cells."""
        self.write("services.xml", SERVICES.format(next(self.folder.glob("schemas/*.sd")).stem))
        request = {
            "application": str(self.folder),
            "profile": profile,
            "functions": functions,
            "rows": [{name: spell(*value) for name, value in row.items()} for row in rows],
        }
        answer = ask(self.process, request)
        if answer["error"]:
            raise Refused(answer["error"])
        self.derived = "\n".join(answer["properties"].values())
        # A content node would take either for the name of a feature.
        assert not re.search(r"\b(Infinity|NaN)\b", self.derived)
        return [[np.array(cells, float) for cells in row] for row in answer["rows"]]


def spell(kind, cells):
    return {"type": kind, "cells": [json.dumps(float(cell)) for cell in np.ravel(cells)]}


@pytest.fixture(scope="session")
def vespa():
    yield from java("Deployer.java")


@pytest.fixture
def app(vespa, tmp_path):
    return Application(tmp_path / "app", vespa)
