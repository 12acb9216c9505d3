// A field's value in Vespa's feed JSON. Nothing above this knows that form.

#ifndef RANKEX_SEARCH_DOCUMENTS_JSON_FIELD_H_
#define RANKEX_SEARCH_DOCUMENTS_JSON_FIELD_H_

#include "base/json.h"
#include "search/documents/field_builder.h"

namespace rankex {

// Adds a row. Null, and an empty string, list or object, all mean that there is no value.
absl::Status AppendJson(JsonValue json, FieldBuilder& builder);

// The same for text that stands for any value, as in a table's cell. What is nested is JSON there.
absl::Status AppendCell(absl::string_view text, JsonParser& parser, FieldBuilder& builder);

bool IsEmpty(JsonValue json);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_JSON_FIELD_H_
