#ifndef RANKEX_SEARCH_STORE_FIELD_JSON_H_
#define RANKEX_SEARCH_STORE_FIELD_JSON_H_

#include <string>

#include "search/documents/datum.h"

namespace rankex {

// A field's value in Vespa's JSON, which AppendJson() reads back as the same value.
std::string FieldJson(const Datum& value, const FieldType& type);

// Whether such JSON is an empty string, list or map, which Vespa takes for no value.
inline bool IsEmptyJson(absl::string_view json) {
  return json == "\"\"" || json == "[]" || json == "{}";
}

// The reverse of FieldJson().
absl::StatusOr<Datum> ParseFieldJson(absl::string_view json, const FieldType& type,
                                     const Limits& limits);

}  // namespace rankex

#endif  // RANKEX_SEARCH_STORE_FIELD_JSON_H_
