"""Deploying, switching and restarting."""

import base64
import itertools
import json
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import pytest
from harness import APPLICATIONS, ROOT, first_phase, refused, schema, scores, tensor, vector


@pytest.fixture(scope="module", autouse=True)
def items(site):
    draw = random.Random(3)
    documents = {
        str(n): {"n": n, "factors": vector(draw, 128), "words": {f"w{n % 7}": 1, f"only{n}": 2}}
        for n in range(40)
    }
    mapping = {"n": {"type": "double"}, "factors": tensor("tensor<float>(x[128])")}
    mapping["words"] = tensor("tensor<float>(k{})")
    site.create("items", mapping, documents, replicas=1)
    site.create("pair", mapping, documents, shards=2)


def stamped(number):
    """Every phase, and a feature, shows the version that it came from."""
    return schema(f"""rank-profile default {{
        function stamp() {{
            expression: {number}
        }}
        first-phase {{
            expression: 1000 * stamp + attribute(n)
        }}
        global-phase {{
            expression: firstPhase + 1000 * stamp
        }}
        match-features: stamp
    }}""")


def stamp_of(answer):
    """Fails unless all the hits are there, and from one version."""
    assert answer["_shards"]["failed"] == 0
    (stamp,) = {hit["fields"]["matchfeatures"][0]["stamp"] for hit in answer["hits"]["hits"]}
    assert scores(answer) == [(str(n), 2000 * stamp + n) for n in reversed(range(40))]
    return stamp


def serving(site, name, call=None, options="request_cache=true", **more):
    return stamp_of(
        site.search("items", {"application": name, **more}, size=40, options=options, call=call)
    )


@contextmanager
def load(site, name, nodes):
    """Searches without a pause, and gives the versions that each thread saw."""
    stop = Event()

    def search(node):
        call, seen = node.client(), []
        while not stop.is_set():
            seen.append(serving(site, name, call))
        return seen

    results = []
    with ThreadPoolExecutor(len(nodes)) as pool:
        futures = [pool.submit(search, node) for node in nodes]
        try:
            yield results
        finally:
            stop.set()
        results += [future.result() for future in futures]


def stored_parts(site):
    site.call("POST", "/.rankex-files/_refresh")
    return site.call("GET", "/.rankex-files/_count")["count"]


def test_list_roll_back_and_delete(site):
    for number in (1, 2, 3):
        answer = site.put("life", stamped(number))
        assert (answer["acknowledged"], answer["version"]) == (True, number)
        assert [serving(site, "life", node.client()) for node in site.nodes * 2] == [number] * 4
    (field,) = answer["profiles"][0]["fields"]
    assert (field["name"], field["type"], field["sources"]) == ("n", "double", ["n"])
    assert serving(site, "life", version=1) == 1

    def roll_back(options=""):
        assert site.call("POST", f"{APPLICATIONS}/life/_rollback{options}")["acknowledged"]
        return serving(site, "life")

    assert [roll_back(), roll_back()] == [2, 1]
    with refused(400, "no version before 1"):
        roll_back()
    with refused(404, "has no version 9"):
        roll_back("?version=9")
    assert [roll_back("?version=3"), roll_back("?version=1")] == [3, 1]

    # Old versions go, but not the one that was just in service.
    for number in range(4, 12):
        site.put("life", stamped(number))
        roll_back("?version=1")
    listed = site.call("GET", APPLICATIONS)["applications"]["life"]
    assert listed["active"] == 1
    assert [version["version"] for version in listed["versions"]] == [1, *range(3, 12)]

    parts = stored_parts(site)
    assert site.call("DELETE", f"{APPLICATIONS}/life")["acknowledged"]
    assert stored_parts(site) == parts - 10
    with refused(400, "there is no rankex application [life]"):
        serving(site, "life")
    with refused(404):
        site.call("DELETE", f"{APPLICATIONS}/life")


def test_what_does_not_compile_is_not_accepted(site):
    site.put("kept", stamped(1))
    parts = stored_parts(site)
    broken = schema(first_phase("1") + first_phase("attribute(m)", "other"))
    done = site.deploy(site.folder(broken), "kept")
    assert done.returncode == 1 and re.search(r"schemas/doc\.sd:\d+:\d+: .*no field m", done.stderr)
    with refused(400, "rank profile doc.other: schemas/doc.sd:", "no field m"):
        site.put("kept", broken)
    for body in ({}, {"files": []}, {"files": {"a": 1}}, {"files": {"a": {"hex": ""}}}):
        with refused(400, "expected"):
            site.call("PUT", f"{APPLICATIONS}/kept", body)
    with refused(400, "has no schema"):
        site.call("PUT", f"{APPLICATIONS}/kept", {"files": {}})
    with refused(400, "an application's name"):
        site.put("_x%20y", stamped(1))
    assert serving(site, "kept") == 1 and stored_parts(site) == parts


def test_files_of_several_parts_and_base64(site):
    text = schema("""rank-profile default {
        constants {
            c tensor(x[600000]): file: tables/größe.json
        }
        first-phase {
            expression: sum(constant(c))
        }
    }""")
    constant = json.dumps({"values": list(range(600_000))})
    site.serve(site.folder(text, {"tables/größe.json": constant, "models/empty": ""}), "large")
    encoded = {"base64": base64.b64encode(constant.encode()).decode()}
    site.call(
        "PUT",
        f"{APPLICATIONS}/large",
        {"files": {"schemas/doc.sd": text, "tables/größe.json": encoded}},
    )
    for version in (1, 2):
        found = scores(site.search("items", {"application": "large", "version": version}, size=40))
        assert [score for _, score in found] == pytest.approx([599_999 * 300_000] * 40, rel=1e-7)
    site.call("DELETE", f"{APPLICATIONS}/large")


def test_a_swap_under_load_fails_and_mixes_no_search(site):
    site.put("busy", stamped(1))
    with load(site, "busy", site.nodes * 2) as results:
        for number in range(2, 32):
            site.put("busy", stamped(number))
            assert serving(site, "busy") == number
    assert all(seen == sorted(seen) and len(set(seen)) > 5 for seen in results)


def resident_bytes(node):
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(re.search(r"RssAnon:\s*(\d+) kB", status)[1]) << 10


def live_heap_bytes(node):
    jcmd = node.installed / "lib/jvm/bin/jcmd"
    histogram = subprocess.check_output([jcmd, str(node.process.pid), "GC.class_histogram"])
    return int(histogram.split()[-1])


def test_native_memory_does_not_grow(site):
    folder = site.folders.mktemp("blog")
    shutil.copytree(ROOT / "examples/blog", folder, dirs_exist_ok=True)
    path = folder / "schemas/post.sd"
    words = "field words type tensor<float>(k{}) { indexing: attribute }\n        field title"
    profile = """rank-profile all inherits neural {
        inputs {
            query(words) tensor<float>(k{})
        }
        global-phase {
            rerank-count: 5
            expression: normalize_linear(firstPhase) + sum(query(words) * attribute(words))
        }
        match-features: firstPhase attribute(words)
    }"""
    path.write_text(
        path.read_text().replace("field title", words).rstrip("}\n") + f"}}\n{profile}\n}}"
    )
    labels = itertools.count()

    def search():
        inputs = {"reader": [1] * 128, "words": {"w1": 1, f"never seen before {next(labels)}": 1}}
        rankex = {"application": "steady", "profile": "all", "inputs": inputs}
        body = {"_source": False, "size": 3, "rescore": {"rankex": rankex}}
        return f"{{}}\n{json.dumps(body)}\n"

    def work(swaps):
        """With 100 searches after each swap."""
        for _ in range(swaps):
            site.serve(folder, "steady")
            for node in site.nodes:
                batch = "".join(search() for _ in range(50))
                answers = node.client()("POST", "/pair/_msearch", batch)["responses"]
                assert [len(scores(answer)) for answer in answers] == [3] * 50
        heap = sum(map(live_heap_bytes, site.nodes))
        resident = sum(map(resident_bytes, site.nodes))
        return site.total("native_bytes"), site.total("malloc_bytes"), resident, heap

    before = work(20)
    after = work(100)
    print(f"bytes counted, from malloc, resident and on the heap: {before}, then {after}")
    counted, allocated, resident, heap = (b - a for a, b in zip(before, after, strict=True))
    # On the two nodes, the 100 versions would be over 200 MB. What may differ is how many threads'
    # working memory is warm, and the JVM's own.
    assert counted < 4 << 20
    assert allocated < 16 << 20
    assert resident < 32 << 20
    assert heap < 64 << 20  # The index of files may be buffering.


def test_a_node_stops_and_restarts_while_replicas_serve(site):
    first, second = site.nodes
    site.put("lasting", stamped(1))
    first.wait_for(2)
    second.stop()
    first.wait_for(1, "red")  # Other tests have left indexes without replicas.
    assert serving(site, "lasting") == 1
    site.put("lasting", stamped(2))
    with load(site, "lasting", [first]) as results:
        second.start()
        second.wait_for(2)
    assert set(results[0]) == {2}
    assert serving(site, "lasting", second.client(), "preference=_only_local") == 2


def test_applications_outlast_a_restart_of_the_whole_cluster(site):
    site.put("whole", stamped(1))
    site.put("whole", stamped(2))
    before = site.call("GET", APPLICATIONS)
    for node in site.nodes:
        node.stop()
    for node in site.nodes:
        node.start()
    for node in site.nodes:
        node.wait_for(2)
    site.call = site.nodes[0].client()
    assert site.call("GET", APPLICATIONS) == before
    assert [serving(site, "whole"), serving(site, "whole", version=1)] == [2, 1]


def test_deleting_the_last_application_leaves_no_metadata(site):
    """A node without the plugin could not read it, and so could not join."""
    site.put("last", stamped(1))
    metadata = "/_cluster/state/metadata?filter_path=metadata.rankex"
    for name in site.call("GET", APPLICATIONS)["applications"]:
        assert site.call("GET", metadata) != {}
        site.call("DELETE", f"{APPLICATIONS}/{name}")
    assert site.call("GET", metadata) == {}
    assert site.put("last", stamped(2))["version"] == 1
    assert serving(site, "last") == 2
