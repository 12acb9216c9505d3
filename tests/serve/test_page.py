"""The page, in Chromium."""

import json
import re
import shutil

import pytest
from harness import HYBRID, MODEL, SCHEMA, call, run, write_shop
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)
JUDGED = ["--query", HYBRID / "queries.jsonl", "--qrels", HYBRID / "qrels.txt"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def visit(browser):
    """Opens a server's page, which must throw nothing and ask no other server for anything."""
    page = browser.new_page(viewport={"width": 1400, "height": 700}, reduced_motion="reduce")
    faults, urls, own = [], [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda request: urls.append(request.url))

    def go(server):
        own.append(server.url + "/")
        page.goto(server.url)
        return page

    yield go
    page.close()
    assert faults == []
    assert [url for url in urls if not url.startswith(tuple(own))] == []


def titles(page, side=0):
    return page.locator(".side").nth(side).locator(".title")


def test_all_of_it_works_by_keyboard(visit, shop):
    page = visit(shop)

    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"the keyboard does not reach {selector}")

    expect(page.get_by_label("Query", exact=True)).to_be_focused()
    page.keyboard.type("red")
    expect(titles(page)).to_have_text(["red boot", "red red shoe"])
    tab_to("[type=range]")
    page.keyboard.press("Home")
    expect(titles(page)).to_have_text(["red red shoe", "red boot"])
    tab_to(".expression")
    page.keyboard.press("Control+a")
    page.keyboard.type("attribute(stock")
    expect(page.locator(".side > .error")).to_contain_text(re.compile(r"<expression>:1:\d+"))
    page.keyboard.type(")")
    expect(page.locator(".score")).to_have_text(["3", "1"])
    expect(page.locator(".side > .error")).to_be_hidden()
    tab_to(".hit summary")
    page.keyboard.press("Enter")
    expect(page.locator(".line").last).to_have_text("attribute(stock)3")
    page.get_by_role("button", name="Undo changes").press("Enter")
    expect(page.locator(".line").last).to_contain_text("attribute(price)")


def test_the_bars_of_a_sum_lie_end_to_end(visit, shop):
    page = visit(shop)
    page.get_by_label("Query", exact=True).fill("red")
    page.get_by_label("query(thrift)", exact=True).fill("0.02")
    expect(page.locator(".score").first).to_have_text(re.compile(r"^0\.[23]"))
    page.locator(".hit summary").first.click()

    def bar(label):
        line = page.locator(".line").filter(has=page.get_by_text(label, exact=True))
        box = line.locator(".bar").bounding_box()
        return box["x"], box["x"] + box["width"], float(line.locator(".value").inner_text())

    whole, plus, minus = map(bar, ["first-phase", "+ words", "- query(thrift) * attribute(price)"])
    assert whole[2] == pytest.approx(plus[2] - minus[2], abs=1e-4)
    assert (plus[0], minus[1], minus[0]) == pytest.approx((whole[0], plus[1], whole[1]), abs=0.5)
    assert (whole[1] - whole[0]) / (plus[1] - plus[0]) == pytest.approx(
        whole[2] / plus[2], abs=0.01
    )


def test_two_profiles_with_grades_and_each_querys_gain(visit, serve, request):
    page = visit(serve(HYBRID, *JUDGED, docs=HYBRID / "docs.jsonl"))
    expect(titles(page).first).to_have_text("Mend a bicycle puncture")
    expect(page.locator(".hit").first).to_contain_text("grade 2")
    page.get_by_label("Compare two").check()
    page.get_by_role("combobox", name="Profile A").select_option("article.lexical")
    page.get_by_role("combobox", name="Profile B").select_option("article.hybrid")
    expect(titles(page, 0).first).to_have_text("Clean a bike chain")
    expect(titles(page, 1).first).to_have_text("Mend a bicycle puncture")
    expect(page.locator(".side").nth(1).locator(".move").first).to_contain_text("▲")

    flags = ["--docs", HYBRID / "docs.jsonl", "--profile=lexical", "--profile=hybrid"]
    report = json.loads(run("measure", HYBRID, *JUDGED, *flags, "--format=json").stdout)
    for name, pick in ("mean", lambda one: one["mean"]), ("flat", lambda one: one["queries"]["q1"]):
        old, new = (pick(profile)["nDCG@10"] for profile in report["profiles"])
        row = page.locator("#quality tr", has_text=name).locator("td")
        expect(row).to_have_text([f"{old:.3f}", f"{new:.3f}", f"{new - old:+.3f}"])

    if path := request.config.getoption("picture"):
        titles(page, 1).nth(1).click()
        expect(page.locator(".bar").first).to_be_visible()
        page.screenshot(path=path)
    other = json.loads((HYBRID / "queries.jsonl").read_text().splitlines()[1])
    page.get_by_role("button", name=other["query"]).click()
    expect(page.get_by_label("Query", exact=True)).to_have_value(other["query"])
    first = call(serve(HYBRID, docs=HYBRID / "docs.jsonl"), "/search/", other).json
    expect(titles(page, 1).first).to_have_text(first["root"]["children"][0]["fields"]["title"])


def test_text_stays_text(visit, serve, tmp_path):
    markup = "<img src=x onerror=alert(1)><b>red</b> &amp;"
    app = write_shop(tmp_path, {markup: {"title": markup, "price": 1, "tags": [markup]}})
    (app / "queries").write_text(json.dumps({"id": "q", "query": markup, "type": "any"}))
    page = visit(serve(app, "--query", app / "queries", docs=app / "docs.jsonl"))
    expect(titles(page)).to_have_text([markup])
    titles(page).click()
    expect(page.locator(".fields")).to_contain_text(markup)
    expect(page.locator(".bar").first).to_be_visible()
    page.locator(".expression").fill(markup)
    expect(page.locator(".side > .error")).to_contain_text(markup)
    assert page.locator("img, b").count() == 0


def test_it_follows_reloads_and_shows_a_broken_one(visit, shop, app):
    page = visit(shop)
    expect(titles(page).first).to_have_text("blue hat")
    (app / "schemas/item.sd").write_text(SCHEMA.replace("words - ", "wrods + "))
    expect(page.locator("#trouble")).to_contain_text("schemas/item.sd:17")
    (app / "schemas/item.sd").write_text(SCHEMA.replace("words - ", "words + "))
    expect(titles(page).first).to_have_text("red red shoe")
    expect(page.locator("#trouble")).to_be_hidden()


def test_it_asks_for_the_key_and_reranks_for_a_model(visit, serve, monkeypatch):
    request = {"query": "sea", "texts": ["salt the soup", "the sea", "rivers"]}
    order = [request["texts"][one["index"]] for one in call(serve(MODEL), "/rerank", request).json]
    monkeypatch.setenv("RANKEX_API_KEY", "sesame")
    page = visit(serve(MODEL))
    page.get_by_label("API key").fill("sesame")
    page.keyboard.press("Enter")
    page.get_by_label("Query", exact=True).fill("sea")
    page.get_by_label("Candidates").fill("\n".join(request["texts"]))
    expect(page.locator("#rerank .text")).to_have_text(order)


def test_another_sites_page_can_write_nothing(browser, scratch, shop):
    page = browser.new_page()
    page.goto(shop.url + "/health")
    path = "/document/v1/shop/item/docid/planted"
    script = """url => fetch(url, {method: "POST", mode: "no-cors", body: '{"fields": {}}'})
        .catch(() => null)"""
    page.evaluate(script, scratch.url + path)
    page.close()
    assert 'route="/document/v1",status="403"} 1' in call(scratch, "/metrics").text
    assert call(scratch, path).status == 404
