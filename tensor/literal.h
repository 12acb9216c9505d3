// Stand-alone values as text: what a query input, a default or a test gives.

#ifndef RANKEX_TENSOR_LITERAL_H_
#define RANKEX_TENSOR_LITERAL_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "tensor/address.h"
#include "tensor/limits.h"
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

// The shortest text that reads back as the same cell, such as 0.1, 1e+100, NaN or -Infinity.
std::string PrintNumber(double value, CellType type = CellType::kDouble);

// Reads a whole string as a number, whatever the locale.
std::optional<double> ParseNumber(absl::string_view text);

// A label as an address spells it: in quotes unless it is an identifier or a plain integer.
std::string PrintLabel(absl::string_view label);

// Such as {k:a,x:0}.
std::string PrintAddress(const WrittenAddress& address);

// A string in double quotes, with escapes for quotes, control characters and invalid UTF-8.
std::string Quote(absl::string_view text);
// The inverse of Quote, for either kind of quotes.
absl::StatusOr<std::string> Unquote(absl::string_view quoted);

// Decodes exactly `count` cells from their big-endian bits in hex.
absl::Status ParseHexCells(absl::string_view hex, CellType type, size_t count, void* cells);

}  // namespace rankex

#endif  // RANKEX_TENSOR_LITERAL_H_
