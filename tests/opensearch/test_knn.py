"""Vectors that the k-NN plugin holds are tensors."""

import math
import random

import pytest
from harness import attributes, first_phase, refused, schema, scores, vector

# The plugin's zip lacks Faiss, which only building a graph needs.
GRAPHS = {"index.knn": True, "index.knn.advanced.approximate_threshold": -1}


def knn(dimension, data_type="float", **more):
    return {"type": "knn_vector", "dimension": dimension, "data_type": data_type, **more}


def method(engine, **more):
    return {"method": {"name": "hnsw", "engine": engine, **more}}


@pytest.mark.parametrize("engine", ["lucene", "faiss", "none"])
def test_floats_bytes_and_bits(site, engine):
    how = {} if engine == "none" else method(engine)
    mapping = {
        "floats": knn(5, **how),
        "bytes": knn(3, "byte", **how),
        "bits": knn(16, "binary", **how),
    }
    draw = random.Random(5)
    documents = {
        str(i): {
            "floats": vector(draw, 5),
            "bytes": [draw.randint(-128, 127) for _ in range(3)],
            "bits": [draw.randint(-128, 127) for _ in range(2)],
        }
        for i in range(30)
    }
    documents |= {f"bare{i}": {} for i in range(5)}
    index = f"knn_{engine}"
    site.create(index, mapping, documents, 2, settings=None if engine == "none" else GRAPHS)
    fields = attributes(
        floats="tensor<float>(d[5])", bytes="tensor<int8>(x[3])", bits="tensor<int8>(x[2])"
    )
    reads = site.total("source_reads")
    site.compare(index, fields, [f"attribute({name})" for name in mapping], documents)
    assert site.values(index, "attribute(bits){x:1}")["7"] == documents["7"]["bits"][1]
    assert site.total("source_reads") == reads
    site.compare(
        index,
        attributes(floats="tensor(x[5])"),
        ["attribute(floats)"],
        {
            key: {name: value for name, value in fields.items() if name == "floats"}
            for key, fields in documents.items()
        },
    )
    site.put(
        index,
        schema(first_phase("sum(attribute(floats))"), attributes(floats="tensor<float>(x[4])")),
    )
    with refused(400, "is tensor<float>(x[5]), but the schema has tensor<float>(x[4])"):
        site.search(index, {"application": index})


def test_the_nearest_neighbours_are_reranked(site):
    documents = {str(i): {"v": [i, 1]} for i in range(20)}
    site.create("near", {"v": knn(2, **method("lucene"))}, documents, 1, settings=GRAPHS)
    query = {"knn": {"v": {"vector": [0, 1], "k": 3}}}
    assert site.values("near", "sum(attribute(v))", query=query) == {"2": 3, "1": 2, "0": 1}


@pytest.mark.parametrize("keeps_source", [False, True])
def test_faiss_keeps_only_directions_for_cosines(site, keeps_source):
    index = f"cosines_{keeps_source}".lower()
    mapping = {"v": knn(2, **method("faiss", space_type="cosinesimil"))}
    settings = {**GRAPHS, "index.knn.derived_source.enabled": not keeps_source}
    site.create(index, mapping, {"a": {"v": [3, 4]}}, 1, settings=settings)

    def total(attribute):
        field = f"field v type tensor<float>(x[2]) {{\nindexing: attribute\n{attribute}\n}}"
        site.put(index, schema(first_phase("sum(attribute(v))"), field))
        return scores(site.search(index, {"application": index}))[0][1]

    assert math.isclose(total("attribute { distance-metric: angular }"), 1.4, rel_tol=1e-6)
    if keeps_source:
        assert total("") == 7
    else:
        with refused(400, "keeps its vectors only scaled to length 1"):
            total("")
