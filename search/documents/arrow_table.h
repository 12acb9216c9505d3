// Documents as the rows of an Arrow table, such as a data frame. Its columns are fields, `id`, and
// features that the rows supply.

#ifndef RANKEX_SEARCH_DOCUMENTS_ARROW_TABLE_H_
#define RANKEX_SEARCH_DOCUMENTS_ARROW_TABLE_H_

#include <rankex/arrow.h>

#include <memory>
#include <vector>

#include "search/documents/feed.h"

namespace rankex {

class ArrowTable {
 public:
  // Each takes its arguments over, as Arrow's consumers do: it has released them on failure too.
  ArrowTable(ArrowSchema* schema, ArrowArray* batch);
  static absl::StatusOr<ArrowTable> FromStream(ArrowArrayStream* stream);

  // The columns of a single batch are shared where their types allow.
  absl::StatusOr<Documents> Read(const Schema& schema, const Limits& limits,
                                 const DocumentNeeds& needs, const FeedOptions& options) const;

 private:
  ArrowTable() = default;

  absl::StatusOr<FieldColumn> View(size_t column,
                                   const std::shared_ptr<const ArrowArray>& batch) const;

  std::shared_ptr<const ArrowSchema> schema_;
  std::vector<std::shared_ptr<const ArrowArray>> batches_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_ARROW_TABLE_H_
