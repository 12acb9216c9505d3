#!/usr/bin/env python3
"""Compares `rankex tokenize` with the `tokenizers` package, on varied strings and pairs of them.

    tests/differential/tokenizer_ids.py [--count 10000] [--seed 0] [TOKENIZER.json...]

Needs tokenizers and huggingface_hub. By default it takes a tokenizer of each family from the hub.
"""

import argparse
import json
import random
import subprocess
import sys
import unicodedata
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODELS = [
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "google-bert/bert-base-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
]
PHRASES = [
    "The ferry doesn't leave until 6:30 p.m., and they'll've gone by then.",
    "Crème brûlée, naïve façades, Straße, İstanbul'da ΟΔΥΣΣΕΥΣ ǅ ﬁne Ⅷ ½ ㎏ ＦＵＬＬ ｶﾞ",
    "寿司と天ぷらを食べました。北京欢迎你！한국어 문장입니다 각",
    "Съешь ещё этих булок. مرحبا بالعالم שלום עולם नमस्ते दुनिया สวัสดีครับ Tiếng Việt",
    "👩‍👩‍👧‍👦 🇳🇴🇸🇪 👍🏽 ❤️ 1️⃣ 🥖",
    "https://example.org/a?b=c&d=%20 user@example.org x_y->z[0] = {1e-9, 0x7F}; // C++",
    "[CLS] [SEP][MASK] [mask] [PAD] <s></s> <mask>  <mask><pad> <unk> ## ##ing ▁ ▁▁a Ġ",
]
BLANKS = [" "] * 12 + ["", "", "  ", "   ", "\t", "\n", "\r\n", " \n ", "\0", "\x1c", "\x85"]
BLANKS += ["\xa0", "\u180e", "\u2003", "\u200b", "\u2028", "\u3000", "\ufeff", "\ufffd"]


def assigned():
    """The characters of this Python's Unicode, but for most of the huge blocks."""
    kinds = {point: unicodedata.category(chr(point)) for point in range(0x110000)}
    return [
        chr(point)
        for point, kind in kinds.items()
        if kind not in ("Cn", "Cs")
        and (point < 0x3400 or kind not in ("Lo", "Co") or point % 37 == 0)
    ]


def strings(tokenizer, count, rng):
    characters = assigned()
    marks = [c for c in characters if unicodedata.combining(c)]
    words = " ".join(PHRASES).split()
    tokens = [tokenizer.decode([i]) for i in range(0, tokenizer.get_vocab_size(), 3)]
    makers = [
        lambda: rng.choice(words),
        lambda: rng.choice(tokens),
        lambda: "".join(rng.choices(tokens, k=3)).replace(" ", ""),
        lambda: rng.choice(words).swapcase(),
        lambda: unicodedata.normalize("NFD", rng.choice(words)),
        lambda: "".join(rng.choices(characters, k=rng.randint(1, 4))),
        lambda: rng.choice("aeoAE가カ") + "".join(rng.choices(marks, k=rng.randint(1, 3))),
        lambda: "".join(chr(rng.randrange(256)) for _ in range(rng.randint(1, 6))),
        lambda: rng.choice("a!9é ") * rng.choice([2, 7, 99, 100, 101, 300]),
    ]
    made = ["", " ", *PHRASES]
    # Each character once, and then mixtures.
    made += [" a".join(characters[i : i + 16]) for i in range(0, len(characters), 16)]
    while len(made) < count:
        chosen = rng.sample(makers, rng.randint(1, 4))
        parts = [rng.choice(BLANKS) + rng.choice(chosen)() for _ in range(rng.randint(1, 25))]
        made.append("".join(parts) + rng.choice(BLANKS))
    return made[:count]


def compare(rankex, path, tokenizer, cases, most):
    tokenizer.enable_truncation(most)
    lines = "".join(json.dumps(dict(zip(("text", "pair"), c, strict=False))) + "\n" for c in cases)
    command = [rankex, "tokenize", path, "--texts", "-", "--max-tokens", str(most)]
    results = subprocess.check_output(command, input=lines, text=True).splitlines()
    wrong = 0
    for case, line in zip(cases, results, strict=True):
        expected = tokenizer.encode(*case)
        if json.loads(line) != {"ids": expected.ids, "type_ids": expected.type_ids}:
            wrong += 1
            if wrong <= 3:
                print(f"  {case!a}\n    expected {expected.ids}\n    got {line}")
    return wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("files", nargs="*")
    parser.add_argument("--rankex", type=Path, default=Path("build/rankex"))
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    passed = True
    for name in arguments.files or MODELS:
        path = name if arguments.files else hf_hub_download(name, "tokenizer.json")
        tokenizer = Tokenizer.from_file(path)
        tokenizer.no_padding()
        rng = random.Random(arguments.seed)
        texts = strings(tokenizer, arguments.count, rng)
        pairs = [rng.choices(texts, k=2) for _ in range(arguments.count // 10)]
        wrong = compare(arguments.rankex, path, tokenizer, [[text] for text in texts], 1 << 20)
        wrong += compare(arguments.rankex, path, tokenizer, pairs, 48)
        print(f"{name}: {len(texts)} strings and {len(pairs)} cut pairs, {wrong} differ")
        passed = passed and wrong == 0
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
