// Stand-alone values as text: what a query input, a default or a test gives.

#ifndef RANKEX_TENSOR_FORMS_LITERAL_H_
#define RANKEX_TENSOR_FORMS_LITERAL_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/limits.h"
#include "tensor/address.h"
#include "tensor/tensor.h"

namespace rankex {

// Reads a number or a literal in any form:
//
//   tensor(k{},x[2]):{{k:a,x:0}:1}    tensor(k{},x[2]):{a:[1,2]}    tensor<int8>(x[2]):0BFF
//
// With `expected`, the text may leave out its type, and a type that it does give must have the
// same dimensions; the cells are converted. Without, only the verbose form may leave it out.
absl::StatusOr<Tensor> ParseLiteral(absl::string_view text, const TensorType* expected = nullptr,
                                    const Limits& limits = {});

enum class LiteralForm { kShort, kVerbose, kHex };

// Text that ParseLiteral reads back as the same value. Subspaces are sorted by label.
std::string PrintLiteral(const Tensor& value, LiteralForm form = LiteralForm::kShort);

// Such as {k:a,x:0}.
std::string PrintAddress(const WrittenAddress& address);

}  // namespace rankex

#endif  // RANKEX_TENSOR_FORMS_LITERAL_H_
