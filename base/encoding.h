// Bytes become text here, and nowhere else.

#ifndef RANKEX_BASE_ENCODING_H_
#define RANKEX_BASE_ENCODING_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex {

// A byte-order mark, in UTF-8. Files that were joined have one at each seam.
inline constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Whether a byte-order mark announces UTF-16.
bool IsUtf16(absl::string_view start);

// As UTF-8, without a byte-order mark.
absl::StatusOr<std::string> ToUtf8(absl::string_view bytes);

}  // namespace rankex

#endif  // RANKEX_BASE_ENCODING_H_
