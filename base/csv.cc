#include "base/csv.h"

#include <algorithm>

#include "base/status.h"

namespace rankex {
namespace {

constexpr size_t kNone = absl::string_view::npos;

// The closing quote of the cell that opens at `open`.
size_t FindClosingQuote(absl::string_view text, size_t open) {
  size_t quote = text.find('"', open + 1);
  while (quote != kNone && text.substr(quote + 1, 1) == "\"") quote = text.find('"', quote + 2);
  return quote;
}

size_t CountLines(absl::string_view text) {
  const size_t feeds = std::ranges::count(text, '\n');
  return feeds > 0 ? feeds : std::ranges::count(text, '\r');
}

}  // namespace

bool SplitCsvRow(absl::string_view text, char separator, bool is_all, CsvRow& row) {
  const auto ends_cell = [=](char c) { return c == separator || c == '\n' || c == '\r'; };
  row.cells.clear();
  row.status = absl::OkStatus();
  size_t at = 0;
  for (bool more = true; more; at += more ? 1 : 0) {
    std::string& cell = row.cells.emplace_back();
    const size_t open = text.find_first_not_of(' ', at);
    bool is_quoted = open != kNone && text[open] == '"';
    const size_t close = is_quoted ? FindClosingQuote(text, open) : kNone;
    const size_t after = close == kNone ? kNone : text.find_first_not_of(' ', close + 1);
    if (is_quoted && after == kNone && !is_all) return false;
    if (is_quoted && (close == kNone || (after != kNone && !ends_cell(text[after])))) {
      is_quoted = false;
      if (separator != '\t') {
        row.status =
            Invalid("cell ", row.cells.size(), " opens a quote that does not close at its end");
      }
    }
    if (is_quoted) {
      for (size_t i = open + 1; i < close; i += text[i] == '"' ? 2 : 1) cell += text[i];
      at = std::min(after, text.size());
    } else {
      const size_t end = std::find_if(text.begin() + at, text.end(), ends_cell) - text.begin();
      cell.assign(text.data() + at, end - at);
      at = end;
    }
    more = at < text.size() && text[at] == separator;
  }
  if (at + 1 >= text.size() && !is_all) return false;
  row.bytes = std::min(text.size(), at + (text.substr(at, 2) == "\r\n" ? 2 : 1));
  row.lines = 1 + CountLines(text.substr(0, at));
  return true;
}

}  // namespace rankex
