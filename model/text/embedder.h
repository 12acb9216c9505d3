// Makes tensors of texts, as Vespa's components of the same names do.

#ifndef RANKEX_MODEL_TEXT_EMBEDDER_H_
#define RANKEX_MODEL_TEXT_EMBEDDER_H_

#include <memory>
#include <string>
#include <vector>

#include "model/text/embedding_cache.h"
#include "model/text/transformer.h"
#include "tensor/tensor.h"

namespace rankex {

struct EmbedderOptions {
  enum class Kind : uint8_t {
    kTokenizer,  // The ids themselves, padded with zeros.
    kDense,      // One vector.
    kColbert,    // A vector for each token.
    kSplade,     // A weight for some tokens of the vocabulary.
  };

  Kind kind = Kind::kDense;
  tokenizer::Tokenizer tokenizer;
  TransformerOptions model;
  // Where documents' tensors are kept between runs; empty for nowhere.
  std::string cache_folder;

  std::string query_prefix;
  std::string document_prefix;
  bool normalizes = false;

  size_t query_tokens = 32;
  size_t document_tokens = 512;
  int32_t start_id = 101;
  int32_t end_id = 102;
  int32_t mask_id = 103;
  int32_t query_id = 1;
  int32_t document_id = 2;
  bool keeps_expansion = true;  // Of a query: the vectors of the masks that fill it up.

  double threshold = 0;
};

// Any number of threads may use one at once.
class Embedder {
 public:
  static absl::StatusOr<std::unique_ptr<const Embedder>> Load(EmbedderOptions options);

  // Fails unless it can make tensors of this type. Those of int8 cells hold a bit for each number.
  absl::Status Check(const TensorType& type, bool is_query) const;
  absl::StatusOr<Tensor> Embed(absl::string_view text, const TensorType& type, bool is_query) const;

 private:
  absl::Status Prepare();
  absl::StatusOr<TransformerInput> Tokenize(absl::string_view text, bool is_query) const;
  TransformerInput MarkForColbert(tokenizer::Ids ids, bool is_query) const;
  absl::StatusOr<Tensor> Compute(const TransformerInput& sequence, const TensorType& type) const;

  EmbedderOptions options_;
  std::unique_ptr<const Transformer> transformer_;
  std::unique_ptr<EmbeddingCache> cache_;
  std::string settings_;  // What decides a tensor besides the model, the tokens and the type.
  tokenizer::Ids punctuation_;
  std::vector<std::string> spellings_;
};

}  // namespace rankex

#endif  // RANKEX_MODEL_TEXT_EMBEDDER_H_
