"""The top 10 by bm25, in rankex, bm25s and Xapian by turns: bench/run text [DOCUMENTS...]

The texts are made up. Their words follow Zipf's law over a vocabulary of half a million, and their
lengths lie around 60 words. Times are processor time, from the query's text to its hits.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import bm25s
import numpy as np
import numpy.typing as npt

ROOT = Path(__file__).resolve().parents[2]
VOCABULARY = 500_000
QUERIES = 100
TURNS = 3
# The ranks that the words of each kind of query have, and how many words it has.
KINDS = {
    "a rare word": (20_000, VOCABULARY, 1, 1),
    "2 to 4 keywords": (100, VOCABULARY, 2, 4),
    "4 to 10 words, the commonest too": (0, VOCABULARY, 4, 10),
}


def spell(rank: int) -> str:
    """Common words are short. None has an ending that a stemmer would take off."""
    syllables = []
    while True:
        rank, digit = divmod(rank, 45)
        syllables.append("bfhjkmpvz"[digit // 5] + "aeiou"[digit % 5])
        if rank == 0:
            return "".join(syllables) + "x"


def make_texts(count: int, random: np.random.Generator) -> list[npt.NDArray[np.int64]]:
    shares = np.cumsum(1 / (np.arange(VOCABULARY) + 2.7) ** 1.05)
    lengths = np.maximum(random.lognormal(np.log(55), 0.4, count), 3).astype(int)
    ranks = np.searchsorted(shares, random.uniform(0, shares[-1], lengths.sum()))
    return np.split(ranks, np.cumsum(lengths)[:-1])


def make_queries(
    texts: list[npt.NDArray[np.int64]], kind: str, random: np.random.Generator
) -> list[str]:
    """Each has words of one text."""
    low, high, least, most = KINDS[kind]
    queries: list[str] = []
    while len(queries) < QUERIES:
        ranks = np.unique(texts[random.integers(len(texts))])
        ranks = ranks[(ranks >= low) & (ranks < high)]
        size = random.integers(least, most + 1)
        if len(ranks) >= size:
            queries.append(" ".join(map(spell, random.choice(ranks, size, replace=False))))
    return queries


class Engines:
    def __init__(self, texts: list[npt.NDArray[np.int64]], folder: Path) -> None:
        words = [spell(rank) for rank in range(VOCABULARY)]
        tokens = [[words[rank] for rank in text.tolist()] for text in texts]
        with open(folder / "docs.jsonl", "w") as feed, open(folder / "texts.txt", "w") as lines:
            for row, text in enumerate(map(" ".join, tokens)):
                print(json.dumps({"put": f"id:b:doc::{row}", "fields": {"text": text}}), file=feed)
                print(text, file=lines)
        self.driver = subprocess.Popen(
            [ROOT / "build/bench/bench_text_driver", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"XAPIAN_FLUSH_THRESHOLD": "100000"},
        )
        self.indexing = self.answer()
        self.bm25s = bm25s.BM25(k1=1.2, b=0.75, method="lucene")
        self.bm25s.index(tokens, show_progress=False)

    def answer(self) -> list[float]:
        assert self.driver.stdout is not None
        return [float(number) for number in self.driver.stdout.readline().split()]

    def search(self, engine: str, query: str) -> tuple[float, list[int]]:
        if engine == "bm25s":
            start = time.thread_time()
            rows, _ = self.bm25s.retrieve([query.split()], k=10, show_progress=False)
            return time.thread_time() - start, rows[0].tolist()
        print(engine, query, file=self.driver.stdin, flush=True)
        seconds, *hits = self.answer()
        return seconds, [int(row) for row in hits]

    def check(self, query: str) -> None:
        """Our hits have the best scores that bm25s gives, in order. Ties may fall either way."""
        scores = self.bm25s.get_scores(query.split())
        ours = scores[self.search("rankex", query)[1]]
        best = np.sort(scores[scores > 0])[::-1][:10]
        np.testing.assert_allclose(ours, best, rtol=1e-5, err_msg=query)


def report(count: int) -> None:
    random = np.random.default_rng(count)
    texts = make_texts(count, random)
    with TemporaryDirectory() as folder:
        engines = Engines(texts, Path(folder))
        seconds, peak, xapian_seconds = engines.indexing
        print(f"\n{count:,} texts: rankex reads them in {seconds:.2f} s and {peak / 1e6:.0f} MB,")
        print(f"and Xapian indexes them in {xapian_seconds:.1f} s. Mean ms for a query:\n")
        print("| Query | rankex | bm25s | Xapian |\n|---|--:|--:|--:|")
        for kind in KINDS:
            queries = make_queries(texts, kind, random)
            for query in queries:
                engines.check(query)
            turns: dict[str, list[float]] = {"rankex": [], "bm25s": [], "xapian": []}
            for _ in range(TURNS):
                for engine, means in turns.items():
                    means.append(statistics.mean(engines.search(engine, q)[0] for q in queries))
            cells = " | ".join(f"{1e3 * min(means):.3g}" for means in turns.values())
            print(f"| {kind} | {cells} |", flush=True)
        engines.driver.communicate()


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    for size in sys.argv[1:] or ["100000", "1000000"]:
        report(int(size))
