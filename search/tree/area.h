// Places as queries write them.

#ifndef RANKEX_SEARCH_TREE_AREA_H_
#define RANKEX_SEARCH_TREE_AREA_H_

#include <string>

#include "absl/status/statusor.h"
#include "search/tree/query_tree.h"

namespace rankex {

// From two angles such as 63.4 and -10.2, or "E10.2" and "N63°24'" in either order.
absl::StatusOr<Area::Point> ReadPoint(absl::string_view first, absl::string_view second);
// Both in one text, as in "N63.4;E10.2" or "63.4N 10.2E".
absl::StatusOr<Area::Point> ReadPoint(absl::string_view text);

// Such as "200 km", "5mi" or "0.1 deg", in millionths of a degree. Only if `may_be_bare` can it be
// that number itself.
absl::StatusOr<int64_t> ReadRadius(absl::string_view text, bool may_be_bare);

// Such as "n=37.4,s=37.3,e=-121.9,w=-122.1".
absl::Status ReadBox(absl::string_view text, Area& area);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_AREA_H_
