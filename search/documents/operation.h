// One put, update or remove of a JSON feed, whichever system wrote it.

#ifndef RANKEX_SEARCH_DOCUMENTS_OPERATION_H_
#define RANKEX_SEARCH_DOCUMENTS_OPERATION_H_

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "base/json.h"

namespace rankex {

struct Operation {
  // A merge is an update that gives its fields' new values bare, as OpenSearch's does.
  enum class Kind : uint8_t { kPut, kUpdate, kMerge, kRemove };

  Kind kind = Kind::kPut;
  std::string id;
  bool is_numbered = false;  // It has no id of its own.
  bool is_hit = false;       // It comes from the result of a search.
  std::optional<JsonValue> fields;
  bool creates = false;  // It makes the document if there is none, whatever its condition.
  std::optional<JsonValue> first_fields;  // What a merge then puts, instead of its own.
  bool must_be_new = false;
  std::string condition;

  // Supplied features by their normal names. Logged ones come from a result, not from the user.
  struct Feature {
    JsonValue value;
    bool logged = false;
  };
  absl::flat_hash_map<absl::string_view, Feature> features;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_OPERATION_H_
