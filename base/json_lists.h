// Writes JSON arrays and objects whose values are JSON already.

#ifndef RANKEX_BASE_JSON_LISTS_H_
#define RANKEX_BASE_JSON_LISTS_H_

#include <string>

#include "absl/strings/str_join.h"
#include "base/json.h"

namespace rankex {

// `print` gives each item as JSON.
template <typename Items, typename Print>
std::string JsonArray(const Items& items, Print print) {
  const auto append = [&](std::string* out, const auto& item) { *out += print(item); };
  return absl::StrCat("[", absl::StrJoin(items, ",", append), "]");
}

// `member` gives for each item a pair: the key as plain text, and the value as JSON.
template <typename Items, typename Member>
std::string JsonObject(const Items& items, Member member) {
  const auto append = [&](std::string* out, const auto& item) {
    const auto [key, json] = member(item);
    absl::StrAppend(out, JsonString(key), ":", json);
  };
  return absl::StrCat("{", absl::StrJoin(items, ",", append), "}");
}

}  // namespace rankex

#endif  // RANKEX_BASE_JSON_LISTS_H_
