// The updates of Vespa's feed format, on one field's value:
//
//   "tracks": {"add": ["Dust"]}        "prices{eu}.amount": {"increment": 5}

#ifndef RANKEX_SEARCH_DOCUMENTS_UPDATE_H_
#define RANKEX_SEARCH_DOCUMENTS_UPDATE_H_

#include "absl/status/status.h"
#include "base/json.h"
#include "base/limits.h"
#include "search/documents/datum.h"
#include "search/schema/field.h"

namespace rankex {

// The name of the field that such a key starts with.
absl::string_view FieldOfPath(absl::string_view path);

// `path` is the rest of the key.
absl::Status ApplyUpdate(const Field& field, absl::string_view path, JsonValue update,
                         const Limits& limits, Datum& value);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_UPDATE_H_
