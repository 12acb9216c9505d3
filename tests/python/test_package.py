"""The Python package. `./check python` installs it and runs these from the root of the checkout."""

import importlib.util
import re
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import rankex


def test_the_examples_in_the_docs_run():
    blocks = re.findall(r"```python\n(.*?)```", Path("docs/python.md").read_text(), re.S)
    assert len(blocks) >= 4
    exec("\n".join(blocks), {})


def test_the_command_comes_with_the_package():
    command = Path(sys.executable).with_name("rankex")
    assert rankex.__version__ in subprocess.check_output([command, "--version"], text=True)


def test_arrays_are_shared_and_kept_alive():
    cells = np.arange(4, dtype=np.float32)
    assert np.shares_memory(rankex.Tensor(cells, "tensor<float>(x[4])").numpy(), cells)

    profile = rankex.Profile.from_expression(
        "sum(attribute(v))", {"attribute(v)": "tensor<float>(x[2])"}
    )
    column = np.ones((3, 2), np.float32)
    documents = rankex.Documents.from_columns(profile, {"v": column})
    column[1] = 5
    del column
    assert profile.score(documents).tolist() == [2, 10, 2]


@pytest.mark.parametrize(
    "column",
    [
        np.array([[1, 2], [3, 4]]),
        np.array([[1, 2], [3, 4]], ">f4"),
        np.array([[1, 3], [2, 4]], np.float32).T,
        [[1, 2], [3, 4]],
        ["[1, 2]", "[3, 4]"],
    ],
)
@pytest.mark.parametrize("cells", ["double", "float", "bfloat16", "int8"])
def test_any_array_is_converted(column, cells):
    types = {"attribute(v)": f"tensor<{cells}>(x[2])", "query(q)": f"tensor<{cells}>(x[2])"}
    profile = rankex.Profile.from_expression("attribute(v) * query(q)", types)
    documents = rankex.Documents.from_columns(profile, {"v": column})
    values = profile.evaluate(documents, rankex.Query(inputs={"q": np.array([1, 10])}))
    assert [value.numpy().tolist() for value in values] == [[1, 20], [3, 40]]


def test_a_string_column_is_text_even_where_it_spells_a_number():
    schema = """schema s { document s { field zip type string { indexing: attribute } }
      rank-profile default { first-phase {
        expression: (attribute(zip) == "10115") + 2 * (attribute(zip) == "") } } }"""
    profile = rankex.Application({"schemas/s.sd": schema}).compile()
    zips = ["10115", 10115, "E1", None]
    from_feed = rankex.Documents.read([{"zip": one} for one in zips], profile)
    for documents in (from_feed, rankex.Documents.from_columns(profile, {"zip": zips})):
        assert profile.score(documents).tolist() == [1, 1, 0, 2]
    with pytest.raises(rankex.Error, match="zip: expected a string"):
        rankex.Documents.from_columns(profile, {"zip": [10115.0]})


def test_a_query_takes_any_array():
    profile = rankex.Profile.from_expression("query(q)", {"query(q)": "tensor<float>(x[2],y[2])"})
    documents = rankex.Documents.from_columns(profile, {"row": [0]})
    cells = np.array([[1, 2], [3, 4]], np.float32)
    unaligned = np.frombuffer(b"-" + cells.tobytes(), np.float32, offset=1).reshape(2, 2)
    others = [cells.astype(dtype) for dtype in (">f4", "i4", "f8", object)]
    for array in [cells, np.asfortranarray(cells), cells[None], unaligned, *others]:
        (value,) = profile.evaluate(documents, rankex.Query(inputs={"q": array}))
        assert value.numpy().tolist() == [[1, 2], [3, 4]]
    with pytest.raises(rankex.Error, match="expected the shape"):
        profile.evaluate(documents, rankex.Query(inputs={"q": cells.ravel()}))


def test_sparse_tensors_are_dicts():
    types = {"attribute(m)": "tensor(k{},x[2])", "s": "tensor(k{})"}
    profile = rankex.Profile.from_expression("attribute(m) * s", types)
    documents = rankex.Documents.from_columns(profile, {"m": [{"é": np.array([1, 2])}, {}]})
    first, second = profile.evaluate(documents, rankex.Query(supplied={"s": [{"é": 3}, {}]}))
    assert first.to_dict()["é"].tolist() == [3, 6]
    assert second.to_dict() == {}
    assert first.difference({"é": [3, 7]}) == '{k:"é",x:1}: expected 7, but got 6'


def test_errors_carry_our_messages():
    with pytest.raises(rankex.Error, match="cannot join dimension d0"):
        rankex.evaluate("a * b", a=[1, 2], b=[1, 2, 3])
    with pytest.raises(rankex.Error, match=r"expected the shape \(2, 3\)"):
        rankex.Tensor(np.zeros((3, 2)), "tensor(x[2],y[3])")
    with pytest.raises(rankex.Error, match="schemas/a.sd:1:10: this { is never closed"):
        rankex.Application({"schemas/a.sd": "schema a {"})
    profile = rankex.Profile.from_expression("x")
    documents = rankex.Documents.from_columns(profile, {"x": [1]})
    with pytest.raises(rankex.Error, match="whole numbers from 0"):
        profile.score(documents, rankex.Query(candidates=[-1]))
    with pytest.raises(TimeoutError):
        profile.score(documents, rankex.Query(timeout=0))


def test_bad_documents_can_be_skipped():
    profile = rankex.Application("examples/trees").compile("trees")
    feed = [{"price": 1}, {"price": "dear"}]
    with pytest.raises(rankex.Error, match=":2: field price"):
        rankex.Documents.read(feed, profile)
    documents = rankex.Documents.read(feed, profile, skip_bad=True)
    assert (len(documents), len(documents.skipped)) == (1, 1)


def test_a_written_model_gives_the_same_values(tmp_path):
    model = rankex.Model("examples/blog/models/blog")
    inputs = {port.name: np.full((2, 128), 0.1, np.float32) for port in model.inputs}
    model.write(tmp_path / "imported")
    (expected,) = model.run(inputs).values()
    (again,) = rankex.Model(tmp_path / "imported").run(inputs).values()
    assert expected.shape == (2, 1)
    assert again.tolist() == expected.tolist()


def test_options_and_limits_reach_the_engine():
    path, rows = "examples/trees/models/purchase.json", np.array([[1.0, 0.8, 4.5]])
    margin = rankex.Model(path, raw_margin=True).run(features=rows)["prediction"]
    assert np.allclose(
        1 / (1 + np.exp(-margin)), rankex.Model(path).run(features=rows)["prediction"]
    )
    with pytest.raises(rankex.Error, match="limit"):
        rankex.Application("examples/blog", limits={"cells": 10}).compile("neural")
    with pytest.raises(rankex.Error, match="limit"):
        rankex.Model(path, max_model_bytes=100)
    with pytest.raises(rankex.Error, match="no limit 'cell'"):
        rankex.Profile.from_expression("1", limits={"cell": 10})


def test_a_misspelt_input_gets_a_warning():
    profile = rankex.Profile.from_expression("query(boost) * attribute(a)")
    documents = rankex.Documents.from_columns(profile, {"a": [2]})
    assert profile.score(documents, rankex.Query(inputs={"input.query(boost)": 3})) == [6]
    with pytest.warns(UserWarning, match="did you mean 'boost'"):
        profile.score(documents, rankex.Query(inputs={"bosot": 3}))
    with pytest.warns(UserWarning, match="did you mean 'hits'"):
        profile.rank(documents, {"hist": 3})


def test_other_threads_run_during_a_call(tmp_path):
    # Reading from a pipe blocks until this thread writes to it, which takes the GIL.
    pipe = tmp_path / "pipe"
    subprocess.check_call(["mkfifo", pipe])
    profile = rankex.Application("examples/trees").compile("trees")
    read = []
    thread = threading.Thread(target=lambda: read.append(rankex.Documents.read(pipe, profile)))
    thread.start()
    pipe.write_text('{"price": 1}')
    thread.join()
    assert len(read[0]) == 1


USE = {
    "rankex": "import rankex; rankex.Model('examples/blog/models/blog'); "
    "rankex.Model('testdata/onnx/lookup.onnx', shapes={'ids': [1, 8]})",
    "tensorflow": "import tensorflow as tf; tf.saved_model.load('examples/blog/models/blog')",
    "onnxruntime": "import onnxruntime as rt; rt.InferenceSession('testdata/onnx/lookup.onnx')",
}


@pytest.mark.parametrize("other", ["tensorflow", "onnxruntime"])
@pytest.mark.parametrize("we_go_first", [True, False])
def test_shares_a_process_with_other_runtimes(other, we_go_first):
    if importlib.util.find_spec(other) is None:
        pytest.skip(f"{other} is not installed")
    order = ["rankex", other, "rankex"] if we_go_first else [other, "rankex", other]
    subprocess.run([sys.executable, "-c", "\n".join(USE[name] for name in order)], check=True)
