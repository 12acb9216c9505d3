#include "search/documents/chunks.h"

#include <utf8proc.h>

#include <cmath>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"

namespace rankex {
namespace {

// The first character and its bytes. A byte that is not UTF-8 is a character of its own.
std::pair<int32_t, size_t> Decode(absl::string_view text) {
  int32_t c = 0;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &c);
  return size > 0 ? std::pair<int32_t, size_t>(c, size) : std::pair<int32_t, size_t>(0, 1);
}

// To Vespa, marks and the brackets of CJK are letters too.
bool IsInWord(int32_t c) {
  const utf8proc_category_t category = utf8proc_category(c);
  return (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ND) ||
         (c >= 0x3008 && c <= 0x3011);
}

bool EndsSentence(int32_t c) {
  constexpr std::u32string_view kEnds =
      U".!?\u061F\u0964\u0965\u1362\u203D\u2E2E\u3002\uFF01\uFF1F\uFF61";
  return kEnds.find(c) != std::u32string_view::npos;
}

// `is_last` is asked about each character but the last, and is given the next one too.
std::vector<absl::string_view> Cut(absl::string_view text,
                                   absl::FunctionRef<bool(int32_t c, int32_t next)> is_last) {
  std::vector<absl::string_view> chunks;
  for (size_t end = 0; !text.empty();) {
    const auto [c, size] = Decode(text.substr(end));
    end += size;
    if (end < text.size() && !is_last(c, Decode(text.substr(end)).first)) continue;
    chunks.push_back(text.substr(0, end));
    text.remove_prefix(std::exchange(end, 0));
  }
  return chunks;
}

}  // namespace

std::vector<absl::string_view> ChunkByLength(absl::string_view text, size_t length) {
  double units = 0;  // Of UTF-16, by which Vespa shares out the text.
  for (const uint8_t byte : text) units += byte >= 0xF0 ? 2 : (byte & 0xC0) != 0x80 ? 1 : 0;
  const double chunks = units / static_cast<double>(length);
  const double target = std::ceil(chunks / std::ceil(chunks) * static_cast<double>(length));
  double count = 0;
  return Cut(text, [&](int32_t c, int32_t next) {
    ++count;
    // The further past the target, the less it takes.
    if (count < target || (count < std::round(target * 1.05) && IsInWord(next)) ||
        (count < std::round(target * 1.10) && IsInWord(c))) {
      return false;
    }
    count = 0;
    return true;
  });
}

std::vector<absl::string_view> ChunkBySentence(absl::string_view text) {
  bool has_content = false;
  return Cut(text, [&](int32_t c, int32_t next) {
    const bool ends = has_content && EndsSentence(c) && !EndsSentence(next);
    has_content =
        !ends && (has_content || IsInWord(c) || utf8proc_category(c) == UTF8PROC_CATEGORY_SO);
    return ends;
  });
}

}  // namespace rankex
