// The order that `order by` asks for, as bytes that compare the same way. Hits of different schemas
// can be merged by them.

#ifndef RANKEX_SEARCH_MATCH_SORT_ORDER_H_
#define RANKEX_SEARCH_MATCH_SORT_ORDER_H_

#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "search/documents/documents.h"
#include "search/tree/query_tree.h"

namespace rankex {

// Fails if the documents were read without one of the attributes.
absl::Status CheckSortKeys(absl::Span<const SortKey> keys, const Documents& documents);

// An unset number is the least there is. Of an array the value that comes first counts, and an
// empty one comes last.
std::string SortBytes(absl::Span<const SortKey> keys, const Documents& documents, uint32_t row,
                      double score);

}  // namespace rankex

#endif  // RANKEX_SEARCH_MATCH_SORT_ORDER_H_
