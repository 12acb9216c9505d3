// rankex tokenize and rankex rerank: raw text through a tokenizer, and through a cross-encoder.

#include <rankex/text.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/terminal.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/flags.h"
#include "search/documents/json_stream.h"
#include "tensor/cells.h"

namespace rankex::cli {
namespace {

using Texts = std::vector<std::string>;

struct TextFlags {
  std::string path;
  std::string query;
  Texts texts;
  std::string file;
  int64_t most_tokens = 0;
  int64_t label = -1;
  int64_t threads = 1;
  std::string format = "table";

  absl::Status Check() const {
    if (texts.empty() == file.empty()) return UsageError("give either texts or --texts");
    return most_tokens < 0 ? UsageError("--max-tokens must not be negative") : absl::OkStatus();
  }
};

// Calls `visit` with each object's "text", followed by its "pair" if it has one.
absl::Status ForEachText(const std::string& path, absl::FunctionRef<absl::Status(Texts)> visit) {
  RANKEX_ASSIGN_OR_RETURN(const std::unique_ptr<JsonStream> stream, JsonStream::Open(path));
  while (true) {
    RANKEX_ASSIGN_OR_RETURN(const std::optional<JsonValue> object, stream->Next());
    if (!object) return absl::OkStatus();
    Texts texts;
    for (const char* key : {"text", "pair"}) {
      const std::optional<JsonValue> text = object->Find(key);
      if (!text && !texts.empty()) break;
      if (!text || !text->is_string())
        return Invalid(stream->Place(), ": expected a string under \"", key, "\"");
      texts.emplace_back(text->string());
    }
    if (const absl::Status status = visit(std::move(texts)); !status.ok())
      return At(stream->Place(), status);
  }
}

absl::Status Tokenize(const TextFlags& flags) {
  RANKEX_RETURN_IF_ERROR(flags.Check());
  const api::Tokenizer tokenizer = api::Tokenizer::Load(flags.path).value();
  const auto print = [&](const Texts& texts) -> absl::Status {
    RANKEX_ASSIGN_OR_RETURN(const api::Tokens tokens,
                            Checked(tokenizer.Encode(texts, flags.most_tokens)));
    std::cout << R"({"ids": [)" << absl::StrJoin(tokens.ids, ", ") << R"(], "type_ids": [)"
              << absl::StrJoin(tokens.type_ids, ", ") << "]}\n";
    return absl::OkStatus();
  };
  return flags.file.empty() ? print(flags.texts) : ForEachText(flags.file, print);
}

void PrintScores(const Texts& texts, const std::vector<api::PairScore>& scores, bool as_json) {
  std::vector<size_t> order(texts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return scores[i].score; });
  std::vector<Texts> rows = {{"index", "score", "tokens", "text"}};
  for (const size_t i : order) {
    const std::string score = PrintNumber(scores[i].score, CellType::kFloat);
    rows.push_back(
        {absl::StrCat(i), score, absl::StrCat(scores[i].tokens), Printable(Shorten(texts[i], 70))});
    if (!as_json) continue;
    std::cout << R"({"index": )" << i << R"(, "score": )"
              << (std::isfinite(scores[i].score) ? score : "null") << R"(, "tokens": )"
              << scores[i].tokens << "}\n";
  }
  if (!as_json) std::cout << FormatTable(rows, "rrrl");
}

absl::Status Rerank(const TextFlags& flags) {
  RANKEX_RETURN_IF_ERROR(flags.Check());
  api::CrossEncoderOptions options = {static_cast<size_t>(flags.most_tokens)};
  if (flags.label >= 0) options.label = flags.label;
  RANKEX_ASSIGN_OR_RETURN(options.threads, ReadThreads(flags.threads));
  Texts texts = flags.texts;
  const auto add = [&](Texts given) {
    texts.push_back(std::move(given[0]));
    return given.size() == 1 ? absl::OkStatus() : Invalid("the query is each text's \"pair\"");
  };
  if (!flags.file.empty()) RANKEX_RETURN_IF_ERROR(ForEachText(flags.file, add));
  const api::CrossEncoder model = api::CrossEncoder::Load(flags.path, options).value();
  PrintScores(texts, model.Score(flags.query, texts).value(), flags.format == "json");
  return absl::OkStatus();
}

}  // namespace

Command TokenizeCommand() {
  const auto flags = std::make_shared<TextFlags>();
  return {"tokenize",
          "Print the token ids of a text or a pair",
          "rankex tokenize models/minilm \"why is the sea salty\" \"Rivers carry minerals.\"\n"
          "rankex tokenize tokenizer.json --texts texts.jsonl --max-tokens 128",
          {{"TOKENIZER", &flags->path, "A Hugging Face tokenizer.json, or its folder", true},
           {"TEXT", &flags->texts, "One text, or the two of a pair"},
           {"--texts", &flags->file, R"(JSON objects, each with a "text" and perhaps a "pair")"},
           {"--max-tokens", &flags->most_tokens, "Where to cut (as the tokenizer says)"}},
          [flags] { return Tokenize(*flags); }};
}

Command RerankCommand() {
  const auto flags = std::make_shared<TextFlags>();
  return {
      "rerank",
      "Order texts by a cross-encoder's score for a query",
      "rankex rerank models/minilm \"why is the sea salty\" \"Rivers carry minerals.\" \"Salt "
      "it.\"\n"
      "rankex rerank models/minilm \"why is the sea salty\" --texts passages.jsonl --format json",
      {{"MODEL", &flags->path, "A Hugging Face folder, or an ONNX file in one", true},
       {"QUERY", &flags->query, "The first text of each pair", true},
       {"TEXT", &flags->texts, "The texts to score"},
       {"--texts", &flags->file, R"(JSON objects, each with a "text")"},
       {"--max-tokens", &flags->most_tokens, "Where to cut a pair (as the tokenizer says)"},
       {"--label", &flags->label, "The logit that is the score, if the model has several"},
       {"--threads", &flags->threads, "Threads to divide the texts among"},
       {"--format",
        &flags->format,
        "A table, or a JSON object on each line",
        false,
        {"table", "json"}}},
      [flags] { return Rerank(*flags); }};
}

}  // namespace rankex::cli
