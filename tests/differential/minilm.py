#!/usr/bin/env python3
"""Compares rankex on two models of the hub, from raw text, with recorded results of transformers.

    tests/differential/minilm.py [--record]

Needs huggingface_hub, and to record also torch and transformers. The models go into examples/text.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

ROOT = Path(__file__).resolve().parents[2]
APP = ROOT / "examples" / "text"
RECORDED = ROOT / "testdata" / "text" / "minilm.json"
MODELS = {
    "embedder": "sentence-transformers/all-MiniLM-L6-v2",
    "reranker": "cross-encoder/ms-marco-MiniLM-L6-v2",
}
TOLERANCE = 1e-4
QUERY = "how do I fix a flat bike tyre"
FEED = [json.loads(line) for line in (APP / "docs.jsonl").read_text().splitlines()]
TEXTS = [document["fields"]["text"] for document in FEED]
# The last two are beyond the embedder's 128 tokens, and the last beyond the reranker's 512.
TEXTS += ["Crème brûlée, 寿司 and 🥖 [SEP]", "?", " ".join(TEXTS), " ".join(TEXTS * 3)]


def record():
    import torch
    from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

    def run(kind, name, most, inputs):
        tokenizer, model = AutoTokenizer.from_pretrained(name), kind.from_pretrained(name).eval()
        for texts in inputs:
            tokens = tokenizer(*texts, truncation=True, max_length=most, return_tensors="pt")
            yield model(**tokens)[0][0]

    torch.set_grad_enabled(False)
    states = run(AutoModel, MODELS["embedder"], 128, [[text] for text in [QUERY, *TEXTS]])
    query, *vectors = [torch.nn.functional.normalize(x.mean(0), dim=0) for x in states]
    pairs = [[QUERY, text] for text in TEXTS]
    logits = run(AutoModelForSequenceClassification, MODELS["reranker"], 512, pairs)
    results = {
        "cosines": [(query @ vector).item() for vector in vectors],
        "logits": [logit.item() for logit in logits],
    }
    RECORDED.write_text(json.dumps(results) + "\n")


def differences(rankex):
    def call(*arguments, lines=()):
        given = "".join(json.dumps(line) + "\n" for line in lines)
        command, environment = (
            [rankex, *arguments, "--format", "json"],
            {**os.environ, "RANKEX_CACHE": ""},
        )
        return subprocess.check_output(command, input=given, text=True, env=environment)

    def rank(*arguments, lines=()):
        result = call("rank", APP, "--set", f"query={QUERY}", *arguments, lines=lines)
        return {hit["id"]: hit["relevance"] for hit in json.loads(result)["root"]["children"]}

    expected = json.loads(RECORDED.read_text())
    lines = [{"text": text} for text in TEXTS]
    result = call("rerank", APP / "models/reranker", QUERY, "--texts", "-", lines=lines)
    scored = [json.loads(line) for line in result.splitlines()]
    assert len(scored) == len(TEXTS)
    yield "rerank", [pair["score"] - expected["logits"][pair["index"]] for pair in scored]

    lines = [{"id": str(row), **line} for row, line in enumerate(lines)]
    everything = ["--set", "yql=select * from passage where true", "--hits", "99"]
    first_phase = ["--expression", "cosine", "--set", "ranking.globalPhase.rerankCount=0"]
    hits = rank("--docs", "-", *everything, *first_phase, lines=lines)
    yield "embed", [hits[str(row)] - cosine for row, cosine in enumerate(expected["cosines"])]

    hits = rank("--docs", APP / "docs.jsonl")
    logits = {document["put"]: x for document, x in zip(FEED, expected["logits"], strict=False)}
    assert len(hits) == 5
    yield "the example", [score - logits[name] for name, score in hits.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rankex", type=Path, default=ROOT / "build" / "rankex")
    parser.add_argument("--record", action="store_true")
    arguments = parser.parse_args()
    if arguments.record:
        record()
    for folder, name in MODELS.items():
        files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
        snapshot_download(name, allow_patterns=files, local_dir=APP / "models" / folder)
    passed = True
    for name, errors in differences(arguments.rankex):
        print(f"{name}: {len(errors)} scores, largest difference {max(map(abs, errors)):.2g}")
        passed = passed and all(abs(error) <= TOLERANCE for error in errors)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
