// Early return on a failed absl::Status:
//
//   RANKEX_RETURN_IF_ERROR(Check(x));
//   RANKEX_ASSIGN_OR_RETURN(const Tensor t, ParseTensor(text));

#ifndef RANKEX_BASE_STATUS_H_
#define RANKEX_BASE_STATUS_H_

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define RANKEX_RETURN_IF_ERROR(expression)                                \
  do {                                                                    \
    if (absl::Status rankex_status = (expression); !rankex_status.ok()) { \
      return rankex_status;                                               \
    }                                                                     \
  } while (false)

#define RANKEX_PASTE_TOKENS(a, b) a##b
#define RANKEX_PASTE(a, b) RANKEX_PASTE_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): the target may be a declaration.
#define RANKEX_ASSIGN_OR_RETURN(target, ...)            \
  auto RANKEX_PASTE(result_, __LINE__) = (__VA_ARGS__); \
  if (!RANKEX_PASTE(result_, __LINE__).ok()) {          \
    return RANKEX_PASTE(result_, __LINE__).status();    \
  }                                                     \
  target = *std::move(RANKEX_PASTE(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace rankex {

// An error in what the user gave us. The pieces are joined as by absl::StrCat.
template <typename... Pieces>
absl::Status Invalid(const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(pieces...));
}

// The same error with "place: " before its message. Success stays success.
absl::Status At(absl::string_view place, const absl::Status& status);

}  // namespace rankex

#endif  // RANKEX_BASE_STATUS_H_
