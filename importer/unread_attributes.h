// An attribute that an operation's translation did not read may be one that changes its meaning,
// such as one from a later version of the format. So it stops the import, unless it is listed here.

#ifndef RANKEX_IMPORTER_UNREAD_ATTRIBUTES_H_
#define RANKEX_IMPORTER_UNREAD_ATTRIBUTES_H_

#include <cstdint>

#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace rankex {

// Attributes that make no difference to a result. Both lists are separated by blanks.
struct HarmlessAttributes {
  absl::string_view names;       // "name=0" is harmless only with that integer.
  absl::string_view operations;  // Empty for all.
};

// Throws array::Refusal unless the attribute, whose values are `integers` if any, is harmless.
void RequireHarmless(absl::string_view operation, absl::string_view attribute,
                     absl::Span<const int64_t> integers,
                     absl::Span<const HarmlessAttributes> harmless);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_UNREAD_ATTRIBUTES_H_
