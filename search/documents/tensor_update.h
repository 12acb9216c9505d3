// Vespa's updates of a tensor's cells.

#ifndef RANKEX_SEARCH_DOCUMENTS_TENSOR_UPDATE_H_
#define RANKEX_SEARCH_DOCUMENTS_TENSOR_UPDATE_H_

#include "absl/status/statusor.h"
#include "base/json.h"
#include "base/limits.h"
#include "tensor/tensor.h"

namespace rankex {

// `operation` is "add", "remove" or "modify", and `operand` what the feed gives under it.
absl::StatusOr<Tensor> UpdateTensor(const Tensor& tensor, absl::string_view operation,
                                    JsonValue operand, const Limits& limits);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_TENSOR_UPDATE_H_
