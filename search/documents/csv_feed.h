// Documents as the rows of a table in text, as a spreadsheet saves it. Its header names fields,
// `id`, and features such as bm25(title) that the rows supply.

#ifndef RANKEX_SEARCH_DOCUMENTS_CSV_FEED_H_
#define RANKEX_SEARCH_DOCUMENTS_CSV_FEED_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/csv.h"
#include "base/text_stream.h"
#include "search/documents/table.h"

namespace rankex {

class CsvFeed {
 public:
  // Finds the separator and the header, past any titles, and skips to the first row.
  static absl::StatusOr<CsvFeed> Start(TextStream& text, const Schema& schema,
                                       bool ignore_unknown_fields);

  std::vector<FedFeature> Supplied() const;
  // Puts the next row into the table. False at the end. After an InvalidArgument error, reading may
  // go on.
  absl::StatusOr<bool> Next(Table& table);

 private:
  struct Heading {
    std::string field;  // Either or both are empty.
    std::string feature;
    bool holds_numbers = false;
  };

  explicit CsvFeed(TextStream& text) : text_(&text) {}

  absl::Status ReadHeader(const Schema& schema, bool ignore_unknown_fields);
  void FindDecimalMark();
  bool ReadRow();
  absl::Status Put(Table& table);

  TextStream* text_;
  char separator_ = ',';
  char decimal_mark_ = 0;
  bool is_padded_ = false;  // With blanks after each separator.
  std::vector<std::string> header_;
  std::vector<Heading> headings_;
  std::optional<size_t> id_column_;
  CsvRow row_;
  size_t line_ = 1;  // Of `row_`.
  size_t count_ = 0;
  std::unique_ptr<JsonParser> parser_ = std::make_unique<JsonParser>();
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_CSV_FEED_H_
