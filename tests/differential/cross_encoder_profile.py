"""Reranks texts of varying length with a cross-encoder as a global phase, against ONNX Runtime.

python tests/differential/cross_encoder_profile.py MODEL.onnx tokenizer.json

The model is cross-encoder/ms-marco-MiniLM-L6-v2 exported with open batch and sequence axes. Needs
onnxruntime and tokenizers. ONNX Runtime gets each pair as the tokenizer makes it, unpadded.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import onnxruntime
from tokenizers import Tokenizer

QUERY = "how do I mend a flat bicycle tyre"
TEXTS = [
    "Patch it.",
    "Take off the wheel, lever the tyre from the rim, find the hole and glue on a patch.",
    "A flat in the city centre costs more than a house in the country.",
    "Sourdough needs a hot oven.",
    "Most punctures come from glass or thorns. Carry a spare tube, levers and a pump, and "
    "check the inside of the tyre for what caused the hole before you fit the new tube.",
    "",
]

SCHEMA = """schema passage {
    document passage {
        field tokens type tensor<float>(d0[64]) { indexing: attribute }
    }
    onnx-model ranker {
        file: models/model.onnx
        input input_ids: input_ids
        input attention_mask: mask
        input token_type_ids: token_type_ids
    }
    rank-profile default {
        inputs { query(q) tensor<float>(d0[16]) }
        function input_ids() { expression: tokenInputIds(96, query(q), attribute(tokens)) }
        function mask() { expression: tokenAttentionMask(96, query(q), attribute(tokens)) }
        function token_type_ids() { expression: tokenTypeIds(96, query(q), attribute(tokens)) }
        first-phase { expression: 0 }
        global-phase { expression: onnx(ranker){d0:0,d1:0} }
    }
}"""


def main():
    model, tokenizer = Path(sys.argv[1]).resolve(), Tokenizer.from_file(sys.argv[2])
    tokenizer.no_padding()
    session = onnxruntime.InferenceSession(model)

    def padded(text, length):
        ids = tokenizer.encode(text, add_special_tokens=False).ids
        return ids + [0] * (length - len(ids))

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "schemas").mkdir()
        (folder / "models").symlink_to(model.parent)
        (folder / "schemas/passage.sd").write_text(SCHEMA.replace("model.onnx", model.name))
        feed = [{"id": row, "tokens": padded(text, 64)} for row, text in enumerate(TEXTS)]
        command = ["build/rankex", "rank", folder, "--docs", "-", "--format", "json"]
        command += ["--input", f"query(q)={padded(QUERY, 16)}"]
        result = subprocess.check_output(command, input=json.dumps(feed), text=True)

    hits = json.loads(result)["root"]["children"]
    worst = 0
    for hit in hits:
        text = TEXTS[int(hit["id"])]
        pair = tokenizer.encode(QUERY, text)
        inputs = {
            "input_ids": [pair.ids],
            "attention_mask": [pair.attention_mask],
            "token_type_ids": [pair.type_ids],
        }
        expected = session.run(None, inputs)[0].item()
        worst = max(worst, abs(hit["relevance"] - expected))
        print(f"{hit['relevance']:10.5f} {expected:10.5f}  {text[:60]}")
    print(f"largest difference: {worst:.2g}")
    sys.exit(0 if len(hits) == len(TEXTS) and worst < 1e-3 else 1)


if __name__ == "__main__":
    main()
