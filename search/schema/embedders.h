#ifndef RANKEX_SEARCH_SCHEMA_EMBEDDERS_H_
#define RANKEX_SEARCH_SCHEMA_EMBEDDERS_H_

#include <string>

#include "absl/status/statusor.h"
#include "tensor/tensor.h"

namespace rankex {

// What `embed` calls: the embedders of an application by their ids, where "" is the only one. The
// folders that know models implement it. Any number of threads may use one at once.
class Embedders {
 public:
  virtual ~Embedders() = default;

  // Fails unless that embedder can make this type of a document's text.
  virtual absl::Status Check(const std::string& id, const TensorType& type) const = 0;
  virtual absl::StatusOr<Tensor> EmbedDocument(const std::string& id, const std::string& text,
                                               const TensorType& type) const = 0;
  virtual absl::StatusOr<Tensor> EmbedQuery(const std::string& id, const std::string& text,
                                            const TensorType& type) const = 0;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_EMBEDDERS_H_
