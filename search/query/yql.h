// Reads what concerns ranking out of a YQL statement, without checking the rest of it.

#ifndef RANKEX_SEARCH_QUERY_YQL_H_
#define RANKEX_SEARCH_QUERY_YQL_H_

#include "search/query/query.h"

namespace rankex {

// Sets the source, the page, and the searches for vectors, places and text.
absl::Status ReadYql(absl::string_view yql, Query& query);

}  // namespace rankex

#endif  // RANKEX_SEARCH_QUERY_YQL_H_
