// Places in the user's text, and errors that point at them.

#ifndef RANKEX_EXPRESSION_SOURCE_H_
#define RANKEX_EXPRESSION_SOURCE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace rankex {

// A whole file, or text from elsewhere under a name such as "<expression>".
struct Source {
  std::string name;
  std::string text;
};

// The bytes [begin, end) of a source. Generated expressions have no source.
struct SourceRange {
  std::shared_ptr<const Source> source;
  uint32_t begin = 0;
  uint32_t end = 0;

  // All of `text`, under this name.
  static SourceRange Of(std::string name, std::string text);

  explicit operator bool() const { return source != nullptr; }
  absl::string_view text() const;
  int line() const;
  // "schemas/blog.sd:14:25". Columns count characters from 1.
  std::string Place() const;
};

// An error that shows its line, with a caret at the start of `at`, tildes under the rest of it and
// under each of `related`, and then the notes:
//
//   blog.sd:14:29: cannot join dimension x of size 128 with size 384
//       expression: sum(query(u) * attribute(v))
//                       ~~~~~~~~ ^ ~~~~~~~~~~~~
//     query(u) is tensor<float>(x[128]), declared on line 9
absl::Status ErrorAt(const SourceRange& at, absl::string_view message,
                     absl::Span<const SourceRange> related = {},
                     absl::Span<const std::string> notes = {});

// Whether ErrorAt has given this error a place already.
bool HasPlace(const absl::Status& status);

// "; did you mean 'sigmoid'?" for the candidate nearest to a misspelt name, or "" if none is near.
std::string Suggest(absl::string_view name, absl::Span<const std::string> candidates);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_SOURCE_H_
