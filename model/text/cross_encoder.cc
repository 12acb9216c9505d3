#include "model/text/cross_encoder.h"

#include <filesystem>

#include "base/file.h"
#include "base/json.h"
#include "base/parallel.h"
#include "base/status.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

constexpr char kTokenizerFile[] = "tokenizer.json";

// Where the files of a model's tokenizer are. The hub keeps exports in a subfolder.
fs::path FolderOf(const fs::path& model) {
  std::error_code ignored;
  if (is_directory(model, ignored)) return model;
  const fs::path folder = fs::absolute(model, ignored).parent_path();
  const bool is_above = !exists(folder / kTokenizerFile, ignored) &&
                        exists(folder.parent_path() / kTokenizerFile, ignored);
  return is_above ? folder.parent_path() : folder;
}

// A number of tokens in one of the folder's files. Those without a limit have a huge one.
absl::StatusOr<std::optional<size_t>> ReadLimit(const fs::path& path, absl::string_view key) {
  constexpr int64_t kLongest = 1'000'000;
  if (std::error_code ignored; !exists(path, ignored)) return std::nullopt;
  RANKEX_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  JsonParser parser;
  const absl::StatusOr<JsonValue> settings = parser.Parse(text);
  if (!settings.ok()) return At(path.string(), settings.status());
  const std::optional<JsonValue> value = settings->Find(key);
  const int64_t limit = value ? value->ToInteger().value_or(0) : 0;
  return limit > 0 && limit <= kLongest ? std::optional<size_t>(limit) : std::nullopt;
}

// As `transformers` cuts with truncation=True.
absl::StatusOr<size_t> MostTokens(const fs::path& folder, const tokenizer::Tokenizer& tokenizer) {
  RANKEX_ASSIGN_OR_RETURN(std::optional<size_t> limit,
                          ReadLimit(folder / "tokenizer_config.json", "model_max_length"));
  if (!limit) limit = tokenizer.max_length();
  if (limit) return *limit;
  RANKEX_ASSIGN_OR_RETURN(limit, ReadLimit(folder / "config.json", "max_position_embeddings"));
  return limit.value_or(TransformerOptions().most_tokens);
}

}  // namespace

absl::StatusOr<tokenizer::Tokenizer> LoadTokenizer(const std::string& path) {
  std::error_code ignored;
  const std::string file =
      fs::is_directory(path, ignored) ? fs::path(path) / kTokenizerFile : fs::path(path);
  if (file != path && !fs::exists(file, ignored)) {
    return Invalid(path, ": the folder has no ", kTokenizerFile,
                   "; AutoTokenizer.from_pretrained(DIR).save_pretrained(DIR) writes one");
  }
  RANKEX_ASSIGN_OR_RETURN(const FileBytes contents, ReadBytes(file));
  absl::StatusOr<tokenizer::Tokenizer> tokenizer = tokenizer::Tokenizer::Parse(contents.bytes);
  return tokenizer.ok() ? std::move(tokenizer) : At(file, tokenizer.status());
}

absl::StatusOr<CrossEncoder> CrossEncoder::Load(const std::string& path, const Options& options) {
  if (std::error_code ignored; !fs::exists(path, ignored)) {
    return absl::NotFoundError(absl::StrCat(
        path,
        ": there is no such folder or file; rankex downloads nothing, so fetch a model of "
        "the hub with `hf download NAME --local-dir DIR`"));
  }
  CrossEncoder encoder;
  const fs::path folder = FolderOf(path);
  RANKEX_ASSIGN_OR_RETURN(encoder.tokenizer_, LoadTokenizer(folder));
  TransformerOptions model = {
      .import = [path](const ImportOptions& how) { return ImportModel(path, how); },
      .output = "logits",
      .most_tokens = options.most_tokens,
      .limits = options.limits};
  if (options.most_tokens == 0) {
    RANKEX_ASSIGN_OR_RETURN(model.most_tokens, MostTokens(folder, encoder.tokenizer_));
  }
  RANKEX_ASSIGN_OR_RETURN(encoder.transformer_, Transformer::Load(model));
  if (encoder.most_tokens() < options.most_tokens) {
    return Invalid(path, ": the model takes up to ", encoder.most_tokens(), " tokens, and not ",
                   options.most_tokens);
  }
  const size_t labels = encoder.transformer_->width();
  encoder.label_ = options.label.value_or(0);
  if (encoder.label_ >= labels || (labels > 1 && !options.label)) {
    return Invalid(path, ": choose the label whose logit is the score, from 0 to ", labels - 1);
  }
  // This compiles the model, so that the first call does not wait for that.
  RANKEX_RETURN_IF_ERROR(At(path, encoder.ScorePair({}, "a", {}).status()));
  return encoder;
}

absl::StatusOr<CrossEncoder::Scored> CrossEncoder::ScorePair(const tokenizer::Ids& query,
                                                             const std::string& text,
                                                             const PairCut& cut) const {
  TransformerInput pair;
  RANKEX_ASSIGN_OR_RETURN(tokenizer::Ids ids, tokenizer_.Split(text));
  if (cut.most_text_tokens > 0) ids.resize(std::min(ids.size(), cut.most_text_tokens));
  RANKEX_ASSIGN_OR_RETURN(
      pair.tokens, tokenizer_.Frame({query, std::move(ids)},
                                    cut.is_allowed ? most_tokens() : SIZE_MAX, cut.keeps_end));
  if (pair.tokens.ids.size() > most_tokens()) {
    return Invalid("with the query it has ", pair.tokens.ids.size(),
                   " tokens, and the model takes ", most_tokens());
  }
  RANKEX_ASSIGN_OR_RETURN(const std::vector<float> logits, transformer_->Run(pair));
  return Scored{logits[label_], pair.tokens.ids.size()};
}

absl::StatusOr<std::vector<CrossEncoder::Scored>> CrossEncoder::Score(
    const std::string& query, absl::Span<const std::string> texts, int threads,
    const std::function<absl::Status()>& check, const PairCut& cut) const {
  const absl::StatusOr<tokenizer::Ids> query_ids = tokenizer_.Split(query);
  RANKEX_RETURN_IF_ERROR(At("the query", query_ids.status()));
  std::vector<Scored> scores(texts.size());
  RANKEX_RETURN_IF_ERROR(TryInParallel(texts.size(), threads, [&](size_t i) {
    if (check) RANKEX_RETURN_IF_ERROR(check());
    const absl::StatusOr<Scored> scored = ScorePair(*query_ids, texts[i], cut);
    scores[i] = scored.value_or(Scored());
    return At(absl::StrCat("text ", i), scored.status());
  }));
  return scores;
}

}  // namespace rankex
