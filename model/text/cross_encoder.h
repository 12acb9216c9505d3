// Scores pairs of texts with a Hugging Face classifier, with no schema around it.

#ifndef RANKEX_MODEL_TEXT_CROSS_ENCODER_H_
#define RANKEX_MODEL_TEXT_CROSS_ENCODER_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/text/transformer.h"

namespace rankex {

// `path` names a tokenizer.json or its folder. Errors start with the file's path.
absl::StatusOr<tokenizer::Tokenizer> LoadTokenizer(const std::string& path);

// How one call shortens its pairs.
struct PairCut {
  size_t most_text_tokens = 0;
  bool is_allowed = true;
  std::optional<bool> keeps_end;
};

// Any number of threads may use one at once.
class CrossEncoder {
 public:
  struct Options {
    size_t most_tokens = 0;       // By default as the tokenizer's files say.
    std::optional<size_t> label;  // Whose logit is the score, if there are several.
    Limits limits;
  };
  struct Scored {
    double score = 0;
    size_t tokens = 0;
  };

  // `path` names a model's folder, or an ONNX file in such a folder or in a subfolder of it.
  static absl::StatusOr<CrossEncoder> Load(const std::string& path, const Options& options);

  size_t most_tokens() const { return transformer_->most_tokens(); }

  // `check` is called before each pair, from any of the threads. An error from it ends the call.
  absl::StatusOr<std::vector<Scored>> Score(const std::string& query,
                                            absl::Span<const std::string> texts, int threads,
                                            const std::function<absl::Status()>& check,
                                            const PairCut& cut = {}) const;

 private:
  absl::StatusOr<Scored> ScorePair(const tokenizer::Ids& query, const std::string& text,
                                   const PairCut& cut) const;

  tokenizer::Tokenizer tokenizer_;
  std::shared_ptr<const Transformer> transformer_;
  size_t label_ = 0;
};

}  // namespace rankex

#endif  // RANKEX_MODEL_TEXT_CROSS_ENCODER_H_
