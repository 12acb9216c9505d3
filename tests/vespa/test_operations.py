"""Each recorded TensorFlow operation on numbers, as Vespa deploys and evaluates it."""

from collections import defaultdict

import numpy as np
import pytest
from conftest import ROOT, rankex


def read_cases():
    cases = defaultdict(dict)
    for key, array in np.load(ROOT / "testdata/tensorflow/ops.npz").items():
        cases[key.split("/")[0]][key] = array
    return {
        name: arrays
        for name, arrays in cases.items()
        if f"{name}/fails" not in arrays and all(a.dtype.kind not in "SU" for a in arrays.values())
    }


CASES = read_cases()
# Half is computed in float, so TensorFlow's result is the one that was rounded.
TOLERANCES = {"float16": 1e-3, "float32": 1e-4, "float64": 1e-4}


@pytest.mark.parametrize("name", CASES)
def test_gives_what_tensorflow_gave(app, name):
    arrays = CASES[name]
    app.declare()
    outputs = [f"--output={key}" for key in arrays if "/out" in key]
    rankex("import", "testdata/tensorflow/ops.pb", "--into", app.folder, "--name", "m", *outputs)
    manifest = app.manifest("m")
    inputs = [port for port in manifest["inputs"] if port.get("identifier")]
    if any("transform" in port for port in inputs):
        pytest.skip("Vespa must be fed the hashes")
    row = {f"query({port['identifier']})": (port["type"], arrays[port["name"]]) for port in inputs}
    row["random"] = ("double", 0.5)
    functions = [port["identifier"] for port in manifest["outputs"]]
    for port, cells in zip(
        manifest["outputs"], app.evaluate("m", functions, [row])[0], strict=True
    ):
        expected = arrays[port["name"]]
        without_padding = cells.reshape(port["shape"])[tuple(map(slice, expected.shape))]
        tolerance = TOLERANCES.get(expected.dtype.name, 0)
        np.testing.assert_allclose(
            without_padding, expected.astype(float), tolerance, tolerance / 10
        )
