// Splits the rows of a table whose cells may stand in double quotes, as RFC 4180 has them.

#ifndef RANKEX_BASE_CSV_H_
#define RANKEX_BASE_CSV_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace rankex {

struct CsvRow {
  std::vector<std::string> cells;
  size_t bytes = 0;  // With its line ending.
  size_t lines = 0;
  absl::Status status;  // A row with a stray quote is its first line alone.
};

// Reads the row at the start of `text` into `row`. False if more text is needed to tell where it
// ends, which cannot be if `is_all`. Between tabs a quote that does not close is just a quote.
bool SplitCsvRow(absl::string_view text, char separator, bool is_all, CsvRow& row);

}  // namespace rankex

#endif  // RANKEX_BASE_CSV_H_
