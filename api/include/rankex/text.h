// From raw text to a transformer's score, with no schema. docs/text-models.md has more.
//
//   const CrossEncoder model = CrossEncoder::Load("ms-marco-MiniLM-L6-v2").value();
//   const auto scores = model.Score("why is the sea salty", passages).value();
//
// Both handles are immutable: cheap to copy, and safe to share between threads.

#ifndef RANKEX_TEXT_H_
#define RANKEX_TEXT_H_

#include <rankex/rankex.h>

#pragma GCC visibility push(default)

namespace rankex::api {

struct Tokens {
  std::vector<int32_t> ids;
  std::vector<int32_t> type_ids;
};

// A Hugging Face tokenizer.json. It never pads.
class Tokenizer {
 public:
  // `path` names the file or its folder.
  static Result<Tokenizer> Load(const std::string& path);

  // One text or a pair, with the special tokens around them. Cut to `most_tokens`, or by default
  // where the file says, if it does.
  Result<Tokens> Encode(std::span<const std::string> texts, size_t most_tokens = 0) const;

 private:
  friend struct Access;
  struct Impl;
  Tokenizer() = default;
  std::shared_ptr<const Impl> impl_;
};

struct CrossEncoderOptions {
  size_t most_tokens = 0;       // Of a pair. By default as the tokenizer's files say.
  std::optional<size_t> label;  // Whose logit is the score, if the model has several.
  int threads = 1;              // How many share the texts of one call.
  Limits limits;
};

// How one call shortens its pairs.
struct Cut {
  size_t most_text_tokens = 0;    // Of each text by itself, whose end is cut off first.
  bool is_allowed = true;         // Otherwise a pair that is still too long is an error.
  std::optional<bool> keeps_end;  // Of such a pair's texts. By default as the tokenizer says.
};

struct PairScore {
  double score = 0;   // The logit, before any sigmoid.
  size_t tokens = 0;  // Of the pair, once it is cut.
};

// A classifier that reads a query and a text together.
class CrossEncoder {
 public:
  // `path` names a Hugging Face folder, or an ONNX file in one or in a subfolder of one.
  static Result<CrossEncoder> Load(const std::string& path,
                                   const CrossEncoderOptions& options = {});

  size_t most_tokens() const;

  // One for each text. No pair is started after the deadline.
  Result<std::vector<PairScore>> Score(
      const std::string& query, std::span<const std::string> texts,
      std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max(),
      const Cut& cut = {}) const;

 private:
  friend struct Access;
  struct Impl;
  CrossEncoder() = default;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace rankex::api

#pragma GCC visibility pop

#endif  // RANKEX_TEXT_H_
