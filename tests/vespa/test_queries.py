"""Query trees and terms, against Vespa's own parsers and linguistics."""

import json
import random
import re

import pytest
from conftest import ask, java, rankex

SCHEMA = """schema doc {
  document doc {
    field title type string {
      indexing: index
      alias: head
    }
    field body type string { indexing: index }
    field plain type string {
      indexing: index
      stemming: none
      normalizing: none
    }
    field code type string {
      indexing: index
      match: word
    }
    field grams type string {
      indexing: index
      match {
        gram
        gram-size: 3
      }
    }
    field tags type array<string> { indexing: attribute }
    field year type int { indexing: attribute }
  }
  fieldset default { fields: title, body }
}
"""
WORDS = [
    "ponies",
    "running",
    "Singers",
    "café",
    "the",
    "US",
    "dried",
    "Oak",
    "heuristically",
    "isn't",
    "x200",
    "★",
    "straße",
]
ENDINGS = [
    "s",
    "es",
    "ies",
    "ed",
    "ied",
    "ing",
    "ity",
    "ility",
    "ivity",
    "ality",
    "ness",
    "iness",
    "ion",
    "ition",
    "ation",
    "ization",
    "ication",
    "er",
    "or",
    "ier",
    "eer",
    "izer",
    "ly",
    "ally",
    "ably",
    "ily",
    "al",
    "ical",
    "ial",
    "ive",
    "ative",
    "ize",
    "ment",
    "able",
    "ible",
    "ism",
    "ic",
    "ency",
    "ancy",
    "ence",
]


@pytest.fixture(scope="module")
def searcher():
    yield from java("Searcher.java")


@pytest.fixture
def ours(tmp_path):
    (tmp_path / "doc.sd").write_text(SCHEMA)

    def read(queries, status=0):
        (tmp_path / "queries.jsonl").write_text("".join(json.dumps(q) + "\n" for q in queries))
        return rankex("query", tmp_path, "--query", tmp_path / "queries.jsonl", status=status)

    return read


def parse(tree):
    """As [name, children...], with one spelling for operators that match and rank alike."""
    stack = [[None, [""]]]
    for token in re.split(r"(\(|\)|, )", tree):
        if token == "(":
            stack.append(stack[-1][-1])
            stack[-1].append([""])
        elif token == ", ":
            stack[-1].append([""])
        elif token != ")":
            stack[-1][-1][0] += token
        elif (node := stack.pop())[0] == "weakAnd" and len(node) == 2:
            node[:] = node[1]
        elif node[0] == "rank":
            node[2:] = [x for one in node[2:] for x in (one[1:] if one[0] == "or" else [one])]
    return stack[0][1]


def check(queries, searcher, ours):
    theirs = ask(searcher, {"schema": SCHEMA, "queries": queries})["trees"]
    trees = ours(queries).split("\n")[:-1]
    rows = zip(queries, trees, theirs, strict=True)
    assert [row for row in rows if parse(row[1]) != parse(row[2])] == []


def typed_term(draw):
    word = draw.choice(WORDS)
    return draw.choice(
        [word] * 8
        + [f'"{word} {draw.choice(WORDS)}"', f"{word}-{draw.choice(WORDS)}", f"{word},", f"{word}?"]
        + [f"{field}:{word}" for field in ("title", "head", "plain", "tags", "nofield")]
        + ["code:AB-12", 'title:"old oaks"', 'tags:"Main Course"', "tags:Fam*", "2015", "2.5"]
        + ["year:2015", "year:>5", "year:[1;5]", "year:-3", "10:30", "oak!200", "pine!", "elm!!"]
    )


@pytest.mark.parametrize("grammar", ["weakAnd", "all", "any", "web", "phrase", "tokenize"])
def test_typed_text(searcher, ours, grammar):
    draw = random.Random(grammar)
    texts = []
    for _ in range(1000):
        terms = [typed_term(draw) for _ in range(draw.randint(1, 5))]
        texts.append(" ".join(draw.choice(["", "", "", "", "+", "-"]) + term for term in terms))
    check([{"query": text, "type": grammar} for text in texts], searcher, ours)


@pytest.mark.parametrize("grammar", ["weakAnd", "all", "any", "web"])
def test_sentences(searcher, ours, grammar):
    texts = [
        "What is the U.S. GDP (in dollars)?",
        "oak (desk table) -(pine elm)",
        "(desk table) oak",
        "oak OR pine desks",
        'an "open quote runs on',
        "a bracket) too many",
        "C++ & C# -- a user's guide",
        "title: oak",
        "title:(oak pine)",
        "https://example.org/a_b?c=1",
        "$5.99, or 20% off; [new]",
        "“curly quotes” ｗｉｄｅ",
        "- oak + pine",
        "-5 degrees",
        "grams:Hello",
        "oak* *pine",
        "???",
    ]
    check([{"query": text, "type": grammar} for text in texts], searcher, ours)


def test_yql(searcher, ours):
    conditions = [
        'title contains "Ponies" and !(body contains "red foxes") or year > 5',
        '!(head contains "café") and !(plain contains "Cafés")',
        'rank(weakAnd(title contains "a", body contains "b"), range(year, 1, 5), 3 >= year)',
        '{ranked: false}title contains "oaks" and body contains ({ranked: true, weight: 7}"elms")',
        'title contains ({distance: 4}near("oaks", phrase("old", "elms")))',
        'title contains equiv("oaks", "red foxes") and false or year = 7',
        'title contains ({stem: false}"Ponies") and tags contains ({prefix: true}"fam")',
        'code contains "AB-12" and grams contains "Hello, you"',
        '{grammar: "all", defaultIndex: "title"}userInput(@q)',
        '{grammar: "segment"}userInput(@q) or ({grammar: "tokenize"}userInput(@q))',
        "year > @low and ({allowEmpty: true}userInput(@none)) and plain contains text(@q)",
        '({language: "de"}title contains "Häusern") and userQuery()',
        'title contains "it\\\'s \\"so\\" \\u00e9" // and a comment',
    ]
    keys = {"q": "dried -ponies", "low": "5", "none": "", "query": "singers"}
    queries = [{"yql": f"SELECT * FROM doc WHERE {text}", **keys} for text in conditions]
    queries += [
        {"query": "oaks", "filter": "+elms -pines firs"},
        {"query": "oaks", "recall": "+elms"},
    ]
    queries += [
        {"query": "les maisons", "language": "fr"},
        {"query": "ponies", "nostemming": "true"},
    ]
    check(queries, searcher, ours)


@pytest.mark.parametrize(
    "condition",
    [
        'titel contains "a"',
        'title contains "a" and',
        'title = "a"',
        "year != 5",
        "title contains @missing",
        'userInput("")',
        'title contains "\\d"',
        'wekAnd(title contains "a")',
        'title contains ({weight: "heavy"}"a")',
    ],
)
def test_both_refuse(searcher, ours, condition):
    queries = [{"yql": f"select * from doc where {condition}"}]
    assert ask(searcher, {"schema": SCHEMA, "queries": queries})["trees"] == [None]
    ours(queries, status=1)


def indexed(texts, language, folder):
    """The terms of all the texts, with the number of texts that hold each."""
    field = "field language type string { indexing: set_language }\nfield title"
    (folder / "doc.sd").write_text(SCHEMA.replace("field title", field, 1))
    lines = [json.dumps({"language": language, "title": text}) + "\n" for text in texts]
    (folder / "docs.jsonl").write_text("".join(lines))
    statistics = json.loads(rankex("statistics", folder, "--docs", folder / "docs.jsonl"))
    return statistics["fields"]["title"]["terms"]


def check_terms(texts, language, searcher, folder):
    counts = {}
    for terms in ask(searcher, {"texts": texts, "language": language})["terms"]:
        for term in filter(None, set(terms)):
            counts[term] = counts.get(term, 0) + 1
    assert indexed(texts, language, folder).items() ^ counts.items() == set()


def test_english_stems(searcher, tmp_path):
    draw = random.Random(1)
    roots = [
        "aid",
        "un",
        "bat",
        "stop",
        "cal",
        "optim",
        "comply",
        "deny",
        "serve",
        "milit",
        "hope",
        "cross",
        "yy",
        "sky",
        "abl",
        "i",
    ]
    roots += ["".join(draw.choices("aeiouybcdlnrst", k=draw.randint(1, 6))) for _ in range(40)]
    words = [root + a + b for root in roots for a in ["", *ENDINGS] for b in ENDINGS]
    check_terms(words, "en", searcher, tmp_path)


def test_any_script(searcher, tmp_path):
    draw = random.Random(2)
    blocks = [(0x20, 0x24F), (0x300, 0x4FF), (0x905, 0x94D), (0x2100, 0x218B), (0xAC00, 0xAC40)]
    blocks += [(0xFB00, 0xFB06), (0xFF01, 0xFF5E), (0x1F600, 0x1F640)]
    texts = [
        "".join(chr(draw.randint(*draw.choice(blocks))) for _ in range(4)) for _ in range(5000)
    ]
    check_terms([*texts, "ΟΔΟΣ İstanbul"], "en", searcher, tmp_path)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Die Häuser der Katzen stehen"),
        ("fr", "Les maisons étaient chères"),
        ("nb", "bilene kjører fortest"),
        ("pt-BR", "as casas bonitas"),
        ("pl", "domy ponies"),
    ],
)
def test_other_languages(searcher, tmp_path, language, text):
    check_terms([text], language, searcher, tmp_path)
