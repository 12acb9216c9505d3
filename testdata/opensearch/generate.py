"""Stores what a released plugin leaves on a node's disk, for every later one to open.

    python3 -m testdata.opensearch.generate RELEASED.zip NAME

writes NAME.tar.xz, the node's data folder, and NAME.json, some requests with their answers.
"""

import argparse
import json
import tarfile
from pathlib import Path
from typing import Any

from opensearch.cluster import Client, cluster

APPLICATION = "/_plugins/_rankex/applications/shop"
SHAPES: dict[str, tuple[str, list[Any]]] = {
    "dense": ("(x[2],y[2])", [[1, 2, 3, 4], [[-5, 0], [7, 100]]]),
    "sparse": ("(k{})", [{"a": 1, 'é😀"\n': 2, "": 3}, {"0": 1, "007": 2, "2147483648": 4}]),
    "pairs": ("(j{},k{})", [{"cells": [{"address": {"j": "a", "k": "1"}, "value": 5}]}] * 2),
    "mixed": ("(k{},x[2])", [{"a": [1, 2], "9": [3, 4]}, {"blocks": {}}]),
}
TENSORS = {
    f"{shape}_{cell}": (f"tensor<{cell}>{dimensions}", values)
    for shape, (dimensions, values) in SHAPES.items()
    for cell in ("double", "float", "bfloat16", "int8")
}


def files(factor: int) -> dict[str, str]:
    fields = "\n".join(
        f"field {name} type {kind} {{ indexing: attribute }}" for name, (kind, _) in TENSORS.items()
    )
    schema = f"""schema item {{
        document item {{
            field price type double {{ indexing: attribute }}
            {fields}
        }}
        rank-profile default {{
            constants {{
                weights tensor(x[2]): file: constants/weights.json
            }}
            first-phase {{
                expression: attribute(price) + sum(attribute(dense_float) * constant(weights))
            }}
            match-features: {" ".join(f"attribute({name})" for name in TENSORS)}
        }}
    }}"""
    weights = json.dumps({"values": [factor, 0.5]})
    return {"schemas/item.sd": schema, "constants/weights.json": weights}


def fill(call: Client, index: str, source: dict[str, Any]) -> None:
    properties = {
        name: {"type": "rankex_tensor", "tensor_type": kind} for name, (kind, _) in TENSORS.items()
    }
    mappings = {"properties": {"price": {"type": "double"}, **properties}, "_source": source}
    call("PUT", f"/{index}", {"settings": {"number_of_replicas": 0}, "mappings": mappings})
    documents = [
        {"price": i + 0.25, **{name: values[i] for name, (_, values) in TENSORS.items()}}
        for i in range(2)
    ]
    call.index(index, ((str(i), one) for i, one in enumerate([*documents, {"price": -1}])))
    call("POST", f"/{index}/_flush")


def record(call: Client) -> list[dict[str, Any]]:
    requests: list[tuple[str, Any]] = [(APPLICATION, None)]
    for index in ("whole", "slim"):
        for version in ({}, {"version": 1}):
            body = {"rescore": {"rankex": {"application": "shop", **version}}}
            requests.append((f"/{index}/_search?filter_path=hits", body))
    return [
        {"path": path, "body": body, "answer": call("GET", path, body)} for path, body in requests
    ]


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path)
    parser.add_argument("name")
    arguments = parser.parse_args()
    target = Path(__file__).with_name(arguments.name)
    with cluster(1, ["-XX:TieredStopAtLevel=1"], plugins=[arguments.zip]) as (node,):
        call = node.client()
        for factor in (1, 2):
            call("PUT", APPLICATION, {"files": files(factor)})
        fill(call, "whole", {})
        fill(call, "slim", {"excludes": list(TENSORS)})
        lines = ",\n".join(json.dumps(one, ensure_ascii=False) for one in record(call))
        Path(f"{target}.json").write_text(f"[\n{lines}\n]\n")
        node.stop()
        with tarfile.open(f"{target}.tar.xz", "w:xz") as archive:
            archive.add(node.folder / "data", ".", filter=without_owner)


if __name__ == "__main__":
    main()
