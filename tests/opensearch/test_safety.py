"""No score, input or expression harms a node or the merge."""

import threading
import time

import pytest
from harness import APPLICATIONS, as_float, first_phase, refused, schema, scores

from opensearch.cluster import Refused

LOWEST = as_float(-1e30)
# One instruction of many seconds, for each document.
SLOW = "sum(join(tensor(x[40000])(x + attribute(n)), tensor(y[40000])(y), f(a, b)(sin(a * b))))"


@pytest.fixture(scope="module", autouse=True)
def numbers(site):
    site.create("numbers", {"n": {"type": "double"}}, {str(n): {"n": n} for n in range(1, 4001)})


def first(count):
    """Matches the documents 1 to `count`, with n as the score."""
    query = {"range": {"n": {"lte": count}}}
    return {"script_score": {"query": query, "script": {"source": "doc['n'].value"}}}


@pytest.mark.parametrize("odd", ["0 / 0", "1 / 0", "-1 / 0", "-1e300"])
def test_a_score_that_is_not_finite_ranks_last(site, odd):
    rankex = {"expression": f"if(attribute(n) > 10, {odd}, -attribute(n))"}
    found = scores(site.search("numbers", rankex, query=first(40), size=12))
    assert found[:10] == [(str(n), -n) for n in range(1, 11)]
    assert [score for _, score in found[10:]] == [LOWEST] * 2


def test_a_search_keeps_its_pipeline(site):
    hidden = {"filter_query": {"query": {"term": {"n": 3}}}}
    pipeline = {"request_processors": [hidden]}
    site.call("PUT", "/_search/pipeline/three", pipeline)
    rankex = {"expression": "attribute(n)"}
    for named in (
        {"options": "search_pipeline=three"},
        {"search_pipeline": "three"},
        {"search_pipeline": pipeline},
    ):
        assert scores(site.search("numbers", rankex, **named)) == [("3", 3)]
    with refused(400, "absent"):
        site.search("numbers", rankex, options="search_pipeline=absent")


def test_a_huge_score_stays_a_number(site):
    assert scores(site.search("numbers", {"expression": "1e300"}, size=1))[0][1] == -LOWEST


def test_hits_outside_the_windows_stay_below_all_of_them(site):
    rankex = {"expression": "-attribute(n) ^ 9"}
    answer = site.search("numbers", rankex, window=3, query=first(60), size=60, explain=True)
    found = scores(answer)
    assert len(found) == 60
    assert all(score == as_float(-(int(key) ** 9)) for key, score in found[:12])
    assert all(score < LOWEST for _, score in found[12:])
    rest = [int(key) for key, _ in found[12:]]
    assert rest == sorted(rest, reverse=True)
    assert "not ranked" in answer["hits"]["hits"][-1]["_explanation"]["description"]


@pytest.mark.parametrize("global_phase", ["", "global-phase {\nexpression: firstPhase\n}"])
def test_drop_limits(site, global_phase):
    profile = first_phase("attribute(n)", more="rank-score-drop-limit: 38")
    site.put("drops", schema(profile.rstrip("}\n") + f"\n}}\n{global_phase}\n}}"))
    rankex = {"application": "drops"}
    answer = site.search("numbers", rankex, query=first(40))
    assert scores(answer) == [("40", 40), ("39", 39)]
    assert answer["hits"]["total"]["value"] == 2
    nothing = {"total": {"value": 0, "relation": "eq"}, "max_score": None, "hits": []}
    assert site.search("numbers", rankex, query=first(30), explain=True)["hits"] == nothing
    assert site.search("numbers", rankex, query=first(0))["hits"] == nothing
    assert site.search("numbers", rankex, window=2, query=first(30))["hits"]["hits"] == []
    nodes = site.call("GET", "/_nodes/stats/indices/search")["nodes"].values()
    assert all(node["indices"]["search"]["open_contexts"] <= 4 for node in nodes)


@pytest.mark.parametrize(
    ("rankex", "message"),
    [
        ({}, "needs an application"),
        ({"expression": "1", "profil": "p"}, "but not [profil]"),
        ({"expression": "1", "inputs": [1]}, "must be an object"),
        ({"expression": {"a": 1}}, "must be a single value"),
        ({"expression": "1 +* 2"}, "<expression>:1:4"),
        ({"expression": "1\0 + 2"}, "NUL"),
        ({"expression": "attribute(m)"}, "has no field m"),
        ({"expression": "tensor(x[2]):[1,2]"}, "must be a number"),
        ({"expression": "sum(query(q))", "inputs": {"q": [1, 2]}}, "must give its type"),
        ({"expression": "(" * 100_000 + "1" + ")" * 100_000}, "nest more than 20000 deep"),
        ({"expression": "(" * 19_000 + "1" + ")" * 19_000}, "than the thread's stack allows"),
        ({"expression": "sum(tensor(x[100000],y[100000],z[100000])(1))"}, "too many cells"),
        ({"expression": "1", "parameters": {"ranking.rerankCount": -1}}, "not negative"),
        ({"application": "nobody"}, "there is no rankex application [nobody]"),
        ({"application": "typed", "version": 99}, "has no version 99"),
        ({"application": "typed", "profile": "defalt"}, "defalt"),
        ({"application": "typed", "inputs": {"q": [1, 2, 3]}}, "query(q)"),
        ({"application": "typed", "parameters": {"ranking.profile": "p"}}, "cannot be set here"),
    ],
)
def test_bad_input_is_answered_with_400(site, rankex, message):
    inputs = "rank-profile default {\ninputs {\nquery(q) tensor(x[2])\n}\n"
    site.put("typed", schema(inputs + "first-phase {\nexpression: sum(query(q))\n}\n}"))
    with refused(400, message):
        site.search("numbers", rankex)


def test_deep_nesting_fits_a_search_thread(site):
    rankex = {"expression": "(" * 990 + "attribute(n)" + " + 1)" * 990}
    assert scores(site.search("numbers", rankex, query=first(5), size=1, explain=True)) == [
        ("5", 995)
    ]


def test_a_long_chain_of_functions_is_explained(site):
    chain = "".join(f"function f{i}() {{\nexpression: f{i + 1} + 1\n}}\n" for i in range(2000))
    last = "function f2000() {\nexpression: attribute(n)\n}\n"
    site.put("chain", schema(f"rank-profile default {{\n{chain}{last}}}"))
    rankex = {"application": "chain", "expression": "f0"}
    answer = site.search("numbers", rankex, query=first(1), explain=True)
    assert scores(answer) == [("1", 2001)]


def test_an_empty_window_ranks_nothing(site):
    found = scores(site.search("numbers", {"expression": "attribute(n)"}, window=0, query=first(2)))
    assert [key for key, score in found if score < LOWEST] == ["2", "1"]


def test_it_must_be_the_last_rescorer(site):
    with refused(400, "must be the last"):
        site.call("POST", "/numbers/_search", {"rescore": [{"rankex": {"expression": "1"}}] * 2})


@pytest.mark.parametrize("route", ["constant", "expression", "model"])
def test_an_application_reads_no_file_of_the_node(site, route):
    outside = site.nodes[0].folder / "tmp"
    (outside / "secret.json").write_text('{"values": [42]}')
    (outside / "secret.expression").write_text("42")
    for path in (f"{outside}/secret", f"../../../../../..{outside}/secret", "../secret"):
        text = {
            "constant": "rank-profile default {\nconstants {\n"
            f"c tensor(x[1]): file: {path}.json\n}}\n"
            "first-phase {\nexpression: sum(constant(c))\n}\n}",
            "expression": first_phase(f"file: {path}"),
            "model": first_phase(f'xgboost("{path}.json")'),
        }[route]
        with pytest.raises(
            Refused, match="400.*(leads out of the application|has no file|no model)"
        ):
            site.put("prying", schema(text))
    with refused(400, "leads out of the application"):
        site.call("PUT", f"{APPLICATIONS}/prying", {"files": {"../x.sd": schema("")}})


def test_the_circuit_breaker_counts_and_bounds_native_memory(site):
    def breakers():
        nodes = site.call("GET", "/_nodes/stats/breaker")["nodes"].values()
        return {node["name"]: node["breakers"]["rankex"] for node in nodes}

    def limit(size):
        site.call("PUT", "/_cluster/settings", {"transient": {"breaker.rankex.limit": size}})

    # 72 MB, which the sort needs whole.
    hungry = {"expression": "sum(cell_order(tensor(x[9000000])(x + attribute(n)), max))"}
    limit("60mb")
    try:
        with refused(429, "circuit_breaking_exception", "[rankex]"):
            site.search(
                "numbers", hungry, query=first(1), options="allow_partial_search_results=false"
            )
        assert sum(breaker["tripped"] for breaker in breakers().values()) > 0
        assert scores(site.search("numbers", {"expression": "2"}, query=first(1))) == [("1", 2)]
        counted = {node["name"]: node["native_bytes"] for node in site.stats()}
        assert {name: one["estimated_size_in_bytes"] for name, one in breakers().items()} == counted
        assert all(0 < size < 30 << 20 for size in counted.values())
        limit("1kb")
        with refused(429):
            site.put("starved", schema(first_phase("1")))
    finally:
        limit(None)
    with refused(404):
        site.call("GET", f"{APPLICATIONS}/starved")


@pytest.mark.parametrize(
    "slow", [SLOW, SLOW.replace("attribute(n)", "1")], ids=["ranking", "compiling"]
)
def test_a_timeout_stops_native_work(site, slow):
    ranked = site.total("windows")
    answer = site.search("numbers", {"expression": slow}, timeout="300ms")
    assert answer["timed_out"] and site.total("timeouts") > 0
    assert [score < LOWEST for _, score in scores(answer)] == [True] * 10
    with refused(504, "deadline"):
        site.search(
            "numbers",
            {"expression": slow},
            timeout="300ms",
            options="allow_partial_search_results=false",
        )
    assert site.total("windows") == ranked


def test_cancelling_stops_native_work(site):
    ranked = site.total("windows")
    outcome = []

    def search():
        try:
            outcome.append(
                site.search("numbers", {"expression": SLOW}, call=site.nodes[0].client())
            )
        except Refused as error:
            outcome.append(error)

    thread = threading.Thread(target=search)
    thread.start()
    running = "/_tasks?actions=indices:data/read/search*query*&group_by=none"
    while not any(
        task["running_time_in_nanos"] > 5e8 for task in site.call("GET", running)["tasks"]
    ):
        assert thread.is_alive()
        time.sleep(0.1)
    site.call("POST", "/_tasks/_cancel?actions=indices:data/read/search&wait_for_completion=true")
    thread.join()
    assert "cancelled" in str(outcome[0])
    assert site.total("cancellations") > 0 and site.total("windows") == ranked
