"""Writes a synthetic collection in BEIR's form, for docs/improving.md: generate.py FOLDER.

A query has three words. Its relevant documents use some of them in both title and text. Others
repeat them in the text alone, or have them only in the title, and so mislead a sum of bm25 scores.
"""

import json
import random
import sys
from pathlib import Path

SPLITS = {"train": 300, "dev": 100, "test": 100}
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtv" for vowel in "aiou"]
WORDS = [first + second for first in SYLLABLES for second in SYLLABLES]
# The grade, and the chance of each of the query's words in the title and at each try in the text.
KINDS = [(2, 0.7, 0.4), (1, 0.4, 0.3), (1, 0.4, 0.3)] + [(0, 0.0, 0.9), (0, 0.6, 0.0)] * 3


def main(folder: Path) -> None:
    # Only random() gives the same numbers in every version of Python.
    chance = random.Random(1).random

    def pick(count: int) -> list[str]:
        return [WORDS[int(chance() * len(WORDS))] for _ in range(count)]

    def mention(words: list[str], share: float) -> list[str]:
        return [word for word in words if chance() < share]

    corpus: list[dict[str, str]] = []
    queries: list[dict[str, str]] = []
    (folder / "qrels").mkdir(parents=True, exist_ok=True)
    for split, count in SPLITS.items():
        qrels = ["query-id\tcorpus-id\tscore\n"]
        for _ in range(count):
            words = pick(3)
            queries.append({"_id": f"q{len(queries)}", "text": " ".join(words)})
            for grade, in_title, in_text in KINDS:
                title = mention(words, in_title) + pick(3)
                text = mention(words * 3, in_text) + pick(20 + int(chance() * 40))
                key = f"{pick(1)[0]}{len(corpus)}"
                corpus.append({"_id": key, "title": " ".join(title), "text": " ".join(text)})
                qrels.append(f"{queries[-1]['_id']}\t{key}\t{grade}\n")
        (folder / "qrels" / f"{split}.tsv").write_text("".join(qrels))
    for name, rows in ("corpus", corpus), ("queries", queries):
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
