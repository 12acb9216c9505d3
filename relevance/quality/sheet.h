// Results as named columns, for a CSV file or a data frame.

#ifndef RANKEX_RELEVANCE_QUALITY_SHEET_H_
#define RANKEX_RELEVANCE_QUALITY_SHEET_H_

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/types/span.h"

namespace rankex {

// NaN is a missing number, and "" a missing text.
using SheetCell = std::variant<std::string, double, int64_t>;
using SheetColumn =
    std::variant<std::vector<std::string>, std::vector<double>, std::vector<int64_t>>;
using Sheet = std::vector<std::pair<std::string, SheetColumn>>;

Sheet MakeSheet(const std::vector<std::string>& names);
// A cell for each column, of the kind that it had in the first row.
void AddRow(Sheet& sheet, absl::Span<const SheetCell> cells);
size_t CountRows(const Sheet& sheet);

inline SheetCell Count(size_t count) { return static_cast<int64_t>(count); }

// Whether a spreadsheet would take the text for a formula.
bool LooksLikeFormula(const std::string& text);
// With a header. Text that looks like a formula gets an apostrophe before it.
std::string ToCsv(const Sheet& sheet);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_SHEET_H_
