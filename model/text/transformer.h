// Runs a model on sequences of token ids of any length, and pools what it gives for each token.

#ifndef RANKEX_MODEL_TEXT_TRANSFORMER_H_
#define RANKEX_MODEL_TEXT_TRANSFORMER_H_

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "importer/import.h"
#include "model/tokenizer/tokenizer.h"

namespace rankex {

enum class Pooling : uint8_t {
  kNone,  // The output is one vector already.
  kFirst,
  kMean,
  kMax,
  kEach,  // The vectors of all the tokens, back to back.
};

struct TransformerOptions {
  // ImportModel on the model's path. It may be called again for as long as the transformer lives.
  std::function<absl::StatusOr<Model>(const ImportOptions&)> import;
  // The names of its ports. It need not have the last two inputs.
  std::string ids = "input_ids";
  std::string mask = "attention_mask";
  std::string type_ids = "token_type_ids";
  std::string output;
  Pooling pooling = Pooling::kNone;
  size_t most_tokens = 512;
  Limits limits;
};

struct TransformerInput {
  tokenizer::Encoding tokens;
  size_t unattended = 0;  // So many at the end have a mask of 0, but are pooled all the same.
};

// Any number of threads may use one at once.
class Transformer {
 public:
  // Imports the model, and leaves compiling to the first Run().
  static absl::StatusOr<std::unique_ptr<const Transformer>> Load(TransformerOptions options);

  // As asked, or fewer if the model takes no more.
  size_t most_tokens() const { return options_.most_tokens; }
  size_t width() const { return width_; }

  absl::StatusOr<std::vector<float>> Run(const TransformerInput& sequence) const;

 private:
  class Compiled;

  absl::StatusOr<Model> Import(size_t length) const;
  absl::Status Inspect(const Model& model);
  absl::StatusOr<std::shared_ptr<Compiled>> CompiledFor(size_t tokens) const;

  TransformerOptions options_;
  size_t width_ = 0;
  bool has_mask_ = false;
  mutable std::mutex mutex_;
  mutable std::optional<Model> imported_;  // By Load(), until it is compiled.
  mutable std::map<size_t, std::shared_ptr<Compiled>> compiled_;  // By length.
  mutable bool pays_for_padding_ = false;
};

}  // namespace rankex

#endif  // RANKEX_MODEL_TEXT_TRANSFORMER_H_
