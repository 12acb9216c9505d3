"""The models of testdata/recorded, imported and then scored by Vespa as their libraries did."""

import gzip
import json

import numpy as np
import pytest
from conftest import ROOT, rankex
from test_models import scalar

RECORDED = ROOT / "testdata/recorded"
# Those others need input transforms or 64-bit ids, which Vespa leaves to the feeder.
CASES = sorted(path.name for path in RECORDED.iterdir() if "preprocessing" not in path.name)
CATEGORY_COLUMNS = (1, 4, 5)


def with_hashes(name, inputs):
    """CatBoost's categories as their hashes, which the JSON form of the model lists."""
    model = json.loads(
        gzip.decompress((RECORDED / f"{name.rpartition('_')[0]}_json/model").read_bytes())
    )
    hashes = {one["value"]: one["hash"] for one in model["features_info"]["cat_features_hash"]}
    columns = list(inputs["features"].T if "features" in inputs else inputs.values())
    for at in CATEGORY_COLUMNS:
        columns[at] = [hashes[x if isinstance(x, str) else str(int(x))] for x in columns[at]]
    return {"features": np.stack(columns, 1)}


@pytest.mark.parametrize("name", CASES)
def test_a_recorded_model(app, tmp_path, name):
    recorded = np.load(RECORDED / name / "case.npz")
    inputs, outputs = (
        {key.partition("/")[2]: recorded[key] for key in recorded if key.startswith(side)}
        for side in ("inputs", "outputs")
    )
    flags = []
    if name.startswith("catboost"):
        inputs, flags = with_hashes(name, inputs), ["--category-codes"]
    for key, array in inputs.items():
        flags.append(f"--shape={key}={'x'.join(map(str, (1, *array.shape[1:])))}")
    rankex("import", RECORDED / name / "model", "--to", tmp_path / "m", *flags)
    app.declare()
    if (tmp_path / "m/constants").exists():
        (tmp_path / "m/constants").rename(app.folder / "constants")
    app.write("schemas/doc/m.profile", (tmp_path / "m/m.profile").read_text())

    manifest = json.loads((tmp_path / "m/manifest.json").read_text())
    rows = [{} for _ in next(iter(inputs.values()))]
    for port in manifest["inputs"]:
        for row, cells in zip(rows, inputs[port["name"]], strict=True):
            if "identifier" in port:
                cells = scalar(cells)[1] if isinstance(cells, str) else cells
                row[f"query({port['identifier']})"] = (port["type"], cells)
    results = app.evaluate("m", [port["identifier"] for port in manifest["outputs"]], rows)
    for at, port in enumerate(manifest["outputs"]):
        expected = outputs[port["name"]]
        got = np.reshape([row[at] for row in results], expected.shape)
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-4 if "keras" in name else 1e-6)
