"""A feed with updates, conditions or derived fields ranks like what Vespa makes of it.

Content nodes apply updates and conditions with a library in C++, which unlike this one orders
strings, has abs(), removes cells by part of an address, and rounds the arithmetic of whole
attributes in its own way. tests/search/fields_test.cc has those.
"""

import json

import pytest
from conftest import ask, java, rankex

SCHEMA = """schema item {
  document item {
    struct part {
      field label type string {}
      field grade type int {}
    }
    field n type long { indexing: attribute }
    field small type int { indexing: attribute }
    field x type double { indexing: attribute }
    field share type float { indexing: attribute }
    field flag type bool { indexing: attribute }
    field name type string { indexing: attribute }
    field unset type string { indexing: attribute }
    field list type array<int> { indexing: attribute }
    field set type weightedset<string> { indexing: attribute }
    field counts type weightedset<long> {
      indexing: attribute
      weightedset {
        create-if-nonexistent
        remove-if-zero
      }
    }
    field parts type array<part> { struct-field grade { indexing: attribute } }
    field prices type map<string, int> {
      struct-field key { indexing: attribute }
      struct-field value { indexing: attribute }
    }
    field mixed type tensor(k{},i[2]) { indexing: attribute }
    field dense type tensor<float>(i[3]) { indexing: attribute }
    field sparse type tensor(a{},b{}) { indexing: attribute }
  %s}
%s}"""
FEATURES = [
    "tensorFromLabels(attribute(n), k)",
    "tensorFromLabels(attribute(name), k)",
    "tensorFromLabelsWithOffset(attribute(list), v, i)",
    "tensorFromLabelsWithOffset(attribute(parts.grade), v, i)",
    "tensorFromWeightedSet(attribute(set), k)",
    "tensorFromWeightedSet(attribute(counts), k)",
    "tensorFromStructs(attribute(prices), key, value, double)",
    *(f"attribute({name})" for name in ("small", "x", "flag", "mixed", "dense", "sparse")),
]
PROFILE = "rank-profile default {\nfirst-phase { expression: 0 }\nmatch-features {\n%s\n} }\n"
ID = "id:ns:item:g=red:a"
FIELDS = {
    "n": 9007199254740993,
    "small": -7,
    "x": 1.5,
    "share": 0.1,
    "flag": True,
    "name": "Ann Lee",
    "list": [1, 2, 1],
    "set": {"a": 1, "b": 2},
    "counts": {"5": 1},
    "parts": [{"label": "p", "grade": 4}, {"grade": 7}],
    "prices": {"eu": 3, "us": 5},
    "mixed": {"blocks": {"a": [1, 2], "b": [3, 4]}},
    "dense": {"values": [1, 2, 3]},
    "sparse": {"cells": [{"address": {"a": "p", "b": b}, "value": 2} for b in "qr"]},
}
PUT = {"put": ID, "fields": FIELDS}


def cell(value, **address):
    return {"address": address, "value": value}


UPDATES = [
    {"n": {"assign": -9007199254740995}},
    {"small": {"multiply": 2}},
    {"list": {"match": {"element": 1, "multiply": 1.9}}},
    {"x": {"multiply": 3, "decrement": 0.5}},
    {"x": {"assign": None}},
    {"flag": {"assign": False}, "name": {"assign": "Bo"}},
    {"list": {"add": [7, 7]}},
    {"list": {"remove": [2]}},
    {"list": {"assign": []}},
    {"list": {"match": {"element": 1, "increment": 5}}},
    {"list[0]": {"assign": 9}},
    {"list[1]": {"remove": 0}},
    {"set": {"add": {"b": 5, "c": 6}}},
    {"set": {"remove": {"a": 0, "z": 0}}},
    {"set": {"match": {"element": "a", "increment": 2}}},
    {"set": {"match": {"element": "z", "increment": 2}}},
    {"set{b}": {"assign": 0}},
    {"counts": {"match": {"element": 6, "increment": 2}}},
    {"counts": {"match": {"element": 5, "decrement": 1}}},
    {"parts": {"add": [{"grade": 1}]}},
    {"parts[1].grade": {"increment": 1}},
    {"parts[0]": {"assign": {"grade": 2}}},
    {"prices{eu}": {"multiply": 2}},
    {"prices{uk}": {"assign": 8}},
    {"prices{us}": {"remove": 0}},
    {"mixed": {"add": {"cells": [cell(9, k="b", i="0"), cell(8, k="c", i="1")]}}},
    {"mixed": {"remove": {"addresses": [{"k": "a"}]}}},
    {"mixed": {"modify": {"operation": "add", "blocks": {"a": [1, 1], "z": [1, 1]}}}},
    {"mixed": {"modify": {"operation": "add", "create": True, "cells": [cell(3, k="z", i="1")]}}},
    {"dense": {"modify": {"operation": "replace", "cells": [cell(0.1, i="2")]}}},
    {"dense": {"modify": {"operation": "multiply", "cells": [cell(4, i="1")]}}},
    {"sparse": {"add": {"cells": [cell(5, a="p", b="q"), cell(6, a="s", b="q")]}}},
    {"sparse": {"remove": {"addresses": [{"a": "p", "b": "r"}]}}},
]
CONDITIONS = [
    "item",
    "item.x == 1.5 and item.name == 'Ann Lee'",
    "item.x != 1.5",
    "item.x >= 2 or item.small < -6",
    "item.small + 1 * 2 == -5",
    "item.flag == true",
    "item.flag == false",
    "item.unset",
    "not item.unset",
    "item.unset == null",
    "item.unset != null",
    "item.unset == 'a'",
    "item.unset != 'a'",
    "item.list == 2",
    "item.list == 3",
    "item.list[1] == 2",
    "item.set{b} > 1",
    "item.set{z} > 1",
    "item.set == 'a'",
    "item.prices{eu} == 3",
    "item.prices.key == 'us'",
    "item.parts[1].grade == 7",
    "item.parts.grade == 4",
    "item.name = 'A*Le?'",
    "item.name = 'Ann'",
    "item.name =~ '^A.*e$'",
    "item.name =~ 'n L'",
    "item.name.lowercase() == 'ann lee'",
    "item.name > 1",
    "not item.name > 1",
    "id.specific == 'a' and id.group == 'red' and id.namespace == 'ns' and id.type == 'item'",
    f"id == '{ID}'",
    "item.x < now() - 60",
    "false or not (item.x > 2 and true)",
]
OPERATIONS = [
    *({"update": ID, "fields": fields} for fields in UPDATES),
    *({"update": ID, "condition": text, "fields": {"x": {"assign": 0}}} for text in CONDITIONS),
    {"put": ID, "condition": "item.x > 2", "fields": {"x": 3}},
    {"put": ID, "condition": "item.x < 2", "fields": {"x": 3}},
    {"remove": ID, "condition": "item.x > 2"},
]
SCRIPTS = [
    ("array<int>", "input parts | for_each { get_field grade }"),
    ("array<int>", "input list | for_each { _ * 2 + 1 }"),
    ("array<int>", "input small | to_array"),
    ("array<int>", "input list . input list"),
    ("array<long>", '"1,2" | split "," | for_each { to_long }'),
    ("array<string>", 'input name | split " " | for_each { lowercase }'),
    ("array<string>", '",a,,b,," | split ","'),
    ("array<string>", 'input name | split "[nL]"'),
    ("array<string>", "input prices | for_each { get_field $key }"),
    ("weightedset<string>", "input name | to_wset"),
    ("weightedset<string>", 'input set | for_each { _ . "x" }'),
    ("string", 'input list | for_each { to_string } | join "-"'),
    ("string", "input name | substring 2 5"),
    ("string", "input name | substring 5 50"),
    ("string", '"éüab" | substring 1 3'),
    ("string", '" É b " | trim | lowercase'),
    ("string", 'input name . "/" . input small'),
    ("string", 'input name . input unset || "none"'),
    ("string", '(input unset || "none") . input name'),
    ("string", "input x | to_string"),
    ("string", "input x * 2 | to_string"),
    ("string", "input x * 10000000 | to_string"),
    ("string", '"at " . (input x / 30000.0)'),
    ("string", "input share | to_string"),
    ("double", "input share | to_double"),
    ("string", "input flag | to_string"),
    ("string", 'input name | switch { case "Ann Lee": "a" | OUT; default: "b" | OUT; }'),
    ("string", 'input name | switch { case "Bo": "a" | OUT; default: "b" | OUT; }'),
    ("string", "input name | select_input { unset: trim | OUT; name: lowercase | OUT; }"),
    ("string", "guard { input name | lowercase | OUT }"),
    ("int", "if (input x > 1) { 5 | OUT } else { 6 | OUT }"),
    ("int", 'if (input name == "Bo") { 5 | OUT } else { 6 | OUT }'),
    ("int", "if (input x > 2) { 5 | OUT }"),
    ("string", 'input name | switch { case "Ann Lee": "a"; default: "b"; }'),
    ("string", "input name | select_input { unset: lowercase; name: lowercase; }"),
    ("int", "input small / 2"),
    ("int", "input small % 4"),
    ("int", "1 + 2 * input small - 3"),
    ("int", '"12" | to_int'),
    ("int", "if (input x > 1) { 5 } else { 6 }"),
    ("long", "input n + 2"),
    ("long", '"2020-02-29T12:00:01Z" | to_epoch_second'),
    ("double", "input x / 4 + input small"),
    ("float", "input x / 7 | to_float"),
    ("bool", "input small | to_bool"),
    ("bool", '"" | to_bool'),
    ("tensor<float>(i[3])", "input dense | binarize 1.5"),
    ("tensor<int8>(i[1])", "input dense | binarize 1.5 | pack_bits"),
]
READERS = {
    "array": "tensorFromLabelsWithOffset(attribute(made), v, i)",
    "weightedset": "tensorFromWeightedSet(attribute(made), k)",
    "string": "tensorFromLabels(attribute(made), k)",
    "long": "tensorFromLabels(attribute(made), k)",
}


@pytest.fixture(scope="module")
def feeder():
    yield from java("Feeder.java")


def hits(folder, schema, features, documents):
    def in_order(members):
        cells = members.get("cells")
        return members | (
            {"cells": sorted(cells, key=json.dumps)} if isinstance(cells, list) else {}
        )

    (folder / "schemas").mkdir(exist_ok=True)
    profile = PROFILE % "\n".join(features)
    (folder / "schemas/item.sd").write_text(schema.removesuffix("}") + profile + "}")
    (folder / "feed.json").write_text(json.dumps(documents))
    text = rankex("rank", folder, "--docs", folder / "feed.json", "--format", "json")
    return json.loads(text, object_hook=in_order)["root"]["children"]


@pytest.mark.parametrize("operation", OPERATIONS, ids=json.dumps)
def test_an_operation_does_what_it_does_in_vespa(feeder, tmp_path, operation):
    feed, schema = [PUT, operation], SCHEMA % ("", "")
    answer = ask(feeder, {"schema": schema, "feed": json.dumps(feed)})
    assert answer.get("error") is None
    expected = hits(tmp_path, schema, FEATURES, answer["documents"])
    assert hits(tmp_path, schema, FEATURES, feed) == expected


@pytest.mark.parametrize(("kind", "script"), SCRIPTS)
def test_a_script_gives_what_it_gives_in_vespa(feeder, tmp_path, kind, script):
    fed = SCHEMA % (f"field made type {kind} {{ indexing: attribute }}\n", "")
    script = (script if "OUT" in script else f"{script} | OUT").replace("OUT", "attribute made")
    derived = SCHEMA % ("", f"field made type {kind} {{ indexing {{ {script} }} }}\n")
    request = {"schema": fed, "feed": json.dumps([PUT]), "script": script}
    answer = ask(feeder, request)
    assert answer.get("error") is None
    features = [READERS.get(kind.split("<")[0], "attribute(made)")]
    expected = hits(tmp_path, fed, features, answer["documents"])
    assert hits(tmp_path, derived, features, [PUT]) == expected
