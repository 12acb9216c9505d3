// From a request to its one query tree:
//
//   query, filter -> typed text -+
//                        yql ----+-> root, and then recall and pos.*

#ifndef RANKEX_SEARCH_TREE_BUILD_TREE_H_
#define RANKEX_SEARCH_TREE_BUILD_TREE_H_

#include <string>

#include "absl/status/statusor.h"
#include "search/query/query.h"
#include "search/schema/schema.h"
#include "search/tree/query_tree.h"

namespace rankex {

// For the documents of `schema`, which is one of `all`, whose text was stemmed as `stemming` says
// (see MakeStemmer). The tree points into the schema.
absl::StatusOr<QueryTree> BuildTree(const Query& query, const Schema& schema, const Schemas& all,
                                    const std::string& stemming);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_BUILD_TREE_H_
