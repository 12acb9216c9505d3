"""Each spelling that Vespa gets wrong, before and after the passes that rewrite it."""

import json

import numpy as np
import pytest
from conftest import Refused, rankex

VECTOR = "tensor(d0[3])"
T = [2.0, -3.0, 5.0]
# The function `s` is 2, `twice` and `total` are 4, and `t` is T.
SPELLINGS = {
    "s - 1 - 2": -1,
    "s / 2 / 4": 0.25,
    "s + 1e17 - 1e17": 0,
    "reduce(t * 0, count)": 3,
    "min(s, 1 / 0)": 2,
    "s && twice": 1,
    "0 * s || twice": 1,
    "3 * (s in [2])": 3,
    "if(total in [4, 5], s, twice)": 2,
    "-(-s)": 2,
    "!(!s)": 1,
    "reduce(30 / t, sum)": 11,
    "reduce(3 < t * 1, sum)": 1,
    "reduce(isNan(min(sqrt(t), 6)), sum)": 1,
    "reduce(tensor(d0[3])(3 ^ d0), sum) + s": 15,
    "reduce(tensor(d0[3])(t{d0:(d0 - 2)}), sum)": 2,
    "twice * 3 + twice": 16,
    "s + tree": 22,
    '(s == "}}") + s': 2,
}
HELPERS = {
    "s": "t{d0:0}",
    "twice": "2 * s",
    "total": "reduce(t, sum)",
    "tree": "if(twice < 3, 10, 20) + if(s < 1, 100, 0)",
}


def profile(name, expression):
    functions = {"t": "query(t)", **HELPERS, "y": expression}
    body = "".join(f"function {f}() {{\nexpression: {text}\n}}\n" for f, text in functions.items())
    return f"rank-profile {name} {{\ninputs {{\nquery(t) {VECTOR}\n}}\n{body}}}\n"


@pytest.mark.parametrize("expression", SPELLINGS)
def test_is_wrong_as_typed_and_right_once_imported(app, tmp_path, expression):
    row = {"query(t)": (VECTOR, T)}
    app.declare()
    app.write("schemas/doc/typed.profile", profile("typed", expression))
    try:
        as_typed = app.evaluate("typed", ["y"], [row])[0][0]
    except (Refused, AssertionError):
        as_typed = np.nan
    assert as_typed != SPELLINGS[expression]
    (app.folder / "schemas/doc/typed.profile").unlink()

    # The same profile as a folder that an import could have written.
    def port(name, kind, shape):
        dimensions = ["d0"] * len(shape)
        return dict(
            name=name,
            identifier=name,
            data_type="float64",
            shape=shape,
            dimensions=dimensions,
            type=kind,
        )

    manifest = {"format": "rankex-model", "version": 2, "profile": "typed", "files": {}}
    manifest |= {"inputs": [port("t", VECTOR, [3])], "outputs": [port("y", "double", [])]}
    manifest |= {empty: [] for empty in ("warnings", "checks", "constants", "strings")}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "typed.profile").write_text(profile("typed", expression))
    rankex("import", tmp_path, "--into", app.folder, "--name", "m", "--input", "t=query(t)")
    assert app.evaluate("m", ["m_y"], [row])[0][0] == SPELLINGS[expression]
