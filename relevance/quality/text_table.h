// The rows of a file of queries or judgments, which may or may not have a header.

#ifndef RANKEX_RELEVANCE_QUALITY_TEXT_TABLE_H_
#define RANKEX_RELEVANCE_QUALITY_TEXT_TABLE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "expression/source.h"

namespace rankex {

// The names that a header may give a column, with blanks between them. Case, and the marks between
// words, do not count.
struct Heading {
  absl::string_view role;  // For messages.
  absl::string_view names;
  // These count only where the table has none of the others, since they may also mean something
  // else: "query" is an id or the words.
  absl::string_view vague_names;
};

// The file's text, which may be compressed.
absl::StatusOr<SourceRange> ReadTableText(const std::string& path);

class HeadedTable {
 public:
  // Nothing unless one of the first lines, split at tabs, commas or semicolons, has a column for
  // each heading. Two columns with an equal claim to one are an error.
  static absl::StatusOr<std::optional<HeadedTable>> Find(const SourceRange& file,
                                                         absl::Span<const Heading> headings);

  const std::vector<std::string>& header() const { return header_; }
  // The column of each heading.
  const std::vector<size_t>& columns() const { return columns_; }
  // What stands above the header.
  SourceRange title() const { return {body_.source, 0, header_begin_}; }

  // Each row that is not empty, with as many cells as the header. An error gets the row's place.
  absl::Status ForEachRow(
      absl::FunctionRef<absl::Status(std::vector<std::string>& cells, size_t line)> visit) const;

 private:
  char separator_ = 0;
  std::vector<std::string> header_;
  std::vector<size_t> columns_;
  uint32_t header_begin_ = 0;
  SourceRange body_;
};

// Each line that is not blank. An error gets the line's place.
absl::Status ForEachLine(
    const SourceRange& file,
    absl::FunctionRef<absl::Status(absl::string_view text, size_t line)> visit);

// "queryid" for "Query-ID".
std::string PlainHeading(absl::string_view name);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_TEXT_TABLE_H_
