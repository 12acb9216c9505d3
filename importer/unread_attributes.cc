#include "importer/unread_attributes.h"

#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "importer/array/array.h"

namespace rankex {
namespace {

bool Lists(absl::string_view list, absl::string_view word) {
  for (const absl::string_view listed : absl::StrSplit(list, ' ', absl::SkipEmpty())) {
    if (listed == word) return true;
  }
  return false;
}

}  // namespace

void RequireHarmless(absl::string_view operation, absl::string_view attribute,
                     absl::Span<const int64_t> integers,
                     absl::Span<const HarmlessAttributes> harmless) {
  const std::string with_value =
      integers.size() == 1 ? absl::StrCat(attribute, "=", integers[0]) : "";
  for (const auto& [names, operations] : harmless) {
    const bool applies = operations.empty() || Lists(operations, operation);
    if (applies && (Lists(names, attribute) || Lists(names, with_value))) return;
  }
  array::Refuse("the attribute ", Quote(attribute), " is not supported");
}

}  // namespace rankex
