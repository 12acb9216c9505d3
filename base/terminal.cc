#include "base/terminal.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/scalars.h"
#include "base/text.h"

namespace rankex {

std::string FormatTable(const std::vector<std::vector<std::string>>& rows,
                        absl::string_view alignment, absl::string_view indent) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], CountCharacters(row[i]));
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - CountCharacters(row[i]), ' ');
      const bool right = i < alignment.size() && alignment[i] == 'r';
      absl::StrAppend(&line, right ? padding : "", row[i], right ? "" : padding, "  ");
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return EscapeControls(text);
}

std::string Printable(absl::string_view text) {
  std::string quoted = Quote(text);
  return quoted.size() == text.size() + 2 ? std::string(text) : quoted;
}

}  // namespace rankex
