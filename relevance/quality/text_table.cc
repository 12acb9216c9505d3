#include "relevance/quality/text_table.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/csv.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unpack.h"

namespace rankex {
namespace {

// A spreadsheet may have a title and a few notes above its header.
constexpr int kMostTitleLines = 10;

absl::Status Placed(const SourceRange& file, absl::string_view row, const absl::Status& status) {
  const auto begin = static_cast<uint32_t>(row.data() - file.source->text.data());
  const SourceRange at = {file.source, begin, begin};
  if (!IsUtf8(row)) return ErrorAt(at, "this line is not UTF-8; save the file as UTF-8");
  return status.ok() ? status : ErrorAt(at, status.message());
}

void Trim(std::vector<std::string>& cells) {
  for (std::string& cell : cells) absl::StripAsciiWhitespace(&cell);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

// The columns with one of these names, but for those that are `taken`.
std::vector<size_t> ColumnsNamed(absl::string_view names, const std::vector<std::string>& header,
                                 const std::vector<size_t>& taken) {
  std::vector<size_t> columns;
  for (const absl::string_view name : absl::StrSplit(names, ' ', absl::SkipEmpty())) {
    for (size_t i = 0; i < header.size(); ++i) {
      if (PlainHeading(header[i]) == name && std::ranges::count(taken, i) == 0)
        columns.push_back(i);
    }
  }
  return columns;
}

// Fewer columns than headings if this is no header.
absl::StatusOr<std::vector<size_t>> FindColumns(const std::vector<std::string>& header,
                                                absl::Span<const Heading> headings) {
  std::vector<size_t> columns;
  absl::Status doubt;
  for (const Heading& heading : headings) {
    std::vector<size_t> found = ColumnsNamed(heading.names, header, columns);
    if (found.empty()) found = ColumnsNamed(heading.vague_names, header, columns);
    if (found.empty()) return columns;
    if (found.size() > 1) {
      doubt.Update(Invalid("the columns ", Quote(header[found[0]]), " and ",
                           Quote(header[found[1]]), " could both be ", heading.role,
                           "; rename or remove one"));
    }
    columns.push_back(found[0]);
  }
  RANKEX_RETURN_IF_ERROR(doubt);
  return columns;
}

}  // namespace

std::string PlainHeading(absl::string_view name) {
  std::string plain = absl::AsciiStrToLower(name);
  std::erase_if(plain, [](char c) { return absl::StrContains(" _-.#'", c); });
  return plain;
}

absl::StatusOr<SourceRange> ReadTableText(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(const FileBytes packed, ReadBytes(path));
  const absl::StatusOr<FileBytes> file = Unpack(packed, kMaxUnmappedBytes);
  absl::StatusOr<std::string> text = file.ok() ? DecodeText(file->bytes) : file.status();
  if (!text.ok()) return At(path, text.status());
  return SourceRange::Of(path, *std::move(text));
}

absl::StatusOr<std::optional<HeadedTable>> HeadedTable::Find(const SourceRange& file,
                                                             absl::Span<const Heading> headings) {
  const absl::string_view text = file.text();
  size_t begin = text.find_first_not_of("\r\n");
  for (int line = 0; line <= kMostTitleLines && begin < text.size(); ++line) {
    const absl::string_view first = text.substr(begin, text.find_first_of("\r\n", begin) - begin);
    for (const char separator : {'\t', ',', ';', '|'}) {
      CsvRow row;
      SplitCsvRow(first, separator, true, row);
      Trim(row.cells);
      const absl::StatusOr<std::vector<size_t>> columns = FindColumns(row.cells, headings);
      if (!columns.ok()) return Placed(file, first, columns.status());
      if (columns->size() < headings.size()) continue;
      HeadedTable table;
      table.separator_ = separator;
      table.header_ = std::move(row.cells);
      table.columns_ = *columns;
      table.header_begin_ = begin;
      table.body_ = {file.source, static_cast<uint32_t>(begin + first.size()), file.end};
      return std::optional(std::move(table));
    }
    begin = text.find_first_not_of("\r\n", begin + first.size());
  }
  return std::optional<HeadedTable>();
}

absl::Status HeadedTable::ForEachRow(
    absl::FunctionRef<absl::Status(std::vector<std::string>&, size_t)> visit) const {
  CsvRow row;
  size_t line = body_.line();
  for (absl::string_view rest = body_.text(); !rest.empty(); line += row.lines) {
    SplitCsvRow(rest, separator_, true, row);
    Trim(row.cells);
    absl::Status status = row.status;
    if (status.ok() && row.cells.size() > header_.size()) {
      status = Invalid("the row has ", row.cells.size(), " cells, and the header ", header_.size());
    }
    // Files that were joined repeat their header.
    if (status.ok() && !row.cells.empty() && row.cells != header_) {
      row.cells.resize(header_.size());
      status = visit(row.cells, line);
    }
    RANKEX_RETURN_IF_ERROR(Placed(body_, rest.substr(0, row.bytes), status));
    rest.remove_prefix(row.bytes);
  }
  return absl::OkStatus();
}

absl::Status ForEachLine(const SourceRange& file,
                         absl::FunctionRef<absl::Status(absl::string_view, size_t)> visit) {
  const char end = absl::StrContains(file.text(), '\n') ? '\n' : '\r';
  size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(file.text(), end)) {
    ++number;
    const absl::string_view text = absl::StripAsciiWhitespace(line);
    if (!text.empty()) RANKEX_RETURN_IF_ERROR(Placed(file, line, visit(text, number)));
  }
  return absl::OkStatus();
}

}  // namespace rankex
