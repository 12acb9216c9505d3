"""Writes the documents, queries and judgments of this example. Needs NumPy.

The vectors are synthetic: each word of a group of near-synonyms is the group's random direction
plus a little noise.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

NOW = 1_780_000_000
DAY = 86_400

SYNONYMS = [
    "bike bicycle cycling",
    "repair fix mend patch",
    "flat puncture",
    "tyre tube wheel",
    "bread loaf sourdough",
    "bake baking oven",
    "cheap budget",
    "travel trip journey",
    "train rail railway",
    "apartment home",
    "plant herbs basil",
    "grow garden",
]

# Key, title, body, and age in days.
ARTICLES = [
    ("puncture", "Mend a bicycle puncture", "Take off the wheel and patch the tube", 20),
    ("chain", "Clean a bike chain", "A rag and some oil keep cycling quiet", 3),
    ("flat", "Furnish a small flat", "Shelves make a tiny apartment a home", 1),
    ("tap", "Fix a dripping tap", "Most repair jobs at home need one washer", 40),
    ("sourdough", "A first sourdough loaf", "Start the night before and use a hot oven", 10),
    ("crumbs", "Five uses for stale bread", "Crumbs, croutons and pudding waste nothing", 60),
    ("rail", "Europe by rail on a budget", "One pass covers the whole journey", 15),
    ("puppy", "Train a puppy to sit", "Cheap treats and short lessons work best", 5),
    ("basil", "Basil on a windowsill", "A garden of herbs needs sun and little else", None),
    ("factory", "Inside a power plant", "Demand for electricity will grow", 30),
]

# Text, and the grade of each relevant article.
QUERIES = [
    ("fix flat bike tyre", {"puncture": 2, "chain": 1}),
    ("bake bread", {"sourdough": 2, "crumbs": 1}),
    ("cheap train travel", {"rail": 2}),
    ("grow a plant", {"basil": 2}),
]


def main() -> None:
    random = np.random.default_rng(1)
    directions, _ = np.linalg.qr(random.normal(size=(16, 16)))
    vectors = {
        word: direction + 0.03 * random.normal(size=16)
        for group, direction in zip(SYNONYMS, directions, strict=False)
        for word in group.split()
    }

    def tokens(text: str) -> list[NDArray[np.float64]]:
        return [vectors[word] for word in text.lower().replace(",", "").split() if word in vectors]

    def embedding(text: str) -> Any:
        total = np.sum(tokens(text), axis=0)
        return (total / np.linalg.norm(total)).round(2).tolist()

    documents = []
    for key, title, body, age in ARTICLES:
        text = f"{title} {body}"
        bits = {
            str(i): np.packbits(vector > 0).tobytes().hex().upper()
            for i, vector in enumerate(tokens(text))
        }
        fields: dict[str, Any] = {
            "title": title,
            "body": body,
            "embedding": embedding(text),
            "tokens": bits,
        }
        if age is not None:
            fields["published"] = NOW - age * DAY
        documents.append({"put": f"id:example:article::{key}", "fields": fields})

    queries = [
        {
            "id": f"q{number}",
            "query": text,
            "yql": "select * from article where userQuery() or "
            "{targetHits:10}nearestNeighbor(embedding, embedding)",
            "ranking": {"profile": "hybrid", "properties": {"vespa.now": NOW}},
            "input.query(embedding)": embedding(text),
            "input.query(tokens)": {
                str(i): vector.round(2).tolist() for i, vector in enumerate(tokens(text))
            },
        }
        for number, (text, _) in enumerate(QUERIES, 1)
    ]
    judgments = [
        f"q{number} 0 {key} {grade}"
        for number, (_, grades) in enumerate(QUERIES, 1)
        for key, grade in grades.items()
    ]

    here = Path(__file__).parent
    (here / "docs.jsonl").write_text("".join(json.dumps(document) + "\n" for document in documents))
    (here / "queries.jsonl").write_text("".join(json.dumps(query) + "\n" for query in queries))
    (here / "query.json").write_text(json.dumps(queries[0]) + "\n")
    (here / "qrels.txt").write_text("\n".join(judgments) + "\n")


if __name__ == "__main__":
    main()
