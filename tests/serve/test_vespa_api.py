"""The forms of /search/ and /document/v1/."""

import json
import shutil
from urllib.parse import quote, urlencode

import pytest
from harness import ITEMS, ROOT, SCHEMA, call, hits, id_of, ranked, scores, write_shop

ALL = "select * from item where true"
DOCUMENTS = "/document/v1/shop/item/docid/"


def fields_of(server, key):
    return call(server, DOCUMENTS + key).json.get("fields")


def test_a_result_has_vespas_form(shop):
    keys = {"query": "boot", "ranking.profile": "cheap", "input.query(thrift)": 0}
    answer = call(shop, "/search/?" + urlencode(keys))
    assert answer.json == call(shop, "/search/", keys).json
    root = answer.json["root"]
    [hit] = root.pop("children")
    coverage = {"coverage": 100, "documents": 3, "full": True, "nodes": 1}
    assert root == {
        "id": "toplevel",
        "relevance": 1.0,
        "fields": {"totalCount": 1},
        "coverage": {**coverage, "results": 1, "resultsFull": 1},
    }
    vector = {"type": "tensor<float>(x[2])", "values": [1, 0]}
    assert hit["fields"] == {
        "sddocname": "item",
        "documentid": id_of("boot"),
        "title": "red boot",
        "price": 9.5,
        "tags": ["a"],
        "vector": vector,
        "matchfeatures": {"words": hit["relevance"]},
        "summaryfeatures": {"attribute(vector)": vector},
    }
    assert "children" not in call(shop, "/search/?query=absent").json["root"]


def test_a_query_chooses_the_fields_and_their_form(shop):
    def first(**keys):
        return hits(shop, **{"yql": ALL, **keys})[0]["fields"]

    assert first(yql="select title, price from item where true") == {
        "title": "red boot",
        "price": 9.5,
    }
    assert first(summary="short") == {"sddocname": "item", "price": 9.5}
    assert first(presentation={"format": {"tensors": "short-value"}})["vector"] == [1, 0]
    assert first(**{"format.tensors": "hex"})["vector"]["values"] == "3F80000000000000"
    assert len(first(**{"format.tensors": "long"})["vector"]["cells"]) == 2
    assert call(shop, "/search/?presentation.timing=true").json["timing"]["searchtime"] > 0


def test_keys_without_effect_are_named_in_the_answer_and_once_in_the_log(shop):
    for _ in range(2):
        [warning] = call(shop, "/search/?query=red&ranking=cheap&input.query(thrif)=1").json[
            "warnings"
        ]
    assert "did you mean 'thrift'" in warning
    assert shop.log.count(warning) == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("yql=select", "yql"),
        ("ranking=cheep", "did you mean 'cheap'"),
        ("hits=-1", "whole number"),
        ("summary=shrt", "did you mean 'short'"),
        ("timeout=soon", "expected a time"),
        ("query=100%", "%25"),
        ("query=caf%E9", "not UTF-8"),
        ("rankex.expression=1%2B", "<expression>"),
    ],
)
def test_an_error_has_vespas_form(shop, keys, message):
    answer = call(shop, "/search/?" + keys)
    [error] = answer.json["root"]["errors"]
    assert (answer.status, error["code"], error["summary"]) == (400, 4, "Invalid query parameter")
    assert message in error["message"]


def test_an_expression_may_read_what_no_profile_does(shop):
    found = hits(shop, yql=ALL, ranking="cheap", **{"rankex.expression": "attribute(stock)"})
    assert scores(found) == [(id_of("boot"), 3), (id_of("hat"), 2), (id_of("shoe"), 1)]


@pytest.mark.parametrize("example", ["blog", "hybrid", "trees"])
def test_the_examples_rank_as_on_the_command_line(serve, example):
    folder, query = ROOT / "examples" / example, "query.json"
    found = call(
        serve(folder, docs=folder / "docs.jsonl"), "/search/", (folder / query).read_text()
    )
    expected = ranked(folder, "--docs", folder / "docs.jsonl", "--query", folder / query)
    assert scores(found.json["root"]["children"]) == expected


def test_a_table_is_served_and_its_rows_can_be_changed(serve, app):
    (app / "docs.csv").write_text('id,title,price\na,"red, new",2\nb,red,1\n')
    server = serve(app, docs=app / "docs.csv", scratch=True)
    expected = ranked(app, "--docs", app / "docs.csv", "--profile=cheap", "--set=query=red")
    assert scores(hits(server, query="red", ranking="cheap")) == expected
    call(server, DOCUMENTS + "a", {"fields": {"price": {"assign": 3}}}, "PUT")
    assert fields_of(server, "a") == {"title": "red, new", "price": 3}


def test_several_schemas_give_one_list(serve, app):
    (app / "schemas/offer.sd").write_text(SCHEMA.replace("item", "offer"))
    server = serve(app, docs=app / "docs.jsonl", scratch=True)
    call(server, "/document/v1/shop/offer/docid/1", {"fields": {"title": "red", "price": -50}})
    found = hits(server, query="red", ranking="cheap")
    assert [hit["fields"]["sddocname"] for hit in found] == ["offer", "item", "item"]
    assert len(hits(server, yql="select * from offer where true")) == 1


def test_fed_text_is_embedded_and_nothing_is_written(serve, tmp_path, monkeypatch):
    monkeypatch.setenv("RANKEX_CACHE", str(tmp_path / "cache"))
    app = tmp_path / "app"
    shutil.copytree(ROOT / "testdata/text/app/models/bert", app / "models/bert")
    size = json.loads((app / "models/bert/config.json").read_text())["hidden_size"]
    (app / "services.xml").write_text("""<services><container>
        <component id="e" type="hugging-face-embedder">
            <transformer-model path="models/bert"/><max-tokens>16</max-tokens>
        </component></container></services>""")
    write_shop(
        app,
        {},
        f"""schema item {{
        document item {{ field title type string {{ indexing: summary }} }}
        field meaning type tensor<float>(x[{size}]) {{
            indexing: input title | embed e | attribute
        }}
        rank-profile flat {{
            inputs {{ query(q) tensor<float>(x[{size}]) }}
            first-phase {{ expression: 1 }}
        }}
    }}""",
    )
    server = serve(app, scratch=True)
    for key, title in enumerate(["the sea", "a soup", "salt"]):
        assert call(server, DOCUMENTS + str(key), {"fields": {"title": title}}).status == 200
    yql = "select * from item where {targetHits:1}nearestNeighbor(meaning, q)"
    [hit] = hits(server, yql=yql, ranking="flat", **{"input.query(q)": 'embed(e, "a soup")'})
    assert hit["fields"]["title"] == "a soup"
    assert not (tmp_path / "cache").exists()


def test_writes_are_refused_where_they_would_be_lost(shop):
    for method in "POST", "PUT", "DELETE":
        answer = call(shop, DOCUMENTS + "hat", {"fields": {}}, method)
        assert answer.status == 403
        assert "--scratch" in answer.json["message"]
    assert fields_of(shop, "hat")["stock"] == 2


def test_a_write_is_seen_by_the_next_query(scratch):
    for price in range(20):
        answer = call(scratch, DOCUMENTS + "new", {"fields": {"title": "sock", "price": price}})
        assert answer.json == {"pathId": DOCUMENTS + "new", "id": id_of("new")}
        assert hits(scratch, query="sock")[0]["fields"]["price"] == price


def test_conditions_and_creation(scratch):
    update = {"fields": {"stock": {"decrement": 1}}}
    path = DOCUMENTS + "shoe?condition=" + quote("item.stock > 0")
    assert [call(scratch, path, update, "PUT").status for _ in range(2)] == [200, 412]
    assert call(scratch, DOCUMENTS + "new", update, "PUT").status == 200
    assert call(scratch, DOCUMENTS + "new").status == 404
    call(scratch, DOCUMENTS + "new?create=true", {"fields": {"stock": {"assign": 4}}}, "PUT")
    assert fields_of(scratch, "new") == {"stock": 4}
    call(scratch, DOCUMENTS + "new?dryRun=true", method="DELETE")
    assert fields_of(scratch, "new") == {"stock": 4}


def test_selections_groups_and_field_sets(scratch):
    path = DOCUMENTS + "?selection=" + quote("item.price < 10")
    assert (
        call(scratch, path, {"fields": {"stock": {"assign": 0}}}, "PUT").json["documentCount"] == 2
    )
    listed = call(scratch, path + "&wantedDocumentCount=9&fieldSet=item:stock").json["documents"]
    assert listed == [{"id": id_of(key), "fields": {"stock": 0}} for key in ("boot", "hat")]
    assert call(scratch, DOCUMENTS, method="DELETE").status == 400
    grouped = call(scratch, "/document/v1/shop/item/group/g/k", {"fields": {}})
    assert grouped.json["id"] == "id:shop:item:g=g:k"
    assert call(scratch, "/document/v1/shop/item/group/g/").json["documentCount"] == 1


@pytest.mark.parametrize(
    ("method", "path", "body", "message"),
    [
        ("POST", "item/docid/hat", {"fields": {"vector": [1, 2, 3]}}, "field vector"),
        ("POST", "item/docid/hat", {"title": "x"}, '"fields"'),
        (
            "PUT",
            "item/docid/hat",
            {"fields": {"price": {"assign": 1}, "stock": {"add": 1}}},
            "stock",
        ),
        ("POST", "itme/docid/hat", {"fields": {}}, "itme"),
        ("POST", "item/docid/%FF", {"fields": {}}, "UTF-8"),
        ("POST", "item/hat", {"fields": {}}, "docid"),
    ],
)
def test_a_bad_write_is_named_and_changes_nothing(scratch, method, path, body, message):
    before = hits(scratch, yql=ALL)
    answer = call(scratch, "/document/v1/shop/" + path, body, method)
    assert answer.status == 400
    assert message in answer.json["message"]
    assert hits(scratch, yql=ALL) == before
    assert len(before) == len(ITEMS)
