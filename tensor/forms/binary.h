// Vespa's binary tensor form.

#ifndef RANKEX_TENSOR_FORMS_BINARY_H_
#define RANKEX_TENSOR_FORMS_BINARY_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tensor/tensor.h"

namespace rankex {

std::string EncodeBinary(const Tensor& value);
// The same a piece at a time, so that a large tensor is not held twice.
void EncodeBinary(const Tensor& value, absl::FunctionRef<void(absl::string_view)> write);
absl::StatusOr<Tensor> DecodeBinary(absl::string_view bytes);

}  // namespace rankex

#endif  // RANKEX_TENSOR_FORMS_BINARY_H_
