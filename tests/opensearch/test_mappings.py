"""However an index maps a field, its attribute is what was fed, or the search is refused."""

import random

import pytest
from harness import as_float, attributes, first_phase, refused, schema, tensor

DERIVED_SOURCE = {"index.derived_source.enabled": True}


def of_type(kind, **more):
    return {"type": kind, **more}


def reading(names):
    return [f"attribute({name})" for name in names.split()]


def alias(path):
    return of_type("alias", path=path)


def test_aliases_copies_and_multi_fields(site):
    mapping = {
        "exact": of_type("double", copy_to=["copy", "rough_copy", "both"]),
        "rounded": of_type("scaled_float", scaling_factor=10, copy_to="both"),
        "v": tensor("tensor<float>(x[2])"),
        "title": of_type("text", fields={"raw": of_type("keyword", ignore_above=3)}),
        "kind": of_type("constant_keyword", value="post"),
        "labels": of_type("flat_object"),
        "copy": of_type("double"),
        "rough_copy": of_type("float"),
        "both": of_type("double"),
        "a": alias("exact"),
        "b": alias("rounded"),
        "c": alias("v"),
        "d": alias("title.raw"),
        "e": alias("both"),
    }
    fed = {"rounded": 2.57, "exact": 0.1, "v": [1, 2], "title": "long title"}
    site.create("aliased", mapping, {"full": fed, "bare": {}}, 2)
    fields = attributes(a="double", b="double", c="tensor<float>(x[2])", d="string", kind="string")
    fields += attributes(copy="double", rough_copy="double", e="array<double>")
    features = reading("a b c d kind copy rough_copy e,0 e,1")
    full = {"a": 0.1, "b": 2.57, "c": [1, 2], "d": "long title", "copy": 0.1, "rough_copy": 0.1}
    documents = {"full": {**full, "e": [2.57, 0.1], "kind": "post"}, "bare": {"kind": "post"}}
    site.compare("aliased", fields, features, documents)
    # Without a schema, a number is what its mapping keeps.
    assert site.values("aliased", "attribute(b)")["full"] == as_float(2.6)
    assert site.call.warnings == []


def test_derived_fields(site):
    def derived(kind, source):
        return of_type(kind, script={"source": source})

    scripts = {
        "twice": derived("double", "if (doc['n'].size() > 0) emit(2.0 * doc['n'].value)"),
        "several": derived("long", "emit(3); emit(1)"),
        "born": derived("date", "emit(1500L)"),
        "word": derived("keyword", "emit('w' + params._source.n)"),
        "spot": derived("geo_point", "emit(10.5, 20.25)"),
    }
    site.create("scripted", {"n": of_type("long")}, {"a": {"n": 4}, "b": {}}, 1, derived=scripts)
    fields = attributes(twice="double", several="array<long>", born="double", word="string")
    features = reading("twice several,0 several,1 born word")
    same = {"several": [3, 1], "born": 1.5, "spot": {"lat": 10.5, "lng": 20.25}}
    documents = {"a": {**same, "twice": 8, "word": "w4"}, "b": {**same, "word": "wnull"}}
    site.compare(
        "scripted",
        fields + attributes(spot="position"),
        [*features, "distance(spot).km"],
        documents,
        yql="geoLocation(spot, 10, 20, '1 km')",
    )
    own = {"late": derived("long", "emit(doc['n'].size() + 10)")}
    assert site.values("scripted", "attribute(late)", derived=own) == {"a": 11, "b": 10}
    with refused(400, "[several]", "has 2 values"):
        site.values("scripted", "attribute(several)")


def test_nested_documents(site):
    members = {"cost": of_type("double"), "since": of_type("date")}
    mapping = {"offers": of_type("nested", properties=members)}
    early = {"cost": 9, "since": "1970-01-02"}
    documents = {"one": {"offers": [{"cost": 7}]}, "two": {"offers": [early, {"cost": 3}]}}
    site.create("offered", mapping, {**documents, "bare": {"offers": {"cost": 1}}, "none": {}}, 1)
    single = {"ids": {"values": ["one", "bare"]}}
    assert site.values("offered", "attribute(offers.cost)", query=single) == {"one": 7, "bare": 1}
    with refused(400, "[offers.cost]", "has 2 values"):
        site.values("offered", "attribute(offers.cost)")
    assert set(site.values("offered", "num_docs_indexed").values()) == {4}

    fields = """struct offer {
        field cost type double {}
        field since type long {}
    }
    field offers type array<offer> {
        struct-field cost { indexing: attribute }
        struct-field since { indexing: attribute }
    }"""
    documents |= {"bare": {"offers": [{"cost": 1}]}, "none": {}}
    documents["two"] = {"offers": [{"cost": 9, "since": 86400}, {"cost": 3}]}
    features = ["attribute(offers.cost,0)", "attribute(offers.cost,1)", "attribute(offers.since,0)"]
    site.compare("offered", fields, features, documents)


def test_dates_are_seconds(site):
    mapping = {
        "t": of_type("date"),
        "fine": of_type("date_nanos"),
        "own": of_type("date", format="dd.MM.yyyy||epoch_second"),
        "unstored": of_type("date", doc_values=False),
        "times": of_type("date"),
        "fraction": alias("t"),
    }
    iso = "2020-01-01T01:00:00.250+01:00"
    fed = {
        "iso": {
            "t": iso,
            "fine": iso,
            "own": "01.01.2020",
            "unstored": iso,
            "times": [iso, 200_000],
        },
        "numbers": {"t": 1700000000500, "own": 1700000000, "unstored": 500_000, "times": 300_000},
        "early": {"t": "1969-12-31T23:59:58.500Z"},
    }
    site.create("dated", mapping, fed, 2)
    second = 1577836800
    documents = {
        "iso": {"t": second, "fraction": second + 0.25, "fine": second + 0.25, "own": second},
        "numbers": {"t": 1700000000, "fraction": 1700000000.5, "own": 1700000000, "unstored": 500},
        "early": {"t": -2, "fraction": -1.5},
    }
    documents["iso"] |= {"unstored": second, "times": [second, 200]}
    documents["numbers"]["times"] = [300]
    fields = attributes(t="long", fraction="double", fine="double", own="long", unstored="long")
    features = reading("t fraction fine own unstored times,0 times,1")
    site.compare("dated", fields + attributes(times="array<long>"), features, documents)
    now = {"ranking.properties.vespa.now": second + 60}
    rankex = {"expression": "age(t) + age(fine)", "parameters": now}
    answer = site.search("dated", rankex, query={"ids": {"values": ["iso"]}})
    assert answer["hits"]["max_score"] == 120 and site.call.warnings == []


def test_every_form_of_a_point(site):
    draw = random.Random(4)
    forms = [
        lambda lat, lon: {"lat": lat, "lon": lon},
        lambda lat, lon: f"{lat},{lon}",
        lambda lat, lon: [lon, lat],
        lambda lat, lon: f"POINT ({lon} {lat})",
        lambda lat, lon: {"type": "Point", "coordinates": [lon, lat]},
    ]
    points = [(draw.uniform(-89, 89), draw.uniform(-179, 179)) for _ in range(200)]
    fed, documents = {}, {}
    for i, (lat, lon) in enumerate(points):
        form = forms[i % len(forms)]
        fed[str(i)] = {"p": form(lat, lon), "all": [form(1.5, 2.5), form(lat, lon)]}
        own = {"lat": lat, "lng": lon}
        documents[str(i)] = {"p": own, "all": [{"lat": 1.5, "lng": 2.5}, own]}
    site.create("points", {"p": of_type("geo_point"), "all": of_type("geo_point")}, fed, 2)
    near = {"yql": "geoLocation(p, 10, 20, '1 km')"}
    reads = site.total("source_reads")
    fields = attributes(p="position", all="array<position>")
    site.compare("points", fields, ["distance(p)"], documents, **near)
    assert site.total("source_reads") - reads < len(points) / 4
    site.compare("points", fields, ["distance(all)"], documents, **near)


def test_unsigned_longs(site):
    documents = {"fits": {"u": 2**62 + 1}, "huge": {"u": 2**63}}
    site.create("unsigned", {"u": of_type("unsigned_long")}, documents, 1)
    fits = {"ids": {"values": ["fits"]}}
    label = f"tensorFromLabels(attribute(u)){{u:{2**62 + 1}}}"
    assert site.values("unsigned", label, query=fits) == {"fits": 1}
    with refused(400, f"has {2**63}, which is too large"):
        site.values("unsigned", "attribute(u)")


@pytest.fixture(scope="module")
def derived_source(site):
    mapping = {"list": of_type("float"), "narrow": of_type("float"), "title": of_type("text")}
    document = {"list": [3, 1, 2], "narrow": 0.1, "title": "Two Words"}
    site.create("rebuilt", mapping, {"a": document}, 1, settings=DERIVED_SOURCE)
    return document


@pytest.mark.parametrize(
    ("name", "declared"),
    [("list", "array<float>"), ("list", "tensor<float>(x[3])"), ("narrow", "double")],
)
def test_a_derived_source_is_not_what_was_fed(site, derived_source, name, declared):
    read = "attribute(list,0)" if "array" in declared else f"sum(attribute({name}))"
    site.put("rebuilt", schema(first_phase(read), attributes(**{name: declared})))
    with refused(400, f"[{name}] of the index [rebuilt] has a derived _source"):
        site.search("rebuilt", {"application": "rebuilt"})


def test_a_derived_source_has_exact_columns_and_text(site, derived_source):
    fields = attributes(narrow="float", title="string")
    document = {name: derived_source[name] for name in ("narrow", "title")}
    site.compare("rebuilt", fields, ["attribute(narrow)", "attribute(title)"], {"a": document})


def test_a_script_runs_only_where_its_result_is_not_indexed(site):
    mapping = {"plain": tensor("tensor<float>(x[8])"), "packed": tensor("tensor<int8>(x[1])")}
    documents = {
        "made": {"plain": [1, 0, 0, 0, 0, 0, 1, 1]},
        "given": {"plain": [1] * 8, "packed": [5]},
        "bare": {},
    }
    site.create("packing", mapping, documents, 1, _source={"enabled": False})
    script = (
        "field packed type tensor<int8>(x[1]) { indexing: input plain | pack_bits | attribute }"
    )
    text = schema(
        script + "\n" + first_phase("sum(attribute(packed))"),
        attributes(plain="tensor<float>(x[8])"),
    )
    site.put("packing", text)
    answer = site.search("packing", {"application": "packing"})
    assert {hit["_id"]: hit["_score"] for hit in answer["hits"]["hits"]} == {
        "made": -125,
        "given": 5,
        "bare": 0,
    }
    assert "script of [packed] for each search" in site.call.warnings[0]
    site.search("packing", {"application": "packing"}, query={"ids": {"values": ["given", "bare"]}})
    assert site.call.warnings == []
