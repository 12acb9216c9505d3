#include "relevance/quality/sheet.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/scalars.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

std::string CsvCell(int64_t count) { return absl::StrCat(count); }

std::string CsvCell(double number) { return std::isnan(number) ? "" : PrintNumber(number); }

std::string CsvCell(const std::string& text) {
  std::string cell = LooksLikeFormula(text) ? "'" + text : text;
  if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) return cell;
  return absl::StrCat("\"", absl::StrReplaceAll(cell, {{"\"", "\"\""}}), "\"");
}

}  // namespace

Sheet MakeSheet(const std::vector<std::string>& names) {
  Sheet sheet;
  for (const std::string& name : names) sheet.emplace_back(name, SheetColumn());
  return sheet;
}

void AddRow(Sheet& sheet, absl::Span<const SheetCell> cells) {
  for (size_t i = 0; i < sheet.size(); ++i) {
    SheetColumn& column = sheet[i].second;
    const auto append = [&]<typename Cell>(const Cell& cell) {
      if (!std::holds_alternative<std::vector<Cell>>(column)) column = std::vector<Cell>();
      std::get<std::vector<Cell>>(column).push_back(cell);
    };
    std::visit(append, cells[i]);
  }
}

size_t CountRows(const Sheet& sheet) {
  return sheet.empty() ? 0
                       : std::visit([](const auto& all) { return all.size(); }, sheet[0].second);
}

bool LooksLikeFormula(const std::string& text) {
  return text.find_first_of("=+-@\t\r") == 0 && !ParseNumber(text);
}

std::string ToCsv(const Sheet& sheet) {
  std::string text;
  for (size_t row = 0; row <= CountRows(sheet); ++row) {
    const auto cell = [&](const auto& all) { return CsvCell(all[row - 1]); };
    for (size_t i = 0; i < sheet.size(); ++i) {
      text += row == 0 ? CsvCell(sheet[i].first) : std::visit(cell, sheet[i].second);
      text += i + 1 < sheet.size() ? ',' : '\n';
    }
  }
  return text;
}

}  // namespace rankex
