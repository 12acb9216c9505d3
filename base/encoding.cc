#include "base/encoding.h"

#include <iconv.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace rankex {

bool IsUtf16(absl::string_view start) {
  return absl::StartsWith(start, "\xFF\xFE") || absl::StartsWith(start, "\xFE\xFF");
}

absl::StatusOr<std::string> ToUtf8(absl::string_view bytes) {
  if (!IsUtf16(bytes)) return std::string(absl::StripPrefix(bytes, kByteOrderMark));
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) return Invalid("cannot read UTF-16; use UTF-8");
  const absl::Cleanup closer = [converter] { iconv_close(converter); };
  std::string text(2 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  if (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1)) {
    return Invalid("invalid UTF-16 at byte ", bytes.size() - in_left);
  }
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace rankex
