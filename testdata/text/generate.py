#!/usr/bin/env python3
"""Writes tiny tokenizers and random models into app/models, and expected.json: what the libraries
that define them make of some texts.

Needs tokenizers, sentencepiece, torch, transformers, onnx and onnxruntime.
"""

import io
import json
import string
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import sentencepiece
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic
from safetensors.torch import load_file, save_file
from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as normal
from tokenizers import pre_tokenizers as split

HERE = Path(__file__).parent
MODELS = HERE / "app" / "models"
CORPUS = [
    "Oak desks and oak lamps stand in the old reading room.",
    "A teapot doesn't pour well when its lid is lost!",
    "The ferry leaves at 6:30, and the readers leave with it.",
    "Crème brûlée and 寿司 are on the menu.",
]
QUERY = "oak reading lamps"
TEXTS = [CORPUS[0], "Tea, pots & lids!", "ferry", " ".join(CORPUS * 3)]
ODD = [
    "",
    "  Oak\tDESKS\n\nİstanbul  ",
    "Cre\u0300me ﬁne ① 🥖 北京 寿司",
    "a\x00b\u200bc\ufffd 12345 x_y-z",
    "[SEP]oak [MASK] <mask> desks</s> lamp <lamp> oaklamp",
    "oak" * 40,
]
POSITIONS = 48
SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}


def word_pieces() -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normal.BertNormalizer()
    tokenizer.pre_tokenizer = split.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    specials = ["[PAD]", "[Q]", "[D]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.WordPieceTrainer(vocab_size=110, special_tokens=specials)
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 5), ("[CLS]", 4))
    return tokenizer


def byte_pairs() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = split.ByteLevel(add_prefix_space=False)
    specials = ["<s>", "<pad>", "</s>", AddedToken("<mask>", lstrip=True)]
    tokenizer.train_from_iterator(
        CORPUS, trainers.BpeTrainer(vocab_size=110, special_tokens=specials)
    )
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return tokenizer


def character_map() -> bytes:
    """SentencePiece's compiled form of a few rules."""
    with tempfile.NamedTemporaryFile("w") as rules:
        print(
            "FB01\t66 69",
            "2460\t31",
            "65 300\tE8",
            "9\t20",
            "200B\t20",
            sep="\n",
            file=rules,
            flush=True,
        )
        stored = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(CORPUS),
            model_writer=stored,
            vocab_size=50,
            normalization_rule_tsv=rules.name,
            minloglevel=2,
        )
    model = sentencepiece_model_pb2.ModelProto.FromString(stored.getvalue())
    return bytes(model.normalizer_spec.precompiled_charsmap)


def unigrams() -> Tokenizer:
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normal.Sequence(
        [normal.Precompiled(character_map()), normal.Replace(Regex(" {2,}"), " ")]
    )
    tokenizer.pre_tokenizer = split.Sequence([split.WhitespaceSplit(), split.Metaspace()])
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    trainer = trainers.UnigramTrainer(vocab_size=80, special_tokens=specials, unk_token="<unk>")
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> </s> $B </s>", [("<s>", 0), ("</s>", 2)]
    )
    return tokenizer


def oddities() -> Tokenizer:
    """The parts and options that the three families leave out."""
    parts = {"continuing_subword_prefix": "@", "end_of_word_suffix": "$"}
    tokenizer = Tokenizer(models.BPE(unk_token="?", fuse_unk=True, **parts))
    tokenizer.normalizer = normal.Sequence(
        [normal.Nmt(), normal.NFKD(), normal.StripAccents(), normal.Lowercase(), normal.Strip()]
        + [normal.Prepend("^"), normal.NFC()]
    )
    tokenizer.pre_tokenizer = split.Sequence(
        [split.Digits(individual_digits=False), split.Split("-", "merged_with_previous")]
        + [split.Punctuation("contiguous"), split.Whitespace(), split.CharDelimiterSplit("z")]
    )
    tokenizer.train_from_iterator(
        CORPUS, trainers.BpeTrainer(vocab_size=120, special_tokens=["?"], **parts)
    )
    tokenizer.add_tokens([AddedToken("LAMP", single_word=True, rstrip=True, normalized=True)])
    tokenizer.enable_truncation(24, strategy="only_second", direction="left")
    return tokenizer


def save(name: str, tokenizer: Tokenizer, model: Any = None) -> Any:
    folder = MODELS / name
    folder.mkdir(parents=True, exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    if model:
        with torch.no_grad():
            for parameter in model.parameters():
                parameter.add_(torch.randn_like(parameter) / 4)
        model.eval().save_pretrained(folder)
    return model


def encode(tokenizer: Tokenizer, *texts: str, most: int = POSITIONS) -> dict[str, Any]:
    cutting = Tokenizer.from_str(tokenizer.to_str())
    cutting.enable_truncation(most)
    tokens = cutting.encode(*texts)
    return {
        "input_ids": torch.tensor([tokens.ids]),
        "attention_mask": torch.tensor([tokens.attention_mask]),
        "token_type_ids": torch.tensor([tokens.type_ids]),
    }


def classifiers(tokenizers: dict[str, Tokenizer]) -> dict[str, list[float]]:
    """Each pair's first logit, at the pair's own length."""
    common = {"vocab_size": 110, "num_labels": 1, "intermediate_size": 32, **SIZES}
    configs = {
        "bert": transformers.BertConfig(max_position_embeddings=POSITIONS, **common),
        "roberta": transformers.RobertaConfig(max_position_embeddings=POSITIONS + 2, **common),
        "xlm-roberta": transformers.XLMRobertaConfig(
            max_position_embeddings=POSITIONS + 2,
            hidden_act="gelu_new",
            layer_norm_eps=1e-2,
            **common,
        ),
        "distilbert": transformers.DistilBertConfig(
            vocab_size=110,
            max_position_embeddings=POSITIONS,
            n_layers=2,
            n_heads=2,
            dim=16,
            hidden_dim=32,
            num_labels=2,
        ),
    }
    scores = {}
    for name, config in configs.items():
        model = transformers.AutoModelForSequenceClassification.from_config(config)
        save(name, tokenizers[name], model)
        pairs = [encode(tokenizers[name], QUERY, text) for text in TEXTS]
        scores[name] = [model(**pair).logits[0, 0].item() for pair in pairs]
        if name == "bert":
            scores |= exports(model, pairs)
    return scores


def exports(model: Any, pairs: list[dict[str, Any]]) -> dict[str, list[float]]:
    folder = MODELS / "bert" / "onnx"
    folder.mkdir(exist_ok=True)
    names = list(pairs[0])
    batch = {name: torch.cat([row, row]) for name, row in pairs[0].items()}
    batch["attention_mask"][0, -1] = 0
    torch.onnx.export(
        model,
        (),
        folder / "model.onnx",
        kwargs=batch,
        input_names=names,
        output_names=["logits"],
        dynamic_axes=dict.fromkeys(names, {0: "batch", 1: "tokens"}),
        dynamo=False,
    )
    quantize_dynamic(folder / "model.onnx", folder / "int8.onnx")
    options = onnxruntime.SessionOptions()
    # Otherwise its products saturate on a processor without VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    scores = {}
    for file in ("model.onnx", "int8.onnx"):
        session = onnxruntime.InferenceSession(folder / file, options)
        feeds = [{name: pair[name].numpy() for name in names} for pair in pairs]
        scores[f"bert/onnx/{file}"] = [session.run(None, feed)[0].item() for feed in feeds]
    return scores


def bits(numbers: Any) -> list[int]:
    return list(map(int, np.packbits(numbers.numpy() > 0).astype(np.int8)))


def embeddings(tokenizer: Tokenizer) -> dict[str, Any]:
    """The fields and inputs of app/schemas/doc.sd for the first two texts, as Vespa's embedders
    define them."""
    config = transformers.BertConfig(
        vocab_size=110, intermediate_size=32, max_position_embeddings=POSITIONS, **SIZES
    )
    masked = save("masked", tokenizer, transformers.BertForMaskedLM(config))
    # The same encoder serves as ColBERT, stored as half floats in shards, under its first names.
    projection = torch.randn(16, 16).half()
    weights = {k: v.half() for k, v in load_file(MODELS / "masked/model.safetensors").items()}
    weights = {
        k.replace("Norm.weight", "Norm.gamma"): v for k, v in weights.items() if "bert." in k
    }
    save("colbert", tokenizer)
    shards = {"a.safetensors": weights, "b.safetensors": {"linear.weight": projection}}
    for file, tensors in shards.items():
        save_file(tensors, MODELS / "colbert" / file)
    index = {"weight_map": {name: file for file, tensors in shards.items() for name in tensors}}
    (MODELS / "colbert/model.safetensors.index.json").write_text(json.dumps(index))
    config.architectures = ["HF_ColBERT"]
    config.save_pretrained(MODELS / "colbert")

    def states(text: str, most: int = POSITIONS) -> Any:
        return masked.bert(**encode(tokenizer, text, most=most)).last_hidden_state[0]

    def unit(vector: Any) -> Any:
        return (vector / vector.norm()).tolist()

    def splade(text: str) -> dict[str, float]:
        weights = masked(**encode(tokenizer, text)).logits[0].max(0).values.relu().log1p().tolist()
        return {tokenizer.decode([i], False): w for i, w in enumerate(weights) if w > 1}

    def plain(text: str) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=False).ids)

    text, other = TEXTS[:2]
    expected = {
        "attribute(ids)": (plain(text) + [0] * 32)[:32],
        "attribute(mean)": unit(states("passage: " + text).mean(0)),
        "attribute(short)": unit(states("passage: " + text).mean(0)[:4]),
        "attribute(first)": states(text, 8)[0].tolist(),
        "attribute(signs)": bits(states(text, 8)[0]),
        "attribute(packed)": {"0": bits(states(text, 8)[0]), "2": bits(states(other, 8)[0])},
        "attribute(terms)": splade(text),
        "query(mean)": unit(states("query: " + QUERY).mean(0)),
        "query(terms)": splade(QUERY),
    }
    encoder = masked.bert.half().float()
    punctuation = {token for mark in string.punctuation for token in plain(mark)}

    def colbert(ids: list[int], masks: int) -> Any:
        mask = torch.tensor([[1] * len(ids) + [0] * masks])
        x = encoder(torch.tensor([ids + [6] * masks]), mask).last_hidden_state[0]
        return torch.nn.functional.normalize(x @ projection.float().T)

    query = [4, 1, *plain(QUERY), 5]
    kept = [token for token in plain(other) if token not in punctuation]
    return expected | {
        "query(vectors)": dict(enumerate(colbert(query, 12 - len(query)).tolist())),
        "attribute(vectors){part:2}": dict(enumerate(map(bits, colbert([4, 2, *kept, 5], 0)))),
    }


def main() -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    tokenizers = {"bert": word_pieces(), "roberta": byte_pairs(), "xlm-roberta": unigrams()}
    tokenizers |= {"distilbert": tokenizers["bert"], "odd": oddities()}
    save("odd", tokenizers["odd"])
    cases = [[text] for text in ODD[:-1] + TEXTS[:3]] + [["oak", text] for text in ODD + TEXTS[3:]]
    tokens = {}
    for name in ("bert", "roberta", "xlm-roberta", "odd"):
        encodings = [tokenizers[name].encode(*case) for case in cases if name != "odd" or case[1:]]
        tokens[name] = [
            {"texts": case, "ids": encoding.ids, "type_ids": encoding.type_ids}
            for case, encoding in zip(cases[-len(encodings) :], encodings, strict=True)
        ]
    expected = {
        "query": QUERY,
        "texts": TEXTS,
        "tokens": tokens,
        "scores": classifiers(tokenizers),
        "tensors": embeddings(tokenizers["bert"]),
    }
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
